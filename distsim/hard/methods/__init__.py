"""Every solver method by name, on the protocol of problem.py."""

from functools import partial

from distsim.hard.methods import linear, projected
from distsim.hard.methods.problem import Method
from distsim.scene.methods import LINEAR_METHODS, WITH_OMEGA

PROJECTED: dict[str, Method] = {
    "apgs": projected.apgs,
    "pgs": projected.pgs,
    "sgs": projected.sgs,
    "random-gs": projected.random_gs,
    "pgj": projected.pgj,
    "apgd": projected.apgd,
}
LINEAR: dict[str, Method] = {name: getattr(linear, name) for name in LINEAR_METHODS}


def method_named(name: str, omega: float | None = None, smoothing: float | None = None) -> Method:
    """A method that has no use for `omega` and `smoothing` ignores them."""
    given = {"omega": omega, "smoothing": smoothing} if name in WITH_OMEGA else {}
    settings = {key: value for key, value in given.items() if value is not None}
    return partial((PROJECTED | LINEAR)[name], **settings)
