"""A scene's typical sizes, from its first state and its inlets, in a way that no rank count can change."""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np

from distsim.backend.device import Array
from distsim.bodies.few_shapes import FEWEST_SPHERES, has_few_shapes
from distsim.errors import InputError
from distsim.fields import BodyTable
from distsim.ranks.world import World
from distsim.scene import Inlet, Scene
from distsim.scene.geometry.space import Space
from distsim.scene.geometry.vectors import Floats, dot
from distsim.scene.geometry.walls import check_wall_ends
from distsim.scene.sizes import size_range

_FURTHEST = 2_000_000  # diameters
_MOST_WIDE = 64
_WIDE_RATIO = 3.0
_SETTLED_FRACTION = 0.6


@dataclass(frozen=True)
class Scales:
    diameter: float  # m, of the smaller bodies: what steps and tolerances are measured against
    mass: float  # kg, a power of two: the solver's unit, which keeps impulses within float32
    speed: float  # m/s, of the fastest body
    wide_radius: float  # m: larger bodies are kept on every rank rather than in a slab
    axis: int  # across the slabs
    heaviest: float  # kg, of the free bodies
    first_diameter: float = 0.0  # m, if an edit has changed `diameter`: the walls' facets stay as they were
    few_shapes: bool = False  # Whether shapes are all wide, and meet the rows of spheres

    def is_wide(self, radius: Array, shape: Array | None) -> Array:
        """Which of these bodies are, by their size or shape. Those with joints are too."""
        large = radius > self.wide_radius
        return large | (shape != 0) if self.few_shapes and shape is not None else large

    @staticmethod
    def measure(scene: Scene, table: BodyTable, world: World) -> Scales:
        feeds = [_Feed(scene, inlet) for inlet in scene.inlets if inlet.feeds]
        fed_radius = max((feed.largest / 2 for feed in feeds), default=0.0)
        largest = max(world.largest(table.radius), fed_radius)
        _check_periods(scene, 2 * largest)
        if scene.has_shapes:
            check_wall_ends(scene, largest)
        # A proxy stands for one image, so with periodic axes every body lives in a slab.
        wide_radius = math.inf if scene.domain.periodic else _wide_radius(table.radius, fed_radius, world)
        sizes = [(feed.diameter, feed.mass) for feed in feeds]
        free = ~table.fixed
        inner = table.radius[free]
        if table.shape is not None:
            inner = inner * scene.shape_table.inner_radius[table.shape[free]]
        if math.isfinite(smallest := -world.largest(-inner)):
            # A few fines in the tail of a distribution must not set the step.
            diameter = max(2 * smallest, _geometric_mean(inner, world))
            sizes.append((diameter, _geometric_mean(table.mass[free], world)))
        if not sizes and math.isfinite(smallest := -world.largest(-table.radius)):
            sizes.append((2 * smallest, 1.0))  # All are fixed.
        diameter, mass = min(sizes, default=(1.0, 1.0))
        _check_origin(scene, table, feeds, diameter, world)
        speed = math.sqrt(max(world.largest((table.velocity[free] ** 2).sum(axis=1)), 0.0))
        count = world.total(np.array([len(table)]))[0] + sum(feed.count for feed in feeds)
        return Scales(
            diameter=diameter,
            mass=2.0 ** round(math.log2(mass)),
            speed=max([speed, *(math.hypot(*inlet.velocity) for inlet in scene.inlets)]),
            wide_radius=wide_radius,
            axis=_slab_axis(scene, table, feeds, wide_radius, world),
            heaviest=max(world.largest(table.mass[free]), 0.0),
            few_shapes=bool(count >= FEWEST_SPHERES) and has_few_shapes(scene, table, wide_radius, world),
        )


class _Feed:
    """What an inlet will bring, in SI units."""

    def __init__(self, scene: Scene, inlet: Inlet) -> None:
        assert inlet.diameter is not None
        smallest, typical, largest = size_range(inlet.diameter)
        volume = math.pi / 6 * typical**3
        self.mass = volume * scene.materials[inlet.material].density  # Of a typical body.
        self.count = inlet.bodies_due(math.inf, self.mass)  # A later time.end must change nothing.
        self.volume = volume * self.count
        ratio, inner_radius = inlet.bounding_ratio, scene.shape_table.inner_radius
        inner = ratio * inner_radius[scene.catalogue.number(inlet.body)] if inlet.body else 1
        self.diameter = max(smallest, typical / 2) * float(inner)  # As in Scales.
        self.largest = largest * ratio
        self.low, self.high = Space.of(inlet.region).bounds()


