"""The package's public names."""

from . import _native
from ._arguments import GroupMemory, PackedArgs, Variable
from ._batch import Batch, Step
from ._buffer import Buffer
from ._device import Device
from ._dtypes import bfloat16
from ._errors import (
    CompileError,
    ConfigError,
    DeviceLostError,
    Error,
    ExchangeError,
    FileError,
    FindingError,
    InvalidArgumentError,
    InvalidBinaryError,
    InvalidLaunchError,
    LibraryConflictError,
    MissingSymbolError,
    NoCodeForDeviceError,
    NoCompilerError,
    NoDeviceError,
    NoPermissionError,
    NotFoundError,
    NotInstalledError,
    OutOfMemoryError,
    TimeLimitError,
    UnsupportedError,
    VendorError,
)
from ._event import Event, Timing
from ._findings import Finding, Site, SourceLine
from ._info import BackendReport, DeviceInfo, PoolStats
from ._inspect import inspect
from ._kernel import Kernel, Param
from ._library import Invocation, Library
from ._native import Grid
from ._program import Program
from ._queue import Queue
from ._select import open, open_all, open_for, survey
from ._source import Source
from ._trace import Trace

__version__: str = _native.VERSION

__all__ = [
    "BackendReport",
    "Batch",
    "Buffer",
    "CompileError",
    "ConfigError",
    "Device",
    "DeviceInfo",
    "DeviceLostError",
    "Error",
    "Event",
    "ExchangeError",
    "FileError",
    "Finding",
    "FindingError",
    "Grid",
    "GroupMemory",
    "InvalidArgumentError",
    "InvalidBinaryError",
    "InvalidLaunchError",
    "Invocation",
    "Kernel",
    "Library",
    "LibraryConflictError",
    "MissingSymbolError",
    "NoCodeForDeviceError",
    "NoCompilerError",
    "NoDeviceError",
    "NoPermissionError",
    "NotFoundError",
    "NotInstalledError",
    "OutOfMemoryError",
    "PackedArgs",
    "Param",
    "PoolStats",
    "Program",
    "Queue",
    "Site",
    "Source",
    "SourceLine",
    "Step",
    "TimeLimitError",
    "Timing",
    "Trace",
    "UnsupportedError",
    "Variable",
    "VendorError",
    "bfloat16",
    "inspect",
    "open",
    "open_all",
    "open_for",
    "survey",
]

# So that tracebacks and pickles use the public names.
for _name in __all__:
    if isinstance(_error := globals()[_name], type) and issubclass(_error, Error):
        _error.__module__ = "anyroc"
del _name, _error
