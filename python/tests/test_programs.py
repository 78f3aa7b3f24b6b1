"""Compiling, loading and printing."""

import contextlib
import io
import pickle
from pathlib import Path

import anyroc
import numpy as np
import pytest
from anyroc import Device, Grid, Kernel, Program, Queue
from support import ONE, PREBUILT


def test_a_source_with_all_its_parts(device: Device, queue: Queue, tmp_path: Path) -> None:
    (tmp_path / "near.h").write_text("#define NEAR 1000\n")
    (file := tmp_path / "odd name.txt").write_bytes(
        b'\xef\xbb\xbf#include "near.h"\r\n#include "held.h"\r\n'
        b"KERNEL void sum(GLOBAL float *out) { *out = NEAR + HELD + OPTION + FLAG + sizeof(SINGLE) * TEXT; }\r\n"
    )
    defines = {"FLAG": True, "SINGLE": np.float32(1), "TEXT": "0.125f"}
    source = anyroc.Source(
        file, "portable", defines=defines, headers={"held.h": "#define HELD 100"}, options="-DOPTION=10"
    )
    program, out = device.compile(pickle.loads(pickle.dumps(source))), queue.zeros(1, np.float32)
    assert program.compiler and program.binary
    queue.launch(device.load(program.binary).kernel("sum"), ONE, out)
    assert queue.download(out) == [1111.5]


def test_errors_have_their_kind_and_survive_pickling(device: Device, program: Program, tmp_path: Path) -> None:
    with pytest.raises(anyroc.CompileError, match=r"mine\.cl") as caught:
        device.compile("KERNEL void f() { nonsense; }", name="mine.cl")
    copy = pickle.loads(pickle.dumps(caught.value))
    assert (type(copy), str(copy)) == (anyroc.CompileError, str(caught.value)) and "nonsense" in copy.log
    for kind, mistake in [
        (anyroc.NotFoundError, lambda: program.kernel("saxpi")),
        (anyroc.FileError, lambda: device.load(tmp_path / "missing.co")),
        (anyroc.FileError, lambda: device.compile(tmp_path / "missing.cl")),
        (anyroc.InvalidBinaryError, lambda: device.load(b"\x7fELF")),
        (anyroc.InvalidArgumentError, lambda: device.compile("", language="fortran")),
        (anyroc.InvalidArgumentError, lambda: device.compile(__file__)),
    ]:
        with pytest.raises(kind):
            mistake()


def test_the_first_alternative_that_fits_is_loaded(device: Device) -> None:
    program = device.load((PREBUILT / "saxpy-v4.hipfb").read_bytes(), PREBUILT.parent / "saxpy.cl")
    assert program.kernel_names == ["saxpy"]
    assert (program.binary is None) == ("code-objects" in device.info.features)


def test_a_kernel_describes_itself(device: Device, queue: Queue, program: Program, saxpy: Kernel) -> None:
    assert [param.name for param in saxpy.params] == ["a", "x", "y", "n"] and saxpy.max_group_size >= 256
    assert saxpy.occupancy(1 << 20) == 0
    assert repr(saxpy).startswith("<anyroc.Kernel saxpy(float a, ")
    assert repr(queue.zeros((2, 3), "f2").read_only()) == f"<anyroc.Buffer read-only float16[2, 3] on {device}>"
    for handle in (device, queue, program, saxpy, queue.zeros(1), queue.event(), device.graph()):
        assert str(device) in repr(handle)
        with pytest.raises(TypeError, match="cannot pickle"):
            pickle.dumps(handle)


@pytest.mark.parametrize("language", ["portable", "hip"])
def test_printf_reaches_sys_stdout(device: Device, queue: Queue, language: str) -> None:
    if language not in device.info.features:
        pytest.skip(f"this device does not run {language}")
    head = "KERNEL" if language == "portable" else 'extern "C" __global__'
    kernel = device.compile(head + ' void say(int n) { printf("é %d\\n", n); }', language=language).kernel("say")
    assert not device.compile(head + " void mute() { /* printf */ }", language=language).kernel("mute")._may_print
    batch = device.batch()
    batch.launch(kernel, ONE, 8)
    with contextlib.redirect_stdout(io.StringIO()) as text:
        queue.launch(kernel, Grid.exact(3), 7)
        queue.finish()
        assert text.getvalue() == "é 7\n" * 3
        queue.replay(batch)
        device.finish()
    assert text.getvalue() == "é 7\n" * 3 + "é 8\n"
