"""Descriptions of devices and of their memory."""

from typing import Any, Literal

from ._errors import Error
from ._record import Record


class DeviceInfo(Record):
    """A device's name, limits and abilities. What its backend cannot tell is `None`, and sizes are in bytes.

    `features` has the names that `anyroc.open` can require. A slice of a buffer can be an argument if it
    starts at a multiple of `sub_range_alignment`.
    """

    name: str
    kind: Literal["gpu", "cpu"]
    target: str | None
    pci_address: str | None
    uuid: str | None
    driver_version: str | None
    compute_units: int
    wave_size: int | None
    total_memory: int
    max_allocation: int
    max_group_size: int
    max_group_dims: tuple[int, int, int]
    max_groups: tuple[int, int, int]
    max_group_memory: int
    sub_range_alignment: int
    shares_host_memory: bool
    features: tuple[str, ...]
    extensions: tuple[str, ...]


def info_from(fields: dict[str, Any]) -> DeviceInfo:
    fields.update((key, tuple(value)) for key, value in fields.items() if isinstance(value, list))
    return DeviceInfo(**fields)


class BackendReport(Record):
    """What one backend offers on this machine: its devices, or else the error that says why it has none."""

    name: str
    devices: tuple[DeviceInfo, ...]
    error: Error | None


class PoolStats(Record):
    """What a device's pool of memory holds, and how many allocations it has served or passed to the driver."""

    used_bytes: int
    peak_used_bytes: int
    cached_bytes: int
    limit_bytes: int
    hits: int
    misses: int
