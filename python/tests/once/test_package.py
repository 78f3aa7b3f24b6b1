"""What does not depend on the backend: the import, choosing a device, the checker and `inspect`."""

import asyncio
import inspect
import json
import pickle
from pathlib import Path

import anyroc
import numpy as np
import pytest
from support import KERNELS, PREBUILT, output_of


def test_the_import_loads_no_vendors_library_and_starts_no_thread() -> None:
    program = """
        import os, sys, numpy
        def state():
            libraries = {line.split()[-1] for line in open("/proc/self/maps") if ".so" in line}
            return libraries, len(os.listdir("/proc/self/task"))
        libraries, threads = state()
        import anyroc; anyroc.open
        assert state()[1] == threads and "asyncio" not in sys.modules
        print(*(path for path in state()[0] - libraries if "native" not in path and "cpython" not in path))
    """
    assert set(map(lambda path: Path(path).name, output_of(program, prelude="").split())) <= {"libgcc_s.so.1"}


def test_every_public_name_has_a_docstring() -> None:
    for name in set(anyroc.__all__) - {"bfloat16"}:
        public = getattr(anyroc, name)
        assert public.__doc__, name
        if isinstance(public, type) and not issubclass(public, Exception):
            for member, value in inspect.getmembers(public, lambda it: callable(it) or isinstance(it, property)):
                assert member.startswith("_") or value.__doc__, f"{name}.{member}"


def test_choosing_a_device(tmp_path: Path) -> None:
    assert anyroc.open(["emu"], "gfx1100", require=["f64", "hip"]).info.wave_size == 32
    config = {"pool.limit_mib": 3, "cache": {"dir": tmp_path / 'é"'}}
    assert anyroc.open("emu", config=config).pool_stats().limit_bytes == 3 << 20
    (file := tmp_path / "config.toml").write_text("pool.limit_mib = 5")
    assert [one.pool_stats().limit_bytes for one in anyroc.open_all(backend="emu", config=file)] == [5 << 20]
    assert anyroc.open_for(PREBUILT / "saxpy-v4.hipfb", backend="emu").device.backend == "emu"
    (report,) = anyroc.survey("emu")
    assert report.error is None and report.devices[0].kind == "cpu"
    for kind, keywords in [
        (anyroc.ConfigError, {"backend": "metal"}),
        (anyroc.ConfigError, {"config": {"pool.limit": 1}}),
        (anyroc.InvalidArgumentError, {"require": "f128"}),
        (anyroc.NoDeviceError, {"backend": "emu", "require": "hip-interop"}),
    ]:
        with pytest.raises(kind):
            anyroc.open(**keywords)


@pytest.mark.parametrize("wait", ["finish", "download", "await"])
def test_the_checker_raises_its_findings(wait: str) -> None:
    device = anyroc.open("emu", check=True)
    queue = device.queue()
    x = queue.zeros(63, np.float32)
    queue.launch(device.compile(KERNELS).kernel("saxpy"), anyroc.Grid.exact(64), 1, x, x, 64)
    waits = {
        "finish": queue.finish,
        "download": lambda: queue.download(x),
        "await": lambda: asyncio.run(asyncio.wait_for(queue.event(), 60)),
    }
    with pytest.raises(anyroc.FindingError, match=r"kernels\.cl:5") as caught:
        waits[wait]()
    finding = pickle.loads(pickle.dumps(caught.value)).findings[0]
    (site, *_), (line, *_) = finding.sites, finding.sites[0].lines
    assert (finding.kind, site.kernel, site.work_item, line.line) == ("out-of-bounds", "saxpy", (63, 0, 0), 5)
    assert device.is_checked and str(finding) in str(caught.value)
    queue.finish()


def test_a_fault_loses_the_device() -> None:
    device = anyroc.open("emu")
    queue = device.queue()
    queue.launch(device.compile(KERNELS).kernel("saxpy"), anyroc.Grid.exact(1), 1, None, None, 1)
    with pytest.raises(anyroc.DeviceLostError):
        asyncio.run(asyncio.wait_for(queue.event(), 60))
    with pytest.raises(anyroc.DeviceLostError):
        queue.zeros(1)


def test_inspect(tmp_path: Path) -> None:
    file = PREBUILT / "saxpy-v4.hipfb"
    (only,) = anyroc.inspect(file.read_bytes(), target="gfx900")["objects"]
    assert only in anyroc.inspect(file)["objects"]
    assert [arg["size"] for arg in only["kernels"][0]["args"]] == [4, 8, 8, 4]
    for kind, binary, target in [
        (anyroc.FileError, tmp_path / "missing", None),
        (anyroc.InvalidBinaryError, b"\x7fELF", None),
        (anyroc.NoCodeForDeviceError, file, "gfx700"),
        (anyroc.InvalidArgumentError, file, "pentium"),
    ]:
        with pytest.raises(kind):
            anyroc.inspect(binary, target=target)


def test_a_trace(tmp_path: Path) -> None:
    queue = anyroc.open("emu").queue()
    with anyroc.Trace(tmp_path / "trace.json") as trace:
        start = queue.timestamp()
        queue.zeros(10)
        trace.add_device_time("clear", start, queue.timestamp())
    assert {"fill", "clear"} <= {event["name"] for event in json.loads(Path(trace.path).read_text())["traceEvents"]}


def test_grids_are_values() -> None:
    grid = anyroc.Grid.cover((1000, 30), (16, 16), group_memory=4)
    assert {grid: 1}[anyroc.Grid.groups((63, 2), (16, 16), 4)] and pickle.loads(pickle.dumps(grid)) == grid
