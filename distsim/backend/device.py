"""What the stages may ask of a device."""

from __future__ import annotations

import copy
import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from types import SimpleNamespace
from typing import TYPE_CHECKING, Any, ClassVar, TypeAlias

import numpy as np
from numpy.typing import DTypeLike, NDArray

from distsim.backend import shared_buffers
from distsim.backend.source import Declaration, Source, read_source

if TYPE_CHECKING:
    from distsim.backend.gpu_layers import SharedMemory

Array: TypeAlias = Any  # A C-contiguous NumPy or CuPy array, on the device.
Call: TypeAlias = Callable[[], None]  # A kernel with its arguments, which it keeps alive.
Calls: TypeAlias = Sequence[Call]
Program: TypeAlias = Callable[[int], None]  # Runs some calls in order, so many times.

TILE = 16  # Rows are stored field by field in tiles of this many; the same as TILE in common.h.


@dataclass(frozen=True)
class Schedule:
    """The rows that a ROW_KERNEL visits: `blocks` independent blocks, each colour after colour.

    Colour c of block b is range `first + b * colours + c`. Its rows begin at `starts[range]`, a
    multiple of TILE, and number `counts[range]`. A CPU may run on to the end of the last tile.
    """

    starts: Array
    counts: Array
    first: int
    blocks: int
    colours: int
    capacities: NDArray[np.int32]  # On the host: an upper bound of `counts`, for every range.
    ordered: bool = True
    only: range | None = None  # The colours that a GPU visits, if not all.

    @cached_property
    def any_order(self) -> Schedule:
        """For a kernel that writes to no body: a GPU then visits all colours in one launch."""
        return replace(self, ordered=False)

    @cached_property
    def widest(self) -> NDArray[np.int32]:
        """For each colour, the most rows that a block may have to visit."""
        capacities = self.capacities[self.first : self.first + self.blocks * self.colours]
        widest: NDArray[np.int32] = capacities.reshape(self.blocks, self.colours).max(axis=0, initial=0)
        return widest if self.only is None else widest * np.isin(np.arange(self.colours), self.only)

    def split(self, colour: int) -> tuple[Schedule, Schedule]:
        """For a GPU: the colours before this one, and the rest."""
        return replace(self, only=range(colour)), replace(self, only=range(colour, self.colours))


class Mailbox:
    """A device array as MPI sees it. On a CPU that is the array itself, and nothing needs waiting for."""

    def __init__(self, buffer: Array) -> None:
        self.buffer = buffer

    def announce(self, sending: bool) -> None:
        """Kernels launched from now on leave the array alone, so the next wait need not be for them."""

    def before_send(self) -> None:
        """Wait until `buffer` holds what the kernels launched so far write to the array."""

    def before_receive(self) -> None:
        """Wait until the device has done with `buffer`."""

    def after_receive(self) -> None:
        """Let the kernels launched from now on see what arrived in `buffer`."""


class Kernel(ABC):
    """A compiled kernel. Its extent is a count of elements, or a Schedule for a ROW_KERNEL."""

    def __init__(self, declaration: Declaration) -> None:
        self.declaration = declaration

    def __call__(self, extent: int | Schedule, *arguments: Any) -> None:
        self.bind(extent, *arguments)()

    @abstractmethod
    def bind(self, extent: int | Schedule, *arguments: Any) -> Call: ...

    def outputs(self, arguments: Sequence[Any]) -> list[Array]:
        """Those that it may write to."""
        pairs = zip(self.declaration.parameters, arguments, strict=True)
        return [array for parameter, array in pairs if parameter.kind not in ("In", "number")]

    def check(self, arguments: Sequence[Any], array_type: type[Any]) -> None:
        """Neither ctypes nor CuPy checks what it passes on."""
        name, parameters = self.declaration.name, self.declaration.parameters
        if len(arguments) != len(parameters):
            raise TypeError(f"{name} takes {len(parameters)} arguments, not {len(arguments)}")
        for parameter, array in zip(parameters, arguments, strict=True):
            if parameter.kind == "number":
                continue
            if type(array) is not array_type or array.dtype != parameter.dtype:
                raise TypeError(f"{name}: {parameter.name} must be a device array of {parameter.dtype}")
            if parameter.size and array.size != parameter.size:
                raise TypeError(f"{name}: {parameter.name} must hold {parameter.size} words")


