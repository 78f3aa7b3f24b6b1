"""Matches a launch's arguments with the kernel's parameters, and converts them."""

import sys
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, TypeAlias

import numpy as np

from . import _native
from ._arrays import as_array
from ._buffer import Buffer
from ._dtypes import element_of, name_of
from ._errors import ExchangeError, InvalidLaunchError
from ._foreign import Guests, is_shareable
from ._handle import count, expect
from ._kernel import Kernel, Param
from ._numbers import UnfitError, describe, encode

Converted: TypeAlias = _native.Buffer | _native.Variable | tuple[bytes, str] | int | bytes | None
Arguments: TypeAlias = tuple[list[Converted], list[Buffer]]

_NEVER_SHARED = (int, float, np.generic, np.ndarray)


class GroupMemory:
    """An argument of this many bytes of group memory, for an OpenCL `local` pointer or a portable `LOCAL_ARG`."""

    def __init__(self, nbytes: int) -> None:
        self.nbytes = count(nbytes, "a number of bytes")

    def __repr__(self) -> str:
        return f"GroupMemory({self.nbytes})"


class PackedArgs:
    """All the arguments of a launch as one block of bytes, each at the offset that its `Param` gives.

    Name the buffers whose addresses it holds in the launch's `reaching`.
    """

    def __init__(self, block: Any) -> None:
        self.block = bytes(memoryview(block))

    def __repr__(self) -> str:
        return f"PackedArgs({self.block!r})"


class Variable:
    """An argument that `Batch.set` can change in all the steps that were given it.

    A launch on a queue gets its first value, and so does a batch until it sets another.
    """

    def __init__(self, value: object) -> None:
        if isinstance(value, Variable):
            raise TypeError("the value of a variable cannot be a variable")
        self._first_value = value

    def __repr__(self) -> str:
        return f"Variable({self._first_value!r})"


def refuse(kernel: Kernel, problem: object) -> InvalidLaunchError:
    return InvalidLaunchError(f'cannot launch kernel "{kernel.name}": {problem}')


def check_launch(kernel: object, grid: object) -> None:
    expect(kernel, Kernel, "get one with `program.kernel(name)`")
    expect(grid, _native.Grid, "make one with `anyroc.Grid.cover(work_items, group_size)`")


def index_of(kernel: Kernel, name: str) -> int:
    for index, param in enumerate(kernel.params):
        if param.name == name:
            return index
    raise refuse(kernel, f"it has no parameter {name!r}; it takes ({', '.join(map(str, kernel.params))})")


def convert_all(
    kernel: Kernel,
    args: Sequence[object],
    named: Mapping[str, Any],
    convert_one: Callable[[int, object], Converted],
    guests: Guests | None,
) -> Arguments:
    """Puts the arguments in order and converts each. `named` can also have the buffers that it is `reaching`."""
    reaching: Iterable[object] = named.get("reaching", ())
    reached = [_reached(one, guests) for one in ([reaching] if is_shareable(reaching) else reaching)]
    if len(args) == 1 and isinstance(args[0], PackedArgs) and not named.keys() - {"reaching"}:
        return [args[0].block], reached
    return [convert_one(index, value) for index, value in enumerate(in_order(kernel, args, named))], reached


def in_order(kernel: Kernel, args: Sequence[object], named: Mapping[str, object]) -> list[object]:
    """One value for each parameter."""
    values = dict(enumerate(args))
    for name, value in named.items():
        if name != "reaching":
            if (index := index_of(kernel, name)) in values:
                raise refuse(kernel, f"it got two values for {name!r}")
            values[index] = value
    if len(values) != len(kernel.params):
        params = ", ".join(map(str, kernel.params))
        raise refuse(kernel, f"expected {len(kernel.params)} arguments, but got {len(values)}; it takes ({params})")
    return [values[index] for index in range(len(values))]


def _reached(value: object, guests: Guests | None) -> Buffer:
    if guests and not isinstance(value, Buffer) and is_shareable(value):
        value = guests.admit(value)
    return expect(value, Buffer, "only memory of the device can be reached")


