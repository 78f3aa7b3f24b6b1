"""Python's numbers as the bytes of a kernel's number types."""

import math
import numbers
import operator
import struct
from typing import Any

import numpy as np

from ._dtypes import element_of

SIZES = {f"{kind}{bits}": bits // 8 for kind in ("int", "uint", "float", "bfloat") for bits in (8, 16, 32, 64)}
_FLOAT_FORMATS = {"float16": "<e", "float32": "<f", "float64": "<d"}
# A kernel or a host without 16-bit floats of its own keeps their bits in integers.
_AS_BITS = {(a, b) for a in ("int16", "uint16") for b in ("float16", "bfloat16")}
_AS_BITS |= {("bfloat16", "int16"), ("bfloat16", "uint16")}


class UnfitError(Exception):
    """A value does not suit a type. The caller says where."""


def describe(value: object) -> str:
    """What a message calls a value."""
    if isinstance(value, int) and value.bit_length() > 128:
        return f"an integer of {value.bit_length()} bits"
    if isinstance(value, int | float | complex | np.generic):
        return f"the {type(value).__name__} {value}"
    return f"a value of type {type(value).__name__}"


def integer_range(element: str) -> tuple[int, int]:
    """The least and the greatest value of an integer type, or of `bool`."""
    if element == "bool":
        return 0, 1
    bits = SIZES[element] * 8
    return (0, (1 << bits) - 1) if element.startswith("u") else (-(1 << bits - 1), (1 << bits - 1) - 1)


def encode(value: Any, element: str) -> bytes:
    """The bytes of `value` as `element`, which names a number type or `bool`. Only floats are rounded."""
    if isinstance(value, np.bool_):
        value = bool(value)
    elif isinstance(value, np.generic):
        given = element_of(value.dtype)
        if (given == element and value.itemsize == SIZES[element]) or (element, given) in _AS_BITS:
            return value.tobytes()
        if given == "bfloat16":
            (value,) = struct.unpack("<f", bytes(2) + value.tobytes())
    return _encode_float(value, element) if "float" in element else _encode_integer(value, element)


def _encode_integer(value: Any, element: str) -> bytes:
    try:
        number = operator.index(value)
    except TypeError:
        raise UnfitError(f"expected an integer for {element}, but got {describe(value)}") from None
    least, greatest = integer_range(element)
    if not least <= number <= greatest:
        raise UnfitError(f"{describe(value)} is out of the range of {element}, which is {least} to {greatest}")
    return number.to_bytes(SIZES.get(element, 1), "little", signed=least < 0)


def _encode_float(value: object, element: str) -> bytes:
    if not isinstance(value, numbers.Real):
        raise UnfitError(f"expected a real number for {element}, but got {describe(value)}")
    try:
        if element == "bfloat16":
            return struct.pack("<f", _round_to_bfloat16(float(value)))[2:]
        return struct.pack(_FLOAT_FORMATS[element], float(value))
    except OverflowError:
        raise UnfitError(f"{describe(value)} is out of the range of {element}") from None


def _round_to_bfloat16(number: float) -> float:
    """It rounds once, to nearest and to even. Going through float32 would round twice."""
    if not math.isfinite(number):
        return number
    step = math.ldexp(1, max(math.frexp(number)[1], -125) - 8)
    rounded = math.copysign(round(number / step) * step, number)
    if math.isinf(rounded):
        raise OverflowError
    return rounded
