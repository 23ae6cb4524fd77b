"""Pebble files for Serpent and OpenMC, in centimetres."""

from __future__ import annotations

from importlib.resources import files
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from distsim.analysis.destinations import replacing, replacing_text, write_csv
from distsim.analysis.exporting.bed import Bed, Floats, lines, number_types, quoted, rows, text_cells
from distsim.analysis.frame import Frame

_PBED_DIGITS = 12  # Enough for any geometry, and 3.5 cm does not become 3.5000000000000004.
_POWERS_OF_TEN = np.array([float(10**power) for power in range(23)])


def round_for_pbed(values: Floats) -> Floats:
    """Dividing by an exact power of ten gives the number that has the fewest digits."""
    places = _PBED_DIGITS - 1 - np.floor(np.log10(np.maximum(np.abs(values), 1e-11)))
    power = _POWERS_OF_TEN[np.clip(places, 0, len(_POWERS_OF_TEN) - 1).astype(np.intp)]
    return np.asarray(np.rint(values * power) / power)


def id_map_path(path: Path) -> Path:
    return path.with_name(f"{path.name}.ids.csv")


def script_path(path: Path) -> Path:
    return path.with_name(f"{path.stem}_openmc.py")


def _require_types(frame: Frame) -> None:
    """Fuel and dummy pebbles must not become one kind unnoticed."""
    if frame.scene and any(frame.scene.type_names):
        frame.require("type")


def write_pbed(bed: Bed, path: Path) -> list[str]:
    frame = bed.frame
    _require_types(frame)
    universes, labels = number_types(frame)
    id_map: dict[str, NDArray[Any]] = {
        "line": np.arange(1, len(frame) + 1),
        "id": frame.id,
        "universe": universes,
        "type": text_cells(frame.type),
        **({} if "pass" in frame.missing else {"pass": frame.passes}),
        **({} if bed.queued is None else {"queued": bed.queued.astype(np.int8)}),
    }
    # The map is written inside, so that a failure leaves both earlier files, which belong together.
    with replacing_text(path) as file:
        file.writelines(lines([*bed.position.T, bed.radius, universes]))
        file.flush()
        write_csv(id_map_path(path), list(id_map), rows(list(id_map.values())))
    listed = (f"{number} = {quoted(label)}" for number, label in labels.items())
    return [f"Universes: {'; '.join(listed)}.", f"{id_map_path(path)} gives the id of each line."]


def write_openmc(bed: Bed, path: Path) -> list[str]:
    frame = bed.frame
    _require_types(frame)
    arrays: dict[str, Any] = {
        "id": frame.id,
        "position": bed.position,
        "radius": bed.radius,
        "type": frame.type,
    }
    if "pass" not in frame.missing:
        arrays["pass"] = frame.passes
    if bed.queued is not None:
        arrays["queued"] = bed.queued
    with replacing(path) as unfinished, unfinished.open("wb") as file:
        np.savez(file, format_version=1, **arrays)
    script = script_path(path)
    if script.exists():
        return [f"Kept {script}, which may hold your changes. Delete it to get a new one."]
    with replacing_text(script) as text:
        text.write(files(__package__).joinpath("openmc_script.txt").read_text(encoding="utf-8"))
    return [f"{script} builds an OpenMC lattice from it."]
