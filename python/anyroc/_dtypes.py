"""NumPy's types and shapes, and what they are to a kernel."""

from __future__ import annotations

import math
import operator
import sys
from collections.abc import Iterable
from typing import TYPE_CHECKING, Any, SupportsIndex, TypeAlias

import numpy as np

from . import _native
from ._errors import InvalidArgumentError, OutOfMemoryError

if TYPE_CHECKING:
    from numpy.typing import DTypeLike

Array: TypeAlias = np.ndarray[Any, np.dtype[Any]]
DType: TypeAlias = np.dtype[Any]
ShapeLike: TypeAlias = SupportsIndex | Iterable[SupportsIndex]

bfloat16: DType = np.dtype([("bfloat16", np.uint16)])
"""NumPy has no bfloat16, so this type holds the bits of one. That of the package ml_dtypes works too."""

_NUMBER_TYPES = [np.dtype(code) for code in "fdiIlLqQhHbBe"]
_ELEMENTS = {dtype: f"{dict(f='float', i='int', u='uint')[dtype.kind]}{dtype.itemsize * 8}" for dtype in _NUMBER_TYPES}
_native.set_scalar_types([(dtype.type, _ELEMENTS[dtype]) for dtype in _NUMBER_TYPES])
_ELEMENTS |= {np.dtype(bool): "uint8", np.dtype("F"): "float32", np.dtype("D"): "float64", bfloat16: "bfloat16"}


def element_of(dtype: DType) -> str:
    """The number type as which a launch checks `dtype`. It is empty for a struct, which suits any pointer."""
    return _ELEMENTS.get(dtype) or _other_element(dtype)


def _other_element(dtype: DType) -> str:
    if dtype.kind in "mM":
        return "int64"
    return "bfloat16" if dtype.name == "bfloat16" else ""


def name_of(dtype: DType) -> str:
    return "bfloat16" if dtype == bfloat16 else str(dtype)


def device_dtype(dtype: DTypeLike) -> DType:
    """The type that a buffer has for such elements: the same, in the device's byte order."""
    dtype = np.dtype(dtype)
    if dtype in _ELEMENTS:
        return dtype
    if dtype.hasobject or dtype.itemsize == 0:
        raise InvalidArgumentError(f"expected a dtype of plain data with a size, but got {dtype!r}")
    if any(leaf in (np.longdouble, np.clongdouble) for leaf in _leaves(dtype)):
        raise InvalidArgumentError(f"no device has the long doubles of {dtype}; convert them to float64")
    return dtype.newbyteorder("=")


def _leaves(dtype: DType) -> list[type]:
    dtype = dtype.base
    return [leaf for name in dtype.names for leaf in _leaves(dtype[name])] if dtype.names else [dtype.type]


def lengths_of(shape: ShapeLike) -> tuple[int, ...]:
    if isinstance(shape, Iterable) and getattr(shape, "ndim", None) != 0:
        return tuple(map(operator.index, shape))
    return (operator.index(shape),)  # type: ignore[arg-type]


def layout(shape: ShapeLike, dtype: DTypeLike) -> tuple[tuple[int, ...], DType, int]:
    """The shape, the dtype and the size in bytes of a new buffer. A dtype's own shape joins the buffer's."""
    dtype = device_dtype(dtype)
    lengths = lengths_of(shape) + dtype.shape
    if any(length < 0 for length in lengths):
        raise InvalidArgumentError(f"expected a shape with no negative length, but got {lengths}")
    if math.prod(length or 1 for length in lengths) * dtype.base.itemsize > sys.maxsize:
        raise OutOfMemoryError(f"out of memory: {lengths} elements of {dtype.base} exceed the address space")
    return lengths, dtype.base, math.prod(lengths) * dtype.base.itemsize