def _check_periods(scene: Scene, diameter: float) -> None:
    for axis, (low, high) in scene.domain.periodic.items():
        if high - low < diameter:
            raise InputError(
                f"{scene.origin}: domain.periodic.{axis}: the period, {high - low:g} m, is less than the "
                f"largest diameter, {diameter:g} m, so a body would overlap itself. Lengthen it, or check "
                "its unit."
            )


def _check_origin(scene: Scene, table: BodyTable, feeds: list[_Feed], diameter: float, world: World) -> None:
    """Envelopes are centred in float32. Far out, its rounding would make every two bodies a pair."""
    distance, limit = np.sqrt(dot(table.position, table.position)), _FURTHEST * diameter
    far = distance[distance > limit]
    places = [("an inlet", math.hypot(*np.clip(0.0, feed.low, feed.high))) for feed in feeds]
    if world.total(np.array([2 * len(far) - len(distance)]))[0] > 0:  # A few distant bodies are allowed.
        places.insert(0, ("the bed", -world.largest(-far)))
    for what, nearest in places:
        if nearest > limit:
            raise InputError(
                f"{scene.origin}: {what} is {round(nearest, 1):,.12g} m from the origin, which is over "
                f"{_FURTHEST:,} diameters of {diameter:.3g} m. Move the origin to the bed, or check the "
                "unit of the positions."
            )


def _geometric_mean(values: Floats, world: World) -> float:
    """To within 6%: the logarithm is taken piecewise linear and in integers, so it sums exactly."""
    fraction, exponent = np.frexp(values)
    logarithm = 1024 * (exponent.astype(np.int64) - 2) + (2048 * fraction).astype(np.int64)
    total, count = world.total(np.array([logarithm.sum(), len(values)]))
    return float(2.0 ** (int(total) / (1024 * int(count))))


def _wide_radius(radius: Floats, fed_radius: float, world: World) -> float:
    """The few bodies above the lowest large jump in size are wide. An inlet's bodies count as many."""
    fed = np.full(_MOST_WIDE + 1 if fed_radius else 0, fed_radius)
    top = np.sort(np.concatenate([fed, *world.gather(np.sort(radius)[-_MOST_WIDE - 1 :])]))[-_MOST_WIDE - 1 :]
    jumps = np.flatnonzero(top[1:] > _WIDE_RATIO * top[:-1])
    return float(top[jumps[0]] * _WIDE_RATIO) if len(jumps) else math.inf


def _slab_axis(scene: Scene, table: BodyTable, feeds: list[_Feed], wide_radius: float, world: World) -> int:
    """The axis along which the bed will be longest once it has settled."""
    if scene.domain.axis is not None:
        return "xyz".index(scene.domain.axis)
    down = int(np.argmax(np.abs(scene.net_gravity))) if any(scene.net_gravity) else None
    grains = table.radius <= wide_radius
    position, radius = table.position[grains], table.radius[grains]
    high = np.array([world.largest(x + radius) for x in position.T])
    low = np.array([-world.largest(radius - x) for x in position.T])
    for feed in feeds:
        low, high = np.minimum(low, feed.low), np.maximum(high, feed.high)
    extent = high - low
    if scene.domain.across is not None:
        extent[scene.domain.across] = max([2 * world.largest(radius), *(feed.largest for feed in feeds)])
    if not np.isfinite(extent).all():
        return 2 if down is None else down
    if down is not None:
        count = int(world.total(np.array([len(radius)]))[0])
        solid = count * 4 / 3 * math.pi * _geometric_mean(radius, world) ** 3 if count else 0.0
        volume = (solid + sum(feed.volume for feed in feeds)) / _SETTLED_FRACTION
        extent[down] = min(extent[down], volume / np.delete(extent, down).prod())
    return int(np.argmax(extent))
