"""Which way is up, and frames turned so that it is +z.

The geometry in this package (`vessel_of`, `find_bulk`, `find_axis`, `measure`...) takes +z for up. So an
analysis turns its frame first, works in those axes, and turns back whatever the user gives or sees:

    frame = upright(frame)
    inner = frame.vertical.region(region)             # also .vectors, .height and .centre
    ...
    shown = frame.vertical.scene_region(inner)        # also .scene_vectors, .height and .centre
    label = f"{frame.vertical.name} (m)"

The turn only swaps axes and signs, so it is exact. Where gravity lies along no axis, the nearest one is
taken, and an analysis that needs a true vertical calls `require_plumb`.
"""

from __future__ import annotations

from dataclasses import dataclass, fields, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, TypeVar

import numpy as np
from numpy.typing import ArrayLike

from distsim.analysis.cuts import Floats
from distsim.analysis.frame import Contacts, Frame
from distsim.analysis.planar import Rectangle
from distsim.analysis.regions import Box, Cylinder, Region, corners
from distsim.analysis.weights import gravity
from distsim.errors import InputError
from distsim.shapes.rotations import multiply

if TYPE_CHECKING:
    from collections.abc import Mapping

    from distsim.scene import Scene
    from distsim.scene.section import Section

_Section = TypeVar("_Section", bound="Section")
_Heights = TypeVar("_Heights", float, Floats)

_ROUND_OFF = 1e-6  # of gravity
_PLUMB = 3.0  # degrees of tilt that still count as none
_WALL_VECTORS = ("point", "normal", "base", "axis", "centre", "offset", "pivot")
_WALL_MOTIONS = ("velocity", "angular_velocity", "belt")


def down(frame: Frame) -> Floats:
    """The unit vector along which the bodies are pulled; zero if they are not. All else follows from it."""
    pull = gravity(frame)
    return pull / (np.linalg.norm(pull) or 1.0)


@dataclass(frozen=True)
class Vertical:
    """The scene's axis that points up. In upright axes it is z, and the first of the other two is x."""

    axis: int = 2
    sign: int = 1  # -1 where the coordinate falls with height
    tilt: float = 0.0  # degrees between it and the way that the bed settles

    @property
    def name(self) -> str:
        return "xyz"[self.axis]

    @property
    def order(self) -> list[int]:
        """The scene's axis that each upright one lies along."""
        return [*(axis for axis in range(3) if axis != self.axis), self.axis]

    @cached_property
    def signs(self) -> Floats:
        """Whether each upright axis runs with the scene's or against it. They stay right-handed."""
        return np.array([1.0, -self.sign if self.axis == 1 else self.sign, self.sign])

    @property
    def turns(self) -> bool:
        return (self.axis, self.sign) != (2, 1)

    def vectors(self, scene: ArrayLike) -> Floats:
        """Points or vectors (..., 3) of the scene, in upright axes."""
        return np.asarray(np.take(np.asarray(scene), self.order, axis=-1) * self.signs + 0.0)

    def scene_vectors(self, turned: ArrayLike) -> Floats:
        return np.asarray(np.take(np.asarray(turned) * self.signs, np.argsort(self.order), axis=-1) + 0.0)

    def height(self, value: _Heights) -> _Heights:
        """A height from the scene's coordinate along the vertical, or the reverse."""
        return self.sign * value + 0.0

    def heights(self, limits: tuple[float, float]) -> tuple[float, float]:
        """The same for a range, lower number first."""
        low, high = sorted(self.height(float(limit)) for limit in limits)
        return low, high

    def centre(self, place: tuple[float, float]) -> tuple[float, float]:
        """An upright (x, y) from the scene's two level coordinates, in their order, or the reverse."""
        return float(place[0]), float(place[1] * self.signs[1] + 0.0)

    def region(self, scene: Region) -> Region:
        """A region of the scene, in upright axes. A cylinder stands upright."""
        if isinstance(scene, Cylinder):
            if scene.axis not in (None, self.name):
                raise InputError(f"The {scene} is not upright, as {self.name} is. Leave out `up`.")
            return replace(scene, z=self.heights(scene.z), centre=self.centre(scene.centre), axis=None)
        return _box(self.vectors(corners(scene)))

    def scene_region(self, turned: Region) -> Region:
        if not self.turns:
            return turned
        if isinstance(turned, Cylinder):
            return replace(
                turned, z=self.heights(turned.z), centre=self.centre(turned.centre), axis=self.name
            )
        box = _box(self.scene_vectors(corners(turned)))
        return (
            Rectangle(box.x, box.y, box.z, self.order[turned.across])
            if isinstance(turned, Rectangle)
            else box
        )

    def require_plumb(self, what: str) -> None:
        if self.tilt > _PLUMB:
            raise InputError(
                f"{what} needs gravity along x, y or z, but it is {self.tilt:.3g} degrees from {self.name}. "
                "Turn the scene so that it lies along an axis."
            )


@dataclass(frozen=True, eq=False, repr=False)
class Upright(Frame):
    """A frame in upright axes: its bodies, contacts and periodic faces, and its scene's gravity and walls.

    The scene's other tables, and the run's logs, stay in the scene's axes.
    """

    vertical: Vertical = Vertical()


