"""The surfaces that a vessel is made of. Each finds the interval of a level line that it encloses."""

from dataclasses import dataclass

import numpy as np

from distsim.analysis.arrays import Floats, Mask
from distsim.scene.geometry.vectors import about_axis, dot

ALIGNED = 1 - 1e-9  # cosine of a direction that counts as along an axis
FAR = 1e30  # m; finite, so that an empty interval has zero length rather than NaN


def along_x(origin: Floats) -> Floats:
    """The direction of a line from each origin."""
    return np.broadcast_to([1.0, 0.0, 0.0], origin.shape)


@dataclass(frozen=True, eq=False)
class HalfSpace:
    """The side of a plane that its normal points to."""

    point: Floats
    normal: Floats

    def clearance(self, position: Floats) -> Floats:
        """Distance from the surface, negative outside the vessel."""
        return (position - self.point) @ self.normal

    def inward(self, position: Floats) -> Floats:
        return np.broadcast_to(self.normal, position.shape)

    def interval(self, origin: Floats, direction: Floats) -> tuple[Floats, Floats]:
        """Where each line enters and leaves."""
        clearance, slope = self.clearance(origin), direction @ self.normal
        parallel = np.abs(slope) < 1e-12
        crossing = -clearance / np.where(parallel, 1, slope)
        low = np.where(parallel, np.where(clearance < 0, FAR, -FAR), np.where(slope > 0, crossing, -FAR))
        return low, np.where(parallel | (slope > 0), FAR, crossing)


@dataclass(eq=False)
class Tube:
    """A cylinder or a cone. An upright one has its axis along +z; any other is an endless cylinder."""

    base: Floats
    axis: Floats
    radii: tuple[float, float]  # at the base and at the top
    height: float
    is_insert: bool = False  # the bodies lie outside it

    def __post_init__(self) -> None:
        self.upright = bool(self.axis[2] > ALIGNED)
        self.heights = float(self.base[2]), float(self.base[2] + self.height)
        self.centre = float(self.base[0]), float(self.base[1])
        self.slope = (self.radii[1] - self.radii[0]) / self.height
        self.ends = np.array([self.base, self.base + self.height * self.axis])  # of its axis

    def radius_at(self, along: Floats) -> Floats:
        return self.radii[0] + self.slope * along

    def between_ends(self, position: Floats) -> Mask:
        along = (position - self.base) @ self.axis
        return (along >= 0) & (along <= self.height)

    def clearance(self, position: Floats) -> Floats:
        """Distance from the surface, negative outside the vessel, and FAR beyond the ends."""
        along, distance, _ = about_axis(position, self.base, self.axis)
        depth = (self.radius_at(along) - distance) / np.hypot(1, self.slope)
        return np.where(self._applies_at(along), -depth if self.is_insert else depth, FAR)

    def inward(self, position: Floats) -> Floats:
        _, _, outward = about_axis(position, self.base, self.axis)
        outward[~outward.any(axis=1)] = np.cross(self.axis, np.eye(3)[np.argmin(np.abs(self.axis))])
        outward /= np.linalg.norm(outward, axis=1)[:, None]
        normal: Floats = (self.slope * self.axis - outward) / np.hypot(1, self.slope)
        return -normal if self.is_insert else normal

    def interval(self, origin: Floats, direction: Floats) -> tuple[Floats, Floats]:
        """Where each level line enters and leaves the tube."""
        along, distance, start = about_axis(origin, self.base, self.axis)
        _, _, heading = about_axis(direction, (0, 0, 0), self.axis)
        square, mixed = dot(heading, heading), dot(heading, start)
        parallel = square < 1e-18
        square[parallel] = 1
        middle = -mixed / square
        chord = self.radius_at(along) ** 2 - distance**2 - mixed * middle
        half = np.where(parallel & (chord > 0), FAR, np.sqrt(np.maximum(chord, 0) / square))
        half = np.where(self._applies_at(along), half, 0 if self.is_insert else FAR)
        return middle - half, middle + half

    def _applies_at(self, along: Floats) -> Mask:
        return np.asarray((along >= 0) & (along <= self.height) | (not self.upright))
