"""Recognises a particle file by its content, and gives one rank's share of it in SI."""

from __future__ import annotations

import os
import warnings
from collections.abc import Iterable
from dataclasses import replace
from functools import cached_property
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from distsim.errors import InputError
from distsim.scene import units
from distsim.scene.particle_files import frames, lammps, mercury, named_columns, plain_columns, vtk_file
from distsim.scene.particle_files.layout import (
    FIELD,
    LENGTHS,
    SPINS,
    VELOCITIES,
    FrameEntry,
    Layout,
    axis_names,
)
from distsim.scene.particle_files.periodic import Cell
from distsim.scene.particle_files.rows import ParticleRows
from distsim.scene.particle_files.shares import Share, read_share
from distsim.scene.text_file import TextFile

LARGEST_FILE = 32 * 2**30

_DIMENSIONS = (
    dict.fromkeys(LENGTHS, units.LENGTH)
    | dict.fromkeys(VELOCITIES, units.SPEED)
    | dict.fromkeys(SPINS, units.ANGULAR_SPEED)
)


class ParticleSource:
    """Another program's file, as the frames that it held when it was opened."""

    def __init__(
        self, path: str | os.PathLike[str], unit: str | None = None, plane: str | None = None
    ) -> None:
        self._name, self._unit = os.fspath(path), unit
        found = _recognise(self._name, unit, plane)
        self.frames = frames.split(found) if isinstance(found, Layout) else found

    @cached_property
    def times(self) -> list[float] | None:
        """Of the frames, s, if the file states them and they rise."""
        times = [frame.time for frame in self.frames if frame.time is not None]
        return times if len(times) == len(self.frames) and all(a < b for a, b in pairwise(times)) else None

    def read(
        self,
        frame: int | None = None,
        diameter: float | None = None,
        share: tuple[int, int] = (0, 1),
        fields: Iterable[str] = (),
    ) -> ParticleRows:
        if frame is not None and not -len(self.frames) <= frame < len(self.frames):
            advice = f"Choose one from 0 to {len(self.frames) - 1}, or count back from -1, the last."
            raise InputError(f"{self._name}: has no frame {frame}. {advice}")
        layout = self.frames[-1 if frame is None else frame].layout().with_fields(fields)
        factors = _factors(layout, self._unit)
        _check_size(layout, diameter)
        kept, cell = read_share(layout, *share), layout.cell
        if cell and layout.scaled:
            x, y, z = (kept.columns.get(axis, 0.0) for axis in "xyz")
            for axis, origin, (a, b, c) in zip("xyz", cell.origin, cell.edges.T, strict=True):
                if axis in kept.columns:
                    kept.columns[axis] = origin + a * x + b * y + c * z
        for column, factor in factors.items():
            kept.columns[column] *= factor
        return _assemble(kept, diameter, cell and cell.scaled(factors["x" if "x" in factors else "y"]))


def read_particles(
    path: str | os.PathLike[str],
    *,
    unit: str | None = None,
    diameter: float | None = None,
    share: tuple[int, int] = (0, 1),
    frame: int | None = None,
    plane: str | None = None,
    fields: Iterable[str] = (),
) -> ParticleRows:
    """Read part `share[0]` of `share[1]`. Every part checks all of a text file, so raises the same errors.

    `unit` is the file's length unit. `diameter`, in metres, is for a file that holds no sizes.
    `frame` is the last by default. With a `plane`, such as "xz", a header may leave out the third axis.
    `fields` names further columns of numbers, which are read unconverted where the file has them.
    """
    return ParticleSource(path, unit, plane).read(frame, diameter, share, fields)


def has_labels(path: str | os.PathLike[str], unit: str | None = None, plane: str | None = None) -> bool:
    """Whether a particle file gives each sphere a type."""
    found = _recognise(os.fspath(path), unit, plane)
    return "type" in (found if isinstance(found, Layout) else found[-1].layout()).columns


def _recognise(name: str, unit: str | None, plane: str | None) -> Layout | list[FrameEntry]:
    """The frames, or the layout of a table whose own columns tell its frames apart."""
    text, axes = TextFile(name, LARGEST_FILE, "Save it as CSV, with one sphere a line."), plane or "xyz"
    found = vtk_file.recognise(text) or lammps.recognise_dump(text, axes)
    if known := found or lammps.recognise_data(text) or mercury.recognise(text):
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


def _factors(layout: Layout, unit: str | None) -> dict[str, float]:
    """The SI value of one of each column's units."""
    length = units.unit_factor(layout.default_unit if unit is None else unit)
    not_metres = [column for column in LENGTHS if layout.units.get(column, "m") != "m"]
    present = {**layout.columns, **(layout.velocities.columns if layout.velocities else {})}
    factors = {}
    for column in (column for column in present if column in _DIMENSIONS):
        factors[column] = 1.0 if column in SPINS else length
        if column in layout.units:
            factors[column] = layout.factor(column, _DIMENSIONS[column])
        elif unit is None and not_metres and column not in SPINS:
            raise layout.error(f"{not_metres[0]} states its unit but {column} does not. State both.")
    axis = "x" if "x" in factors else "y"
    if unit is not None and axis in layout.units and factors[axis] != length:
        raise layout.error(f'{axis} is in "{layout.units[axis]}", but the unit given is "{unit}". Drop one.')
    return factors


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
        message = f"{layout.text.name} holds its own sizes, so the diameter given is not used."
        warnings.warn(message, stacklevel=3)


def _assemble(kept: Share, diameter: float | None, cell: Cell | None) -> ParticleRows:
    columns = kept.columns
    zeros = np.zeros(len(next(iter(columns.values()))))

    def vectors(prefix: str) -> NDArray[np.float64]:
        return np.column_stack([columns.pop(prefix + axis, zeros) for axis in "xyz"])

    diameters = columns.pop("diameter", zeros + (diameter or 0.0))
    return ParticleRows(
        position=vectors(""),
        radius=columns.pop("radius", diameters / 2),
        velocity=vectors("v"),
        angular_velocity=vectors("w"),
        id=columns.pop("id").astype(np.int64) if "id" in columns else None,
        first=kept.first,
        total=kept.total,
        type=columns.pop("type", None),
        cell=cell,
        fields={name.removeprefix(FIELD): columns[name] for name in columns},
    )
