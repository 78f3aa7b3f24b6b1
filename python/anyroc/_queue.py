"""Queues, and the work that they take."""

from __future__ import annotations

import contextlib
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from . import _foreign, _native
from ._arguments import check_launch, convert_for_queue, in_order
from ._arrays import as_array, bytes_of, pinned_place
from ._batch import Batch
from ._buffer import Buffer, expect_buffer
from ._copies import as_source, check_destination, check_dtypes, check_sides, fill_pattern
from ._dtypes import Array, ShapeLike, layout
from ._errors import InvalidArgumentError, OutOfMemoryError
from ._event import Event
from ._handle import Handle, count, expect
from ._kernel import Kernel
from ._printing import printing

if TYPE_CHECKING:
    from numpy.typing import DTypeLike

    from ._device import Device


class Queue(Handle, _native.Queue):
    """An in-order queue of work for a device, from `Device.queue`. HIP and CUDA call it a stream.

    Different queues run side by side, except where one writes bytes that the other uses. Threads can share
    one. A `with` block waits for its work at the end, unless an exception ends the block.
    """

    device: Device

    def __new__(cls, handle: _native.Queue, device: Device) -> Self:
        self = super().__new__(cls, handle)
        self.device = device
        return self

    def _convert_and_launch(self, kernel: Kernel, grid: _native.Grid, /, *args: object, **named: Any) -> None:
        """`launch`, which is native, calls this unless every argument plainly suits its parameter."""
        check_launch(kernel, grid)
        if named and "reaching" not in named:
            return self.launch(kernel, grid, *in_order(kernel, args, named))
        guests = _foreign.Guests(self)
        arguments = convert_for_queue(kernel, args, named, guests)
        with printing(self, kernel._may_print):
            self._start(kernel, grid, arguments)
        guests.hand_back()

    _convert_and_launch.__qualname__ = "Queue.launch"

    def replay(self, batch: Batch) -> None:
        """Starts the work of a batch or a graph. An earlier replay of it may still be running."""
        with printing(self, expect(batch, Batch)._may_print):
            self._replay(batch._handle)

    def upload(self, array: object, dtype: DTypeLike | None = None) -> Buffer:
        """A new buffer with the shape and the values of anything that NumPy takes for an array.

        It has the array's dtype, in the device's byte order, unless `dtype` asks for a conversion.
        """
        elements = as_array(array, dtype)
        buffer = Buffer(self._empty(elements.nbytes), self.device, elements.shape, elements.dtype)
        self._write(buffer, bytes_of(elements))
        return buffer

    def zeros(self, shape: ShapeLike, dtype: DTypeLike = np.float64) -> Buffer:
        """A new buffer of zeros."""
        lengths, dtype, size = layout(shape, dtype)
        return Buffer(self._zeros(size), self.device, lengths, dtype)

    def empty(self, shape: ShapeLike, dtype: DTypeLike = np.float64) -> Buffer:
        """A new buffer whose elements must be written before they are read."""
        lengths, dtype, size = layout(shape, dtype)
        return Buffer(self._empty(size), self.device, lengths, dtype)

    def host_zeros(self, shape: ShapeLike, dtype: DTypeLike = np.float64) -> Buffer:
        """A new buffer of zeros in host memory, which kernels use across the bus and the host in place."""
        lengths, dtype, size = layout(shape, dtype)
        return Buffer(self._host_zeros(size), self.device, lengths, dtype)

    def from_dlpack(self, array: object) -> Buffer:
        """Another library's contiguous array as a buffer, without a copy.

        The array has `__dlpack__` or `__cuda_array_interface__`. Work on the buffer waits for the work that
        its library has started so far, and the array is kept alive until the device has finished with it.
        Before that library uses it again, pass the buffer back through DLPack, or wait for this queue.
        An array on the host is lent, as by `Device.lend`.
        """
        return _foreign.share(self, array)

    def download(self, buffer: Buffer) -> Array:
        """Waits for the work so far, and returns the buffer's elements as a new array."""
        try:
            array = np.empty(expect_buffer(buffer).shape, buffer.dtype)
        except MemoryError:
            raise OutOfMemoryError(f"out of host memory for a download of {buffer.nbytes} bytes") from None
        self._read(bytes_of(array), buffer)
        return array

    def write(self, to: Buffer, source: object) -> None:
        """Copies an array of the same dtype, or a list, into a buffer. It is done with `source` when it returns."""
        array = as_source(source, expect_buffer(to).dtype)
        check_sides(to, array)
        self._write(to, bytes_of(array))

    def read(self, to: Array, source: Buffer) -> None:
        """Waits for the work so far, and copies a buffer into an array of the same dtype, with any strides."""
        check_destination(to)
        to = np.asarray(to)
        check_sides(to, expect_buffer(source))
        if to.flags.c_contiguous and to.dtype == source.dtype:
            self._read(bytes_of(to), source)
        else:
            to[...] = self.download(source).reshape(to.shape)

    def write_async(self, to: Buffer, source: Array) -> Event:
        """Starts to copy an array from `Device.pinned` into a buffer. Leave it alone until the event is done."""
        place = pinned_place(source)
        self._write_pinned(_pinned_partner(to, source), *place)
        return self.event()

    def read_async(self, to: Array, source: Buffer) -> Event:
        """Starts to copy a buffer into an array from `Device.pinned`. Leave it alone until the event is done."""
        check_destination(to)
        self._read_pinned(*pinned_place(to), _pinned_partner(source, to))
        return self.event()

    def copy(self, to: Buffer, source: Buffer) -> None:
        """Starts to copy between buffers of one dtype that do not overlap. `source` can be of any device."""
        check_sides(expect_buffer(to), expect_buffer(source))
        self._copy(to, source)

    def copy_2d(
        self,
        to: Buffer,
        source: Buffer,
        *,
        width: int,
        rows: int,
        to_pitch: int | None = None,
        source_pitch: int | None = None,
    ) -> None:
        """Starts to copy `rows` rows of `width` elements, from each buffer's first element on.

        A pitch is the number of elements from the start of one row to the next. Without it, rows have no gaps.
        """
        check_dtypes(expect_buffer(to), expect_buffer(source))
        step = to.dtype.itemsize
        row, to_row, source_row = (
            count(width if length is None else length, "a width or a pitch", (1 << 62) // step) * step
            for length in (width, to_pitch, source_pitch)
        )
        self._copy_2d(to, source, (row, count(rows, "a number of rows"), to_row, source_row))

    def fill(self, buffer: Buffer, value: object) -> None:
        """Starts to set every element to `value`, which must fit the buffer's dtype."""
        self._fill(buffer, fill_pattern(buffer, value))

    def event(self) -> Event:
        """An event that is done when all the work so far is."""
        return Event(self._event(), self.device)

    def timestamp(self) -> Event:
        """An event that also notes the device's clock, for `Event.elapsed_since`."""
        return Event(self._timestamp(), self.device)

    def wait_for(self, event: Event) -> None:
        """Makes its later work wait for an event of any device."""
        self._wait_for(expect(event, Event)._handle)

    def flush(self) -> None:
        """Makes sure that the work so far will start. Events and waits do this themselves."""
        self._flush()

    def finish(self) -> None:
        """Waits for all the work so far. A kernel's fault is raised here at the latest."""
        self._finish([])

    @contextlib.contextmanager
    def raw(self, *buffers: Buffer) -> Iterator[int]:
        """Lends the vendor's stream or command queue to a `with` block, for another library's work.

        That work takes its place in the queue's order, and counts as a use of `buffers`.
        """
        used = [expect_buffer(buffer) for buffer in buffers]
        handle = self._raw(used)
        try:
            yield handle
        finally:
            self._raw(used)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: type[BaseException] | None, error: object, traceback: object) -> None:
        if kind is None:
            self.finish()

    def __repr__(self) -> str:
        return f"<anyroc.Queue on {self.device}>"


def _pinned_partner(buffer: Buffer, array: Array) -> Buffer:
    check_sides(expect_buffer(buffer), array)
    if array.dtype != buffer.dtype:
        raise InvalidArgumentError(f"expected a pinned array in the device's byte order, but got {array.dtype}")
    return buffer
