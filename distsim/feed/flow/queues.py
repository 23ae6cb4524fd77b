"""Which inlet takes the bodies that were waiting to return when an earlier run ended."""

from __future__ import annotations

import warnings
from collections.abc import Iterable

from distsim.fields import BodyTable
from distsim.scene import Scene
from distsim.scene.particle_files.snapshot_file import NO_INLET


def assign_queues(scene: Scene, earlier: Iterable[tuple[str, BodyTable]]) -> dict[str, BodyTable]:
    """The inlet of the same name, or else the first that an outlet returns to."""
    names = [inlet.name for inlet in scene.inlets]
    usual = next((outlet.return_to for outlet in scene.outlets if outlet.return_to), NO_INLET)
    queues: dict[str, BodyTable] = {}
    for name, queue in earlier:
        inlet = name if name in names else usual
        queues[inlet] = BodyTable.join([queues.get(inlet, BodyTable.zeros()), queue])
    if NO_INLET in queues:
        warnings.warn(f"{scene.origin}: {no_inlet_note(queues[NO_INLET])}", stacklevel=2)
    return queues


def no_inlet_note(queue: BodyTable) -> str:
    return (
        f"No inlet takes the earlier run's returning bodies ({len(queue):,}), so they stay queued, in "
        "snapshots and exports. To let them in, add an inlet that an outlet returns to."
    )
