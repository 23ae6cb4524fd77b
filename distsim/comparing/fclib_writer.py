"""Writing a problem in the HDF5 format of FCLib."""

from __future__ import annotations

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import h5py
import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from distsim.analysis.destinations import replacing
from distsim.comparing.fclib_reader import BY_COLUMNS
from distsim.comparing.forms import GlobalForm, LocalForm, Matrix
from distsim.errors import InputError
from distsim.files.disk import writing

FORMAT_VERSION = 1  # Of the group /distsim, which other readers ignore.


def write_fclib(
    path: Path, form: LocalForm | GlobalForm, title: str, description: str, labels: Mapping[str, NDArray[Any]]
) -> None:
    """`labels` say which bodies and contacts the rows stand for."""
    if isinstance(form, LocalForm):
        kind, matrices, vectors = "fclib_local", {"W": form.W}, {"q": form.q}
    else:
        kind, matrices, vectors = "fclib_global", {"M": form.M, "H": form.H}, {"f": form.f, "w": form.w}
    if max(matrix.nnz for matrix in matrices.values()) >= 2**31:
        raise InputError(
            f"{path}: FCLib counts entries in 32 bits, too few for this step. Use a smaller bed."
        )
    with replacing(path) as unfinished, writing(path), h5py.File(unfinished, "w", locking=False) as file:
        file[f"{kind}/spacedim"] = _integers([3])
        for name, matrix in matrices.items():
            _write_matrix(file.create_group(f"{kind}/{name}"), matrix)
        for name, vector in (vectors | {"mu": form.mu}).items():
            file[f"{kind}/vectors/{name}"] = vector
        for name, text in {"title": title, "description": description, "math_info": ""}.items():
            encoded = text.encode("ascii", "backslashreplace")
            file[f"{kind}/info/{name}"] = np.array(encoded, f"S{len(encoded) + 1}")  # C needs the zero.
        _write_guess(file, form)
        file.create_group("distsim").attrs["format_version"] = FORMAT_VERSION
        for name, values in labels.items():
            file[f"distsim/{name}"] = values


def _write_matrix(group: h5py.Group, matrix: Matrix) -> None:
    columns = sparse.csc_array(matrix).sorted_indices()
    sizes = {"m": columns.shape[0], "n": columns.shape[1], "nz": BY_COLUMNS, "nzmax": columns.nnz}
    for name, size in sizes.items():
        group[name] = _integers([size])
    group["p"], group["i"], group["x"] = _integers(columns.indptr), _integers(columns.indices), columns.data


def _write_guess(file: h5py.File, form: LocalForm | GlobalForm) -> None:
    if form.guess is None:
        return
    file["guesses/number_of_guesses"], file["guesses/1/r"] = _integers([1]), form.guess
    if isinstance(form, LocalForm):
        file["guesses/1/u"] = form.W @ form.guess + form.q
    else:
        velocity = sparse.linalg.spsolve(sparse.csc_matrix(form.M), form.H @ form.guess + form.f)
        file["guesses/1/v"], file["guesses/1/u"] = velocity, form.H.T @ velocity + form.w


def _integers(values: Any) -> NDArray[np.int32]:
    return np.asarray(values, np.int32)
