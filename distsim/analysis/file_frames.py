"""Another program's particle file as frames. Their periodic faces are given, stated or inferred."""

from dataclasses import replace
from itertools import combinations
from pathlib import Path

import numpy as np

from distsim.analysis.checks import warn
from distsim.analysis.frame import Frame
from distsim.errors import InputError
from distsim.fields import FIELDS, BodyTable
from distsim.scene.domain import Faces, wrap
from distsim.scene.particle_files import ParticleRows, ParticleSource
from distsim.scene.particle_files.layout import Cell
from distsim.scene.units import unit_factor

_LARGEST_LIKELY_DIAMETER = 0.5  # m
_FEWEST_CROSSING = 8  # bodies; fewer could fit their images by chance
_PROBES = 2000  # of the bodies that cross a face
_NEIGHBOURS = 12
_NEAR, _DEEP = 1.1, 0.9  # distances between centres, over the sum of the radii
_EXTRA_DEEP_SHARE = 0.05  # share of near pairs by which more may be deep across a face than beside it


class FileFrames:
    def __init__(
        self, path: Path, unit: str | None, diameter: float | None, faces: Faces | str | None
    ) -> None:
        self._name, self._unit, self._given = str(path), unit, faces
        self._metres = 1.0 if unit is None else length_unit(unit, "--unit")
        self._diameter = diameter and diameter * self._metres
        self._inferred: str | None = None
        self.source = ParticleSource(path, unit)

    def time(self, number: int) -> float:
        """Its number, if the file does not state its frames' times."""
        return float(self.source.times[number] if self.source.times else number)

    def read(self, number: int) -> Frame:
        rows = self.source.read(number, self._diameter)
        size = 2 * np.median(rows.radius) if rows.total and self._unit is None else 0
        if size > _LARGEST_LIKELY_DIAMETER:
            warn(
                f"{self._name}: its bodies are {size:.3g} m across, so it is probably in other units. "
                "Name them with --unit (--unit m if they are metres)."
            )
        count, faces = len(rows.radius), self._faces(rows, number)
        names, types = np.unique(np.full(count, "") if rows.type is None else rows.type, return_inverse=True)
        columns = rows.columns(FIELDS.values()) | {
            "id": np.arange(count) if rows.id is None else rows.id,
            "position": wrap(rows.position.copy(), faces),
            "mass": np.full(count, np.nan),
            "type": types.astype(np.int32),
        }
        frame = Frame.from_table(
            BodyTable.of(columns), None, self.time(number), self.source.frames[number].step
        )
        return replace(frame, _periodic=faces, _type_names=names.tolist())

    def _faces(self, rows: ParticleRows, number: int) -> Faces:
        if isinstance(self._given, dict):
            return _given_faces(self._given, rows, self._metres, self._name)
        axes = self._given or (rows.cell.periodic_axes if rows.cell else "")
        if axes is None and self._inferred is None:  # The last frame decides for all: a bed is densest then.
            last = rows if number == len(self.source.frames) - 1 else self.source.read(-1, self._diameter)
            self._inferred = _inferred_axes(last, last.cell, self._name) if last.cell else ""
        axes = self._inferred if axes is None else axes
        return _box_faces(axes, rows, self._name) if axes else {}


def length_unit(unit: str, flag: str) -> float:
    """Metres in one `unit`."""
    try:
        return unit_factor(unit)
    except InputError:
        raise InputError(f'{flag}: "{unit}" is not a unit of length. Give one such as cm or mm.') from None


def _given_faces(faces: Faces, rows: ParticleRows, metres: float, name: str) -> Faces:
    """The user's faces, checked against the mistake of giving them in the wrong unit."""
    for axis, (low, high) in faces.items() if rows.total else ():
        size, span = 2 * np.median(rows.radius), np.ptp(rows.position[:, "xyz".index(axis)])
        if high - low < 0.99 * size:
            raise InputError(
                f"{name}: --periodic {axis} is {high - low:g} m long, less than one body, {size:g} m. "
                "Give the faces in m, and the file's unit with --unit."
            )
        if metres < 0.2 and 0.5 < (span + size) / ((high - low) * metres) < 2:
            raise InputError(
                f"{name}: --periodic {axis} is {high - low:g} m long, but the bed only {span + size:g} m. "
                f"The faces are in m, not in the file's unit: {axis}={low * metres:g}:{high * metres:g}."
            )
    return faces


def _box_faces(axes: str, rows: ParticleRows, name: str) -> Faces:
    """The faces of the file's own box."""
    if rows.cell is None:
        raise InputError(f"{name}: states no box. Give --periodic the faces too, in m, as in {axes[0]}=0:1.")
    if rows.cell.is_tilted(axes):
        raise InputError(
            f"{name}: its periodic box is tilted, and only upright ones can be measured. To take the bodies "
            "as they lie, with no images, give --periodic none, and measure in a --box that they fill."
        )
    # A simulation in two dimensions calls its third axis periodic, however thin the box is.
    is_flat = rows.total > 1 and not np.ptp(rows.position[:, 2])
    return rows.cell.faces(axes.replace("z", "") if is_flat else axes)


def _inferred_axes(rows: ParticleRows, cell: Cell, name: str) -> str:
    """For a box whose boundaries are not stated: the axes along which the bodies fit their images."""
    if tilted := "".join(axis for axis in "xyz" if cell.is_tilted(axis)):
        return tilted  # A box is tilted in order to repeat.
    crossing = cell.crossings(rows.position, rows.radius).any(axis=2).sum(axis=0)
    likely = [axis for axis in cell.faces("xyz") if crossing["xyz".index(axis)] >= _FEWEST_CROSSING]
    for count in range(len(likely), 0, -1):
        for axes in map("".join, combinations(likely, count)):
            if _fit_their_images(rows, cell, axes):
                warn(
                    f"{name}: does not state its boundaries. Its bodies fit their images across the box "
                    f"along {' and '.join(axes)}, so it is read as periodic there. "
                    f"Confirm that with --periodic {','.join(axes)}, or give --periodic none."
                )
                return axes
    return ""


def _fit_their_images(rows: ParticleRows, cell: Cell, axes: str) -> bool:
    """Whether the bodies that cross each face meet images there, and overlap them no more than others."""
    from scipy.spatial import KDTree

    period = cell.edges.diagonal() * [axis in axes for axis in "xyz"]
    position, radius = wrap(rows.position.copy(), cell.faces(axes)), rows.radius
    crossing = cell.crossings(position, radius)
    position -= cell.origin
    position[(period > 0) & ((position < 0) | (position >= period))] = 0  # The tree allows no round-off.
    tree = KDTree(position, boxsize=period, balanced_tree=False)
    for axis in np.flatnonzero(period):
        probes = np.flatnonzero(crossing[:, axis].any(axis=1))
        probes = probes[:: len(probes) // _PROBES + 1]
        distance, others = tree.query(position[probes], range(2, min(_NEIGHBOURS + 1, len(radius)) + 1))
        apart = distance / (radius[probes, None] + radius[others])
        across = (np.abs(rows.position[others] - rows.position[probes, None]) > period / 2) & (period > 0)
        near = apart < _NEAR
        images, beside = apart[near & across[..., axis]], apart[near & ~across.any(axis=2)]
        if len(images) < max(len(probes) / 2, _FEWEST_CROSSING):
            return False
        if (images < _DEEP).mean() > (beside < _DEEP).sum() / max(len(beside), 1) + _EXTRA_DEEP_SHARE:
            return False
    return True
