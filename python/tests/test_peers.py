"""Other libraries on a real GPU, with either one first to start the driver."""

import importlib.util

import pytest
from support import output_of

STARTS = {
    "torch": "import torch; torch.ones(1, device='cuda')\n",
    "cupy": "import cupy; cupy.ones(1)\n",
    "jax": "import jax.numpy; jax.numpy.ones(1)\n",
}
OURS = "import anyroc; first = anyroc.open().queue().zeros(1)\n"


@pytest.mark.parametrize("first", ["ours", "theirs"])
@pytest.mark.parametrize("library", STARTS)
def test_arrays_are_shared_in_order(library: str, first: str, on_hip: None) -> None:
    if importlib.util.find_spec(library) is None:
        pytest.skip(f"{library} is not installed")
    prelude = OURS + STARTS[library] if first == "ours" else STARTS[library] + OURS
    program = f"import peers; peers.with_{library}(); print('done')"
    assert output_of(program, prelude=prelude, XLA_PYTHON_CLIENT_PREALLOCATE="false") == "done\n"
