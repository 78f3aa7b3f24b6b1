"""Events, `await`, threads and Ctrl-C."""

import asyncio
import signal
import threading
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager
from queue import SimpleQueue

import anyroc
import numpy as np
import pytest
from anyroc import Device, Grid, Kernel, Queue
from support import Gate

Hold = Callable[[Queue], AbstractContextManager[Gate]]

WAITS: dict[str, Callable[[Queue, anyroc.Buffer], object]] = {
    "finish": lambda queue, x: queue.finish(),
    "device": lambda queue, x: queue.device.finish(),
    "event": lambda queue, x: queue.event().wait(),
    "elapsed": lambda queue, x: queue.timestamp().elapsed_since(queue.timestamp()),
    "download": lambda queue, x: queue.download(x),
    "another queue's download": lambda queue, x: queue.device.queue().download(x),
    "write": lambda queue, x: queue.write(x, np.full(1 << 17, 7, np.int32)),
    "host_read": lambda queue, x: x.host_read().__enter__(),
    "dlpack": lambda queue, x: np.from_dlpack(x),
}


def interrupt(wait: Callable[[], object]) -> None:
    """The signal comes from another thread, which runs only if `wait` lets go of the interpreter."""
    timer = threading.Timer(0.03, signal.raise_signal, [signal.SIGINT])
    with pytest.raises(KeyboardInterrupt):
        timer.start()
        try:
            wait()
        finally:
            timer.cancel()


@pytest.mark.parametrize("name", WAITS)
def test_a_wait_lets_other_threads_run_and_ends_on_ctrl_c(device: Device, hold: Hold, name: str) -> None:
    queue = device.queue()
    x, sevens = queue.host_zeros(1 << 17, np.int32), queue.upload(np.full(1 << 17, 7, np.int32))
    with hold(queue):
        queue.copy(x, sevens)
        interrupt(lambda: WAITS[name](queue, x))
        assert not queue.event().is_done()
    assert queue.download(x)[-1] == 7


def test_an_interrupted_read_never_writes_later(queue: Queue, hold: Hold) -> None:
    x, array = queue.upload(np.ones(100)), np.zeros(100)
    with hold(queue):
        interrupt(lambda: queue.read(array, x))
    assert not array.any()


def test_timeouts_and_callbacks(queue: Queue, hold: Hold) -> None:
    outcomes: SimpleQueue[object] = SimpleQueue()
    with hold(queue):
        start = queue.timestamp()
        start.on_done(outcomes.put)
        assert not (start.is_done() or start.wait(0.01) or start.wait(-1)) and outcomes.empty()
    assert outcomes.get(timeout=60) is None and start.wait(float("inf"))
    assert 0 <= queue.timestamp().elapsed_since(start) < 60
    with pytest.raises(anyroc.InvalidArgumentError, match=r"Queue\.timestamp"):
        queue.event().elapsed_since(start)


def test_await_leaves_the_loop_free(device: Device, queue: Queue, hold: Hold) -> None:
    x, pinned = queue.upload([1, 2]), device.pinned(2, int)

    async def main(gate: Gate) -> None:
        with pytest.raises(TimeoutError):
            await asyncio.wait_for(queue.event(), 0.01)
        asyncio.get_running_loop().call_later(0.01, gate.open)
        await asyncio.gather(queue.read_async(pinned, x), *(queue.event() for _ in range(20)))
        assert pinned.tolist() == [1, 2]

    with hold(queue) as gate:
        asyncio.run(main(gate))


def test_a_with_block_waits_at_its_end(device: Device, program: anyroc.Program, shares_host_buffers: None) -> None:
    with device.queue() as queue:
        Gate(queue, program).open_soon()
        event = queue.event()
    assert event.is_done()


def test_threads_share_queues_and_buffers(device: Device, queue: Queue, saxpy: Kernel) -> None:
    x, y = queue.upload(np.ones(64, np.float32)), queue.zeros(64, np.float32)

    def work(number: int) -> None:
        own = device.queue() if number % 2 else queue
        for _ in range(10):
            own.launch(saxpy, Grid.exact(64), 1, x.read_only(), y, 64)
            assert own.download(own.upload([number])) == [number]

    with ThreadPoolExecutor(4) as threads:
        list(threads.map(work, range(4)))
    assert queue.download(y).tolist() == [40] * 64
