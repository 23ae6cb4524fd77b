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
    Layout,
    Moment,
    listed,
    pick_frame,
)
from distsim.scene.particle_files.periodic import Cell
from distsim.scene.particle_files.rows import ParticleRows
from distsim.scene.particle_files.tables import Share, read_share
from distsim.scene.text_file import TextFile, first_bytes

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
        self._text, self._unit = _text(os.fspath(path)), unit
        found = _recognise(self._text, unit, plane)
        self.moments = frames.split(self._text, found) if isinstance(found, Layout) else found

    @cached_property
    def times(self) -> list[float] | None:
        """Of the frames, s, if the file states them and they rise."""
        times = [moment.time for moment in self.moments if moment.time is not None]
        return times if len(times) == len(self.moments) and all(a < b for a, b in pairwise(times)) else None

    def read(
        self,
        frame: int | None = None,
        diameter: float | None = None,
        share: tuple[int, int] = (0, 1),
        fields: Iterable[str] = (),
    ) -> ParticleRows:
        name = self._text.name
        layout = self.moments[pick_frame(frame, len(self.moments), name)].layout().with_fields(fields)
        factors = _factors(layout, self._unit, name)
        _check_size(layout, diameter, name)
        kept, cell = read_share(self._text, layout, share), layout.cell
        if cell and layout.scaled:
            x, y, z = (kept.columns.get(axis, 0.0) for axis in "xyz")
            for axis, origin, (a, b, c) in zip("xyz", cell.origin, cell.edges.T, strict=True):
                if axis in kept.columns:
                    kept.columns[axis] = origin + a * x + b * y + c * z
        for column, factor in factors.items():
            kept.columns[column] *= factor
        return _assemble(kept, diameter, cell and cell.times(factors["x" if "x" in factors else "y"]))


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
    found = _recognise(_text(os.fspath(path)), unit, plane)
    return "type" in (found if isinstance(found, Layout) else found[-1].layout()).columns


def _text(name: str) -> TextFile:
    return TextFile(name, LARGEST_FILE, "Save it as CSV, with one sphere a line.")


def _recognise(text: TextFile, unit: str | None, plane: str | None) -> Layout | list[Moment]:
    """The frames, or the layout of a table whose own columns tell its frames apart."""
    axes = plane or "xyz"
    start = first_bytes(text.name, 4096, text.largest).decode(errors="replace")
    if vtk_file.SIGNATURE.search(start):
        return [vtk_file.read(text.name, start)]
    if vtk_file.SIGNATURE.search("".join(text.head[:20])):
        raise InputError(f"{text.name}: VTK reads no zipped or UTF-16 file. Unzip it, or save it as UTF-8.")
    if lammps.is_dump(text):
        return lammps.dump_moments(text, axes)
    if data := lammps.recognise_data(text):
        return data
    if moments := mercury.recognise(text):
        return moments
    layout = plain_columns.recognise_yade(text) or named_columns.recognise(text.head, text.name, axes)
    frames.refuse_joined_files(text, layout)
    if layout := layout or plain_columns.recognise(text, unit):
        return replace(layout, cell=plain_columns.yade_cell(text))
    lines = (line.strip() for line in text.head)
    start = next((f"starts with {units.shown(line)}" for line in lines if line), "is empty")
    raise InputError(
        f"{text.name}: no header row names the columns {listed(axes)}, and no row starts with three numbers; "
        f"the file {start}. Head the columns with their names, such as x,y,z,radius."
    )


def _factors(layout: Layout, unit: str | None, name: str) -> dict[str, float]:
    """The SI value of one of each column's units."""
    place = layout.place(name)
    length = units.unit_factor(layout.usual_unit if unit is None else unit)
    unusual = [column for column in LENGTHS if layout.units.get(column, "m") != "m"]
    present = {**layout.columns, **(layout.velocities.columns if layout.velocities else {})}
    factors = {}
    for column in (column for column in present if column in _DIMENSIONS):
        factors[column] = 1.0 if column in SPINS else length
        if column in layout.units:
            factors[column] = layout.factor(column, _DIMENSIONS[column], name)
        elif unit is None and unusual and column not in SPINS:
            raise InputError(f"{place}: {unusual[0]} states its unit but {column} does not. State both.")
    axis = "x" if "x" in factors else "y"
    if unit is not None and axis in layout.units and factors[axis] != length:
        stated = layout.units[axis]
        raise InputError(f'{place}: {axis} is in "{stated}", but the unit given is "{unit}". Drop one.')
    return factors


def _check_size(layout: Layout, diameter: float | None, name: str) -> None:
    sized = "radius" in layout.columns or "diameter" in layout.columns
    if diameter is None:
        if not sized:
            raise InputError(
                f"{layout.place(name, layout.header_lines + (not layout.named))}: no column holds a radius "
                "or diameter. Add one, or give the diameter (the scene's `diameter` key, or --diameter)."
            )
    elif not 0 < diameter <= units.LARGEST:
        raise InputError(f"{name}: the diameter must be finite and above zero, not {diameter:g}.")
    elif sized:
        warnings.warn(f"{name} holds its own sizes, so the diameter given is not used.", stacklevel=3)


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
