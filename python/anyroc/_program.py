"""Loaded code."""

from __future__ import annotations

from collections.abc import Iterable
from typing import TYPE_CHECKING

import numpy as np

from . import _native
from ._buffer import Buffer
from ._handle import Handle
from ._kernel import Kernel
from ._source import Code, mentions_printf

if TYPE_CHECKING:
    from numpy.typing import DTypeLike

    from ._device import Device


class Program(Handle):
    """Code that is loaded on a device, from `Device.compile` or `Device.load`."""

    def __init__(self, handle: _native.Program, device: Device, made_from: Iterable[Code]) -> None:
        self.device = device
        self._handle = handle
        self._kernels: dict[str, Kernel] = {}
        self._may_print = device._prints_by_itself and _may_print(self.binary, made_from)

    @property
    def kernel_names(self) -> list[str]:
        """The names of its kernels, as the binary spells them."""
        return self._handle.kernel_names()

    @property
    def log(self) -> str:
        """The warnings that its source was compiled with."""
        return self._handle.log()

    @property
    def was_cached(self) -> bool:
        """Whether it was made from a source whose binary was found in the cache."""
        return self._handle.was_cached()

    @property
    def binary(self) -> bytes | None:
        """What its source was compiled to, which `Device.load` takes. `None` if it was loaded from a binary."""
        return self._handle.binary()

    @property
    def compiler(self) -> str | None:
        """The name and version of the compiler that built it. `None` if it was loaded from a binary."""
        return self._handle.compiler()

    def kernel(self, name: str) -> Kernel:
        """The kernel with this name: the binary's, a demangled one such as "scale<float>", or a name expression."""
        if name not in self._kernels:
            self._kernels.setdefault(name, Kernel(self._handle.kernel(name), self.device, self._may_print))
        return self._kernels[name]

    def global_buffer(self, name: str, dtype: DTypeLike = np.uint8) -> Buffer:
        """A device global, such as a `__device__` variable, as a flat buffer of `dtype`."""
        return Buffer._of_bytes(self._handle.variable(name), self.device).view(dtype)

    def __repr__(self) -> str:
        names = self.kernel_names
        listed = ", ".join(names) if len(names) <= 5 else f"{len(names)} kernels"
        return f"<anyroc.Program with {listed or 'no kernels'} on {self.device}>"


def _may_print(compiled: bytes | None, made_from: Iterable[Code]) -> bool:
    """Such launches are slower, so a compiled binary must show the call too: a comment is not enough."""
    if compiled is not None and b"hostcall" not in compiled:
        return b"vprintf" in compiled
    return any(map(mentions_printf, made_from))
