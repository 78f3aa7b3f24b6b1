"""The tests run on the device that ANYROC_BACKEND and ANYROC_DEVICE choose."""

import functools
import signal
from collections.abc import Callable
from contextlib import AbstractContextManager

import anyroc
import numpy as np
import pytest
from support import KERNELS, Gate, held_up


@pytest.fixture(scope="session")
def device() -> anyroc.Device:
    return anyroc.open(allow_emulator=True)


@pytest.fixture(scope="session")
def program(device: anyroc.Device) -> anyroc.Program:
    return device.compile(KERNELS)


@pytest.fixture(scope="session")
def queue(device: anyroc.Device) -> anyroc.Queue:
    return device.queue()


@pytest.fixture(scope="session")
def saxpy(program: anyroc.Program) -> anyroc.Kernel:
    return program.kernel("saxpy")


@pytest.fixture(scope="session")
def shares_host_buffers(queue: anyroc.Queue) -> None:
    try:
        np.from_dlpack(queue.host_zeros(1))
    except anyroc.ExchangeError as error:
        pytest.skip(str(error))


@pytest.fixture
def hold(program: anyroc.Program, shares_host_buffers: None) -> Callable[[anyroc.Queue], AbstractContextManager[Gate]]:
    """`with hold(queue) as gate` keeps a queue busy."""
    return functools.partial(held_up, program=program)


@pytest.fixture(scope="session")
def on_hip(device: anyroc.Device) -> None:
    if device.backend != "hip":
        pytest.skip("only hip shares streams and device memory")


@pytest.fixture(scope="session")
def on_amd(device: anyroc.Device) -> None:
    if "code-objects" not in device.info.features:
        pytest.skip("this device does not run AMD's code objects")


@pytest.fixture(scope="session", autouse=True)
def _ctrl_c_raises() -> None:
    """A shell starts a background job with SIGINT ignored, and the tests' children would inherit that."""
    signal.signal(signal.SIGINT, signal.default_int_handler)
