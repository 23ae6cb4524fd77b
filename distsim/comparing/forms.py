"""A frictional contact problem as matrices. A contact has three rows: its normal, then two tangents."""

from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from scipy.sparse import csgraph, linalg

Floats: TypeAlias = NDArray[np.float64]
Matrix: TypeAlias = Any  # One of SciPy's sparse arrays.

_LARGEST_BLOCK = 64  # Rigid bodies make blocks of 6. Finite elements make one as large as the mesh.
_MOST_DENSE_ENTRIES = 10**8


@dataclass(frozen=True)
class LocalForm:
    """The contacts' velocities are W r + q, for impulses r."""

    W: Matrix
    q: Floats
    mu: Floats
    guess: Floats | None = None  # Impulses to start from.


def reduce_global(mass: Matrix, jacobian: Matrix, f: Floats, w: Floats, mu: Floats) -> LocalForm:
    """From the global form, where the bodies' velocities obey M v = H r + f, and the contacts' are Hᵀ v + w.

    Raises LinAlgError if M is singular, and MemoryError if W would be dense and huge."""
    _, block_of = csgraph.connected_components(mass, directed=False)
    if np.bincount(block_of).max() <= _LARGEST_BLOCK:
        inverse = _invert_blocks(mass, block_of)
        response, free = inverse @ jacobian, inverse @ f
    else:
        if max(jacobian.shape) * jacobian.shape[1] > _MOST_DENSE_ENTRIES:
            raise MemoryError
        try:
            factors = linalg.splu(sparse.csc_matrix(mass))
        except RuntimeError as error:
            raise np.linalg.LinAlgError from error
        response, free = factors.solve(jacobian.toarray()), factors.solve(f)
    return LocalForm(sparse.csr_array(jacobian.T @ response), jacobian.T @ free + w, mu)


def block_matrix(blocks: Floats, rows: NDArray[Any], columns: NDArray[Any], shape: tuple[int, int]) -> Matrix:
    """The sum of dense `blocks`, each put at its own list of `rows` and of `columns`."""
    row, column = np.broadcast_arrays(rows[:, :, None], columns[:, None, :])
    kept = blocks != 0
    return sparse.csr_array((blocks[kept], (row[kept], column[kept])), shape=shape)


def _invert_blocks(matrix: Matrix, block_of: NDArray[np.int32]) -> Matrix:
    matrix, sizes = sparse.csr_array(matrix), np.bincount(block_of)
    order = np.argsort(block_of, kind="stable")
    inverse = sparse.csr_array(matrix.shape)
    for size in np.unique(sizes):
        members = order[sizes[block_of[order]] == size]
        entries = matrix[members][:, members].tocoo()
        blocks = np.zeros((len(members) // size, size, size))
        blocks[entries.row // size, entries.row % size, entries.col % size] = entries.data
        places = members.reshape(-1, size)
        inverse += block_matrix(np.linalg.inv(blocks).astype(np.float64), places, places, matrix.shape)
    return inverse
