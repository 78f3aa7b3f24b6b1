"""The Python snippets of each page continue each other. One marked `gpu` needs PyTorch and CuPy on a GPU."""

import importlib.util
import re

import anyroc
import pytest
from support import REPOSITORY, output_of


@pytest.mark.parametrize("page", ["docs/python.md", "python/README.md", "README.md"])
def test_snippets(device: anyroc.Device, page: str) -> None:
    has_peers = device.backend == "hip" and all(map(importlib.util.find_spec, ["torch", "cupy"]))
    marks = "(?: gpu)?" if has_peers else ""
    snippets = re.findall(f"^```python{marks}\n(.*?)^```$", (REPOSITORY / page).read_text(), re.MULTILINE | re.DOTALL)
    if not snippets:
        pytest.skip("it has no Python")
    enter = "import os, tempfile; folder = tempfile.TemporaryDirectory(); os.chdir(folder.name)\n"
    assert output_of(*snippets, "print('done')", prelude=enter).endswith("done\n")
