"""What a particle file brings with it besides spheres: labels, and from a snapshot, materials and masses."""

from __future__ import annotations

import warnings
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from distsim.errors import InputError
from distsim.scene.mesh_shapes import bare
from distsim.scene.particle_files import has_labels, read_particles
from distsim.scene.particle_files.snapshots import find_snapshots
from distsim.scene.units import LARGEST
from distsim.scene.values import is_label

if TYPE_CHECKING:
    from distsim.fields import BodyTable
    from distsim.scene.bodies import ParticleFile
    from distsim.scene.model import Scene
    from distsim.scene.shapes import Shape

_LABELLED_BYTES = 256 * 2**20  # Every rank looks for labels in this much of a text file.
_MOST_LABELS = 1000
_SAME_PLACE = 0.01  # Of a radius: room for a snapshot in single precision.
OPTIONAL_FIELDS = ("velocity", "angular_velocity", "mass", "material", "type", "pass")

FileKeys = dict[int, dict[str, Any]]  # Some filled-in keys, by the index of their [[particles]].


@dataclass(frozen=True)
class EarlierRun:
    """Some rows of a snapshot. It may lack masses and materials."""

    snapshot: Path
    scene: Scene
    missing: list[str]  # The fields that `output.fields` left out.
    material: NDArray[np.int32] | None
    mass: NDArray[np.float64] | None

    @property
    def material_names(self) -> list[str]:
        """None if the bodies cannot be told apart by them."""
        names = self.scene.material_names
        return names if "material" not in self.missing or len(names) == 1 else []

    @property
    def shapes(self) -> list[Shape]:
        """Its shapes 1, 2 and so on."""
        return [bare(shape) for shape in self.scene.catalogue.shapes]


def read_earlier_run(path: Path, rows: slice) -> EarlierRun | None:
    """None if the path is neither a snapshot nor a run folder."""
    if not (snapshots := find_snapshots(str(path))):
        return None
    from distsim.scene.model import Scene
    from distsim.scene.particle_files.snapshot_file import opened_snapshot, read_column  # h5py is slow.

    with opened_snapshot(snapshots[-1]) as file:
        data, scene = file["VTKHDF/PointData"], Scene.from_json(file["scene"][()])
        material = read_column(data["material"], np.int32, rows) if "material" in data else None
        mass = read_column(data["mass"], np.float64, rows) if "mass" in data else None
        if material is not None and not ((material >= 0) & (material < len(scene.materials))).all():
            raise ValueError("a material has no name")
        if mass is not None and not ((mass > 0) & (mass <= LARGEST)).all():
            raise ValueError("a mass is not above zero")
        if "shape" in data and data["shape"][rows].max(initial=0) > len(scene.catalogue.shapes):
            raise ValueError("a shape is not in its scene")
        missing = [name for name in OPTIONAL_FIELDS if name not in data]
        return EarlierRun(snapshots[-1], scene, missing, material, mass)


def fixed_centres(scene: Scene) -> NDArray[np.float64]:
    """Those of its own bodies, and those that it took over from runs before it, as snapshots hold them."""
    points = [scene.domain.on_plane(body.centre_of_mass) for body in scene.bodies if body.fixed]
    points += [point for entry in scene.particles for point in getattr(entry, "fixed_at", ())]
    centres = np.array(points, np.float64).reshape(-1, 3)
    for axis, (low, high) in scene.domain.periodic.items():
        along = centres[:, "xyz".index(axis)]
        along -= (high - low) * np.floor((along - low) / (high - low))
    return centres


def is_at(centres: NDArray[np.float64], bodies: BodyTable) -> NDArray[np.bool_]:
    """Whether each body has one of these centres."""
    if not (len(centres) and len(bodies)):
        return np.zeros(len(bodies), np.bool_)
    from scipy.spatial import KDTree

    near = _SAME_PLACE * bodies.radius
    found: NDArray[np.bool_] = (
        KDTree(centres).query(bodies.position, distance_upper_bound=near.max())[0] < near
    )
    return found


def with_file_keys(scene: Scene, keys: FileKeys) -> Scene:
    entries = list(scene.particles)
    for index, values in keys.items():
        entries[index] = entries[index].model_copy()
        entries[index].__dict__.update(values)  # Not marked as set, as when they were first filled in.
    if tuple(entries) == scene.particles:
        return scene
    changed = scene.model_copy(update={"particles": tuple(entries)})
    changed.__dict__.pop("type_names", None)  # It is cached.
    return changed


def next_id_in(snapshot: Path) -> int:
    """The id after the highest that the run had used or, if the snapshot does not say, that it holds."""
    from distsim.scene.particle_files.snapshot_file import opened_snapshot, read_column

    with opened_snapshot(snapshot) as file:
        if "next_id" in file.attrs:
            return int(file.attrs["next_id"])
        return int(read_column(file["VTKHDF/PointData/id"], np.int64).max(initial=-1)) + 1


def file_keys(entry: ParticleFile, materials: Sequence[str], plane: str | None) -> dict[str, Any]:
    """The keys that an entry takes from its file."""
    try:
        earlier = read_earlier_run(entry.file, slice(0))
        labels = [] if entry.type else _snapshot_labels(earlier) if earlier else _text_labels(entry, plane)
        next_id = next_id_in(earlier.snapshot) if earlier else 0
    except InputError:  # Reading the spheres reports it, with the place in the file.
        return {}
    stated = entry.types if "types" in entry.model_fields_set else ()
    labels = [label for label in (*stated, *labels) if label and is_label(label)]
    keys: dict[str, Any] = {"types": tuple(dict.fromkeys(labels))}
    keys["shapes"] = tuple(earlier.shapes) if earlier else ()
    keys["next_id"] = next_id
    if earlier and "fixed_at" not in entry.model_fields_set:
        keys["fixed_at"] = tuple(map(tuple, fixed_centres(earlier.scene).tolist()))
    known = [name for name in earlier.material_names if name in materials] if earlier else []
    if (
        known
        and not entry.material
        and (entry.keep_materials or "keep_materials" not in entry.model_fields_set)
    ):
        keys |= {"keep_materials": True, "material": known[0]}
    return keys


def _snapshot_labels(earlier: EarlierRun) -> list[str]:
    return [] if "type" in earlier.missing else earlier.scene.type_names


def _text_labels(entry: ParticleFile, plane: str | None) -> list[str]:
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # They come when the spheres are read.
        if not has_labels(entry.file, entry.unit, plane):
            return []
        share = 0, entry.file.stat().st_size // _LABELLED_BYTES + 1
        rows = read_particles(entry.file, unit=entry.unit, diameter=entry.diameter, share=share, plane=plane)
    labels: list[str] = [] if rows.type is None else np.unique(rows.type).tolist()
    # Numbers in their own order: 2 before 10.
    return sorted(labels, key=lambda label: (len(label), label))[:_MOST_LABELS]
