"""Choosing what a picture shows: one region, cut, camera and colour scale for all its frames."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from distsim.analysis.arrays import Floats, Picture
from distsim.analysis.convex import copies_of
from distsim.analysis.frame import Frame
from distsim.analysis.pictures import fields, shading
from distsim.analysis.pictures.raster import Camera
from distsim.analysis.surfaces import FEW_BODIES, Bounds, body_bounds, wall_bounds, wall_triangles
from distsim.analysis.vertical import vertical_of
from distsim.errors import InputError
from distsim.scene.tessellation import area_normals, clip, clip_to_box

CUTS = ("quarter", "half", "none")
WALL_STYLES = ("glass", "solid", "none")

FEWEST_TO_CUT = 1000
_THIN_BED = 0.1  # A bed this thin for its width is seen well enough uncut.
_MAX_VIEW_GROWTH = 1.6  # Walls are shown whole unless the view would be this much larger than the bodies.
_LINE_WIDTH = 3  # pixels: the width of a wall in a planar scene
_LOOK_FROM = (0.62, -1.0, 0.55)  # the two level axes, then up


@dataclass(frozen=True)
class Style:
    cut: str | None = None
    walls: str = "glass"
    look_from: tuple[float, float, float] | None = None
    box: tuple[float, float, float, float, float, float] | None = None
    size: int = 1000

    def __post_init__(self) -> None:
        if self.cut not in (None, *CUTS):
            raise InputError(f'--cut: there is no "{self.cut}". Use {", ".join(CUTS)}.')
        if self.walls not in WALL_STYLES:
            raise InputError(f'--walls: there is no "{self.walls}". Use {", ".join(WALL_STYLES)}.')
        if self.look_from and not 0 < np.linalg.norm(self.look_from) < np.inf:
            raise InputError("--look-from needs a direction. Give three numbers, such as 0 -1 0.")
        if self.box and not (np.isfinite(self.box).all() and np.less(self.box[::2], self.box[1::2]).all()):
            raise InputError("--box needs finite numbers, with X0 below X1, Y0 below Y1 and Z0 below Z1.")
        if not 200 <= self.size <= 4000:
            raise InputError(f"--size is {self.size}. Give a number of pixels from 200 to 4000.")


class View:
    def __init__(self, frames: Iterable[Frame], style: Style, scale: fields.ColourScale) -> None:
        self.style, self.scale = style, scale
        bodies, walls, count, inside = [], [], 0, 0
        box = Bounds(np.array(style.box[::2]), np.array(style.box[1::2])) if style.box else None
        for frame in frames:
            scale.include(frame)
            bodies.append(body_bounds(frame))
            walls.append(wall_bounds(frame, bodies[-1]) if style.walls != "none" else None)
            count, up, across = max(count, len(frame)), vertical_of(frame).up, frame.across
            inside += int(box.contains(frame.position).sum()) if box else 0
        if box and count and not inside:
            raise InputError(
                "No body's centre lies in --box. Give it in metres, and a file's unit with --unit."
            )
        bed, vessel = Bounds.around(*bodies), Bounds.around(*walls)
        self.bounds = box or shown_bounds(bed, vessel, count)
        towards = np.array(style.look_from, float) if style.look_from else default_direction(up, across)
        self.camera = Camera.fitting(self.bounds.padded(0.01).corners, towards, up, style.size, 0.01)
        widths = (bed or self.bounds).size[up == 0]
        is_thick = across is None and count > FEWEST_TO_CUT and widths.min() > _THIN_BED * widths.max()
        cut = style.cut or ("quarter" if is_thick and not box else "none")
        # What lies beyond all of these limits along their directions is cut.
        self.cut = _cut_planes(cut, (box or bed or self.bounds).centre, towards, up)

    def draw(self, frame: Frame) -> Picture:
        shown = self.bounds.contains(frame.position)
        if self.cut:
            shown &= np.any([frame.position @ direction <= limit for direction, limit in self.cut], axis=0)
        spheres, others = (np.flatnonzero(shown & rows) for rows in (frame.shape == 0, frame.shape > 0))
        colour = self.scale.colours(frame)[np.concatenate([spheres, others])]
        bodies = frame.position[spheres], frame.radius[spheres], copies_of(frame.take(others)), colour
        return shading.shade(shading.Contents(*bodies, *self._walls(frame)), self.camera, self.bounds)

    def _walls(self, frame: Frame) -> tuple[Floats, Floats]:
        """The solid triangles, and the glass ones."""
        solid, glass = [np.zeros((0, 3, 3))], [np.zeros((0, 3, 3))]
        if frame.scene is None or self.style.walls == "none":
            return solid[0], glass[0]
        for index, whole in wall_triangles(frame, self.bounds).items():
            triangles, is_plane = clip_to_box(whole, self.bounds), frame.scene.walls[index].shape == "plane"
            if frame.across is not None and self.style.look_from is None:
                solid.append(_section_ribbons(triangles, frame.across, _LINE_WIDTH / self.camera.scale))
                continue
            if self.style.walls == "solid" and not is_plane:
                solid += self._outside_cut(triangles)
                continue
            normal = area_normals(triangles)
            if not is_plane:
                # Inwards is towards the wall's own middle, or for a flat wall towards the middle of the view.
                middle = 0.999 * Bounds.of(whole.reshape(-1, 3)).centre + 0.001 * self.bounds.centre
                normal *= np.sign(((middle - triangles[:, 0]) * normal).sum(axis=1))[:, None]
            behind_bodies = normal @ self.camera.axes[2] > 0
            solid.append(triangles[behind_bodies])
            glass.append(triangles[~behind_bodies])
        return np.concatenate(solid), np.concatenate(glass)

    def _outside_cut(self, triangles: Floats) -> list[Floats]:
        pieces = []
        for direction, limit in self.cut:
            pieces.append(clip(triangles, direction, limit))
            triangles = clip(triangles, -direction, -limit)
        return pieces if self.cut else [triangles]


def upright_axes(up: Floats) -> Floats:
    """As rows: two level axes, then up."""
    level = np.abs(np.roll(up, 1))
    return np.array([level, np.cross(up, level), up])


def default_direction(up: Floats, across: int | None = None) -> Floats:
    if across is not None:  # Face on, with the plane's first axis to the right.
        return np.asarray(np.diag([1.0, -1.0, 1.0])[across])
    return np.asarray(_LOOK_FROM @ upright_axes(up))


def shown_bounds(bodies: Bounds | None, walls: Bounds | None, count: int) -> Bounds:
    """The bodies, and as much of the walls as leaves them large enough to see."""
    if not (whole := Bounds.around(bodies, walls)):
        raise InputError("There are no bodies to draw. Choose another frame with --frame.")
    if bodies and count > FEW_BODIES and whole.diagonal > _MAX_VIEW_GROWTH * bodies.diagonal:
        near = bodies.padded(0.1)
        whole = Bounds(np.maximum(whole.low, near.low), np.minimum(whole.high, near.high))
    return whole.padded(0.015)


def _section_ribbons(triangles: Floats, across: int, width: float) -> Floats:
    """Ribbons that lie in a planar scene's plane, where it cuts the triangles. Edge on, those vanish."""
    start, end = triangles, np.roll(triangles, 1, axis=1)
    crosses = (start[..., across] > 0) != (end[..., across] > 0)
    start, end = start[crosses], end[crosses]  # Two edges of a triangle, or none.
    points = start + (end - start) * (start[:, across] / (start - end)[:, across])[:, None]
    first, second = points[::2], points[1::2]
    side = np.cross(second - first, np.eye(3)[across])
    side *= width / 2 / np.maximum(np.linalg.norm(side, axis=1, keepdims=True), 1e-100)
    halves = [[first - side, first + side, second + side], [first - side, second + side, second - side]]
    return np.concatenate([np.stack(corners, axis=1) for corners in halves])


def _cut_planes(name: str, centre: Floats, towards: Floats, up: Floats) -> list[tuple[Floats, float]]:
    level = sorted(np.flatnonzero(up == 0), key=lambda axis: -abs(towards[axis]))
    chosen = level[: {"quarter": 2, "half": 1, "none": 0}[name]]
    directions = [np.copysign(1, towards[axis]) * np.eye(3)[axis] for axis in chosen]
    return [(direction, float(direction @ centre)) for direction in directions]
