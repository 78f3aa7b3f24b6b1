"""DLPack's constants and data types."""

from typing import Any

import numpy as np

from ._dtypes import DType, bfloat16, element_of, name_of
from ._errors import ExchangeError

VERSION = (1, 0)
CPU, CUDA, CUDA_HOST, OPENCL, ROCM, ROCM_HOST, OTHER, CUDA_MANAGED = 1, 2, 3, 4, 10, 11, 12, 13
READ_ONLY, IS_COPIED = 1, 2
# The special values of a stream. The last two are CUDA's.
NO_STREAM, LEGACY_STREAM, PER_THREAD_STREAM = -1, 1, 2

_CODES = {"i": 0, "u": 1, "f": 2, "c": 5, "b": 6}
_BFLOAT16 = (4, 16)
_DTYPES = {(_CODES[dtype.kind], dtype.itemsize * 8): dtype for dtype in map(np.dtype, "bBhHiIlLefdFD?")}


def data_type(dtype: DType) -> tuple[int, int]:
    """DLPack's code and bits for `dtype`."""
    if element_of(dtype) == "bfloat16":
        return _BFLOAT16
    if dtype.kind not in _CODES:
        raise ExchangeError(f"DLPack has no type for {name_of(dtype)}; share `buffer.view(numpy.uint8)`")
    return _CODES[dtype.kind], dtype.itemsize * 8


def dtype_of(code: int, bits: int) -> DType:
    if (code, bits) == _BFLOAT16:
        return bfloat16
    if (code, bits) not in _DTYPES:
        raise ExchangeError(f"NumPy has no dtype for DLPack's type {code} of {bits} bits; view the array as uint8")
    return _DTYPES[code, bits]


def capsule_of(array: Any, max_version: tuple[int, int] | None, **keywords: int) -> object:
    """Asks for a capsule. A producer from before DLPack 1 does not know `max_version`."""
    try:
        return array.__dlpack__(max_version=max_version, **keywords)
    except TypeError:
        return array.__dlpack__(**keywords)
