"""[[particles]] entries that hold arrays or a frame in place of a file."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from distsim.fields import FIELDS, WARMTH, Columns, user_field
from distsim.scene import units
from distsim.scene.particle_files.arrays import GivenBodies, checked_values, count_of
from distsim.scene.problems import KeyProblem, at_key, suggest

_FRAME_KEYS = "frame", "file"
# Of these and of WARMTH, one value is the entry's own key, and an array of them is a column.
_SHARED_KEYS = "material", "type"
_FILE_KEYS = "types", "fixed_at"


def split_given(entry: Any, tables: Mapping[str, Any]) -> tuple[dict[str, Any], GivenBodies] | None:
    """The keys of a file entry, and its bodies. None if it has neither. `tables` are the scene's so far."""
    keys = dict(entry) if isinstance(entry, Mapping) else {"frame": entry}
    if frames := [key for key in _FRAME_KEYS if hasattr(keys.get(key), "as_particles")]:
        given: GivenBodies = keys.pop(frames[0]).as_particles()
        for key in keys.keys() - {*_SHARED_KEYS, *WARMTH, *_FILE_KEYS}:
            raise KeyProblem((key,), "cannot go with a frame. Remove it, or give the frame's arrays.")
        return {"file": given.name, "fixed_at": given.fixed_at, **keys}, given
    if "positions" in keys:
        raise KeyProblem(("positions",), 'unknown key. Did you mean "position"?')
    if "position" not in keys:
        return None
    own = {key: keys.pop(key) for key in _SHARED_KEYS if isinstance(keys.get(key), str)}
    own |= {key: keys.pop(key) for key in WARMTH if np.isscalar(keys.get(key))}
    own |= {key: keys.pop(key) for key in _FILE_KEYS if key in keys}
    given = _from_arrays(keys, tables)
    return {"file": given.name, **own}, given


def _from_arrays(arrays: dict[str, Any], tables: Mapping[str, Any]) -> GivenBodies:
    if ("radius" in arrays) == ("diameter" in arrays):
        raise KeyProblem(("radius",), "give either this or `diameter`, in m: one for all, or one for each.")
    fields = [field for field in FIELDS.values() if field.when is True and field.written != "never"]
    fields += [user_field(name, value) for name, value in tables.get("fields", {}).items()]
    if any(material.conductivity for material in tables.get("materials", {}).values()):
        fields += [FIELDS[name] for name in WARMTH]
    rows = np.arange(count_of(arrays["position"]))
    columns: Columns = {}
    for name, value in arrays.items():
        if name in ("radius", "diameter") and isinstance(value, str):
            value = at_key(name, units.to_si, value, units.LENGTH)
        columns |= at_key(
            name, checked_values, {"radius" if name == "diameter" else name: value}, fields, rows
        )
    if "diameter" in arrays:
        columns["radius"] = columns["radius"] / 2
    materials = tables.get("materials", {})
    for name in np.unique(columns.get("material", ())).tolist() if materials else ():
        if name not in materials:
            raise KeyProblem(("material",), f'unknown material "{name}". {suggest(name, materials)}')
    return GivenBodies({key: column.copy() for key, column in columns.items()})
