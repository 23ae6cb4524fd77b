"""Every solver method by name, on the protocol of problem.py."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from functools import partial

from distsim.hard.methods import apgd, conjugate, descent, gauss_seidel, jacobi, minimal
from distsim.hard.methods.problem import Method, Vector

# These take `omega` and `smoothing`.
RELAXED: dict[str, Callable[..., Iterator[Vector]]] = {
    "apgs": gauss_seidel.apgs,
    "pgs": gauss_seidel.pgs,
    "sgs": gauss_seidel.sgs,
    "random-gs": gauss_seidel.random_gs,
    "pgj": jacobi.pgj,
}
PROJECTED: dict[str, Method] = {**RELAXED, "apgd": apgd.apgd}
LINEAR: dict[str, Method] = {
    "gd": descent.gd,
    "sd": descent.sd,
    "cg": conjugate.cg,
    "cgs": conjugate.cgs,
    "minres": minimal.minres,
    "qmr": minimal.qmr,
    "bicg": conjugate.bicg,
    "bicgstab": conjugate.bicgstab,
}


def method_named(name: str, omega: float | None = None, smoothing: float | None = None) -> Method:
    """A method that has no use for `omega` and `smoothing` ignores them."""
    if name not in RELAXED:
        return (PROJECTED | LINEAR)[name]
    given = {"omega": omega, "smoothing": smoothing}
    return partial(RELAXED[name], **{key: value for key, value in given.items() if value is not None})
