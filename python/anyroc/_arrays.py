"""NumPy arrays as the host's side of a copy, and arrays over memory of anyroc's."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from . import _native
from ._dtypes import Array, DType, device_dtype
from ._errors import InvalidArgumentError

if TYPE_CHECKING:
    from numpy.typing import DTypeLike


def as_array(data: object, dtype: DTypeLike | None = None) -> Array:
    """The values of `data`, contiguous and in the device's byte order. It copies only if it must."""
    if isinstance(data, bytes):
        data = np.frombuffer(data, np.uint8)
    array = np.asarray(data, dtype)
    return np.asarray(array, device_dtype(array.dtype), order="C")


def bytes_of(array: Array) -> Array:
    """A flat view of a contiguous array's bytes."""
    return array.reshape(-1).view(np.uint8) if array.size else np.empty(0, np.uint8)


class _Memory:
    """The base of an array, which keeps the memory's owner alive."""

    def __init__(self, owner: object, address: int, size: int, is_read_only: bool) -> None:
        self.owner = owner
        self.__array_interface__ = {"version": 3, "data": (address, is_read_only), "shape": (size,), "typestr": "|u1"}


def array_at(owner: object, address: int, size: int, shape: tuple[int, ...], dtype: DType, writable: bool) -> Array:
    """An array over the `size` bytes at `address`, which stay valid while `owner` lives."""
    return np.ndarray(shape, dtype, np.asarray(_Memory(owner, address, size, not writable)))


def pinned_place(array: Array) -> tuple[_native.Pinned, int]:
    """The pinned memory that holds `array`, and the offset in it."""
    base: object = array
    while isinstance(base, np.ndarray):
        base = base.base
    if not (isinstance(base, _Memory) and isinstance(base.owner, _native.Pinned) and array.flags.c_contiguous):
        raise InvalidArgumentError(
            "expected an array from `device.pinned`, or a contiguous part of one; "
            "copy any other array with `write` or `read`"
        )
    return base.owner, array.__array_interface__["data"][0] - base.owner.address()
