"""Other libraries' arrays, as buffers of ours."""

import math
import sys
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from . import _dlpack, _native
from ._arrays import array_at
from ._buffer import Buffer
from ._dlpack import CUDA, CUDA_MANAGED
from ._dtypes import DType, device_dtype
from ._errors import ExchangeError

if TYPE_CHECKING:
    from ._queue import Queue

_HOST_TYPES = (_dlpack.CPU, _dlpack.CUDA_HOST, _dlpack.ROCM_HOST)


def is_shareable(value: object) -> bool:
    return hasattr(value, "__dlpack__") or hasattr(value, "__cuda_array_interface__")


def _place_of(array: Any) -> tuple[int, int | None]:
    """DLPack's type and number of its device. `__cuda_array_interface__` does not tell the number."""
    if hasattr(array, "__dlpack__"):
        device_type, number = array.__dlpack_device__()
        return int(device_type), int(number)
    if hasattr(array, "__cuda_array_interface__"):
        return CUDA, None
    raise TypeError(f"expected an array with __dlpack__ or __cuda_array_interface__, but got {type(array).__name__}")


def share(queue: "Queue", array: Any) -> Buffer:
    """The array's memory as a buffer, whose uses come after the producer's work so far."""
    if isinstance(array, Buffer) and array.device is queue.device:
        return array
    place = _place_of(array)
    if place[0] in _HOST_TYPES:
        return _lend(queue, array)
    _check_device(queue, *place)
    return _from_gpu(queue, array, place, is_ordered=False)


def _take(capsule: object) -> tuple[_native.Tensor, int, tuple[int, ...], DType, bool]:
    """The owner, address, shape and dtype of a capsule's array, and whether it is read-only."""
    tensor = _native.Tensor(capsule)
    fields = tensor.describe()
    shape, dtype = tuple(fields["shape"]), _dlpack.dtype_of(fields["code"], fields["bits"])
    _check_contiguous(shape, fields["strides"], 1)
    shape += (fields["lanes"],) * (fields["lanes"] != 1)
    return tensor, fields["address"], shape, dtype, bool(fields["flags"] & _dlpack.READ_ONLY)


def _check_contiguous(shape: tuple[int, ...], strides: Sequence[int] | None, step: int) -> None:
    if strides is None or 0 in shape:
        return
    for length, stride in zip(reversed(shape), reversed(strides), strict=True):
        if length != 1 and stride != step:
            raise ExchangeError(
                f"expected an array that is contiguous in C's order, but it has the shape {shape} and the strides "
                f"{tuple(strides)}; pass `tensor.contiguous()` or `ascontiguousarray(array)`"
            )
        step *= length


def _lend(queue: "Queue", array: object) -> Buffer:
    owner, address, shape, dtype, is_read_only = _take(_dlpack.capsule_of(array, _dlpack.VERSION))
    if 0 in shape:
        return queue.host_zeros(shape, dtype)
    elements = array_at(owner, address, math.prod(shape) * dtype.itemsize, shape, dtype, not is_read_only)
    return queue.device.lend(elements, writable=not is_read_only)


def _check_device(queue: "Queue", device_type: int, number: int | None) -> None:
    own = queue.device._dlpack_device
    if own is None:
        raise ExchangeError(
            f"{queue.device} cannot use another library's GPU memory; open the device with require='hip-interop'"
        )
    if (CUDA if device_type == CUDA_MANAGED else device_type) != own[0] or number not in (None, own[1]):
        raise ExchangeError(
            f"expected an array on {queue.device}, which is DLPack's device {own}, but it is on {device_type, number}"
        )


def _from_gpu(queue: "Queue", array: Any, place: tuple[int, int | None], is_ordered: bool) -> Buffer:
    """`is_ordered` says that the queue already waits for the producer's stream."""
    if place[1] is None:
        return _from_cuda_array_interface(queue, array)
    # DLPack has no stream 0 on CUDA.
    default = 0 if place[0] == _dlpack.ROCM else _dlpack.LEGACY_STREAM
    stream = _dlpack.NO_STREAM if is_ordered else queue._raw([]) or default
    return _wrap(queue, *_take(_dlpack.capsule_of(array, _dlpack.VERSION, stream=stream)))


def _from_cuda_array_interface(queue: "Queue", array: Any) -> Buffer:
    fields = array.__cuda_array_interface__
    shape, dtype = tuple(fields["shape"]), np.dtype(fields["typestr"])
    if dtype.kind == "V" and any(name for name, *_ in fields.get("descr") or ()):
        dtype = np.dtype(fields["descr"])
    if fields.get("mask") is not None or device_dtype(dtype) != dtype:
        raise ExchangeError("cannot share an array that has a mask, or another byte order than the device's")
    _check_contiguous(shape, fields.get("strides"), dtype.itemsize)
    if fields.get("stream") is not None:
        queue._follow_stream(fields["stream"])
    return _wrap(queue, array, fields["data"][0], shape, dtype, fields["data"][1])


def _wrap(
    queue: "Queue", owner: object, address: int, shape: tuple[int, ...], dtype: DType, is_read_only: bool
) -> Buffer:
    if 0 in shape:
        buffer = queue.empty(shape, dtype)
    else:
        if address % dtype.alignment:
            raise ExchangeError(f"expected an array that is aligned for {dtype}, but it starts at {address:#x}")
        buffer = queue.device.buffer_from_raw(address, shape, dtype, owner=owner)
        # This queue now waits for the producer. With that noted as a write, so do all other queues.
        queue._raw([buffer])
    return buffer.read_only() if is_read_only else buffer


def _current_stream(array: Any) -> int | None:
    """The stream on which the array's library would put its next work, if that can be known."""
    torch = sys.modules.get("torch")
    if torch is not None and isinstance(array, torch.Tensor):
        return int(torch.cuda.current_stream(array.device).cuda_stream)
    stream = getattr(array, "__cuda_array_interface__", {}).get("stream")
    return None if stream == _dlpack.PER_THREAD_STREAM else stream


class Guests:
    """The other libraries' arrays among the arguments of launches on one queue."""

    def __init__(self, queue: "Queue") -> None:
        self._queue = queue
        # Each array is kept beside its buffer, so that no other takes its identity.
        self._admitted: dict[int, tuple[object, Buffer]] = {}
        self._streams: set[int | None] = set()

    def admit(self, array: object) -> Buffer | None:
        """The array as a buffer, or `None` if it is on the host."""
        if id(array) not in self._admitted:
            if (place := _place_of(array))[0] in _HOST_TYPES:
                return None
            _check_device(self._queue, *place)
            stream = _current_stream(array)
            if stream is not None and stream not in self._streams:
                self._queue._follow_stream(stream)
            self._streams.add(stream)
            self._admitted[id(array)] = array, _from_gpu(self._queue, array, place, is_ordered=stream is not None)
        return self._admitted[id(array)][1]

    def hand_back(self) -> None:
        """Makes their libraries' later work wait for the launches, on the host if a stream is not known."""
        for stream in self._streams:
            if stream is None:
                self._queue.finish()
            else:
                self._queue._precede_stream(stream, [])
