"""What a column's heading means: "X (cm)", "pos_x", "radius_mm"."""

from __future__ import annotations

import re
from collections.abc import Sequence

from distsim.scene.particle_files.layout import COLUMNS, LENGTHS, SPINS, VELOCITIES


def _components(prefix: str, before_letter: str, before_index: str) -> dict[str, tuple[str, ...]]:
    return {
        prefix + axis: (
            *(stem + axis for stem in before_letter.split()),
            *(f"{stem}{mark}{index}" for stem in before_index.split() for mark in (":", "")),
        )
        for index, axis in enumerate("xyz")
    }


_OTHER_NAMES = {
    "radius": ("r", "rad", "radii"),
    "diameter": ("d", "dia", "diam", "diameters"),
    "id": ("particleid",),
    "type": ("universe", "speciestype"),
    "time": ("simtime", "simulationtime", "physicaltime", "timevalue"),
    "step": ("timestep", "iteration", "tstep", "stepno", "stepnumber"),
    "frame": ("snapshot", "frameno", "framenumber", "frameid", "frameindex"),
    **_components("", "pos position p", "points coordinates"),
    **_components("v", "vel velocity", "velocity"),
    **_components("w", "omega angularvelocity", "angularvelocity"),
}
for _axis, _index in zip("xyz", "012", strict=True):  # As LIGGGHTS, OpenFOAM and Yade name their vectors.
    _OTHER_NAMES[f"v{_axis}"] += tuple(f"{stem}:{_index}" for stem in ("v", "vel", "u", "linvelvec"))
    _OTHER_NAMES[f"w{_axis}"] += tuple(f"{stem}:{_index}" for stem in ("omega", "angvelvec"))
_MEANINGS = {name: name for name in COLUMNS} | {
    other: name for name, others in _OTHER_NAMES.items() for other in others
}

_BRACKETED = re.compile(r"(.*?)(?:[(\[]([^()\[\]]*+)[)\]])?", re.DOTALL)
_LENGTH = r"[kcmuµμn]?m|in|inch|inches|ft|microns?|(?:centi|milli|micro)?met(?:er|re)s?"
_PER_SECOND = r"(?:[_ /p]|[_ ]per[_ ])?s"
# The units that may follow a name with no brackets. Anything else, as in x_max, makes it another name.
_SUFFIXES = (
    dict.fromkeys(LENGTHS, (rf"({_LENGTH})", r"\1"))
    | dict.fromkeys(VELOCITIES, (rf"({_LENGTH}){_PER_SECOND}", r"\1/s"))
    | dict.fromkeys(SPINS, (rf"(?:(rad|deg|rev){_PER_SECOND}|(rpm))", r"\1\2/s"))
    | dict.fromkeys(("time", "t"), (r"([mun]?s|sec|seconds|min|h)", r"\1"))
)
_LONGEST_NAME = 40
_SIZES = {"radius", "diameter"}


def column_names(cells: Sequence[str]) -> list[tuple[str, str]]:
    """Each column's name, as in COLUMNS if it is one of those, and its unit or ""."""
    matches = [_BRACKETED.fullmatch(cell.strip("'")) for cell in cells]
    stated = [(match[1].strip(), (match[2] or "").strip()) for match in matches if match]
    exact = {_MEANINGS.get(_plain(name)) for name, _ in stated}
    if exact & _SIZES:  # Then d_in is some other quantity.
        exact |= _SIZES
    found = [(_plain(name), unit) if unit else _without_suffix(name.lower(), exact) for name, unit in stated]
    taken = {name for name, _ in found}
    if taken & {*_SIZES, "theta", "phi"}:  # Then r or d is not the size.
        taken |= _SIZES
    named = [
        (name if _MEANINGS.get(name) in taken else _MEANINGS.get(name, name), unit) for name, unit in found
    ]
    return [
        (_meaning_of_t(cells, index, named) if name == "t" else name, unit)
        for index, (name, unit) in enumerate(named)
    ]


def _plain(name: str) -> str:
    return re.sub(r"[\s_]", "", name.lower())


def _without_suffix(heading: str, exact: set[str | None]) -> tuple[str, str]:
    for cut in re.finditer(r"[_ /]+(?:in[_ ])?", heading[:_LONGEST_NAME]):
        name = _plain(heading[: cut.start()])
        meaning = _MEANINGS.get(name)
        if meaning in _SUFFIXES and meaning not in exact:
            pattern, spelling = _SUFFIXES[meaning]
            if unit := re.fullmatch(pattern, heading[cut.end() :]):
                return name, unit.expand(spelling).replace("rpm/s", "rpm")
    return _plain(heading), ""


def _meaning_of_t(cells: Sequence[str], index: int, named: list[tuple[str, str]]) -> str:
    """It is also a temperature's letter, and a type's. It stays "t" where only the rows can tell."""
    names, unit = [name for name, _ in named], named[index][1]
    if "time" in names or names.count("t") > 1:
        return "other t"
    if unit:
        return "time" if re.fullmatch(_SUFFIXES["t"][0], unit) else "other t"
    if "T" in cells[index] and any(cell != cell.upper() for cell in cells):
        return "other t"
    return "t" if "x" in names[:index] else "time"
