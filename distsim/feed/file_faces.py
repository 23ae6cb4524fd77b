"""A bed from a periodic file, in a scene that does not repeat as the file does."""

from __future__ import annotations

import math
from collections.abc import Iterator

from distsim.ranks.world import World
from distsim.scene import Scene
from distsim.scene.particle_files import ParticleRows

_MANY = 8  # Bodies through each of two opposite faces, where the file does not say that they repeat.


def unmatched_faces(rows: ParticleRows, scene: Scene, place: str, world: World) -> Iterator[str]:
    """Collective. Bodies that reach through a face lose the images that held them, or meet other ones."""
    if (cell := rows.cell) is None:
        return
    crossing = world.total(cell.crossings(rows.position, rows.radius).sum(axis=0).ravel()).reshape(3, 2)
    axes = ""
    for axis, (low, high) in cell.faces(scene.domain.plane or "xyz").items():
        counts, period = crossing["xyz".index(axis)], scene.domain.period["xyz".index(axis)]
        repeats = counts.min() >= _MANY if cell.repeats is None else axis in cell.repeats and counts.any()
        if repeats and (cell.is_tilted(axis) or not math.isclose(period, high - low, rel_tol=1e-4)):
            axes += axis
    if not axes:
        return
    faces = {**scene.domain.periodic, **cell.faces(axes)}
    table = ", ".join(f"{axis} = [{low:.12g}, {high:.12g}]" for axis, (low, high) in sorted(faces.items()))
    remedy = f"Unless that is meant, set domain.periodic = {{ {table} }}."
    yield (
        f"{place}: the file's bed {'seems to repeat' if cell.repeats is None else 'repeats'} along "
        f"{' and '.join(axes)}, but the scene does not repeat with it, so the bodies at those faces lose "
        f"their support. {'No scene repeats in a tilted box.' if cell.is_tilted(axes) else remedy}"
    )