class Device(ABC):
    """Arrays, kernels and the few array operations that kernels cannot express."""

    name: ClassVar[str]
    prelude: ClassVar[str]
    queues: ClassVar[bool] = False  # Whether a launch returns before its kernel has run.
    wide_launches: ClassVar[bool] = False  # Whether a launch needs thousands of threads to fill the device.
    headroom: ClassVar[float] = 1.25  # Of a buffer, over the size first asked for.
    shared_memory: SharedMemory | None = None  # Of a GPU's thread blocks.
    xp: Any  # numpy or cupy
    threads: int

    def __init__(self) -> None:
        self._buffers: dict[str, Array] = {}
        self._modules: dict[str, SimpleNamespace] = {}
        self.posted: list[Any] = []  # See posted.py.

    def load(self, file: str, switches: Mapping[str, int] | None = None) -> SimpleNamespace:
        """The kernels of a file, by name. `switches` become macros."""
        source = read_source(file, self.prelude, switches or {})
        if source.text not in self._modules:
            self._modules[source.text] = SimpleNamespace(**self.compile(source))
        return self._modules[source.text]

    def buffer(self, name: str, shape: int | tuple[int, ...], dtype: DTypeLike) -> Array:
        """Reused storage with arbitrary content. Its address changes only when it has to grow, which
        spares a CPU the page faults and lets a GPU keep its graphs."""
        dtype = np.dtype(dtype)
        size = (shape if isinstance(shape, int) else math.prod(shape)) * dtype.itemsize
        storage = self._buffers.get(name)
        if storage is None or storage.size < size:
            if name in shared_buffers.DISCARDED_WHEN_GROWN:
                self.discard([name])
            storage = self._buffers[name] = None  # Free the old one first.
            storage = self._buffers[name] = self.allocate(int(size * self.headroom) + 512, np.dtype(np.uint8))
        return storage[:size].view(dtype).reshape(shape)

    def with_own_buffers(self) -> Device:
        """The same device, for work that must leave this one's buffers as they are."""
        twin = copy.copy(self)
        twin._buffers = {}
        return twin

    def discard(self, names: Sequence[str]) -> None:  # noqa: B027
        """Say that these buffers' content is not needed. The host may then use their memory meanwhile."""

    def filled(self, name: str, shape: int | tuple[int, ...], dtype: DTypeLike, value: float = 0) -> Array:
        array = self.buffer(name, shape, dtype)
        array.fill(value)
        return array

    def collect(self, name: str, expected: int, launch: Callable[[Array], None], spare: int = 0) -> Array:
        """What `launch` appends to the `List&` that it is given, in any order, then `spare` unset
        entries. It runs again with a larger buffer if the list overflows."""
        while True:
            storage = self.buffer(name, expected + spare + 1, np.int64)
            storage[:1].fill(0)
            launch(storage)
            count = int(self.download(storage[:1])[0])
            if count <= expected:
                return storage[1 : count + spare + 1]
            expected = count

    def download_all(self, arrays: Mapping[str, Array]) -> dict[str, NDArray[Any]]:
        """`download` of several small arrays, with one wait."""
        return {name: self.download(array) for name, array in arrays.items()}

    def mailbox(self, name: str, array: Array) -> Mailbox:
        return Mailbox(array)

    @abstractmethod
    def compile(self, source: Source) -> dict[str, Kernel]: ...

    @abstractmethod
    def allocate(self, size: int, dtype: np.dtype[Any]) -> Array:
        """A flat array, aligned to 64 bytes."""

    @abstractmethod
    def upload(self, array: NDArray[Any]) -> Array:
        """A device array with this content. On a CPU it may be the same memory."""

    @abstractmethod
    def download(self, array: Array) -> NDArray[Any]:
        """A host array with this content. On a CPU it is the same memory."""

    @abstractmethod
    def group(self, name: str, keys: Array, groups: int) -> tuple[Array, Array]:
        """Sort int32 keys in [0, groups): the stable order, and where each group starts in it (with
        the end as a last entry), both int32 and valid until the next use of this buffer's name."""

    @abstractmethod
    def program(self, calls: Calls) -> Program:
        """It does not come back to Python between the calls: it is one native call, or a CUDA graph."""

    @abstractmethod
    def close(self) -> None:
        """Free threads and cached memory. The device still works afterwards."""
