"""Batches, graphs and kernel libraries."""

import anyroc
import numpy as np
import pytest
from anyroc import Device, Grid, InvalidLaunchError, Invocation, Kernel, Program, Queue, Variable
from support import KERNELS, ONE, PREBUILT

FOUR = Grid.exact(4)


@pytest.mark.parametrize("make", [Device.batch, Device.graph])
def test_recording_and_changing(device: Device, queue: Queue, saxpy: Kernel, make: type) -> None:
    x, y, batch = queue.empty(4, np.float32), queue.zeros(4, np.float32), make(device)
    start = batch.timestamp()
    batch.fill(x, 1)
    step = batch.launch(saxpy, FOUR, 1, x.read_only(), y, n=4)
    on_host, end = batch.read_back(y), batch.timestamp()
    queue.replay(batch)
    batch.set_argument(step, "a", 10)
    queue.replay(batch)
    batch.update(step, FOUR, 100, x, y, 2)
    with pytest.raises(InvalidLaunchError, match="range"):
        batch.set_argument(step, 3, -1)
    del x, y
    queue.replay(batch)
    with on_host.host_read() as values:
        assert values.tolist() == [111, 111, 11, 11]
    assert batch.event(end).elapsed_since(batch.event(start)) >= 0


def test_a_variable_takes_each_parameters_type(device: Device, queue: Queue, program: Program) -> None:
    out, value, batch = queue.zeros(2), Variable(1), device.batch()
    queue.launch(program.kernel("floats"), ONE, out, value, value)
    assert queue.download(out).tolist() == [1, 1]
    with pytest.raises(InvalidLaunchError):
        batch.launch(program.kernel("floats"), ONE, out, value, "?")
    with pytest.raises(anyroc.InvalidArgumentError, match="no step"):
        batch.set(value, 2)
    batch.launch(program.kernel("floats"), ONE, out, value, value)
    batch.set(value, 0.1)
    with pytest.raises(InvalidLaunchError, match="range of float32"):
        batch.set(value, 1e300)
    queue.replay(batch)
    assert queue.download(out).tolist() == [float(np.float32(0.1)), 0.1]


def test_a_library_launches_by_name(device: Device, queue: Queue) -> None:
    described: list[str] = []
    library = anyroc.Library("blas", queue, debug=described.append)
    assert library.add(KERNELS)
    x, y = queue.upload(np.ones(4, np.float32)), queue.zeros(4, np.float32)
    library.launch("saxpy", FOUR, 2, x, y, n=4)
    assert "a = 2.0" in described[0] and "n = 4" in described[0]
    once = Invocation("saxpy", FOUR, 1, x, y, 4)
    with pytest.raises(InvalidLaunchError):
        library.launch_all([once, Invocation("saxpy", FOUR, 1, x, y, -4)])
    assert [timing.elapsed() >= 0 for timing in library.on(device.queue()).launch_timed_each([once] * 2)] == [True] * 2
    assert queue.download(y).tolist() == [4] * 4
    with pytest.raises(anyroc.NotFoundError, match="saxpy"):
        library.launch("saxpi", FOUR)


def test_a_library_of_prebuilt_files(queue: Queue, on_amd: None) -> None:
    library, dry = anyroc.Library("real", queue), anyroc.Library("dry", queue, dry_run=True)
    x = queue.upload(np.ones(4, np.float32))
    for one in (library, dry):
        assert one.add_folder(PREBUILT) == 3
        one.launch("saxpy", FOUR, 2, x, x, 4, file="saxpy-v4.hipfb")
    assert queue.download(x).tolist() == [3] * 4
    assert library.module("saxpy-v4.hipfb").kernel_names == ["saxpy"] and "1 loaded" in str(library)
