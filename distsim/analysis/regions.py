"""The regions that porosity is measured in. Lengths are in metres."""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from distsim.analysis.arrays import Floats, Mask
from distsim.analysis.neighbours import lengths
from distsim.errors import InputError


@dataclass(frozen=True)
class Box:
    """A box aligned with the axes; each field is a (low, high) range."""

    x: tuple[float, float]
    y: tuple[float, float]
    z: tuple[float, float]

    def __post_init__(self) -> None:
        for name, limits in zip("XYZ", (self.x, self.y, self.z), strict=True):
            _check_range("box", name, limits)

    @staticmethod
    def between(corner: ArrayLike, opposite: ArrayLike) -> Box:
        return Box(*map(tuple, np.sort(np.transpose([corner, opposite])).tolist()))

    @property
    def area(self) -> float:
        return (self.x[1] - self.x[0]) * (self.y[1] - self.y[0])

    @property
    def centre(self) -> tuple[float, float]:
        return sum(self.x) / 2, sum(self.y) / 2

    def side_distance(self, position: Floats) -> Floats:
        """Horizontal distance from each point to the region, 0 inside."""
        x, y = position[:, 0], position[:, 1]
        return np.hypot(np.clip(x, *self.x) - x, np.clip(y, *self.y) - y)

    def to_dict(self) -> dict[str, Any]:
        return {"shape": "box", "x": list(self.x), "y": list(self.y), "z": list(self.z)}

    def __str__(self) -> str:
        keys = self.to_dict()
        spans = (f"{name} {_span(keys[name])}" for name in "xyz" if name in keys)
        return f"{keys['shape']} {', '.join(spans)} m"


@dataclass(frozen=True)
class Rectangle(Box):
    """The region of a planar run: a box that is thin along one axis."""

    across: int = 1

    def to_dict(self) -> dict[str, Any]:
        in_plane = "xyz".replace("xyz"[self.across], "")
        return {"shape": "rectangle", **{name: list(getattr(self, name)) for name in in_plane}}


@dataclass(frozen=True)
class Cylinder:
    """An upright cylinder or annulus: `z` is its range along the axis, and `centre` the other coordinates."""

    radius: float
    z: tuple[float, float]
    centre: tuple[float, float] = (0.0, 0.0)
    inner_radius: float = 0.0
    axis: str | None = None  # "x", "y" or "z"; by default the frame's vertical

    def __post_init__(self) -> None:
        if not 0 < self.radius < math.inf:
            raise InputError(f"cylinder: the radius is {self.radius:g}. Give a positive length in metres.")
        if not all(map(math.isfinite, self.centre)):
            raise InputError(f"cylinder: the centre is {self.centre}. Give two finite numbers in metres.")
        if not 0 <= self.inner_radius < self.radius:
            raise InputError(
                f"cylinder: the inner radius is {self.inner_radius:g}. "
                f"Give one from 0 to below the radius, {self.radius:g} m."
            )
        if self.axis not in (None, "x", "y", "z"):
            raise InputError(f'cylinder: the axis is {self.axis!r}. Give "x", "y" or "z".')
        _check_range("cylinder", "Z", self.z)

    @property
    def area(self) -> float:
        return math.pi * (self.radius**2 - self.inner_radius**2)

    @property
    def x(self) -> tuple[float, float]:
        return self.centre[0] - self.radius, self.centre[0] + self.radius

    @property
    def y(self) -> tuple[float, float]:
        return self.centre[1] - self.radius, self.centre[1] + self.radius

    def side_distance(self, position: Floats) -> Floats:
        """Horizontal distance from each point to the region, 0 inside."""
        r: Floats = np.hypot(position[:, 0] - self.centre[0], position[:, 1] - self.centre[1])
        return np.abs(np.clip(r, self.inner_radius, self.radius) - r)

    def to_dict(self) -> dict[str, object]:
        radii = {"radius": self.radius, "inner_radius": self.inner_radius}
        return {"shape": "cylinder", **radii, self.axis or "z": list(self.z), "centre": list(self.centre)}

    def __str__(self) -> str:
        x, y = (at if abs(at) > 1e-4 * self.radius else 0 for at in self.centre)  # A fitted axis is noisy.
        axis = f" about ({x:.6g}, {y:.6g})" if x or y else ""
        place = f"{axis}, {self.axis or 'z'} {_span(self.z)} m"
        if self.inner_radius:
            return f"annulus of radii {_span((self.inner_radius, self.radius))} m{place}"
        return f"cylinder of radius {self.radius:.6g} m{place}"


Region = Box | Cylinder


def reaching(region: Region, position: Floats, radius: Floats) -> Mask:
    """Which spheres have some volume in the region."""
    above = np.clip(position[:, 2], *region.z) - position[:, 2]
    return np.asarray(region.side_distance(position) ** 2 + above**2 < radius**2)


def corners(region: Region) -> tuple[Floats, Floats]:
    """The lowest and highest corner of the box round a region."""
    low, high = np.array([region.x, region.y, region.z], float).T
    return low, high


def bounding_box(position: Floats, radius: Floats) -> Box:
    return Box(*((float((axis - radius).min()), float((axis + radius).max())) for axis in position.T))


def smallest_circle(points: Floats, radius: Floats) -> tuple[Floats, float]:
    """The centre and radius of one round some disks that lie about the origin."""
    from scipy.optimize import minimize

    reach = lengths(points) + radius
    outer, size = reach > 0.8 * reach.max(), reach.max()
    rim, radii = points[outer] / size, radius[outer] / size
    search = {"initial_simplex": 0.02 * np.eye(3, 2), "xatol": 1e-8, "fatol": 1e-8}
    best = minimize(lambda at: (lengths(rim - at) + radii).max(), [0, 0], (), "Nelder-Mead", options=search)
    centres = [np.zeros(2), size * best.x]
    widths = [float((lengths(points - centre) + radius).max()) for centre in centres]
    return centres[np.argmin(widths)], min(widths)


def _check_range(shape: str, name: str, limits: tuple[float, float]) -> None:
    low, high = limits
    if not -math.inf < low < high < math.inf:
        raise InputError(
            f"{shape}: {name}0 is {low:g} and {name}1 is {high:g}. "
            f"Give finite numbers in metres, with {name}0 below {name}1."
        )


def _span(limits: tuple[float, float]) -> str:
    return f"{limits[0]:.6g} to {limits[1]:.6g}"
