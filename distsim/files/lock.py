"""One writer to a folder. The system holds the lock, so it ends with its process however that ends."""

from __future__ import annotations

import fcntl
import os
import socket
import warnings
import weakref
from contextlib import suppress
from pathlib import Path

from distsim.errors import InputError
from distsim.files.disk import discard

LOCK_NAME = ".lock"


class FolderLock:
    """Held from creation until `release` or garbage collection."""

    def __init__(self, folder: Path, name: str) -> None:
        path = folder / LOCK_NAME
        while (descriptor := _try_lock(path, name)) is None:
            pass
        self.release = weakref.finalize(self, _unlock, path, descriptor, os.getpid())
        with suppress(OSError):  # Only for the other job's message.
            os.ftruncate(descriptor, 0)
            os.write(descriptor, _this_process().encode())


def _try_lock(path: Path, name: str) -> int | None:
    """None if the file was removed, by a holder that has just finished, before we had locked it."""
    descriptor = os.open(path, os.O_RDWR | os.O_CREAT | os.O_NOFOLLOW, 0o666)
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except (BlockingIOError, PermissionError):
        holder = os.read(descriptor, 200).decode(errors="replace")
        os.close(descriptor)
        if holder == _this_process():
            raise InputError(f"{name}: is in use by another Simulation. Call its close() first.") from None
        raise InputError(
            f"{name}: is in use by another run ({holder or 'just starting'}). "
            "Let that end, or choose another folder with -o."
        ) from None
    except OSError as error:
        warnings.warn(
            f"{name}: its file system has no locks ({error.strerror}), so nothing keeps a second job out.",
            stacklevel=1,
        )
        return descriptor
    with suppress(FileNotFoundError):
        if os.path.samestat(os.fstat(descriptor), path.stat()):
            return descriptor
    os.close(descriptor)
    return None


def _unlock(path: Path, descriptor: int, owner: int) -> None:
    if os.getpid() == owner:  # Not in a forked child.
        discard(path)
    os.close(descriptor)


def _this_process() -> str:
    return f"process {os.getpid()} on {socket.gethostname()}"
