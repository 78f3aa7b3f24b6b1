"""What copies and fills ask of their two sides, on a queue and in a batch."""

from typing import Any

import numpy as np

from ._arrays import as_array
from ._buffer import Buffer, expect_buffer
from ._dtypes import Array, DType, element_of, name_of
from ._errors import InvalidArgumentError
from ._numbers import SIZES, UnfitError, encode


def check_dtypes(to: Buffer | Array, source: Buffer | Array) -> None:
    if to.dtype != source.dtype and to.dtype.newbyteorder("=") != source.dtype.newbyteorder("="):
        raise InvalidArgumentError(
            f"cannot copy {name_of(source.dtype)} into {name_of(to.dtype)}; "
            "convert the array with `astype`, or use `view` if the bits are meant"
        )


def check_sides(to: Buffer | Array, source: Buffer | Array) -> None:
    """Their dtypes must agree, and so must their shapes, unless one side is flat."""
    check_dtypes(to, source)
    if to.shape != source.shape and (to.size != source.size or min(to.ndim, source.ndim) > 1):
        raise InvalidArgumentError(f"cannot copy the shape {source.shape} into {to.shape}; slice or reshape one side")


def check_destination(array: object) -> None:
    if not isinstance(array, np.ndarray):
        raise TypeError(f"expected a NumPy array to copy into, but got {type(array).__name__}")
    if not array.flags.writeable:
        raise InvalidArgumentError("expected an array that can be written, but this one is read-only")


def as_source(data: object, dtype: DType) -> Array:
    """`data` as the source of a copy. Python's own numbers take `dtype` if they fit it, and an array keeps its own."""
    if isinstance(data, np.generic) or not isinstance(data, list | tuple | int | float | complex):
        return as_array(data)
    if dtype.kind not in "biuf":
        return as_array(data, dtype)
    plain = as_array(data)
    if plain.size and plain.dtype.kind not in ("biuf" if dtype.kind == "f" else "biu"):
        return plain
    with np.errstate(over="ignore"):
        array = plain.astype(dtype)
    if not np.array_equal(*(map(np.isinf, (plain, array)) if dtype.kind == "f" else (plain, array))):
        raise InvalidArgumentError(f"a number is out of the range of {dtype}")
    return array


def fill_pattern(buffer: Buffer, value: Any) -> bytes:
    """The bytes of `value` as one element of `buffer`. A number is checked as a kernel's argument is."""
    dtype = expect_buffer(buffer).dtype
    element = "bool" if dtype.kind == "b" else element_of(dtype)
    try:
        if element and dtype.kind not in "mMc" and SIZES.get(element, 1) == dtype.itemsize:
            return encode(value[()] if isinstance(value, np.ndarray) else value, element)
        return as_array(value, dtype).reshape(()).tobytes()
    except (UnfitError, ValueError, TypeError, OverflowError) as problem:
        raise InvalidArgumentError(f"cannot fill a buffer of {name_of(dtype)}: {problem}") from None
