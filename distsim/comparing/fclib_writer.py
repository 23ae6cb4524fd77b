"""Writing a frozen step in the HDF5 format of FCLib."""

from pathlib import Path
from typing import Any

import h5py
import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from distsim.analysis.destinations import replacing
from distsim.comparing.assembly import Assembly, assemble
from distsim.comparing.fclib_reader import BY_COLUMNS
from distsim.comparing.forms import Matrix
from distsim.engine.engine import Engine
from distsim.errors import InputError
from distsim.files.disk import writing
from distsim.scene import Scene

FORMAT_VERSION = 1  # Of the group /distsim, which other readers ignore.


def check_exportable(scene: Scene, form: str, source: str) -> None:
    """Before the scene is run."""
    lacking = {
        "joints": bool(scene.joints),
        "solver.damping_time": bool(scene.solver.damping_time),
        "rolling_friction": scene.pair_table("rolling_friction").any(),
        "spinning_friction": scene.pair_table("spinning_friction").any(),
    }
    if found := [name for name, used in lacking.items() if used]:
        raise InputError(
            f"{source}: has {' and '.join(found)}, which an FCLib contact problem cannot hold. "
            "Use a scene without, or compare methods without --write-fclib."
        )
    if form == "global" and scene.pair_table("compliance").any():
        raise InputError(
            f"{source}: has compliance, which FCLib's global form cannot hold. Add --form local."
        )


def export_step(engine: Engine, path: Path, form: str, source: str) -> None:
    """Collective. Rank 0 holds the whole problem."""
    assembly, clock = assemble(engine), engine.clock
    about = f"The step of {clock.step:g} s from t = {clock.time:g} s, by distsim. SI units; r is an impulse."
    info = {"title": Path(source).name, "description": about, "math_info": ""}
    engine.model.world.on_first(lambda: _write(path, assembly, form, info))


def _write(path: Path, assembly: Assembly | None, form: str, info: dict[str, str]) -> None:
    assert assembly
    guess = {"r": assembly.guess}
    if form == "local":
        delassus, q = assembly.local_form()
        matrices, vectors = {"W": delassus}, {"q": q}
        guess["u"] = delassus @ assembly.guess + q
    else:
        mass, f = assembly.global_form()
        matrices, vectors = {"M": mass, "H": assembly.H}, {"f": f, "w": assembly.w}
        guess["v"] = sparse.linalg.spsolve(sparse.csc_matrix(mass), assembly.H @ assembly.guess + f)
        guess["u"] = assembly.H.T @ guess["v"] + assembly.w
    if max(matrix.nnz for matrix in matrices.values()) >= 2**31:
        raise InputError(
            f"{path}: FCLib counts entries in 32 bits, too few for this step. Use a smaller bed."
        )
    with replacing(path) as unfinished, writing(path), h5py.File(unfinished, "w", locking=False) as file:
        file[f"fclib_{form}/spacedim"] = _integers([3])
        for name, matrix in matrices.items():
            _write_matrix(file.create_group(f"fclib_{form}/{name}"), matrix)
        for name, vector in (vectors | {"mu": assembly.mu}).items():
            file[f"fclib_{form}/vectors/{name}"] = vector
        for name, text in info.items():
            encoded = text.encode("ascii", "backslashreplace")
            file[f"fclib_{form}/info/{name}"] = np.array(encoded, f"S{len(encoded) + 1}")  # C needs the zero.
        file["guesses/number_of_guesses"] = _integers([1])
        for name, vector in guess.items():
            file[f"guesses/1/{name}"] = vector
        file.create_group("distsim").attrs["format_version"] = FORMAT_VERSION
        for name, values in assembly.labels.items():  # Which bodies and contacts the rows stand for.
            file[f"distsim/{name}"] = values


def _write_matrix(group: h5py.Group, matrix: Matrix) -> None:
    columns = sparse.csc_array(matrix).sorted_indices()
    sizes = {"m": columns.shape[0], "n": columns.shape[1], "nz": BY_COLUMNS, "nzmax": columns.nnz}
    for name, size in sizes.items():
        group[name] = _integers([size])
    group["p"], group["i"], group["x"] = _integers(columns.indptr), _integers(columns.indices), columns.data


def _integers(values: Any) -> NDArray[np.int32]:
    return np.asarray(values, np.int32)
