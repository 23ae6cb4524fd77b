"""Writing a file so that readers see all of it or none, and so that a failure is one clear message."""

import errno
import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from distsim.errors import DistsimError

UNFINISHED_SUFFIX = ".part"


def unfinished_path(path: Path) -> Path:
    """The name that `path` has while it is being written."""
    return path.with_name(path.name + UNFINISHED_SUFFIX)


@contextmanager
def writing(path: Path) -> Iterator[None]:
    """Report a failure to write `path` as a DistsimError."""
    try:
        yield
    except (OSError, RuntimeError) as error:  # HDF5 and MPI report some failures as RuntimeError.
        number = getattr(error, "errno", None)
        reason = os.strerror(number) if number else " ".join(str(error).split())
        raise DistsimError(
            f"{path}: cannot write: {reason}. Check that the disk has room and that every rank "
            "can write to this folder."
        ) from None


def discard(path: Path) -> None:
    """Remove an unfinished file, without hiding the failure that left it."""
    with suppress(OSError):
        path.unlink()


def synchronise(*paths: Path) -> None:
    """Wait until these files and folders are on the disk. One that a user has moved away is skipped."""
    for path in paths:
        with writing(path), suppress(FileNotFoundError):
            descriptor = os.open(path, os.O_RDONLY)
            try:
                os.fsync(descriptor)
            except OSError as error:
                if error.errno not in (errno.EINVAL, errno.ENOTSUP):  # Some file systems cannot be asked.
                    raise
            finally:
                os.close(descriptor)


def replace_text(path: Path, text: str) -> None:
    try:
        with writing(path):
            unfinished_path(path).write_text(text, encoding="utf-8")
            unfinished_path(path).replace(path)
    except DistsimError:
        discard(unfinished_path(path))
        raise
