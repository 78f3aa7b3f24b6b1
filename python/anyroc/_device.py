"""An open device."""

from __future__ import annotations

import contextlib
import os
from collections.abc import Iterator
from typing import TYPE_CHECKING, Self, Unpack

import numpy as np

from . import _dlpack, _native
from ._arrays import array_at, bytes_of
from ._batch import Batch
from ._buffer import Buffer
from ._dtypes import Array, ShapeLike, device_dtype, layout
from ._errors import InvalidArgumentError
from ._handle import Handle, count
from ._info import DeviceInfo, PoolStats, info_from
from ._program import Program
from ._queue import Queue
from ._source import Code, Source, SourceOptions, native_code

if TYPE_CHECKING:
    from numpy.typing import DTypeLike

_LAST_HANDLE = (1 << 64) - 1


class Device(Handle):
    """An open GPU or CPU, from `anyroc.open`. Opening the same hardware twice gives two devices, which do not mix.

    A `with` block waits for all its work at the end, unless an exception ends the block.

    Attributes:
        info: Its name, limits and abilities.
        backend: "hip", "hsa", "opencl" or "emu".
        index: Its place among the devices of its backend.
        is_last_resort: Whether it is the emulator, taken because nothing else fitted. Tell your user if so.
        is_checked: Whether its work runs under the checker.
    """

    info: DeviceInfo
    backend: str
    index: int
    is_last_resort: bool
    is_checked: bool

    def __init__(self, handle: _native.Device) -> None:
        self.info = info_from(handle.info())
        self.backend, self.index, self.is_last_resort, self.is_checked = handle.identity()
        self._handle = handle
        self._spare_queues: list[_native.Queue] = []
        platform, _ = handle.raw() or ("", 0)
        device_type = {"cuda": _dlpack.CUDA, "hip": _dlpack.ROCM}.get(platform)
        self._dlpack_device = None if device_type is None else (device_type, self.index)
        is_nvidias_opencl = platform == "opencl" and "cl_nv_device_attribute_query" in self.info.extensions
        self._prints_by_itself = device_type is not None or is_nvidias_opencl

    def compile(self, source: str | bytes | os.PathLike[str] | Source, **options: Unpack[SourceOptions]) -> Program:
        """Compiles a source for this device, or takes it from the cache, and loads it.

        `source` is text, which is portable unless `language` says otherwise, a `pathlib.Path`, or a `Source`.
        The keywords are those of `Source`: language, name, defines, include_dirs, headers, options, math,
        wave_size and name_expressions.
        """
        if isinstance(source, Source) and options:
            raise TypeError(f"a Source has its own options, so give {', '.join(options)} to it")
        return self.load(source if isinstance(source, Source) else Source(source, **options))

    def load(self, *alternatives: Code, run_init: bool = False) -> Program:
        """Loads the first alternative that this device runs: the bytes of a binary, a file's path, or a `Source`.

        Code with init or fini kernels is refused, unless `run_init` lets those run.
        """
        if not alternatives:
            raise TypeError("expected at least one binary, path or Source to load")
        return Program(self._handle.load([native_code(code) for code in alternatives], run_init), self, alternatives)

    def queue(self, *, ordered: bool = True) -> Queue:
        """A new queue. Unless it is `ordered`, its uses of buffers neither wait for other queues' nor hold them up."""
        return Queue(self._handle.queue(ordered), self)

    def batch(self) -> Batch:
        """An empty batch, whose steps run in order."""
        return Batch(self._handle.batch(False), self)

    def graph(self) -> Batch:
        """An empty batch whose steps are ordered only by their buffers, so that independent steps run together."""
        return Batch(self._handle.batch(True), self)

    def pinned(self, shape: ShapeLike, dtype: DTypeLike = np.float64) -> Array:
        """A NumPy array of zeros in pinned memory, for `Queue.write_async` and `Queue.read_async`."""
        lengths, dtype, size = layout(shape, dtype)
        memory = self._handle.pinned(size)
        return array_at(memory, memory.address(), size, lengths, dtype, writable=True)

    def lend(self, array: Array, *, writable: bool = False) -> Buffer:
        """Lets kernels use a contiguous NumPy array where it is, and keeps it alive for them.

        While they may use it, touch it only inside the buffer's `host_read` or `host_write`. A driver that
        cannot do this raises `UnsupportedError`, so be ready to upload instead.
        """
        if not isinstance(array, np.ndarray):
            raise TypeError(f"expected a NumPy array to lend, but got {type(array).__name__}")
        if not (array.flags.c_contiguous and array.flags.aligned and array.dtype == device_dtype(array.dtype)):
            raise InvalidArgumentError("only a contiguous, aligned array in the device's byte order can be lent")
        if writable and not array.flags.writeable:
            raise InvalidArgumentError("cannot lend a read-only array for writing")
        return Buffer(self._handle.lend(bytes_of(np.asarray(array)), writable), self, array.shape, array.dtype)

    def finish(self) -> None:
        """Waits for the work of all its queues."""
        self._handle.finish()

    def free_memory(self) -> int | None:
        """The bytes of memory that are free now, if the driver tells. What the pool holds counts as used."""
        return self._handle.free_memory()

    def pool_stats(self) -> PoolStats:
        """What its pool of memory holds."""
        return PoolStats(**self._handle.pool_stats())

    def trim_pool(self) -> None:
        """Waits for the work of all queues, and gives the memory that no buffer holds back to the driver."""
        self._handle.trim_pool()

    def raw(self) -> int | None:
        """The vendor's handle: HIP's ordinal, CUDA's or OpenCL's context, or HSA's agent."""
        raw = self._handle.raw()
        return raw[1] if raw else None

    def queue_from_raw(self, stream: int) -> Queue:
        """A queue that puts its work into another library's stream or command queue.

        That must stay alive until the queue is gone and `finish` has then returned.
        """
        return Queue(self._handle.queue_from_raw(count(stream, "a handle", _LAST_HANDLE)), self)

    def buffer_from_raw(self, handle: int, shape: ShapeLike, dtype: DTypeLike, *, owner: object) -> Buffer:
        """A buffer at a device pointer, or on OpenCL in a `cl_mem`, on which other work has finished.

        `owner` is what keeps that memory allocated. It is held until the device has finished with the buffer.
        """
        lengths, dtype, size = layout(shape, dtype)
        memory = self._handle.buffer_from_raw(count(handle, "a handle", _LAST_HANDLE), size, owner)
        return Buffer(memory, self, lengths, dtype)

    @contextlib.contextmanager
    def _spare_queue(self) -> Iterator[Queue]:
        """A queue for work that has none of the user's. One that an exception leaves waiting is not used again."""
        try:
            handle = self._spare_queues.pop()
        except IndexError:
            handle = self._handle.queue(True)
        yield Queue(handle, self)
        self._spare_queues.append(handle)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: type[BaseException] | None, error: object, traceback: object) -> None:
        if kind is None:
            self.finish()

    def __str__(self) -> str:
        return f"{self.info.name} ({self.backend} {self.index})"

    def __repr__(self) -> str:
        return f"<anyroc.Device {self}>"
