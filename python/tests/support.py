"""What the tests share, also with the programs that they start."""

import contextlib
import os
import subprocess
import sys
import textwrap
import threading
from collections.abc import Iterator
from pathlib import Path

import anyroc
import numpy as np

TESTS = Path(__file__).parent
REPOSITORY = TESTS.parent.parent
KERNELS = TESTS / "kernels.cl"
PREBUILT = REPOSITORY / "examples/kernels/prebuilt"
ONE = anyroc.Grid.exact(1)

_PRELUDE = """
import anyroc, numpy as np, os, signal, sys, threading, time
from support import *
"""
OPEN = "device = anyroc.open(); queue = device.queue(); program = device.compile(KERNELS)\n"


def python(*parts: str, prelude: str = _PRELUDE, **variables: str) -> subprocess.CompletedProcess[str]:
    """Runs a program in a process of its own. One that hangs fails the test."""
    text = prelude + "\n".join(map(textwrap.dedent, parts))
    path = os.pathsep.join(filter(None, [str(TESTS), os.environ.get("PYTHONPATH")]))
    environment = os.environ | {"PYTHONPATH": path} | variables
    limit = int(os.environ.get("ANYROC_TEST_SECONDS", 120))
    return subprocess.run([sys.executable, "-c", text], capture_output=True, text=True, env=environment, timeout=limit)


def output_of(*parts: str, **keywords: str) -> str:
    finished = python(*parts, **keywords)
    assert finished.returncode == 0, f"status {finished.returncode}\n{finished.stdout}\n{finished.stderr}"
    return finished.stdout


def spin_forever(queue: anyroc.Queue, program: anyroc.Program) -> None:
    queue.launch(program.kernel("spin"), ONE, queue.zeros(1, np.uint32))
    queue.flush()


class Gate:
    """Holds a queue up with a kernel that spins until the host opens the gate."""

    def __init__(self, queue: anyroc.Queue, program: anyroc.Program) -> None:
        flag = queue.host_zeros(1, np.uint32)
        self._flag = np.from_dlpack(flag)
        queue.launch(program.kernel("spin"), ONE, flag)
        queue.flush()

    def open(self) -> None:
        self._flag[0] = 1

    def open_soon(self) -> None:
        threading.Timer(0.15, self.open).start()


@contextlib.contextmanager
def held_up(queue: anyroc.Queue, program: anyroc.Program) -> Iterator[Gate]:
    gate = Gate(queue, program)
    try:
        yield gate
    finally:
        gate.open()
        queue.finish()
