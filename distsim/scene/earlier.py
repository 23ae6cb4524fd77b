"""What a particle file brings with it besides spheres: labels, and from a snapshot, materials and masses."""

from __future__ import annotations

import json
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

if TYPE_CHECKING:
    from distsim.scene.bodies import ParticleFile
    from distsim.scene.model import Scene
    from distsim.scene.shapes import Shape

_LABELLED_BYTES = 256 * 2**20  # Every rank looks for labels in this much of a text file.
_MOST_LABELS = 1000


@dataclass(frozen=True)
class EarlierRun:
    """Some rows of a snapshot. It may lack masses and materials."""

    type_names: list[str]
    material_names: list[str]
    densities: NDArray[np.float64]  # Of each material.
    material: NDArray[np.int32] | None
    mass: NDArray[np.float64] | None
    fixed: NDArray[np.float64]  # (n, 3): where its scene held bodies still.
    shapes: list[Shape]  # Its shapes 1, 2 and so on.


def read_earlier_run(path: Path, rows: slice) -> EarlierRun | None:
    """None if the path is neither a snapshot nor a run folder."""
    if not (snapshots := find_snapshots(str(path))):
        return None
    from distsim.scene.particle_files.snapshot_file import opened_snapshot, read_column  # h5py is slow.

    with opened_snapshot(snapshots[-1]) as file:
        data, scene = file["VTKHDF/PointData"], json.loads(file["scene"][()]) if "scene" in file else {}
        materials = scene.get("materials", {})
        material = read_column(data["material"], np.int32, rows) if "material" in data and materials else None
        mass = read_column(data["mass"], np.float64, rows) if "mass" in data else None
        if material is not None and not ((material >= 0) & (material < len(materials))).all():
            raise ValueError("a material has no name")
        densities = np.array([float(keys["density"]) for keys in materials.values()])
        if mass is not None and not ((mass > 0) & (mass <= LARGEST)).all():
            raise ValueError("a mass is not above zero")
        if not (densities >= 1 / LARGEST).all():
            raise ValueError("a density is not above zero")
        shaped = _stored_scene(file["scene"][()]) if "shape" in data else None
        shapes = [bare(shape) for shape in shaped.catalogue.shapes] if shaped else []
        if shaped and data["shape"][rows].max(initial=0) > len(shapes):
            raise ValueError("a shape is not in its scene")
        return EarlierRun(
            file["type_names"].asstr()[()].tolist() if "type" in data else [],
            list(materials) if material is not None or len(materials) == 1 else [],
            densities,
            material,
            mass,
            _fixed_centres(scene, shaped),
            shapes,
        )


def _stored_scene(text: bytes) -> Scene:
    from distsim.scene.model import Scene

    return Scene.from_json(text)


def _fixed_centres(scene: dict[str, Any], shaped: Scene | None) -> NDArray[np.float64]:
    """Those of its own bodies, and those that it took over from runs before it."""
    points = [body["position"] for body in scene.get("bodies", ()) if body["fixed"]]
    if shaped:
        points = [body.centre_of_mass for body in shaped.bodies if body.fixed]
    points += [point for entry in scene.get("particles", ()) for point in entry.get("fixed_at", ())]
    centres = np.array(points, np.float64).reshape(-1, 3)
    for axis, (low, high) in scene.get("domain", {}).get("periodic", {}).items():
        along = centres[:, "xyz".index(axis)]
        along -= (high - low) * np.floor((along - low) / (high - low))  # As snapshots hold them.
    return centres


def file_keys(entry: ParticleFile, materials: Sequence[str], plane: str | None) -> dict[str, Any]:
    """The keys that an entry takes from its file."""
    try:
        earlier = read_earlier_run(entry.file, slice(0))
        labels = [] if entry.type else earlier.type_names if earlier else _text_labels(entry, plane)
    except InputError:  # Reading the spheres reports it, with the place in the file.
        return {}
    stated = entry.types if "types" in entry.model_fields_set else ()
    labels = [label for label in (*stated, *labels) if label and label.isprintable()]
    keys: dict[str, Any] = {"types": tuple(dict.fromkeys(labels))}
    keys["shapes"] = tuple(earlier.shapes) if earlier else ()
    if earlier and "fixed_at" not in entry.model_fields_set:
        keys["fixed_at"] = tuple(map(tuple, earlier.fixed.tolist()))
    known = [name for name in earlier.material_names if name in materials] if earlier else []
    if (
        known
        and not entry.material
        and (entry.keep_materials or "keep_materials" not in entry.model_fields_set)
    ):
        keys |= {"keep_materials": True, "material": known[0]}
    return keys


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
