"""Device memory with a dtype and a shape."""

from __future__ import annotations

import contextlib
import math
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any, NoReturn, Self

import numpy as np

from . import _export, _native
from ._arrays import array_at
from ._dtypes import Array, DType, ShapeLike, device_dtype, element_of, lengths_of, name_of
from ._errors import InvalidArgumentError
from ._handle import Handle, expect
from ._indexing import Index, fit, select

if TYPE_CHECKING:
    from numpy.typing import DTypeLike

    from ._device import Device


class Buffer(Handle, _native.Buffer):
    """Contiguous elements in memory that a device's kernels can reach, made by a `Queue`.

    Slices and views name the same memory, which lives until the last of them is gone and the device has
    finished with it. Uses on different queues take turns if they overlap, unless both only read.
    """

    _device: Device
    _shape: tuple[int, ...]
    _dtype: DType

    def __new__(cls, handle: _native.Buffer, device: Device, shape: tuple[int, ...], dtype: DType) -> Self:
        self = super().__new__(cls, handle, element_of(dtype))
        self._device, self._shape, self._dtype = device, shape, dtype
        return self

    @classmethod
    def _of_bytes(cls, handle: _native.Buffer, device: Device) -> Self:
        return cls(handle, device, (handle._size(),), np.dtype(np.uint8))

    @property
    def device(self) -> Device:
        """The device that it belongs to."""
        return self._device

    @property
    def shape(self) -> tuple[int, ...]:
        """The length of each axis. The elements are in C's order."""
        return self._shape

    @property
    def dtype(self) -> DType:
        """The type of its elements, which a launch checks against the kernel's pointer."""
        return self._dtype

    @property
    def ndim(self) -> int:
        """How many axes it has."""
        return len(self._shape)

    @property
    def size(self) -> int:
        """How many elements it has."""
        return math.prod(self._shape)

    @property
    def nbytes(self) -> int:
        """How many bytes it has."""
        return self._size()

    @property
    def is_read_only(self) -> bool:
        """Whether the elements are only read through this handle."""
        return self._is_read_only()

    @property
    def is_on_host(self) -> bool:
        """Whether it is in host memory, from `Queue.host_zeros`, `Device.lend` or `Batch.read_back`."""
        return self._is_on_host()

    def address(self) -> int:
        """Where kernels see its first element. Name the buffer in `reaching` when a launch gets to it that way."""
        return self._address()

    def raw(self) -> int:
        """The vendor's handle, for work inside `Queue.raw`: a device pointer, or on OpenCL a `cl_mem`."""
        return self._raw()

    def read_only(self) -> Buffer:
        """A handle through which the elements are only read, so that readers on several queues run side by side."""
        return Buffer(self._read_only(), self._device, self._shape, self._dtype)

    def reshape(self, *shape: ShapeLike) -> Buffer:
        """The same elements in another shape, one of whose lengths may be -1."""
        lengths = tuple(length for part in shape for length in lengths_of(part))
        return Buffer(self, self._device, fit(self.size, lengths), self._dtype)

    def view(self, dtype: DTypeLike) -> Buffer:
        """The same bytes as elements of another type. The last axis changes its length if their size differs."""
        new, shape = device_dtype(dtype), self._shape
        if new != np.dtype(dtype):
            raise InvalidArgumentError(f"expected a dtype in the device's byte order, but got {np.dtype(dtype)}")
        if new.itemsize != self._dtype.itemsize:
            row = (shape[-1] if shape else 1) * self._dtype.itemsize
            if row % new.itemsize:
                raise InvalidArgumentError(f"cannot view rows of {row} bytes as {new}, which has {new.itemsize}")
            shape = (*shape[:-1], row // new.itemsize)
        return Buffer(self, self._device, shape + new.shape, new.base)

    def __getitem__(self, index: Index) -> Buffer:
        """A buffer of some of its elements, which must be contiguous."""
        (first, shape), step = select(self._shape, index), self._dtype.itemsize
        return Buffer(self._slice(first * step, (first + math.prod(shape)) * step), self._device, shape, self._dtype)

    def __len__(self) -> int:
        if not self._shape:
            raise TypeError("a buffer with no axes has no length")
        return self._shape[0]

    def __bool__(self) -> bool:
        return self.size > 0

    def __iter__(self) -> Iterator[Buffer]:
        return (self[index] for index in range(len(self)))

    def host_read(self) -> contextlib.AbstractContextManager[Array]:
        """Waits for the work that writes this host buffer, and shows its elements as an array.

        Use it in a `with` block, during which work that would write them is refused.
        """
        return self.read_only()._on_host(writable=False)

    def host_write(self) -> contextlib.AbstractContextManager[Array]:
        """Waits for the work that uses this host buffer, and gives an array through which to change it.

        Use it in a `with` block, during which all work that would use the elements is refused.
        """
        return self._on_host(writable=True)

    @contextlib.contextmanager
    def _on_host(self, writable: bool) -> Iterator[Array]:
        lasting_address = self._host_address()
        if self.is_on_host:
            self._wait()
        guard = self._guard(writable)
        try:
            memory = array_at(self, guard.address, self.nbytes, self._shape, self._dtype, writable)
            # The array outlives the block, so it cannot be over memory that only the guard keeps mapped.
            array = memory if guard.address == lasting_address else memory.copy()
            array.flags.writeable = writable
            try:
                yield array
            finally:
                if writable and array is not memory:
                    memory[...] = array
                array.flags.writeable = False
        finally:
            guard.release()

    def _wait(self) -> None:
        """Waits for the uses that conflict with this handle's."""
        with self._device._spare_queue() as queue:
            queue._finish([self])

    def __dlpack_device__(self) -> tuple[int, int]:
        """DLPack's type and number of the device."""
        return _export.device_of(self)

    def __dlpack__(
        self,
        *,
        stream: int | None = None,
        max_version: tuple[int, int] | None = None,
        dl_device: tuple[int, int] | None = None,
        copy: bool | None = None,
    ) -> Any:
        """A DLPack capsule that shares its memory. `stream` first waits for anyroc's work on the buffer."""
        return _export.capsule(self, stream, max_version, dl_device, copy)

    @property
    def __cuda_array_interface__(self) -> dict[str, Any]:
        """Its description for libraries that lack DLPack. Reading this waits for anyroc's work on the buffer."""
        return _export.cuda_array_interface(self)

    def __array__(self, dtype: object = None, copy: object = None) -> NoReturn:
        raise TypeError("a buffer is not converted to an array silently; use `queue.download(buffer)`")

    def __repr__(self) -> str:
        notes = ["read-only "] * self.is_read_only + ["host "] * self.is_on_host
        return f"<anyroc.Buffer {''.join(notes)}{name_of(self._dtype)}{list(self._shape)} on {self._device}>"


def expect_buffer(value: object) -> Buffer:
    return expect(value, Buffer, "make one with `queue.upload`, or share a GPU's array with `queue.from_dlpack`")
