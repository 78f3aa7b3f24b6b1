"""The `anyroc` command, as `python -m anyroc`."""

import json
import os
import signal
import subprocess
import sys
from pathlib import Path

import anyroc
from support import PREBUILT

COMMAND = [sys.executable, "-m", "anyroc"]


def run(*arguments: str | Path, **keywords: object) -> subprocess.CompletedProcess[str]:
    return subprocess.run([*COMMAND, *arguments], capture_output=True, text=True, timeout=120, **keywords)


def test_names_and_statuses(tmp_path: Path) -> None:
    assert run("--version").stdout == f"anyroc {anyroc.__version__}\n"
    wrong = run("nonsense")
    assert wrong.returncode == 2 and "Usage: anyroc" in wrong.stderr
    (odd := tmp_path / os.fsdecode(b"\xff name")).symlink_to(PREBUILT / "saxpy-v4.hipfb")
    assert json.loads(run("inspect", "--json", odd).stdout) == anyroc.inspect(odd)
    assert run("inspect", tmp_path / "missing").returncode == 1


def test_it_starts_itself_as_a_child(tmp_path: Path) -> None:
    finished = run("devices", "--backend", "emu", cwd=tmp_path)
    assert finished.returncode == 0 and "gfx" in finished.stdout, finished.stderr


def test_sim_runs_a_command_with_its_driver_and_passes_on_the_status() -> None:
    finished = run("sim", "--", "sh", "-c", "test -e /dev/kfd && exit 5")
    assert finished.returncode == 5, finished.stderr


def test_a_closed_pipe_is_no_error() -> None:
    reader, writer = os.pipe()
    os.close(reader)
    command = [*COMMAND, "inspect", "--kernels", PREBUILT / "saxpy-v4.hipfb"]
    finished = subprocess.run(command, stdout=writer, stderr=subprocess.PIPE, timeout=120)
    os.close(writer)
    assert (finished.returncode, finished.stderr) == (0, b"")


def test_ctrl_c_ends_it_at_once_and_quietly(tmp_path: Path) -> None:
    os.mkfifo(pipe := tmp_path / "pipe")
    # Opening the pipe waits until the command has opened it too.
    with subprocess.Popen([*COMMAND, "inspect", pipe], stderr=subprocess.PIPE) as child, pipe.open("w"):
        child.send_signal(signal.SIGINT)
        assert (child.communicate(timeout=120)[1], child.returncode) == (b"", -signal.SIGINT)