def convert_for_queue(kernel: Kernel, args: Sequence[object], named: Mapping[str, Any], guests: Guests) -> Arguments:
    return convert_all(kernel, args, named, lambda index, value: convert(kernel, index, value, guests), guests)


def convert(kernel: Kernel, index: int, value: object, guests: Guests | None) -> Converted:
    """Without `guests`, other libraries' arrays are refused."""
    param = kernel.params[index]
    try:
        return _convert(param, value._first_value if isinstance(value, Variable) else value, guests)
    except (UnfitError, ExchangeError) as problem:
        raise refuse(kernel, f"argument {index} ({param}): {problem}") from None


def _convert(param: Param, value: object, guests: Guests | None) -> Converted:
    if value is None:
        return None
    if isinstance(value, GroupMemory):
        return value.nbytes
    if isinstance(value, Buffer):
        return _check_dtype(param, value)
    if not isinstance(value, _NEVER_SHARED) and is_shareable(value):
        if guests is None:
            raise UnfitError("a batch cannot order another library's array; share it with `queue.from_dlpack` first")
        if (buffer := guests.admit(value)) is not None:
            return _check_dtype(param, buffer)
    if param._is_pointer():
        found = "an array on the host; upload it first" if is_shareable(value) else describe(value)
        raise UnfitError(f"expected a buffer or None, but got {found}")
    if param.kind == "group-memory":
        raise UnfitError(f"expected `anyroc.GroupMemory(nbytes)`, but got {describe(value)}")
    if isinstance(value, bytes | bytearray | memoryview) or _is_of_ctypes(value):
        return bytes(value), ""  # type: ignore[call-overload]
    if isinstance(value, np.ndarray) and value.ndim == 0:
        value = value[()]
    if isinstance(value, np.generic | np.ndarray) and not (param._number and element_of(value.dtype.newbyteorder("="))):
        return _as_it_is(param, value)
    if not param._number:
        size = f"only its size of {param.size} bytes is" if param.size else "nothing about its type is"
        raise UnfitError(
            f"got {describe(value)}, but {size} known; pass a NumPy scalar of the right type, such as "
            "numpy.float32(value) or numpy.uint64(value), or a structured one for a struct"
        )
    return b"".join(encode(number, param._scalar()) for number in _numbers(param, value)), param._number


def _is_of_ctypes(value: object) -> bool:
    ctypes = sys.modules.get("ctypes")
    return ctypes is not None and isinstance(value, ctypes.Structure | ctypes.Union)


def _check_dtype(param: Param, buffer: Buffer) -> Buffer:
    expected, given = param._pointee, element_of(buffer.dtype)
    if expected and given and not _native.accepts(expected, given):
        raise UnfitError(
            f"expected a buffer of {expected}, but got a buffer of {name_of(buffer.dtype)}; "
            f"make it with dtype={expected}, or use `view` if its bits are meant"
        )
    return buffer


def _as_it_is(param: Param, value: "np.generic | np.ndarray[Any, Any]") -> tuple[bytes, str]:
    """A struct, or a NumPy value for a parameter of which only the size is known."""
    if value.dtype.hasobject or value.dtype.kind in "SU":
        raise UnfitError(f"expected numbers or a struct, but got {describe(value)}")
    if value.ndim and param.kind != "value" and not param.type_name:
        raise UnfitError("got an array on the host; upload it for a pointer, or pass its `tobytes()` for a vector")
    array = as_array(value)
    return array.tobytes(), element_of(array.dtype)


def _numbers(param: Param, value: object) -> list[object]:
    """The numbers of a scalar or of a vector, as many as the parameter has room for."""
    numbers: list[object] = [value]
    if isinstance(value, complex | np.complexfloating) and param._width() == 2:
        numbers = [value.real, value.imag]
    elif isinstance(value, list | tuple | np.ndarray):
        numbers = list(value)
    width = param._width() or len(numbers)
    # A vector of three has the size of four.
    if (len(numbers), width) == (3, 4) and (param.type_name or "").rstrip("u> ").endswith("3"):
        numbers.append(0)
    if len(numbers) != width:
        raise UnfitError(f"expected {width} of {param._number}, but got {len(numbers)}")
    return numbers
