"""Reading a problem in the HDF5 format of FCLib (Acary, Brémond, Koziara and Pérignon 2014)."""

import os
from pathlib import Path
from typing import Any

import h5py
import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from distsim.comparing.forms import Floats, LocalForm, Matrix, reduce_global
from distsim.errors import InputError

BY_COLUMNS, BY_ROWS = -1, -2  # A matrix's `nz`. From 0 up, it is the length of a list of entries.

_REMEDY = "Correct it in the program that wrote the file, or fetch the file again."
_MAX_COMPRESSION = 1100  # Deflate cannot do better.
_LARGEST_VALUE = 1e100


def read_fclib(path: Path) -> LocalForm:
    """The local form, which is worked out if the file has only the global one."""
    try:
        with h5py.File(path, "r", locking=False) as file:
            return _Reader(path, file).problem()
    except InputError:
        raise
    except (OSError, KeyError, ValueError, TypeError, RuntimeError, OverflowError, MemoryError) as error:
        if number := getattr(error, "errno", None):
            raise InputError(f"{path}: cannot read: {os.strerror(number)}. Check the path.") from None
        if "signature not found" in str(error):
            raise InputError(
                f"{path}: is not an HDF5 file, so not an FCLib problem. If it is an archive, unpack it; "
                "if it is a Git LFS pointer, run `git lfs pull`."
            ) from None
        reason = " ".join(str(error).split())
        raise InputError(f"{path}: is cut short or damaged ({reason}). Fetch the file again.") from None


