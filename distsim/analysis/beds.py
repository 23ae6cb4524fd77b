"""What many measurements first ask of a bed: its grains, their size, its extent and its axis."""

from __future__ import annotations

from typing import Any, TypeVar
from weakref import WeakKeyDictionary

import numpy as np
from numpy.typing import NDArray

from distsim.analysis.cuts import Floats
from distsim.analysis.frame import Frame
from distsim.analysis.regions import Box, Cylinder, bounding_box
from distsim.analysis.solids import body_limits
from distsim.analysis.vessel import vessel_of

GAP = 2.0  # body diameters: a wider gap between centres separates the bed from strays

_FEW = 8  # bodies
_MANY = 50
_OUTSIZE = 3.0  # times the largest grain's radius

_AnyFrame = TypeVar("_AnyFrame", bound=Frame)
_GRAINS: WeakKeyDictionary[Frame, Any] = WeakKeyDictionary()  # None where every body is one


def is_grain(frame: Frame) -> NDArray[np.bool_]:
    """Which bodies make up the bed. The rest are machine parts: a lid, a rod, a blade, a rough floor.

    A part is fixed, or named by a joint or a force, or one of a few unlike the rest that were not poured. But
    many held bodies that outweigh the loose ones are themselves the bed, and a frame with bodies has grains.
    """
    scene = frame.scene
    held = frame.fixed | np.isin(frame.id, scene.mechanism_ids if scene else [])
    placed = np.isin(frame.id, scene.body_ids if scene else [])
    # A shape that the scene does not pour may be a rod from an earlier run.
    usual = ~(_odd_ones(frame) & (held | placed | ~np.isin(frame.shape, _poured_shapes(frame))))
    if not (usual & ~held).any():
        return usual
    bed, loose = usual & held, usual & ~held
    if bed.sum() >= _MANY and frame.volume[bed].sum() > frame.volume[loose].sum():
        return usual
    if (poured := loose & ~placed).sum() > (loose & placed).sum():
        alike = np.isin(frame.shape, frame.shape[poured])
        if poured.sum() >= _MANY:
            alike &= frame.radius <= _OUTSIZE * frame.radius[poured].max()
        if np.count_nonzero(loose & ~alike) <= _FEW:
            loose &= alike
    return loose


def _poured_shapes(frame: Frame) -> list[int]:
    """The sphere's number, and those of the shapes in the scene's fills and inlets."""
    if not (scene := frame.scene):
        return [0]
    groups = [group for group in (*scene.particles, *scene.inlets) if not hasattr(group, "file")]
    return [0, *(scene.catalogue.number(shape) for group in groups for shape in group.shapes)]


def _odd_ones(frame: Frame) -> NDArray[np.bool_]:
    """The few bodies, if any, that are far larger than all of many others, or alone in not being spheres."""
    if len(frame) < _MANY:
        return np.zeros(len(frame), np.bool_)
    largest = np.sort(np.partition(frame.radius, -_FEW - 1)[-_FEW - 1 :])
    odd = frame.radius > largest[np.argmax(np.append(largest[1:] > _OUTSIZE * largest[:-1], True))]
    return np.asarray(odd | (frame.shape > 0) if np.count_nonzero(frame.shape) <= _FEW else odd)


def grains_of(frame: _AnyFrame) -> _AnyFrame:
    """The frame without its machine parts. Its contacts stay whole, so they may name a part."""
    if frame not in _GRAINS:
        kept = is_grain(frame)
        _GRAINS[frame] = None if kept.all() else frame.take(kept)
    return _GRAINS[frame] or frame


def typical_diameter(radius: Floats) -> float:
    """The size of the larger bodies, unmoved by a few giants."""
    return 2 * float(np.quantile(radius, 0.9, method="nearest"))


def extent_of(frame: Frame, rows: NDArray[np.bool_]) -> Box:
    """The tightest box round some of the bodies."""
    if not frame.has_shapes:
        return bounding_box(frame.position[rows], frame.radius[rows])
    return bounding_box(np.concatenate(body_limits(frame, rows)), np.zeros(1))


def without_strays(position: Floats, diameter: float) -> NDArray[np.bool_]:
    kept = np.ones(len(position), np.bool_)
    for axis in (2, 0, 1):
        low, high = longest_run(np.sort(position[kept, axis]), GAP * diameter)[[0, -1]]
        kept &= (low <= position[:, axis]) & (position[:, axis] <= high)
    return kept


def longest_run(ordered: Floats, gap: float) -> Floats:
    """The most populous stretch of sorted values that has no wider gap."""
    bounds = np.concatenate([[0], np.flatnonzero(np.diff(ordered) > gap) + 1, [len(ordered)]])
    longest = np.argmax(np.diff(bounds))
    return ordered[bounds[longest] : bounds[longest + 1]]


def find_vessel(frame: Frame) -> Cylinder | None:
    """The narrowest upright cylinder wall that holds much of the bed, with the column up its middle."""
    tubes = [
        tube
        for tube in vessel_of(frame).upright_tubes
        if not tube.slope and np.count_nonzero(tube.beside(frame.position)) > len(frame) / 4
    ]
    outer = min((tube for tube in tubes if not tube.is_hole), key=lambda tube: tube.radii, default=None)
    if outer is None:
        return None
    columns = [tube.radii[0] for tube in tubes if tube.is_hole and tube.centre == outer.centre]
    return Cylinder(outer.radii[0], outer.heights, outer.centre, max(columns, default=0.0))


def find_axis(frame: Frame) -> tuple[float, float]:
    """The vertical axis of the vessel, or else the middle of the bed."""
    tubes = [tube for tube in vessel_of(frame).upright_tubes if not tube.is_hole]
    if tubes:
        return max(tubes, key=lambda tube: np.count_nonzero(tube.beside(frame.position))).centre
    if not len(frame):
        return 0.0, 0.0
    bed = without_strays(frame.position, typical_diameter(frame.radius))
    extent = extent_of(frame, bed)
    return sum(extent.x) / 2, sum(extent.y) / 2
