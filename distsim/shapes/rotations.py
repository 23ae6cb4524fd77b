"""Unit quaternions, (w, x, y, z). No BLAS here: its last bits vary with the machine and the array's size."""

import numpy as np
from numpy.typing import ArrayLike, NDArray

Floats = NDArray[np.float64]
IDENTITY = (1.0, 0.0, 0.0, 0.0)


def matrices(quaternions: ArrayLike) -> Floats:
    """(..., 4) to (..., 3, 3), whose columns are the body's axes."""
    w, x, y, z = np.moveaxis(np.asarray(quaternions, np.float64), -1, 0)
    rows = [
        [1 - 2 * (y * y + z * z), 2 * (x * y - w * z), 2 * (x * z + w * y)],
        [2 * (x * y + w * z), 1 - 2 * (x * x + z * z), 2 * (y * z - w * x)],
        [2 * (x * z - w * y), 2 * (y * z + w * x), 1 - 2 * (x * x + y * y)],
    ]
    return np.moveaxis(np.array(rows), (0, 1), (-2, -1))


def multiply(second: ArrayLike, first: ArrayLike) -> Floats:
    """The rotation `first`, then `second`."""
    a, b, c, d = np.moveaxis(np.asarray(second, np.float64), -1, 0)
    w, x, y, z = np.moveaxis(np.asarray(first, np.float64), -1, 0)
    parts = [
        a * w - b * x - c * y - d * z,
        a * x + b * w + c * z - d * y,
        a * y - b * z + c * w + d * x,
        a * z + b * y - c * x + d * w,
    ]
    return np.stack(parts, axis=-1)


def apply(matrix: Floats, points: ArrayLike) -> Floats:
    """Each of the points (..., 3) times the matrix, or times its own."""
    terms = matrix * np.asarray(points, np.float64)[..., None, :]
    return terms[..., 0] + terms[..., 1] + terms[..., 2]


def random_orientations(seed: int, keys: NDArray[np.int64]) -> Floats:
    """A rotation for each key, with no preferred direction: that of a random point in a 4-ball.

    Rejection needs no sine or cosine, whose last bits differ among processors.
    """
    quaternions, pending = np.empty((len(keys), 4)), np.arange(len(keys))
    state = keys.astype(np.uint64)
    state += _splitmix64(np.array([seed], np.uint64))
    state = _splitmix64(state)
    while len(pending):
        words = _splitmix64((state[:, None] + np.arange(5, dtype=np.uint64)).astype(np.uint64))
        w, x, y, z = points = (words[:, :4].T >> np.uint64(11)) * 2.0**-52 - 1
        length = np.sqrt(w * w + x * x + y * y + z * z)
        inside = (length < 1) & (length > 0.01)
        quaternions[pending[inside]] = (points / length).T[inside]
        pending, state = pending[~inside], words[~inside, 4]
    return quaternions


def _splitmix64(words: NDArray[np.uint64]) -> NDArray[np.uint64]:
    """One step of that generator, for each word."""
    return scramble(words + np.uint64(0x9E3779B97F4A7C15))


def scramble(words: NDArray[np.uint64]) -> NDArray[np.uint64]:
    """As in backend/common.h."""
    words = (words ^ (words >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    words = (words ^ (words >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return words ^ (words >> np.uint64(31))