class _Reader:
    """Every size is checked against the others, and against the file's own, before anything is read."""

    def __init__(self, path: Path, file: h5py.File) -> None:
        self._path, self._file = path, file
        self._most_bytes = _MAX_COMPRESSION * path.stat().st_size

    def problem(self) -> LocalForm:
        group = next((name for name in ("fclib_local", "fclib_global") if self._find(name) is not None), None)
        if group is None and "fclib_global_rolling" in self._file:
            remedy = "Give a problem with sliding friction alone."
            raise self._error("fclib_global_rolling", "has rolling friction", remedy)
        if group is None:
            raise InputError(
                f"{self._path}: is an HDF5 file with neither /fclib_local nor /fclib_global. "
                "Give an FCLib problem, a scene, a run folder or its checkpoint.h5."
            )
        for name in (f"{group}/G", f"{group}/V"):
            if self._find(name) is not None and self._integer(f"{name}/n"):
                raise self._error(name, "adds equality constraints", "Give a problem with contacts alone.")
        if (dimensions := self._integer(f"{group}/spacedim")) not in (2, 3):
            raise self._error(f"{group}/spacedim", f"is {dimensions}, and must be 2 or 3")
        mu = self._numbers(f"{group}/vectors/mu")
        if not len(mu):
            raise self._error(f"{group}/vectors/mu", "is empty", "Give a problem that has contacts.")
        self._reject(f"{group}/vectors/mu", mu, mu < 0, "friction cannot be negative")
        rows = dimensions * len(mu), f"{dimensions} for each entry of /{group}/vectors/mu"
        if group == "fclib_local":
            q = self._numbers("fclib_local/vectors/q", rows)
            form = LocalForm(self._matrix("fclib_local/W", rows, rows), q, mu)
            self._check_diagonal("fclib_local/W", form.W.diagonal())
        else:
            form = self._reduce(mu, rows)
        guess = None if self._find("guesses/1/r") is None else self._numbers("guesses/1/r", rows)
        # A problem in two dimensions gets an empty second tangent.
        lift = sparse.eye(3 * len(mu), format="csc")[:, np.arange(3 * len(mu)) % 3 < dimensions]
        lifted = sparse.csr_array(lift @ form.W @ lift.T)
        return LocalForm(lifted, lift @ form.q, mu, None if guess is None else lift @ guess)

    def _reduce(self, mu: Floats, rows: tuple[int, str]) -> LocalForm:
        w, f = self._numbers("fclib_global/vectors/w", rows), self._numbers("fclib_global/vectors/f")
        if not len(f):
            raise self._error("fclib_global/vectors/f", "is empty")
        freedoms = len(f), "one for each entry of /fclib_global/vectors/f"
        name = "fclib_global/M"
        mass = self._matrix(name, freedoms, freedoms)
        jacobian = self._matrix("fclib_global/H", freedoms, rows)
        self._check_diagonal(name, mass.diagonal())
        if not sparse.tril(mass, -1).nnz or not sparse.triu(mass, 1).nnz:  # Only half of it is stored.
            mass = mass + sparse.tril(mass, -1).T + sparse.triu(mass, 1).T
        try:
            with np.errstate(all="ignore"):
                form = reduce_global(mass, jacobian, f, w, mu)
        except np.linalg.LinAlgError:
            raise self._error(name, "is singular, and must be positive definite") from None
        except MemoryError:
            fault = "couples so many unknowns that W would be dense and huge"
            raise self._error(name, fault, "Give a smaller problem.") from None
        is_finite = np.isfinite(form.W.data).all() and np.isfinite(form.q).all()
        if not is_finite or form.W.diagonal().min() < 0:
            raise self._error(name, "is not positive definite")
        if form.W.diagonal().max() < 1 / _LARGEST_VALUE:
            raise self._error("fclib_global/H", "lets no contact move any body")
        return form

    def _check_diagonal(self, name: str, diagonal: Floats) -> None:
        if diagonal.min() < 0:
            row = diagonal.argmin()
            raise self._error(name, f"has {diagonal[row]:g} on its diagonal in row {row}, which is negative")
        if diagonal.max() < 1 / _LARGEST_VALUE:
            raise self._error(name, "has nothing on its diagonal")

    def _matrix(self, name: str, rows: tuple[int, str], columns: tuple[int, str]) -> Matrix:
        for key, (size, reason) in (("m", rows), ("n", columns)):
            if (claimed := self._integer(f"{name}/{key}")) != size:
                raise self._error(f"{name}/{key}", f"is {claimed:,}, and should be {size:,}: {reason}")
        shape, storage = (rows[0], columns[0]), self._integer(f"{name}/nz")
        if storage >= 0:
            count, reason = storage, f"/{name}/nz says so"
        elif storage in (BY_COLUMNS, BY_ROWS):
            lines, length = shape if storage == BY_ROWS else shape[::-1]
            starts = self._indices(f"{name}/p", lines + 1, "one for each row or column, and one more")
            unordered = np.r_[starts[0] != 0, starts[1:] < starts[:-1]]
            self._reject(f"{name}/p", starts, unordered, "these must start at 0 and never fall")
            count, reason = int(starts[-1]), f"/{name}/p ends there"
        else:
            raise self._error(
                f"{name}/nz", f"is {storage}, and must be -1 (by columns), -2 (by rows) or a count of entries"
            )
        values = self._numbers(f"{name}/x", (count, reason), allow_more=True)
        index = self._indices(f"{name}/i", count, reason)
        if storage < 0:
            self._check_range(f"{name}/i", index, length)
            line = np.repeat(np.arange(lines), np.diff(starts))
            row, column = (line, index) if storage == BY_ROWS else (index, line)
        else:
            # The collection's files have rows in `i`, as CSparse does. FCLib's header says the opposite.
            row, column = index, self._indices(f"{name}/p", count, reason)
            highest = np.array([row.max(initial=0), column.max(initial=0)])
            swapped = (highest >= shape).any() and (highest[::-1] < shape).all()
            self._check_range(f"{name}/i", row, shape[int(swapped)])
            self._check_range(f"{name}/p", column, shape[not swapped])
            row, column = (column, row) if swapped else (row, column)
        return sparse.csr_array((values, (row, column)), shape=shape)

    def _check_range(self, name: str, index: NDArray[np.int64], size: int) -> None:
        self._reject(name, index, (index < 0) | (index >= size), f"indices must be from 0 to {size - 1:,}")

    def _integer(self, name: str) -> int:
        return int(self._read(name, "iu", (1, "it is one number"), allow_more=False)[0])

    def _indices(self, name: str, count: int, reason: str) -> NDArray[np.int64]:
        return self._read(name, "iu", (count, reason), allow_more=True).astype(np.int64)

    def _numbers(self, name: str, size: tuple[int, str] | None = None, allow_more: bool = False) -> Floats:
        with np.errstate(all="ignore"):
            values = self._read(name, "iuf", size, allow_more).astype(np.float64)
        self._reject(name, values, ~(np.abs(values) < _LARGEST_VALUE), "values must be finite, below 1e100")
        return values

    def _read(self, name: str, kinds: str, size: tuple[int, str] | None, allow_more: bool) -> NDArray[Any]:
        """`size` is a count and the reason for it. With `allow_more`, further entries are ignored."""
        dataset = self._find(name)
        if not isinstance(dataset, h5py.Dataset):
            raise self._error(name, "is missing" if dataset is None else "is not a dataset")
        if dataset.is_virtual or dataset.external:
            raise self._error(name, "keeps its values in another file", "Store them in this one.")
        if dataset.dtype.kind not in kinds:
            raise self._error(name, f"must hold {'numbers' if 'f' in kinds else 'integers'}")
        if dataset.shape is None or sum(length != 1 for length in dataset.shape) > 1:
            raise self._error(name, f"has the shape {dataset.shape}, and must be a flat list")
        if dataset.nbytes > self._most_bytes:
            raise self._error(name, f"claims {dataset.size:,} entries, more than the file can hold")
        count, reason = size or (dataset.size, "")
        if dataset.size < count or (dataset.size > count and not allow_more):
            raise self._error(name, f"has {dataset.size:,} entries, and should have {count:,}: {reason}")
        return np.ravel(dataset[()])[:count]

    def _find(self, name: str) -> Any:
        place = self._file
        for part in name.split("/"):
            if not isinstance(place, h5py.Group) or (link := place.get(part, getlink=True)) is None:
                return None
            if not isinstance(link, h5py.HardLink):
                raise self._error(name, "is behind a link", "Store the values in its place.")
            place = place[part]
        return place

    def _reject(self, name: str, values: NDArray[Any], bad: NDArray[np.bool_], rule: str) -> None:
        if bad.any():
            raise self._error(name, f"has {values[bad.argmax()]} at entry {bad.argmax():,}, but {rule}")

    def _error(self, name: str, fault: str, remedy: str = _REMEDY) -> InputError:
        return InputError(f"{self._path}: /{name} {fault}. {remedy}")
