"""What every method may ask of one step's contact problem."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple, Protocol, TypeAlias

# A NumPy or CuPy array in the problem's own layout. Add, subtract and scale it, but never in place.
Vector: TypeAlias = Any


class Residual(NamedTuple):
    """Over all contacts, in m/s."""

    largest: float
    rms: float


@dataclass(frozen=True)
class Sweep:
    """One visit to every contact in turn, each seeing what those before it did."""

    order: Literal["forward", "backward", "random"] = "forward"
    omega: float = 1.0  # The `length` of each contact's projection.
    smoothing: float = 1.0  # The share of the projected change that is taken.
    momentum: float = 0.0  # The share of the difference of the last two iterates that is added first.

    def __post_init__(self) -> None:
        if self.order not in ("forward", "backward", "random"):
            raise ValueError(f'the order of a sweep is "forward", "backward" or "random", not {self.order!r}')


class Problem(Protocol):
    """Impulses x whose velocities N x + b obey the contacts' laws, with N symmetric and semidefinite.

    On several ranks a vector holds this rank's contacts, and every call is collective.
    """

    @property
    def start(self) -> Vector:
        """The first guess."""

    def apply(self, x: Vector) -> Vector:
        """N x."""

    def velocity(self, x: Vector) -> Vector:
        """N x + b."""

    def precondition(self, velocity: Vector) -> Vector:
        """B times a velocity, where B is about the inverse of each contact's own block of N."""

    def project(self, x: Vector, velocity: Vector, length: float) -> Vector:
        """x - length B velocity, brought into each contact's cone. Solutions are its fixed points."""

    def dot(self, x: Vector, y: Vector) -> float:
        """The same on every rank, whatever their number."""

    def sweeps(self, x: Vector, plan: Iterable[Sweep]) -> Iterator[Vector]:
        """The impulses after each sweep."""

    def residual(self, x: Vector) -> Residual:
        """Of each contact's |(x - project(x, velocity(x), 1)) / B|: the velocity that its law forbids."""


# It yields the impulses after each iteration, and ends only if rounding leaves it nothing to gain.
Method: TypeAlias = Callable[[Problem], Iterator[Vector]]


class Breakdown(ArithmeticError):
    """A method would divide by zero, or has left the finite numbers. Its last iterate stands."""
