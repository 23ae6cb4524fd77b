"""LAMMPS data and dump files, for atom_style sphere."""

from pathlib import Path
from typing import NamedTuple

import numpy as np

from distsim.analysis.arrays import Floats, Indices, Ints
from distsim.analysis.checks import warn
from distsim.analysis.destinations import replacing_text
from distsim.analysis.exporting.bed import Bed, lines, number_types, quoted
from distsim.analysis.frame import Frame
from distsim.analysis.grains import masses

_LARGEST_ID = 2**31 - 1  # in a default build of LAMMPS


class _Style(NamedTuple):
    """One of LAMMPS's unit styles."""

    name: str
    kilograms: float = 1.0
    seconds: float = 1.0


# By the metres in their unit of length.
_STYLES = {1.0: _Style("si"), 0.01: _Style("cgs", 1e-3), 1e-6: _Style("micro", 1e-15, 1e-6)}


def write_data(bed: Bed, path: Path) -> list[str]:
    ids, types, meanings, notes = _atoms(bed.frame)
    style = _style(bed)
    density = _density(bed, style.kilograms)
    units = f"units {style.name}" if style in _STYLES.values() else style.name
    setup = f"{units}; atom_style sphere; boundary {' '.join(_boundary(bed.frame))}"
    with replacing_text(path) as file:
        # In this spelling, read_data warns of a script that has other units.
        file.write(f"LAMMPS data file from distsim: {setup.replace('units ', 'units = ', 1)}\n\n")
        file.writelines(f"# type {number}: {meaning}\n" for number, meaning in meanings.items())
        file.write(f"\n{len(ids)} atoms\n{max(meanings)} atom types\n\n")
        file.writelines(f"{a!r} {b!r} {x}lo {x}hi\n" for x, (a, b) in zip("xyz", _box(bed), strict=True))
        if len(ids):
            file.write("\nAtoms # sphere\n\n")
            file.writelines(lines([ids, types, 2 * bed.radius, density, *bed.position.T]))
            file.write("\nVelocities\n\n")
            file.writelines(lines([ids, *_motion(bed).T]))
    if fields := bed.frame.known_fields():  # `read_data` would refuse their section without a `fix` for it.
        notes.append(f"Left out the fields {', '.join(fields)}. A .dump file holds them.")
    return [f"Read it with: {setup}.", *notes]


def write_dump(bed: Bed, path: Path) -> list[str]:
    ids, types, _, notes = _atoms(bed.frame)
    names = "id type x y z radius vx vy vz omegax omegay omegaz"
    columns = [ids, types, *bed.position.T, bed.radius, *_motion(bed).T]
    if np.isfinite(bed.frame.mass).all():
        names, columns = f"{names} mass", [*columns, bed.frame.mass / _style(bed).kilograms]
    for name, values in bed.frame.known_fields().items():  # Named as by `fix property/atom`.
        names, columns = f"{names} d_{name}", [*columns, values]
    with replacing_text(path) as file:
        if bed.metres != 1:
            file.write(f"ITEM: UNITS\n{_style(bed).name}\n")
        file.write(f"ITEM: TIMESTEP\n{bed.frame.step}\nITEM: NUMBER OF ATOMS\n{len(ids)}\n")
        file.write(f"ITEM: BOX BOUNDS {' '.join(2 * kind for kind in _boundary(bed.frame))}\n")
        file.writelines(f"{low!r} {high!r}\n" for low, high in _box(bed))
        file.write(f"ITEM: ATOMS {names}\n")
        file.writelines(lines(columns))
    return notes


def _style(bed: Bed) -> _Style:
    """The unit style for the bed's unit of length. If LAMMPS has none, its name describes the units."""
    other = _Style(f"lengths in {quoted(bed.unit)}, masses in kg")
    return _STYLES.get(float(f"{bed.metres:.9g}"), other)


def _density(bed: Bed, kilograms: float) -> Floats:
    if bed.frame.scene or np.isfinite(bed.frame.mass).all():
        return np.asarray(masses(bed.frame) / kilograms / (4 / 3 * np.pi * bed.radius**3))
    remedy = 'Change it with "set group all density".'
    warn(f"The source has no masses, so every density is written as 1. {remedy}")
    return np.ones(len(bed.frame))


def _motion(bed: Bed) -> Floats:
    """LAMMPS cannot read NaN, so a field that the snapshots left out is written as 0."""
    for name in sorted(bed.frame.missing & {"velocity", "angular_velocity"}):
        warn(f"The snapshots hold no {name}, so it is written as 0.")
    motion = np.hstack([bed.frame.velocity / bed.metres, bed.frame.angular_velocity])
    return np.asarray(np.nan_to_num(motion) * _style(bed).seconds)


def _atoms(frame: Frame) -> tuple[Ints, Indices, dict[int, str], list[str]]:
    """Their IDs, their types, what each type means, and notes on these."""
    ids, notes = frame.id, []
    if len(ids) and (ids[0] < 0 or ids[-1] >= _LARGEST_ID or not np.diff(ids).all()):
        ids = np.arange(1, len(ids) + 1)
        notes = ["LAMMPS cannot hold these ids: atoms count from 1 in id order."]
    elif len(ids) and (frame.scene or ids[0] == 0):
        ids, notes = ids + 1, ["Each atom ID is the body's id + 1."]
    types, meanings = _atom_types(frame)
    listed = "; ".join(f"{number} = {meaning}" for number, meaning in meanings.items())
    return ids, types, meanings, notes + [f"Atom types: {listed}."] * (len(meanings) > 1)


def _atom_types(frame: Frame) -> tuple[Indices, dict[int, str]]:
    """LAMMPS chooses a contact law by atom type, so each material gets its own run of types."""
    types, labels = number_types(frame)
    meanings = {number: quoted(label) for number, label in labels.items()}
    materials = frame.scene.material_names if frame.scene else []
    if len(materials) < 2:
        return types, meanings
    frame.require("material")
    stride, material = max(labels), frame.material
    for index, name in enumerate(materials):
        types[material == name] += index * stride
    return types, {
        index * stride + number: f"{meaning}, of {quoted(name)}"
        for index, name in enumerate(materials)
        for number, meaning in meanings.items()
    }


def _boundary(frame: Frame) -> list[str]:
    return ["p" if axis in frame.periodic else "f" for axis in "xyz"]


def _box(bed: Bed) -> list[list[float]]:
    """The periodic cell, and along other axes the bodies with a diameter to spare."""
    box = np.array([np.zeros(3), np.ones(3)])
    if len(bed.radius):
        spare = 3 * bed.radius.max()
        box = np.array([bed.position.min(axis=0) - spare, bed.position.max(axis=0) + spare])
    corner, period = bed.frame.periodic_cell
    return list(np.where(period > 0, bed.place(np.array([corner, corner + period])), box).T.tolist())
