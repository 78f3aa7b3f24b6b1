"""One exception for each of the runtime's kinds of error."""

from typing import Any

from ._findings import Finding, finding_from


class Error(Exception):
    """The base of anyroc's exceptions. `vendor_code` is the status that a vendor's library returned, if any."""

    vendor_code: int | None = None


class NotInstalledError(Error):
    """A vendor's library is not on this machine, or cannot be loaded."""


class MissingSymbolError(Error):
    """A vendor's library loads, but lacks a function that is needed."""


class NoDeviceError(Error):
    """No device is there, or none that fits the request."""


class NoPermissionError(Error):
    """A device is there, but this user may not open it."""


class LibraryConflictError(Error):
    """A library cannot share this process with one that is already loaded."""


class ConfigError(Error):
    """The configuration, or an environment variable, is wrong."""


class NoCompilerError(Error):
    """No compiler on this machine can build this source for this device."""


class CompileError(Error):
    """A source does not compile. `log` has the compiler's whole output."""

    log: str = ""


class InvalidBinaryError(Error):
    """A binary is damaged, or of a kind that cannot be loaded."""


class NoCodeForDeviceError(Error):
    """A sound source or binary offers nothing that this device runs."""


class NotFoundError(Error, LookupError):
    """No kernel, global or file of a library has that name."""


class InvalidArgumentError(Error, ValueError):
    """A call's arguments are wrong, such as a copy between different shapes."""


class InvalidLaunchError(Error, ValueError):
    """The arguments or the grid do not suit the kernel. Nothing was launched."""


class OutOfMemoryError(Error, MemoryError):
    """The device or the host has too little memory. The device stays usable."""


class UnsupportedError(Error):
    """This device or backend does not offer what was asked for."""


class ExchangeError(UnsupportedError, BufferError):
    """An array cannot be shared with another library without a copy."""


class TimeLimitError(Error, TimeoutError):
    """A time limit of the configuration ran out."""


class DeviceLostError(Error):
    """A kernel faulted or the device stopped working. Later calls on it fail too."""


class FileError(Error, OSError):
    """A file could not be read or written."""


class VendorError(Error):
    """Any other failure in a vendor's library."""


class FindingError(Error):
    """The checker found bugs in a kernel, which `findings` lists. The device stays usable."""

    findings: tuple[Finding, ...] = ()


_OTHER_NAMES = {"Io": "File", "Timeout": "TimeLimit"}
# Where the runtime's advice names a part of the Rust interface.
_IN_PYTHON = {
    "Source::name_expression": "`name_expressions`",
    "the unsafe Device::load_with_init": "`run_init=True`",
    "Selector::allow_emulator": "`allow_emulator=True`",
    "Queue::timestamp": "Queue.timestamp",
    "Batch::timestamp": "Batch.timestamp",
    "`lend_mut`": "`lend` with `writable=True`",
    "clone the first Device": "keep using the first Device",
}


def from_native(
    kind: str, message: str, vendor_code: int | None, log: str | None, findings: list[dict[str, Any]]
) -> Error:
    """The native module calls this to make an exception."""
    for rust, python in _IN_PYTHON.items():
        message = message.replace(rust, python)
    error: Error = globals().get(f"{_OTHER_NAMES.get(kind, kind)}Error", Error)(message)
    error.vendor_code = vendor_code
    if isinstance(error, CompileError):
        error.log = log or ""
    if isinstance(error, FindingError):
        error.findings = tuple(map(finding_from, findings))
    return error
