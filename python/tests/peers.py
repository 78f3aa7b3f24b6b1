"""PyTorch, CuPy and JAX beside anyroc, on a GPU. test_peers.py runs each function in a process of its own.

Each check of ordering has a control, which does the same without that ordering and sees the stale value.
"""

import faulthandler
import gc
import weakref
from collections.abc import Callable
from typing import Any

import anyroc
import numpy as np
from support import KERNELS, held_up

N = 1 << 16
GRID = anyroc.Grid.cover(N, 256)


class OnlyInterface:
    """An array that has `__cuda_array_interface__`, but no DLPack."""

    def __init__(self, inner: Any) -> None:
        self.inner, self.__cuda_array_interface__ = inner, inner.__cuda_array_interface__


def check(library: Any, ones: Callable[[], Any], address: Callable[[Any], int], delay: Callable[[], object]) -> None:
    """`delay` keeps the library's current stream busy for a good part of a second."""
    faulthandler.dump_traceback_later(25, exit=True)
    device = anyroc.open(require="hip-interop")
    queue, program = device.queue(), device.compile(KERNELS)
    saxpy, array, ours = program.kernel("saxpy"), ones(), queue.zeros(N, np.float32)

    def last(any_array: Any) -> float:
        return float((any_array + 0)[-1])

    # A driver loads a kernel at its first launch, and may wait for the device then.
    queue.launch(saxpy, GRID, 1, array, array, N)
    array += 0
    ones().__imul__(0)
    delay()
    with held_up(queue, program):
        pass
    assert last(array) == 2, "a kernel changes it in place"
    assert queue.from_dlpack(array).address() == address(array)
    unordered = device.buffer_from_raw(address(array), N, np.float32, owner=array)

    def copied_after_their_write(source: Callable[[], Any]) -> float:
        nonlocal array
        queue.fill(ours, 0)
        before = last(array)
        delay()
        array += 1
        queue.launch(saxpy, GRID, 1, source(), ours, N)
        return queue.download(ours)[-1] - before

    assert copied_after_their_write(lambda: unordered) == 0, "the control"
    assert copied_after_their_write(lambda: array) == 1
    assert copied_after_their_write(lambda: queue.from_dlpack(array)) == 1
    assert copied_after_their_write(lambda: OnlyInterface(array) if "stream" in interface(array) else array) == 1

    def read_after_our_write(target: Any, read: Callable[[], Any]) -> float:
        before = last(read())
        with held_up(queue, program) as gate:
            queue.launch(saxpy, GRID, 1, one, target, N)
            assert not queue.event().is_done(), "the launch does not wait on the host"
            gate.open_soon()
            return last(read()) - before

    one = queue.upload(np.ones(N, np.float32))
    stale = library.from_dlpack(ours)
    assert address(stale) == ours.address()
    assert read_after_our_write(unordered, lambda: array) == 0, "the control"
    assert read_after_our_write(array, lambda: array) == 1
    assert read_after_our_write(ours, lambda: stale) == 0, "the control"
    assert read_after_our_write(ours, lambda: library.from_dlpack(ours)) == 1
    if hasattr(ours, "__cuda_array_interface__"):
        as_array = getattr(library, "as_tensor", library.asarray)
        assert address(as_array(OnlyInterface(ours))) == ours.address()
        assert read_after_our_write(ours, lambda: as_array(OnlyInterface(ours))) == 1

    # Their kernel still reads our buffer after its last handle has gone, while we ask for as much memory again.
    brief = library.from_dlpack(queue.upload(np.full(N, 7, np.float32)))
    delay()
    result = brief + 0
    del brief
    queue.zeros(N, np.float32)
    assert last(result) == 7

    # Our kernel still reads their array after its last handle has gone, while they ask for as much again.
    queue.fill(ours, 0)
    with held_up(queue, program):
        queue.launch(saxpy, GRID, 1, queue.from_dlpack(ones()), ours, N)
        gc.collect()
        ones().__imul__(0)
    assert queue.download(ours)[-1] == 1

    owner = ones()
    is_alive = weakref.ref(owner)
    queue.launch(saxpy, GRID, 1, owner, ours, N)
    del owner
    device.finish()
    assert is_alive() is None, "nothing is kept for ever"

    for wrong, words in [(array[::2], "contiguous"), (array > 0, "float32, but got a buffer of bool")]:
        try:
            queue.launch(saxpy, GRID, 1, wrong, ours, 1)
        except anyroc.InvalidLaunchError as error:
            assert words in str(error), error
        else:
            raise AssertionError(f"it did not say {words!r}")


def interface(array: Any) -> dict[str, Any]:
    return getattr(array, "__cuda_array_interface__", {})


def with_torch() -> None:
    import torch

    for stream in (torch.cuda.default_stream(), torch.cuda.Stream()):
        with torch.cuda.stream(stream):
            check(
                torch, lambda: torch.ones(N, device="cuda"), torch.Tensor.data_ptr, lambda: torch.cuda._sleep(1 << 28)
            )
    queue = anyroc.open(require="hip-interop").queue()
    halves = queue.from_dlpack(torch.full((2, 3), 1.5, dtype=torch.bfloat16, device="cuda"))
    assert halves.dtype == anyroc.bfloat16 and torch.from_dlpack(halves[1]).tolist() == [1.5] * 3
    assert queue.from_dlpack(torch.empty(0, 3, device="cuda")).shape == (0, 3)


def with_cupy() -> None:
    import cupy

    source = 'extern "C" __global__ void nap() { for (long long t = clock64(); clock64() - t < (1 << 28);) {} }'
    nap = cupy.RawKernel(source, "nap")
    for stream in (cupy.cuda.Stream.null, cupy.cuda.Stream(non_blocking=True)):
        with stream:
            check(cupy, lambda: cupy.ones(N, np.float32), lambda array: array.data.ptr, lambda: nap((1,), (1,), ()))


def with_jax() -> None:
    import jax.numpy as jnp

    device = anyroc.open(require="hip-interop")
    queue = device.queue()
    y = queue.zeros(N, np.float32)
    queue.launch(device.compile(KERNELS).kernel("saxpy"), GRID, 2, jnp.arange(N, dtype=np.float32), y, N)
    assert float(jnp.from_dlpack(y)[-1]) == 2 * (N - 1)
