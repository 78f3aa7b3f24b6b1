"""One small kernel of five arguments, launched in bursts by each contender.

All five arguments differ from one launch to the next. They are made beforehand, in the form that each
library takes fastest, so only the loop and the call are timed.
"""

import ctypes
from collections.abc import Callable
from pathlib import Path
from typing import Any

import anyroc
import cuda.core
import cupy
import numpy as np
import torch
import triton
import triton.language as tl

SOURCE = """
extern "C" __global__ void bump(unsigned *counts, const unsigned *unused, unsigned a, unsigned b, unsigned n) {
    unsigned i = threadIdx.x;
    if (i < n) counts[i] += a - b;
}"""
GROUP, BURST, ROUNDS = 256, 4000, 41


@triton.jit(do_not_specialize=["a", "b", "n"])
def bump(counts: tl.tensor, unused: tl.tensor, a: tl.int32, b: tl.int32, n: tl.int32) -> None:
    i = tl.arange(0, 256)
    tl.store(counts + i, tl.load(counts + i, mask=i < n) + a - b, mask=i < n)


def turns(pair: list[Any], number: Callable[[int], object] = int) -> list[tuple[Any, ...]]:
    return [(pair[t % 2], pair[1 - t % 2], number(t + 1), number(t), number(GROUP + t % 2)) for t in range(BURST)]


class Launches:
    def __init__(self, device: anyroc.Device) -> None:
        self.queue, self.program = device.queue(), device.compile(SOURCE, language="hip")
        self.counts: list[Any] = []
        self.contenders = {
            "anyroc": self.ours(),
            "cuLaunchKernel from C": self.bare(),
            "cuda.core": self.cuda_core(),
            "CuPy's RawKernel": self.raw_kernel(),
            "Triton": self.jit(),
        }

    def pair(self) -> list[Any]:
        self.counts += [cupy.zeros(GROUP, np.int32) for _ in range(2)]
        cupy.cuda.runtime.deviceSynchronize()
        return self.counts[-2:]

    def check(self, bursts: int) -> None:
        assert all((counts == bursts * BURST // 2).all() for counts in self.counts), "launches were lost"

    def ours(self) -> Callable[[], object]:
        queue, kernel, grid = self.queue, self.program.kernel("bump"), anyroc.Grid.groups(1, GROUP)
        arguments = turns([queue.from_dlpack(counts) for counts in self.pair()])

        def burst() -> None:
            for x, y, a, b, n in arguments:
                queue.launch(kernel, grid, x, y, a, b, n)
            queue.finish()

        return burst

    def bare(self) -> Callable[[], object]:
        library = ctypes.CDLL(str(Path(__file__).with_name("libbare.so")))
        addresses = [ctypes.c_uint64(counts.data.ptr) for counts in self.pair()]
        assert library.start(self.program.binary) == 0
        return lambda: library.burst(*addresses, BURST)

    def cuda_core(self) -> Callable[[], object]:
        (device := cuda.core.Device()).set_current()
        stream, config = device.create_stream(), cuda.core.LaunchConfig(grid=1, block=GROUP)
        kernel, launch = cuda.core.ObjectCode.from_cubin(self.program.binary).get_kernel("bump"), cuda.core.launch
        arguments = turns([counts.data.ptr for counts in self.pair()], np.uint32)

        def burst() -> None:
            for x, y, a, b, n in arguments:
                launch(stream, config, kernel, x, y, a, b, n)
            stream.sync()

        return burst

    def raw_kernel(self) -> Callable[[], object]:
        kernel, stream = cupy.RawKernel(SOURCE, "bump"), cupy.cuda.Stream(non_blocking=True)
        arguments, grid, group = turns(self.pair(), np.uint32), (1,), (GROUP,)

        def burst() -> None:
            with stream:
                for all_five in arguments:
                    kernel(grid, group, all_five)
            stream.synchronize()

        return burst

    def jit(self) -> Callable[[], object]:
        arguments, stream, launch = turns(list(map(torch.from_dlpack, self.pair()))), torch.cuda.Stream(), bump[(1,)]

        def burst() -> None:
            with torch.cuda.stream(stream):
                for x, y, a, b, n in arguments:
                    launch(x, y, a, b, n, num_warps=8)
            stream.synchronize()

        return burst
