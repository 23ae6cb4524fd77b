"""What snapshots and checkpoints share: checksums of their columns, and the refusal of a bad file."""

import math
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

import h5py
import numpy as np
from numpy.typing import NDArray

from distsim.errors import InputError
from distsim.fields import Columns
from distsim.ranks.world import World

# What h5py raises for a file that it cannot follow, or for an entry of another kind than is expected.
_FAILURES = (OSError, LookupError, ValueError, TypeError, AttributeError, RuntimeError, OverflowError)


class Format(NamedTuple):
    name: str
    version: int  # The one that is written, and the newest that is read.
    remedy: str  # For a damaged file.

    @contextmanager
    def opened(self, path: Path) -> Iterator[h5py.File]:
        with self.reporting(path), _open(path) as file:
            version = file.attrs.get("format_version")
            if isinstance(version, np.integer) and version > self.version:
                problem = f"has format version {version}, and this distsim reads up to {self.version}."
                raise InputError(f"{problem} Upgrade distsim.")
            yield file

    @contextmanager
    def reporting(self, path: Path) -> Iterator[None]:
        """Name the file in each error. A ValueError, like any failure of h5py, means that it is damaged."""
        try:
            yield
        except InputError as error:
            raise InputError(f"{path}: {error}") from None
        except _FAILURES as error:
            if number := getattr(error, "errno", None):
                raise InputError(f"{path}: cannot read: {os.strerror(number)}. Check the path.") from None
            reason = " ".join(str(error.args[0] if isinstance(error, KeyError) else error).split())
            if "signature not found" in reason:
                reason = f"by its first bytes, it is not a distsim {self.name}"
            message = f"{path}: the {self.name} is cut short or damaged ({reason}). {self.remedy}"
            raise InputError(message) from None


def _open(path: Path) -> h5py.File:
    """Without a lock: our files never change once named, and many cluster file systems have no locks."""
    try:
        return h5py.File(path, "r", locking=False)
    except OSError as error:
        if "values don't match" not in str(error):
            raise
    return h5py.File(path, "r")  # The user's script has it open, and HDF5 wants one setting for a process.


def share_of(rows: int, world: World) -> slice:
    """This rank's equal share."""
    return slice(rows * world.rank // world.size, rows * (world.rank + 1) // world.size)


def checksums(columns: Columns, world: World) -> dict[str, int]:
    """Collective. Unlike a CRC, a sum of words is the same however the ranks share the rows."""
    words = {name: _words(rows) for name, rows in columns.items()}
    shares = world.gather({name: int(rows.sum(dtype=rows.dtype)) for name, rows in words.items()})
    return {name: sum(share[name] for share in shares) % 256 ** words[name].itemsize for name in words}


def _words(rows: NDArray[Any]) -> NDArray[Any]:
    return np.ascontiguousarray(rows).reshape(-1).view(f"u{math.gcd(rows.itemsize, 8)}")
