"""Choosing a backend and a device."""

import os
from collections.abc import Iterable, Iterator, Mapping
from typing import TypeAlias, TypedDict, Unpack

from . import _native
from ._device import Device
from ._errors import ConfigError
from ._info import BackendReport, info_from
from ._program import Program
from ._source import Code, native_code

Config: TypeAlias = str | os.PathLike[str] | Mapping[str, object]


class Selection(TypedDict, total=False):
    """The keywords of `open`."""

    backend: str | Iterable[str] | None
    device: int | str | None
    require: str | Iterable[str]
    allow_emulator: bool
    check: bool | None
    config: Config | None


def open(
    backend: str | Iterable[str] | None = None,
    device: int | str | None = None,
    *,
    require: str | Iterable[str] = (),
    allow_emulator: bool = False,
    check: bool | None = None,
    config: Config | None = None,
) -> Device:
    """Opens the first device that fits. What you leave out comes from the environment, and then the configuration.

    Args:
        backend: "hip", "hsa", "opencl" or "emu", or several to try in order.
        device: An index, "gpu", "cpu", "local-rank", or a part of a name or target. The emulator plays the
            processor that is named here, such as "gfx1100".
        require: Features that it must have: "gpu", "cpu", "f16", "f64", "code-objects", "hip-interop",
            "opencl-interop", or a language of sources.
        allow_emulator: Whether the emulator may be chosen when no other device fits.
        check: Whether to run on the emulator under the checker, whose findings raise `FindingError`.
        config: A file, or the keys of one as a mapping, to use in place of the user's configuration.
    """
    return Device(_selector(backend, device, require, allow_emulator, check, config).open())


def open_all(**selection: Unpack[Selection]) -> list[Device]:
    """Opens the device that `open` would, and every other that fits and is of the same backend and kind."""
    return [Device(handle) for handle in _selector(**selection).open_all()]


def open_for(*alternatives: Code, **selection: Unpack[Selection]) -> Program:
    """Loads code, as `Device.load` does, on the best device that runs it. The program's `device` is that one."""
    device, program = _selector(**selection).open_for([native_code(code) for code in alternatives])
    return Program(program, Device(device), alternatives)


def survey(backend: str | Iterable[str] | None = None, *, config: Config | None = None) -> list[BackendReport]:
    """Lists the devices of the named backends, or else of all. It loads every one of their libraries."""
    return [
        BackendReport(name=one["name"], devices=tuple(map(info_from, one["devices"])), error=one["error"])
        for one in _selector(backend, config=config).survey()
    ]


def _selector(
    backend: str | Iterable[str] | None = None,
    device: int | str | None = None,
    require: str | Iterable[str] = (),
    allow_emulator: bool = False,
    check: bool | None = None,
    config: Config | None = None,
) -> _native.Selector:
    file, text = (None, "\n".join(_toml_lines(config))) if isinstance(config, Mapping) else (config, None)
    choice = None if device is None else str(device)
    return _native.Selector(_names(backend or ()), choice, _names(require), allow_emulator, check, file, text)


def _names(names: str | Iterable[str]) -> list[str]:
    return names.split(",") if isinstance(names, str) else list(names)


def _toml_lines(keys: Mapping[str, object], table: str = "") -> Iterator[str]:
    """A key can be dotted, or have a mapping as its value. Strings, numbers and lists are the same in JSON."""
    import json

    for key, value in keys.items():
        path = table + ".".join(json.dumps(part, ensure_ascii=False) for part in key.split("."))
        if isinstance(value, Mapping):
            yield from _toml_lines(value, f"{path}.")
        elif value is not None:
            try:
                yield f"{path} = {json.dumps(value, ensure_ascii=False, default=os.fspath)}"
            except TypeError:
                raise ConfigError(f"expected text, a number, a bool or a list for {key}, but got {value!r}") from None
