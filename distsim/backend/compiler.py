"""Build C++ text into a shared library for this processor, once."""

import ctypes
import fcntl
import hashlib
import importlib.util
import itertools
import os
import platform
import shlex
import shutil
import subprocess
import sys
import tempfile
from contextlib import suppress
from functools import cache
from pathlib import Path

import platformdirs

from distsim.errors import DistsimError

# No fast-math and no contraction: every operation must round the same way in every lane and build.
_FLAGS = ("-std=c++17", "-O3", "-shared", "-fPIC", "-ffp-contract=off", "-fno-math-errno")
_FREESTANDING = ("-fno-exceptions", "-fno-rtti", "-fno-strict-aliasing", "-fno-trapping-math", "-w")
_X86 = platform.machine() in ("x86_64", "AMD64")


@cache
def find_compiler() -> tuple[str, ...]:
    """The command of $CXX, else of the system's compiler, else of the ziglang package."""
    chosen = shlex.split(os.environ.get("CXX", ""))
    if chosen and not shutil.which(chosen[0]):
        raise DistsimError(f"CXX names {chosen[0]!r}, which was not found. Correct CXX, or unset it.")
    for command in (chosen, ["g++"], ["clang++"], ["c++"]):
        if command and (path := shutil.which(command[0])):
            return (path, *command[1:])
    if importlib.util.find_spec("ziglang"):
        # Without -nostdlib, zig first builds its C++ library, for minutes.
        return (sys.executable, "-m", "ziglang", "c++", "-nostdlib")
    raise DistsimError(
        "No C++ compiler was found, and the CPU kernels are compiled at first use. Install g++ or "
        "clang++, set CXX, or add the `ziglang` extra: pip install ziglang"
    )


def build_library(text: str) -> ctypes.CDLL:
    """Load the library for `text`, building it if no process has yet."""
    default = "-march=native -mprefer-vector-width=512" if _X86 else "-mcpu=native"
    target = shlex.split(os.environ.get("DISTSIM_CPU_FLAGS", default))
    command = [*find_compiler(), *_FLAGS, *_FREESTANDING, *target]
    digest = hashlib.sha256("\0".join([text, *command, _toolchain_identity()]).encode()).hexdigest()
    library = cache_folder() / f"{digest[:32]}.so"
    with suppress(OSError):  # Missing, or damaged by a crash: build it again.
        return ctypes.CDLL(str(library))
    with library.with_suffix(".lock").open("w") as lock:
        # The lock only spares ranks the same work; the rename is what makes it safe.
        with suppress(OSError):
            fcntl.flock(lock, fcntl.LOCK_EX)
        with suppress(OSError):
            return ctypes.CDLL(str(library))
        _compile(text, command, library)
    return ctypes.CDLL(str(library))


def _compile(text: str, command: list[str], library: Path) -> None:
    with tempfile.TemporaryDirectory(dir=library.parent) as scratch:
        source, built = Path(scratch, "kernels.cpp"), Path(scratch, "kernels.so")
        source.write_text(text, encoding="utf-8")
        result = subprocess.run([*command, str(source), "-o", str(built)], capture_output=True, text=True)
        if result.returncode:
            raise DistsimError(
                f"{command[0]} could not compile the kernels. Set CXX to a C++17 compiler (GCC 8 or "
                f"clang 10, or later).\n{result.stderr[:4000]}"
            )
        built.replace(library)


def cache_folder() -> Path:
    chosen = os.environ.get("DISTSIM_CACHE")
    folder = Path(chosen) if chosen else platformdirs.user_cache_path("distsim")
    with suppress(OSError):
        folder.mkdir(parents=True, exist_ok=True)
    return folder if os.access(folder, os.W_OK) else Path(_private_cache().name)


@cache
def _private_cache() -> tempfile.TemporaryDirectory[str]:
    """Compute nodes often mount the home folder read-only."""
    return tempfile.TemporaryDirectory(prefix="distsim-")


@cache
def _toolchain_identity() -> str:
    """Nodes with different processors may share one cache folder."""
    compiler = Path(find_compiler()[0]).stat()
    processor = [platform.machine()]
    with suppress(OSError), Path("/proc/cpuinfo").open() as lines:
        for line in itertools.takewhile(str.strip, lines):  # The first core's.
            if line.startswith(("model name", "flags", "Features", "CPU part")):
                processor.append(line)
    return f"{compiler.st_size} {compiler.st_mtime_ns} {processor}"
