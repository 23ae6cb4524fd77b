"""Every solver method by name, on the protocol of problem.py."""

from collections.abc import Callable, Iterator
from functools import partial

from distsim.hard.methods import linear, projected
from distsim.hard.methods.problem import Method, Vector
from distsim.scene.methods import LINEAR_METHODS

# These take `omega` and `smoothing`.
RELAXED: dict[str, Callable[..., Iterator[Vector]]] = {
    "apgs": projected.apgs,
    "pgs": projected.pgs,
    "sgs": projected.sgs,
    "random-gs": projected.random_gs,
    "pgj": projected.pgj,
}
PROJECTED: dict[str, Method] = {**RELAXED, "apgd": projected.apgd}
LINEAR: dict[str, Method] = {name: getattr(linear, name) for name in LINEAR_METHODS}


def method_named(name: str, omega: float | None = None, smoothing: float | None = None) -> Method:
    """A method that has no use for `omega` and `smoothing` ignores them."""
    if name not in RELAXED:
        return (PROJECTED | LINEAR)[name]
    given = {"omega": omega, "smoothing": smoothing}
    return partial(RELAXED[name], **{key: value for key, value in given.items() if value is not None})
