"""Kernels and their parameters."""

import re
from typing import TYPE_CHECKING, Self

from . import _native
from ._handle import Handle, count
from ._numbers import SIZES, integer_range
from ._record import Record

if TYPE_CHECKING:
    from ._device import Device

# Floats hold every integer up to this, so the fast path may convert them.
_EXACT_IN_FLOATS = 1 << 53


class Param(Record):
    """A parameter of a kernel. What neither its metadata nor its source tells is `None`.

    `kind` is "value", "buffer", "group-memory", "untyped" if only a size is known, or the name of something
    that anyroc cannot pass, such as "image". `is_read_only` says that the kernel cannot write through it.
    """

    name: str | None
    type_name: str | None
    kind: str
    size: int | None
    offset: int | None
    is_read_only: bool
    # The number type of a value, and that of a pointer's elements. Each is empty if it is not known.
    _number: str
    _pointee: str

    def __str__(self) -> str:
        return " ".join(filter(None, (self.type_name, self.name))) or (f"{self.size} bytes" if self.size else "?")

    def _is_pointer(self) -> bool:
        is_declared_so = self.kind == "untyped" and re.search(r"\*[\w\s]*$", self.type_name or "")
        return bool(self.kind == "buffer" or self._pointee or is_declared_so)

    def _scalar(self) -> str:
        """As `_number`, but it tells `bool` from `uint8`."""
        return "bool" if self._number and "bool" in (self.type_name or "").split() else self._number

    def _width(self) -> int | None:
        """How many numbers a value of a known type has room for."""
        return self.size and self.size // SIZES[self._number]

    def _fast_path(self) -> tuple[str | None, tuple[int, int], str]:
        """The number type, the range of integers and the type of buffers that the native fast path takes."""
        if not self._number or self._width() != 1:
            return None if self._number or self._is_pointer() else "", (0, -1), self._pointee
        if "float" in self._number:
            return self._number, (-_EXACT_IN_FLOATS, _EXACT_IN_FLOATS), ""
        least, greatest = integer_range(self._scalar())
        return self._number, (least, min(greatest, (1 << 63) - 1)), ""


class Kernel(Handle, _native.Kernel):
    """A kernel, from `Program.kernel` or `Library.kernel`. It keeps its program loaded.

    Attributes:
        name: Its name in the binary.
        params: Its parameters, in order.
        max_group_size: The work-items in the largest group that it can run with.
        required_group_size: The only group size that it may run with, if it has one.
        group_memory: The bytes of group memory that it declares itself.
        registers: The vector registers of each work-item, if the backend tells.
        scratch: The bytes of private memory of each work-item, if the backend tells.
        wave_size: The work-items that run in lockstep, if the backend tells.
    """

    device: "Device"
    name: str
    params: tuple[Param, ...]
    max_group_size: int
    required_group_size: tuple[int, int, int] | None
    group_memory: int
    registers: int | None
    scratch: int | None
    wave_size: int | None
    _may_print: bool

    def __new__(cls, handle: _native.Kernel, device: "Device", may_print: bool) -> Self:
        fields = handle._describe()
        for param in fields["params"]:
            # PoCL puts this before a name that is also a built-in function's.
            param["name"] = param["name"] and param["name"].removeprefix("_cl_")
        params = fields["params"] = tuple(Param(**param) for param in fields["params"])
        self = super().__new__(cls, handle, None if may_print else [param._fast_path() for param in params])
        vars(self).update(fields, device=device, _may_print=may_print)
        return self

    def occupancy(self, group_size: int, group_memory: int = 0) -> int | None:
        """How many such groups one compute unit runs at once, or `None` if the backend cannot tell."""
        return self._occupancy(count(group_size, "a group size", (1 << 32) - 1), count(group_memory, "a size"))

    def __repr__(self) -> str:
        return f"<anyroc.Kernel {self.name}({', '.join(map(str, self.params))}) on {self.device}>"