def vertical_of(frame: Frame, up: str | None = None) -> Vertical:
    """`up`, such as "y" or "-z", or else the axis most nearly against the way that the bed settles."""
    if up is not None:
        if up not in [sign + name for sign in ("", "+", "-") for name in "xyz"]:
            raise InputError(f'--up is "{up}". Give x, y, z, -x, -y or -z.')
        if "xyz".index(up[-1]) == frame.across:
            raise InputError(f"--up is {up}, across the run's plane. Give an axis in that plane.")
        return Vertical("xyz".index(up[-1]), -1 if up[0] == "-" else 1)
    if isinstance(frame, Upright):
        return frame.vertical
    bounded = np.array([name not in frame.periodic and k != frame.across for k, name in enumerate("xyz")])
    pull = down(frame) if frame.scene else np.zeros(3)
    if np.abs(pull[bounded]).sum() > _ROUND_OFF:
        pull = pull * bounded  # A chute's bed flows along a periodic axis, and settles across it.
    if not pull.any():
        return Vertical(int(np.argmax(bounded)) if bounded.sum() == 1 else 1 if frame.across == 2 else 2)
    axis = 2 - int(np.argmax(np.abs(pull[::-1])))
    tilt = np.degrees(np.arctan2(np.linalg.norm(np.delete(pull, axis)), abs(pull[axis])))
    return Vertical(axis, -int(np.sign(pull[axis])), float(tilt))


def upright(frame: Frame, up: str | None = None) -> Upright:
    """The frame with +z up. One that is already turned stays as it is."""
    if isinstance(frame, Upright):
        return frame
    return _turned_frame(frame, vertical_of(frame, up))


def upright_for(frame: Frame, region: Region | None, up: str | None = None) -> Upright:
    """The same, for measuring. A cylinder may lie along its own axis, or along z in a drum that does."""
    if up is None and isinstance(region, Cylinder) and frame.across is None:
        vertical, walls = vertical_of(frame).name, frame.scene.walls if frame.scene else ()
        tubes = [np.abs(wall.axis) for wall in walls if wall.shape in ("cylinder", "cone")]
        axes = {"xyz"[int(axis.argmax())] for axis in tubes}
        along = region.axis or ("z" if "z" in axes and vertical not in axes else vertical)
        up = None if along == vertical else along
    return upright(frame, up)


def _turned_frame(frame: Frame, vertical: Vertical) -> Upright:
    parts = {field.name: getattr(frame, field.name) for field in fields(Frame)}
    if vertical.turns:
        for name in ("position", "velocity", "angular_velocity"):
            parts[name] = vertical.vectors(parts[name])
        parts["scene"] = frame.scene and _turned_scene(frame.scene, vertical)
        parts["_periodic"] = _turned_faces(frame.periodic, vertical)
        if frame.queued is not None:
            parts["queued"] = _turned_frame(frame.queued, vertical)
        if frame._orientation is not None:
            parts["_orientation"] = multiply(_quaternion(vertical), frame._orientation)
        if read := frame._read_contacts:
            parts["_read_contacts"] = lambda: _turned_contacts(read(), vertical)
    return Upright(**parts, vertical=vertical)


def _quaternion(vertical: Vertical) -> Floats:
    from scipy.spatial.transform import Rotation

    x, y, z, w = Rotation.from_matrix(vertical.vectors(np.eye(3)).T).as_quat()
    return np.array([w, x, y, z])


def _turned_contacts(contacts: Contacts, vertical: Vertical) -> Contacts:
    point, normal, force = map(vertical.vectors, (contacts.point, contacts.normal, contacts.force))
    return replace(contacts, point=point, normal=normal, force=force)


def _turned_faces(
    periodic: Mapping[str, tuple[float, float]], vertical: Vertical
) -> dict[str, tuple[float, float]]:
    box = _box(vertical.vectors(np.transpose([periodic.get(name, (0, 1)) for name in "xyz"])))
    return {
        new: getattr(box, new)
        for new, old in zip("xyz", vertical.order, strict=True)
        if "xyz"[old] in periodic
    }


def _turned_scene(scene: Scene, vertical: Vertical) -> Scene:
    across = scene.domain.across
    domain = {
        "periodic": _turned_faces(scene.domain.periodic, vertical),
        "plane": None if across is None else "xyz".replace("xyz"[vertical.order.index(across)], ""),
    }
    walls = tuple(_turned_wall(wall, vertical) for wall in scene.walls)
    return _with_turned(
        scene, ("gravity",), vertical, walls=walls, domain=scene.domain.model_copy(update=domain)
    )


def _turned_wall(wall: Any, vertical: Vertical) -> Any:
    others: dict[str, object] = {}
    if wall.oscillation:
        others["oscillation"] = _with_turned(wall.oscillation, ("amplitude",), vertical)
    if wall.shape == "box":
        others["min"], others["max"] = map(
            tuple, np.sort(vertical.vectors([wall.min, wall.max]), axis=0).tolist()
        )
        axes = [vertical.order.index("xyz".index(face[1])) for face in wall.open]
        others["open"] = tuple(
            "-+"[(face[0] == "+") == bool(vertical.signs[axis] > 0)] + "xyz"[axis]
            for face, axis in zip(wall.open, axes, strict=True)
        )
    turned = _with_turned(wall, _WALL_VECTORS + _WALL_MOTIONS, vertical, **others)
    if wall.shape == "mesh":
        turned._surface = replace(wall._surface, triangles=vertical.vectors(wall.triangles()))
    return turned


def _with_turned(section: _Section, names: tuple[str, ...], vertical: Vertical, **others: object) -> _Section:
    held = [name for name in names if name in type(section).model_fields]
    turned = {name: tuple(vertical.vectors(getattr(section, name)).tolist()) for name in held}
    return section.model_copy(update=turned | others)


def _box(opposite_corners: Floats) -> Box:
    return Box(*((low, high) for low, high in np.sort(opposite_corners, axis=0).T.tolist()))
