"""Pebble files for Serpent and OpenMC, in centimetres."""

from __future__ import annotations

from importlib.resources import files
from pathlib import Path
from typing import Any

import numpy as np

from distsim.analysis.arrays import Floats
from distsim.analysis.destinations import replacing, replacing_text, write_csv
from distsim.analysis.exporting.bed import Bed, Precision, lines, number_types, quoted, rows, text_cells

_PBED_DIGITS = 12  # Enough for any geometry, and 3.5 cm does not become 3.5000000000000004.
_POWERS_OF_TEN = np.array([float(10**power) for power in range(23)])


def _round_for_pbed(values: Floats) -> Floats:
    """Dividing by an exact power of ten gives the number that has the fewest digits."""
    places = _PBED_DIGITS - 1 - np.floor(np.log10(np.maximum(np.abs(values), 1e-11)))
    power = _POWERS_OF_TEN[np.clip(places, 0, len(_POWERS_OF_TEN) - 1).astype(np.intp)]
    return np.asarray(np.rint(values * power) / power)


PBED_PRECISION = Precision(_round_for_pbed, 5e-12)


def _labels(bed: Bed) -> dict[str, Any]:
    """Those that are known, of each pebble."""
    frame = bed.frame
    if frame.scene and any(frame.scene.type_names):  # Fuel and dummy pebbles must not become one kind.
        frame.require("type")
    passes = None if "pass" in frame.missing else frame.passes
    labels = {"type": frame.type, "pass": passes, **frame.known_fields(), "queued": bed.queued}
    return {name: cells for name, cells in labels.items() if cells is not None}


def write_pbed(bed: Bed, path: Path) -> list[str]:
    universes, names = number_types(bed.frame)
    id_map: dict[str, Any] = {"line": np.arange(1, len(universes) + 1), "id": bed.frame.id}
    id_map |= {"universe": universes, **_labels(bed), "type": text_cells(bed.frame.type)}
    if bed.queued is not None:
        id_map["queued"] = bed.queued.astype(int)
    map_path = path.with_name(f"{path.name}.ids.csv")
    # The map is written inside, so that a failure leaves both earlier files, which belong together.
    with replacing_text(path) as file:
        file.writelines(lines([*bed.position.T, bed.radius, universes]))
        file.flush()
        write_csv(map_path, list(id_map), rows(list(id_map.values())))
    listed = (f"{number} = {quoted(name)}" for number, name in names.items())
    return [f"Universes: {'; '.join(listed)}.", f"{map_path} gives the id of each line."]


def write_openmc(bed: Bed, path: Path) -> list[str]:
    arrays = {"id": bed.frame.id, "position": bed.position, "radius": bed.radius, **_labels(bed)}
    with replacing(path) as unfinished, unfinished.open("wb") as file:
        np.savez(file, format_version=1, **arrays)
    script = path.with_name(f"{path.stem}_openmc.py")
    if script.exists():
        return [f"Kept {script}, which may hold your changes. Delete it to get a new one."]
    with replacing_text(script) as text:
        text.write(files(__package__).joinpath("openmc_script.txt").read_text(encoding="utf-8"))
    return [f"{script} builds an OpenMC lattice from it."]
