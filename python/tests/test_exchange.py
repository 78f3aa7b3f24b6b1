"""DLPack, with NumPy on the host, and on `hip` with a second device in the part of the other library."""

import gc
import weakref
from collections.abc import Callable
from contextlib import AbstractContextManager
from typing import Any

import anyroc
import numpy as np
import pytest
from anyroc import Buffer, Device, ExchangeError, Grid, Kernel, Queue
from support import KERNELS, Gate, held_up

Hold = Callable[[Queue], AbstractContextManager[Gate]]
FOUR = Grid.exact(4)


class Legacy:
    """A producer from before DLPack 1."""

    def __init__(self, inner: Any) -> None:
        self.inner = inner

    def __dlpack_device__(self) -> tuple[int, int]:
        return self.inner.__dlpack_device__()

    def __dlpack__(self, stream: int | None = None) -> object:
        return self.inner.__dlpack__(stream=stream)


class WithStream(Legacy):
    """An array that tells its library's stream, as CuPy's does."""

    def __init__(self, inner: Buffer, queue: Queue) -> None:
        super().__init__(inner)
        with queue.raw() as stream:
            self.__cuda_array_interface__ = {"stream": stream}


@pytest.mark.parametrize("dtype", ["f2", "f8", "i1", "u8", "c8", "?"])
def test_numpy_shares_a_host_buffer(queue: Queue, shares_host_buffers: None, dtype: str) -> None:
    buffer = queue.host_zeros((3, 2), dtype)
    queue.fill(buffer[1], 1)
    array, legacy = np.from_dlpack(buffer[1:]), np.from_dlpack(Legacy(buffer))
    assert array.dtype == dtype and array.tolist() == [[1, 1], [0, 0]]
    array[1, 1] = 1
    assert queue.download(buffer)[2].tolist() == [0, 1]
    assert not np.from_dlpack(buffer.read_only()).flags.writeable
    assert np.from_dlpack(buffer[:0]).shape == (0, 2) and np.from_dlpack(buffer[1, 1]).shape == ()
    del buffer
    queue.device.trim_pool()
    assert legacy[2].tolist() == [0, 1]


def test_what_cannot_be_shared_is_refused_or_copied_on_request(device: Device, queue: Queue) -> None:
    buffer = queue.upload([1, 2])
    assert np.from_dlpack(buffer, device="cpu").tolist() == [1, 2]
    with pytest.raises(ExchangeError):
        np.from_dlpack(buffer, device="cpu", copy=False)
    with pytest.raises(BufferError, match="no type"):
        queue.host_zeros(1, "u1,f4").__dlpack__()
    with pytest.raises(BufferError, match="read-only"):
        queue.host_zeros(1).read_only().__dlpack__()
    with pytest.raises(ExchangeError, match="contiguous"):
        queue.from_dlpack(np.zeros((2, 3)).T)
    with pytest.raises(TypeError, match="__dlpack__"):
        queue.from_dlpack([1])
    if device.backend != "hip":
        assert not hasattr(buffer, "__cuda_array_interface__")
        with pytest.raises(ExchangeError, match="hip-interop"):
            buffer.__dlpack__()


@pytest.mark.parametrize("wrap", [lambda array: array, Legacy])
def test_a_kernel_changes_a_numpy_array_in_place(device: Device, queue: Queue, saxpy: Kernel, wrap: type) -> None:
    array = np.ones(4, np.float32)
    is_alive = weakref.ref(array)
    try:
        buffer = queue.from_dlpack(wrap(array))
    except anyroc.UnsupportedError as error:
        pytest.skip(str(error))
    queue.launch(saxpy, FOUR, 2, buffer, buffer, 4)
    with buffer.host_read():
        assert array.tolist() == [3] * 4
    array.flags.writeable = False
    assert queue.from_dlpack(array[:0]).shape == (0,)
    del array
    assert is_alive() is not None
    del buffer
    device.finish()
    assert is_alive() is None


@pytest.fixture(scope="module")
def other(device: Device, on_hip: None) -> tuple[Queue, anyroc.Program]:
    twin = anyroc.open("hip", device.index)
    return twin.queue(), twin.compile(KERNELS)


def test_an_import_follows_the_producer(queue: Queue, other: tuple[Queue, anyroc.Program]) -> None:
    theirs, (first, second) = other[0].zeros(4, np.float32), (queue, queue.device.queue())
    with held_up(*other) as gate:
        other[0].fill(theirs, 5)
        ours = first.from_dlpack(theirs)
        assert ours.address() == theirs.address() and not first.event().is_done()
        gate.open_soon()
        assert second.download(ours).tolist() == [5] * 4
    assert first.from_dlpack(theirs.read_only()).is_read_only


def test_an_argument_is_ordered_in_both_directions(
    queue: Queue, saxpy: Kernel, hold: Hold, other: tuple[Queue, anyroc.Program]
) -> None:
    theirs = other[0].upload(np.ones(4, np.float32))
    for array in (WithStream(theirs, other[0]), Legacy(theirs)):
        other[0].fill(theirs, 1)
        with hold(queue) as gate:
            gate.open_soon()
            queue.launch(saxpy, FOUR, 2, array, array, 4)
            assert other[0].download(theirs).tolist() == [3] * 4
    with pytest.raises(anyroc.InvalidLaunchError, match="from_dlpack"):
        queue.device.batch().launch(saxpy, FOUR, 2, array, array, 4)


def test_the_owner_lives_until_the_device_is_done(device: Device, queue: Queue, hold: Hold, on_hip: None) -> None:
    owner = queue.zeros(4, np.float32)
    is_alive = weakref.ref(owner)
    with hold(queue):
        queue.fill(device.buffer_from_raw(owner.address(), 4, np.float32, owner=owner), 1)
        del owner
        gc.collect()
        assert is_alive() is not None
    device.finish()
    assert is_alive() is None


def test_shared_memory_never_returns_to_the_pool(device: Device, queue: Queue, on_hip: None) -> None:
    device.trim_pool()
    before, buffer = device.pool_stats(), queue.zeros(1000)
    capsule = buffer.__dlpack__(max_version=(1, 0))
    del buffer
    assert device.pool_stats().used_bytes > before.used_bytes
    del capsule
    device.finish()
    assert (device.pool_stats().used_bytes, device.pool_stats().cached_bytes) == (before.used_bytes, 0)


def test_raw_streams(device: Device, queue: Queue, on_hip: None) -> None:
    x, batch = queue.zeros(2, np.int32), device.batch()
    with queue.raw(x) as stream:
        device.queue_from_raw(stream).fill(x, 4)
    device.finish()
    assert queue.download(x).tolist() == [4, 4]
    try:
        assert batch.capture(lambda stream: stream > 0, x)
    except anyroc.UnsupportedError as error:
        pytest.skip(str(error))
