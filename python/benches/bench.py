"""anyroc from Python, beside the bare driver and other libraries. Every case checks what it computed.

The import is measured anywhere. The rest needs an NVIDIA GPU, CuPy, cuda.core, Triton and PyTorch.
"""

import json
import os
import random
import statistics
import subprocess
import sys
import time
from collections.abc import Callable
from pathlib import Path

import anyroc
import numpy as np

Row = tuple[str, float, str, float]


def interleaved(rounds: int, contenders: dict[str, Callable[[], object]]) -> dict[str, float]:
    """The median nanoseconds of each, after one round of warming up. Each round has a new order."""
    samples: dict[str, list[int]] = {name: [] for name in contenders}
    shuffler = random.Random(0)
    for _ in range(rounds + 1):
        for name in shuffler.sample(list(contenders), len(contenders)):
            start = time.perf_counter_ns()
            result = contenders[name]()
            samples[name].append(time.perf_counter_ns() - start)
            del result
    return {name: statistics.median(times[1:]) for name, times in samples.items()}


def importing() -> list[Row]:
    """The package loads itself when a name is first used, so that is timed too."""
    program = """from time import perf_counter_ns as now
start = now(); import numpy; middle = now(); import anyroc; anyroc.open; print(middle - start, now() - middle)"""
    runs = [list(map(int, subprocess.check_output([sys.executable, "-c", program]).split())) for _ in range(22)]
    numpy, beyond = map(statistics.median, zip(*runs[1:], strict=True))
    return [("import and first use, with NumPy", numpy + beyond, "import numpy", numpy)]


def launching(device: anyroc.Device) -> list[Row]:
    from launches import BURST, ROUNDS, Launches

    launches = Launches(device)
    times = interleaved(ROUNDS, launches.contenders)
    launches.check(ROUNDS + 1)
    ours = times.pop("anyroc") / BURST
    return [("launch, five arguments", ours, name, total / BURST) for name, total in times.items()]


def copying(device: anyroc.Device) -> list[Row]:
    import cupy

    queue, array = device.queue(), np.arange(1 << 28, dtype=np.uint32)

    def upload_ours() -> anyroc.Buffer:
        with queue:
            return queue.upload(array)

    def upload_theirs() -> object:
        uploaded = cupy.asarray(array)
        cupy.cuda.get_current_stream().synchronize()
        return uploaded

    up = interleaved(9, {"ours": upload_ours, "theirs": upload_theirs})
    ours, theirs = upload_ours(), upload_theirs()
    down = interleaved(9, {"ours": lambda: queue.download(ours), "theirs": lambda: cupy.asnumpy(theirs)})
    assert np.array_equal(queue.download(ours), array) and np.array_equal(cupy.asnumpy(theirs), array)
    return [
        ("upload 1 GiB", up["ours"], "cupy.asarray", up["theirs"]),
        ("download 1 GiB into a new array", down["ours"], "cupy.asnumpy", down["theirs"]),
    ]


def show(nanoseconds: float) -> str:
    return f"{nanoseconds / 1e6:.2f} ms" if nanoseconds >= 1e6 else f"{nanoseconds / 1e3:.2f} us"


def main() -> None:
    rows, place = importing(), "the host"
    try:
        device = anyroc.open("hip", "sm_")
    except anyroc.Error as error:
        print(f"skipped launches and copies, whose baselines need an NVIDIA GPU: {error}", file=sys.stderr)
    else:
        rows, place = rows + launching(device) + copying(device), device.info.name
    print(f"python, on {place}\n{'case':<34} {'ours':>12}  {'baseline':<24} {'':>12} {'speed-up':>9}")
    for case, ours, baseline, theirs in rows:
        print(f"{case:<34} {show(ours):>12}  {baseline:<24} {show(theirs):>12} {theirs / ours:>8.2f}x")
    report = [dict(zip(("case", "ours_ns", "baseline", "baseline_ns"), row, strict=True)) for row in rows]
    Path(os.environ.get("ANYROC_BENCH_DIR", "."), "python.json").write_text(json.dumps(report, indent=2))


if __name__ == "__main__":
    main()
