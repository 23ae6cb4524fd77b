"""Surfaces that limit a region further than the box or cylinder around it."""

from __future__ import annotations

import math
from abc import ABC, abstractmethod
from dataclasses import dataclass

import numpy as np

from distsim.scene.geometry.triangles import Mesh, mesh_from_bytes
from distsim.scene.geometry.vectors import ROUND_OFF, Distances, Floats, Mask, Spheres, about_axis, dot
from distsim.scene.regions import AnnulusRegion, ConeRegion, MeshRegion, Region
from distsim.scene.values import Vector


class Boundary(ABC):
    @abstractmethod
    def depth(self, points: Floats, reach: float) -> Distances:
        """How far inside the points are. It is negative outside, and may be infinite beyond `reach`."""

    def contains(self, spheres: Spheres) -> Mask:
        return self.depth(spheres[:, :3], math.inf)[0] >= spheres[:, 3] * (1 - ROUND_OFF)


@dataclass(frozen=True)
class HalfSpace(Boundary):
    point: Floats
    normal: Floats

    def depth(self, points: Floats, reach: float) -> Distances:
        return dot(points - self.point, self.normal), np.broadcast_to(self.normal, points.shape)


@dataclass(frozen=True)
class ConeSide(Boundary):
    """One side of an endless cone or cylinder."""

    base: Vector | Floats
    axis: Vector | Floats
    radius: float  # At the base.
    slope: float = 0.0
    side: int = 1  # 1 for the inside, -1 for the outside.

    def depth(self, points: Floats, reach: float) -> Distances:
        along, across, outward = about_axis(points, self.base, self.axis)
        scale = self.side / math.hypot(1, self.slope)
        inward = self.slope * np.array(self.axis) - outward / np.maximum(across, 1e-100)[:, None]
        return (self.radius + self.slope * along - across) * scale, inward * scale


@dataclass(frozen=True)
class MeshInside(Boundary):
    """What a capped mesh encloses, or the cavity of one that is drawn with thick walls."""

    mesh: Mesh
    thick: bool | None = None  # None lets the volumes decide.

    def encloses(self, points: Floats) -> Mask:
        thick = self.mesh.is_thick if self.thick is None else self.thick
        return self.mesh.capped.in_cavity(points) if thick else self.mesh.capped.encloses(points)

    def depth(self, points: Floats, reach: float) -> Distances:
        return self.mesh.capped.signed_distance(points, reach, ~self.encloses(points))

    def contains(self, spheres: Spheres) -> Mask:
        """Without the slow search from the points outside."""
        inside = self.encloses(spheres[:, :3])
        radius = spheres[inside, 3]
        distance = self.mesh.capped.distance(spheres[inside, :3], radius.max(initial=0.0))[0]
        inside[inside] = distance >= radius * (1 - ROUND_OFF)
        return inside


def boundaries_of(region: Region) -> tuple[Boundary, ...]:
    if isinstance(region, AnnulusRegion):
        return (ConeSide(region.base, region.axis, region.inner_radius, side=-1),)
    if isinstance(region, ConeRegion):
        base, top = region.radius
        return (ConeSide(region.base, region.axis, base, (top - base) / region.height),)
    if isinstance(region, MeshRegion):
        return (MeshInside(mesh_from_bytes(region.triangles().tobytes()), region.thick),)
    return ()
