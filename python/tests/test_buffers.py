"""Arrays to buffers and back."""

import contextlib
import gc
import weakref
from collections.abc import Callable

import anyroc
import numpy as np
import pytest
from anyroc import Device, Grid, InvalidArgumentError, Kernel, Queue

CUBE = np.arange(60, dtype=np.float32).reshape(3, 4, 5)
RECORDS = np.array([(1, 2.5, (3, 4)), (5, 6.5, (7, 8))], [("a", ">u2"), ("b", "<f8"), ("c", ">i4", 2)])
ARRAYS = {
    "contiguous": CUBE,
    "transposed": CUBE.T,
    "backwards": CUBE[::-1, ::2, ::-3],
    "broadcast": np.broadcast_to(np.int16(7), (3, 2)),
    "big-endian": CUBE.astype(">f8")[:, 1],
    "unaligned": np.frombuffer(bytes(range(17)), np.uint32, offset=1),
    "no axes": np.array(2.5),
    "empty": np.zeros((2, 0, 3), np.int8),
    "records": RECORDS[::-1],
    "bools": np.array([True, False]),
    "complex": np.array([1 + 2j], ">c8"),
    "dates": np.array(["2001-02-03"], "M8[D]"),
    "large": np.arange(3 << 18, dtype=np.uint32),
}


@pytest.mark.parametrize("name", ARRAYS)
def test_an_array_comes_back_with_its_values(queue: Queue, name: str) -> None:
    array = ARRAYS[name]
    buffer = queue.upload(array)
    back = queue.download(buffer)
    assert (buffer.shape, buffer.nbytes, back.dtype) == (array.shape, array.nbytes, array.dtype.newbyteorder("="))
    assert np.array_equal(back, array)
    into = np.zeros((*array.shape, 2), array.dtype)[..., 0]
    queue.read(into, buffer)
    assert np.array_equal(into, array)


def test_a_kernel_sees_values_whatever_the_strides_and_byte_order(queue: Queue, saxpy: Kernel) -> None:
    array, y = CUBE.astype(">f4").T, queue.zeros(60, np.float32)
    queue.launch(saxpy, Grid.exact(60), 1, queue.upload(array), y, 60)
    assert queue.download(y).tolist() == array.ravel().tolist()


@pytest.mark.parametrize("data", [[object()], np.zeros(1, np.longdouble), None])
def test_what_no_device_can_hold_is_refused(queue: Queue, data: object) -> None:
    with pytest.raises(InvalidArgumentError):
        queue.upload(data)


def test_sizes(queue: Queue) -> None:
    assert queue.zeros(2, (np.float32, 4)).shape == (2, 4)
    assert queue.download(queue.upload(b"ab")).tolist() == [97, 98]
    with pytest.raises(InvalidArgumentError, match="negative"):
        queue.zeros((2, -1))
    for length in (1 << 50, 1 << 70):
        with pytest.raises(anyroc.OutOfMemoryError):
            queue.empty(length)


def test_slices_are_numpys_or_are_refused(queue: Queue) -> None:
    buffer = queue.upload(CUBE)
    parts = [0, -1, slice(None), slice(1, 3), slice(2, 1), slice(1, 2), slice(None, None, 2), slice(None, None, -1)]
    for index in [*parts, (..., 0), (1, ...), *((a, b, c) for a in parts for b in parts[1:4] for c in parts[1::2])]:
        if np.asarray(CUBE[index]).flags.c_contiguous:
            assert np.array_equal(queue.download(buffer[index]), CUBE[index]), index
        else:
            with pytest.raises(InvalidArgumentError, match="contiguous"):
                buffer[index]
    for index in (3, (0, 0, 0, 0)):
        with pytest.raises(IndexError):
            buffer[index]


def test_views_share_memory(queue: Queue) -> None:
    buffer = queue.zeros((2, 4), np.uint8)
    queue.fill(buffer.view(np.uint32)[1], 0x04030201)
    queue.write(buffer.reshape(-1)[:2], [8, 9])
    assert queue.download(buffer).tolist() == [[8, 9, 0, 0], [1, 2, 3, 4]]
    for mistake in (lambda: buffer.reshape(3), lambda: buffer.view(np.int64), lambda: buffer[0, 1:3].view(np.int16)):
        with pytest.raises(InvalidArgumentError):
            mistake()


