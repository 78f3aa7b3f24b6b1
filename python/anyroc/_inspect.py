"""What a binary holds."""

import os
from typing import Any

from . import _native


def inspect(
    binary: str | os.PathLike[str] | bytes | bytearray | memoryview, *, target: str | None = None
) -> dict[str, Any]:
    """Describes the AMD GPU code in a file or in bytes, as `anyroc inspect --json` does. It needs no device.

    The result's "objects" each have a "target", a "version", "globals" and "kernels", and each kernel has its
    "name", "args" and resources. With `target`, only the objects that run there are listed.
    """
    import json
    import tempfile

    if isinstance(binary, str | os.PathLike):
        return dict(json.loads(_native.inspect(binary, target)))
    with tempfile.NamedTemporaryFile(prefix="bytes-") as file:
        file.write(binary)
        file.flush()
        return inspect(file.name, target=target)
