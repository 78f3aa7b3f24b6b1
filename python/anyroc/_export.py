"""Our buffers, shared with other libraries."""

from typing import TYPE_CHECKING, Any

from . import _dlpack, _native
from ._dlpack import CPU, CUDA, ROCM
from ._errors import ExchangeError

if TYPE_CHECKING:
    from ._buffer import Buffer

_HOST = (CPU, 0)


def device_of(buffer: "Buffer") -> tuple[int, int]:
    if buffer.is_on_host:
        return _HOST
    otherwise = {"opencl": _dlpack.OPENCL, "hsa": ROCM}.get(buffer.device.backend, _dlpack.OTHER)
    return buffer.device._dlpack_device or (otherwise, buffer.device.index)


def capsule(
    buffer: "Buffer",
    stream: int | None,
    max_version: tuple[int, int] | None,
    wanted: tuple[int, int] | None,
    copy: bool | None,
) -> object:
    own, data_type = device_of(buffer), _dlpack.data_type(buffer.dtype)
    wanted = own if wanted is None else (int(wanted[0]), int(wanted[1]))
    if wanted == _HOST and (copy or (copy is None and own != _HOST)):
        with buffer.device._spare_queue() as queue:
            return _dlpack.capsule_of(queue.download(buffer), max_version)
    if wanted != own:
        raise ExchangeError(f"cannot share a buffer of DLPack's device {own} as one of {wanted}")
    if not (buffer.is_on_host or buffer.device._dlpack_device):
        raise ExchangeError(
            f"other libraries cannot use the memory of {buffer.device}; open the device with require='hip-interop', "
            "make the buffer with `host_zeros`, or `download` it"
        )
    if copy:
        with buffer.device._spare_queue() as queue:
            original, buffer = buffer, queue.empty(buffer.shape, buffer.dtype)
            queue.copy(buffer, original)
    flags = _dlpack.READ_ONLY * buffer.is_read_only + _dlpack.IS_COPIED * bool(copy)
    has_flags = max_version is not None and max_version[0] >= 1
    if buffer.is_read_only and not has_flags:
        raise ExchangeError("this buffer is read-only, which a consumer from before DLPack 1 cannot be told")
    address = _hand_to_host(buffer, stream) if buffer.is_on_host else _hand_to_stream(buffer, own[0], stream)
    return _native.export_dlpack(buffer, address, own, data_type, buffer.shape, flags if has_flags else None)


def _hand_to_host(buffer: "Buffer", stream: int | None) -> int:
    address = buffer._host_address()
    if address is None:
        raise ExchangeError(f"{buffer.device} shows host buffers only inside `host_read` and `host_write`")
    if stream not in (None, _dlpack.NO_STREAM):
        raise ExchangeError(f"a buffer in host memory takes no stream, but got {stream}")
    buffer._wait()
    return address


def _hand_to_stream(buffer: "Buffer", device_type: int, stream: int | None) -> int:
    if stream is not None and not (isinstance(stream, int) and _dlpack.NO_STREAM <= stream < 1 << 64):
        raise ExchangeError(f"expected a stream as an integer, but got {stream!r}")
    buffer._share()
    if stream in (_dlpack.LEGACY_STREAM, _dlpack.PER_THREAD_STREAM) and (device_type, stream) != (CUDA, 1):
        buffer._wait()
    elif stream != _dlpack.NO_STREAM:
        with buffer.device._spare_queue() as queue:
            queue._precede_stream(stream or 0, [buffer])
    return buffer.address()


def cuda_array_interface(buffer: "Buffer") -> dict[str, Any]:
    if device_of(buffer)[0] != CUDA:
        raise AttributeError("only a buffer in an NVIDIA GPU's memory, on `hip`, has __cuda_array_interface__")
    buffer._share()
    # The protocol would let us name a stream instead, but PyTorch ignores that.
    buffer._wait()
    return {
        "version": 3,
        "data": (buffer.address() if buffer.size else 0, buffer.is_read_only),
        "shape": buffer.shape,
        "strides": None,
        "typestr": buffer.dtype.str,
        "descr": buffer.dtype.descr,
        "stream": None,
    }