def test_a_slice_is_an_argument(device: Device, queue: Queue, saxpy: Kernel) -> None:
    n = max(device.info.sub_range_alignment // 4, 2)
    both = queue.upload(np.ones((2, n), np.float32))
    queue.launch(saxpy, Grid.exact(n), 2, both[0].read_only(), both[1], n)
    assert queue.download(both).tolist() == [[1] * n, [3] * n]


@pytest.mark.parametrize(
    ("dtype", "value"), [("f2", 1.5), ("i8", -(2**63)), ("?", True), ("c8", 1 + 2j), ("u1,f4", (3, 0.5))]
)
def test_fills(queue: Queue, dtype: str, value: object) -> None:
    buffer = queue.empty(5, dtype)
    queue.fill(buffer, value)
    assert queue.download(buffer).tolist() == [value] * 5


def test_copies_and_fills_never_convert_silently(queue: Queue) -> None:
    buffer = queue.zeros((2, 3), np.int32)
    for mistake, problem in [
        (lambda: queue.write(buffer, np.zeros((2, 3), np.float32)), "float32 into int32"),
        (lambda: queue.write(buffer, np.zeros((3, 2), np.int32)), "shape"),
        (lambda: queue.write(buffer[0], [1.5, 2, 3]), "float64 into int32"),
        (lambda: queue.write(buffer[0], [2**40, 2, 3]), "range"),
        (lambda: queue.copy(buffer, queue.zeros(5, np.int32)), "shape"),
        (lambda: queue.read(np.broadcast_to(np.int32(0), (2, 3)), buffer), "read-only"),
        (lambda: queue.fill(buffer, 1.5), "integer"),
        (lambda: queue.fill(buffer, 2**31), "range"),
        (lambda: queue.fill(buffer.read_only(), 1), "read-only"),
    ]:
        with pytest.raises(InvalidArgumentError, match=problem):
            mistake()
    with pytest.raises(TypeError, match="download"):
        np.asarray(buffer)


def test_rectangles_and_other_devices(queue: Queue) -> None:
    image, other = queue.zeros((3, 4), np.int16), anyroc.open("emu", 0).queue()
    queue.copy_2d(image.reshape(-1)[5:], queue.upload([[1, 2], [3, 4]], np.int16), width=2, rows=2, to_pitch=4)
    there = other.empty((3, 4), np.int16)
    other.copy(there, image)
    assert other.download(there).tolist() == [[0, 0, 0, 0], [0, 1, 2, 0], [0, 3, 4, 0]]


def test_pinned_arrays(device: Device, queue: Queue) -> None:
    pinned, buffer = device.pinned((2, 3), np.int32), queue.empty(3, np.int32)
    pinned[0] = 1, 2, 3
    queue.write_async(buffer, pinned[0])
    row = pinned[1]
    del pinned
    assert queue.read_async(row, buffer).wait()
    assert row.tolist() == [1, 2, 3]
    for array in (np.zeros(3, np.int32), row[::-1]):
        with pytest.raises(InvalidArgumentError, match="pinned"):
            queue.write_async(buffer, array)


def test_a_host_buffer_is_used_in_place(queue: Queue, saxpy: Kernel) -> None:
    x = queue.host_zeros(2, np.float32)
    with x.host_write() as written:
        written[:] = 1, 2
        with pytest.raises(InvalidArgumentError):
            queue.fill(x, 0)
    queue.launch(saxpy, Grid.exact(2), 2, x, x, 2)
    with x.host_read() as read:
        assert read.tolist() == [3, 6]
    del x
    queue.finish()
    assert read.tolist() == [3, 6] and not written.flags.writeable
    with pytest.raises(InvalidArgumentError, match="on the device"), queue.zeros(1).host_read():
        pass


def test_a_lent_array_lives_until_the_device_is_done(
    device: Device, queue: Queue, saxpy: Kernel, hold: Callable[[Queue], contextlib.AbstractContextManager[None]]
) -> None:
    array, y = np.arange(4096, dtype=np.float32), queue.zeros(4096, np.float32)
    is_alive = weakref.ref(array)
    try:
        x = device.lend(array)
    except anyroc.UnsupportedError as error:
        pytest.skip(str(error))
    with hold(queue):
        queue.launch(saxpy, Grid.exact(4096), 1, x, y, 4096)
        del array, x
        gc.collect()
        assert is_alive() is not None
    device.finish()
    assert is_alive() is None and queue.download(y)[-1] == 4095


def test_the_pool_takes_memory_back(device: Device, queue: Queue) -> None:
    device.trim_pool()
    before = device.pool_stats().used_bytes
    buffer = queue.zeros(1 << 16, np.uint8)
    assert device.pool_stats().used_bytes == before + (1 << 16)
    del buffer
    assert device.pool_stats().used_bytes == before
