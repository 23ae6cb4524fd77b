"""Recognises a particle file by its content, and gives one rank's share of it in SI."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import pairwise
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from distsim.fields import Columns, Field
from distsim.scene import units
from distsim.scene.particle_files import frames, lammps, named_columns, plain_columns, vtk_file
from distsim.scene.particle_files.layout import FIELD, SPINS, VELOCITIES, Cell, FrameEntry, Layout, axis_names
from distsim.scene.particle_files.shares import read_share
from distsim.scene.text_file import TextFile

LARGEST_FILE = 32 * 2**30


@dataclass(frozen=True)
class ParticleRows:
    """A contiguous part of a file's spheres, in file order."""

    position: NDArray[np.float64]  # (n, 3), m
    radius: NDArray[np.float64]  # m
    velocity: NDArray[np.float64]  # (n, 3), m/s
    angular_velocity: NDArray[np.float64]  # (n, 3), rad/s
    id: NDArray[np.int64] | None  # The file's own, if it has any.
    first: int  # Spheres in the file before these.
    total: int  # Spheres in the whole file.
    type: NDArray[np.str_] | None = None  # Labels, "" for none.
    cell: Cell | None = None  # The box that the file states, m.
    fields: dict[str, NDArray[np.float64]] = field(default_factory=dict)  # Further columns, by name.

    def columns(self, fields: Iterable[Field]) -> Columns:
        """By key: the spheres, their motion, and those of the fields that the file holds."""
        motion = {"velocity": self.velocity, "angular_velocity": self.angular_velocity}
        found = (field for field in fields if field.name in self.fields)
        further = {field.key: np.asarray(self.fields[field.name], field.dtype) for field in found}
        return {"position": self.position, "radius": self.radius, **motion, **further}


class ParticleSource:
    """Another program's file. `unit` is its length unit. With a `plane`, it may leave out the third axis."""

    def __init__(self, path: str | Path, unit: str | None = None, plane: str | None = None) -> None:
        self._text = TextFile(str(path), LARGEST_FILE, "Save it as CSV, with one sphere a line.")
        self._unit, self._found = unit, _recognise(self._text, unit, plane or "xyz")

    @cached_property
    def frames(self) -> list[FrameEntry]:
        """The file's frames at the first call. Finding them may take a pass over the file."""
        return frames.split(self._found) if isinstance(self._found, Layout) else self._found

    @property
    def has_labels(self) -> bool:
        """Whether it gives each sphere a type."""
        layout = self._found if isinstance(self._found, Layout) else self._found[-1].layout()
        return "type" in layout.columns

    @cached_property
    def times(self) -> list[float] | None:
        """Of the frames, s, if the file states them and they rise."""
        times = [frame.time for frame in self.frames if frame.time is not None]
        return times if len(times) == len(self.frames) and all(a < b for a, b in pairwise(times)) else None

    def read(
        self,
        frame: int = -1,
        diameter: float | None = None,
        share: tuple[int, int] = (0, 1),
        fields: Iterable[str] = (),
    ) -> ParticleRows:
        """Part `share[0]` of `share[1]`. Every part checks all of a text file, so raises the same errors.

        `diameter`, in metres, is for a file that holds no sizes. `fields` names further columns of numbers,
        which are read unconverted where the file has them.
        """
        if not -len(self.frames) <= frame < len(self.frames):
            advice = f"Choose one from 0 to {len(self.frames) - 1}, or count back from -1, the last."
            raise self._text.error(f"has no frame {frame}. {advice}")
        layout = self.frames[frame].layout().with_fields(fields)
        factors = layout.factors(self._unit)
        _check_size(layout, diameter)
        columns, first, total = read_share(layout, *share)
        zeros = np.zeros(len(next(iter(columns.values()))))
        if (cell := layout.cell) and layout.scaled:
            x, y, z = (columns.get(axis, 0.0) for axis in "xyz")
            for axis, origin, (a, b, c) in zip("xyz", cell.origin, cell.edges.T, strict=True):
                if axis in columns:
                    columns[axis] = origin + a * x + b * y + c * z
        for column, factor in factors.items():
            columns[column] *= factor
        diameters = columns.pop("diameter", zeros + (diameter or 0.0))
        return ParticleRows(
            position=np.column_stack([columns.pop(axis, zeros) for axis in "xyz"]),
            radius=columns.pop("radius", diameters / 2),
            velocity=np.column_stack([columns.pop(name, zeros) for name in VELOCITIES]),
            angular_velocity=np.column_stack([columns.pop(name, zeros) for name in SPINS]),
            id=columns.pop("id").astype(np.int64) if "id" in columns else None,
            first=first,
            total=total,
            type=columns.pop("type", None),
            cell=cell and cell.scaled(factors["x" if "x" in factors else "y"]),
            fields={name.removeprefix(FIELD): columns[name] for name in columns},
        )


def _recognise(text: TextFile, unit: str | None, axes: str) -> Layout | list[FrameEntry]:
    """The frames, or the layout of a table whose own columns tell its frames apart."""
    found = vtk_file.recognise(text) or lammps.recognise_dump(text, axes)
    if known := found or lammps.recognise_data(text) or plain_columns.recognise_mercury(text):
        return known
    layout = plain_columns.recognise_yade(text) or named_columns.recognise(text, axes)
    frames.refuse_joined_files(text, layout)
    if layout := layout or plain_columns.recognise(text, unit):
        return replace(layout, cell=plain_columns.yade_cell(text))
    lines = filter(None, map(str.strip, text.head))
    start = next((f"starts with {units.shown(line)}" for line in lines), "is empty")
    raise text.error(
        f"no header row names the columns {axis_names(axes)}, and no row starts with three numbers; "
        f"the file {start}. Head the columns with their names, such as x,y,z,radius."
    )


def _check_size(layout: Layout, diameter: float | None) -> None:
    sized = "radius" in layout.columns or "diameter" in layout.columns
    if diameter is None:
        if not sized:
            raise layout.error(
                "no column holds a radius or diameter. "
                "Add one, or give the diameter (the scene's `diameter` key, or --diameter).",
                layout.header_line + (not layout.has_headings),
            )
    elif not 0 < diameter <= units.LARGEST:
        raise layout.text.error(f"the diameter must be finite and above zero, not {diameter:g}.")
    elif sized:
        layout.text.warn("holds its own sizes, so the diameter given is not used.")
