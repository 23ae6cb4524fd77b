"""The arrays that a user gives to edit bodies, checked."""

from typing import Any, cast

import numpy as np
from numpy.typing import ArrayLike, NDArray

from distsim.bodies.edits import Ids
from distsim.errors import InputError
from distsim.scene.units import LARGEST, shown


def checked_ids(ids: ArrayLike) -> Ids:
    try:
        listed = np.asarray(ids)
    except ValueError:
        listed = np.array([None])
    if listed.ndim > 1 or (listed.size and listed.dtype.kind not in "iu"):
        raise InputError(f"The ids must be whole numbers in one row, as in `frame().id`, not {shown(ids)}.")
    return listed.astype(np.int64, copy=False).ravel()


def checked_vectors(vectors: ArrayLike, ids: Ids, name: str) -> NDArray[np.float64]:
    """One for each id, broadcast as in NumPy. But a column of sizes is not spread over x, y and z."""
    shape = len(ids), 3
    # Plain arrays are not copied, for speed. A view may be of pinned memory, which a GPU would read later.
    rows: Any = vectors
    if not (type(rows) is np.ndarray and rows.base is None and rows.dtype == float and rows.shape == shape):
        rows = np.empty(shape)
        try:
            np.copyto(rows, vectors)
            fits = np.shape(vectors)[-1:] != (1,)
        except (TypeError, ValueError, OverflowError):
            fits = False
        if not fits:
            raise InputError(f"The {name} must be three numbers, or three for each of the {len(ids):,} ids.")
    if not np.maximum.reduce(np.abs(rows), None, initial=0.0) <= LARGEST:
        wrong = ids[np.argmin((np.abs(rows) <= LARGEST).all(axis=1))]
        raise InputError(f"The {name} on body {wrong} is not finite, or is over {LARGEST:g}.")
    return cast("NDArray[np.float64]", rows)
