"""Giving memory back to Linux, so that output's copies take the place of idle scratch."""

import ctypes
import mmap
import sys
from typing import Any

from numpy.typing import NDArray

_LARGE = 4 << 20  # bytes: from here NumPy asks for huge pages, which are quick to get again
_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD = -1, -3  # As in glibc's malloc.h.
_LIBC = ctypes.CDLL(None)


def discard(array: NDArray[Any]) -> None:
    """A large array keeps its address, but takes no memory until it is written. It may read as zeros."""
    if sys.platform == "linux" and array.nbytes > 4 * _LARGE:
        skipped = -array.ctypes.data % mmap.PAGESIZE
        size = (array.nbytes - skipped) & -mmap.PAGESIZE
        start = ctypes.c_void_p(array.ctypes.data + skipped)
        _LIBC.madvise(start, ctypes.c_size_t(size), mmap.MADV_DONTNEED)


def trim_heap() -> None:
    """Return freed heap memory, such as that of a particle file's parser."""
    if sys.platform == "linux" and (trim := getattr(_LIBC, "malloc_trim", None)):
        trim(0)


def return_large_arrays_when_freed() -> None:
    """Otherwise glibc keeps those of up to 32 MB. It affects the whole process, so is for commands."""
    if sys.platform == "linux" and (mallopt := getattr(_LIBC, "mallopt", None)):
        mallopt(_M_MMAP_THRESHOLD, _LARGE)
        mallopt(_M_TRIM_THRESHOLD, 2 * _LARGE)
