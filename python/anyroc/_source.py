"""Sources, and the other forms in which code is offered to a device."""

import os
from collections.abc import Iterable, Mapping
from typing import Literal, TypeAlias, TypedDict

import numpy as np

from . import _native
from ._errors import FileError, InvalidArgumentError
from ._handle import count

Path: TypeAlias = str | os.PathLike[str]
Define: TypeAlias = str | float | np.generic


class SourceOptions(TypedDict, total=False):
    """The keywords of `Source`."""

    language: Literal["portable", "opencl", "hip", "assembly", "llvm-ir"] | None
    name: str | None
    defines: Mapping[str, Define] | None
    include_dirs: Path | Iterable[Path]
    headers: Mapping[str, str] | None
    options: str | Iterable[str]
    math: Literal["strict", "standard", "fast"]
    wave_size: int | None
    name_expressions: str | Iterable[str]


class Source:
    """The text of a program, with all that goes with it. It belongs to no device, and can be pickled.

    Args:
        text: The text, or a `pathlib.Path` of the file that has it.
        language: "portable", "opencl", "hip", "assembly" or "llvm-ir". Without it, text is portable, and a
            file has the language of its extension.
        name: The file name that messages show.
        defines: Macros. A `float` becomes a `double` constant, and a `numpy.float32` a `float` one.
        include_dirs: Folders to search for includes.
        headers: The text of headers that are held in memory, by their relative paths.
        options: Arguments for the compiler, as a list or as one line.
        math: How much freedom float arithmetic has: "strict", "standard" or "fast".
        wave_size: 32 or 64, if the kernels need waves of that many lanes.
        name_expressions: C++ kernels or variables to instantiate, such as "scale<float>".
    """

    def __init__(
        self,
        text: str | bytes | os.PathLike[str],
        language: Literal["portable", "opencl", "hip", "assembly", "llvm-ir"] | None = None,
        *,
        name: str | None = None,
        defines: Mapping[str, Define] | None = None,
        include_dirs: Path | Iterable[Path] = (),
        headers: Mapping[str, str] | None = None,
        options: str | Iterable[str] = (),
        math: Literal["strict", "standard", "fast"] = "standard",
        wave_size: int | None = None,
        name_expressions: str | Iterable[str] = (),
    ) -> None:
        if not isinstance(text, str | bytes | os.PathLike):
            raise TypeError(f"expected the text of a source or a pathlib.Path, but got {type(text).__name__}")
        if isinstance(text, str) and len(text.split()) == 1 and os.path.isfile(text):
            raise InvalidArgumentError(f"expected the text of a source, but {text!r} names a file; pass a pathlib.Path")
        self._text = text.encode(errors="surrogateescape") if isinstance(text, str) else text
        self._language, self._name, self._math = language, name, math
        self._defines = [(key, _define(value)) for key, value in (defines or {}).items()]
        self._include_dirs = [include_dirs] if isinstance(include_dirs, str | os.PathLike) else list(include_dirs)
        self._headers = list((headers or {}).items())
        self._options = options if isinstance(options, str) else list(options)
        self._wave_size = None if wave_size is None else count(wave_size, "a wave size", 1 << 16)
        self._name_expressions = [name_expressions] if isinstance(name_expressions, str) else list(name_expressions)

    def __repr__(self) -> str:
        what = f"{len(self._text)} bytes" if isinstance(self._text, bytes) else repr(os.fspath(self._text))
        details = [f"{self._name!r}" if self._name else what, *filter(None, [self._language])]
        return f"<anyroc.Source {', '.join(details + [f'{key}={value}' for key, value in self._defines])}>"

    def _build(self) -> _native.Source:
        content, name, include_dirs = self._text, self._name, self._include_dirs
        if self._language and not isinstance(content, bytes):
            path = os.fspath(content)
            name, include_dirs = name or path, [os.path.dirname(os.path.abspath(path)), *include_dirs]
            content = _read(path)
        return _native.Source(
            content,
            self._language or "portable",
            name,
            self._defines,
            include_dirs,
            self._headers,
            self._options,
            self._math,
            self._wave_size,
            self._name_expressions,
        )


def _read(path: str) -> bytes:
    try:
        with open(path, "rb") as file:
            return file.read()
    except OSError as cause:
        raise FileError(f"cannot read {path!r}: {cause.strerror}") from cause


def _define(value: object) -> str | float | tuple[float]:
    if isinstance(value, np.float32 | np.float16):
        return (float(value),)
    if isinstance(value, np.generic):
        value = value.item()
    if isinstance(value, int) and not -(1 << 63) <= value < 1 << 64:
        raise InvalidArgumentError("expected a define that fits 64 bits; pass a longer integer as text")
    if not isinstance(value, str | int | float):
        raise TypeError(f"expected a define to be text or a number, but got {type(value).__name__}")
    return value


Code: TypeAlias = Source | bytes | bytearray | memoryview | Path


def native_code(code: Code) -> _native.Source | bytes | Path:
    if isinstance(code, Source):
        return code._build()
    if isinstance(code, str | os.PathLike):
        return code
    if isinstance(code, bytes | bytearray | memoryview):
        return bytes(code)
    raise TypeError(f"expected a Source, the bytes of a binary or a path, but got {type(code).__name__}")


def mentions_printf(code: Code) -> bool:
    """Whether a source or a binary that is at hand may call `printf`."""
    if isinstance(code, Source):
        return mentions_printf(code._text) or any("printf" in text for _, text in code._headers)
    if isinstance(code, str | os.PathLike):
        path = os.fspath(code)
        return os.path.isfile(path) and os.path.getsize(path) <= _MOST_SEARCHED and b"printf" in _read(path)
    return b"printf" in bytes(code)


# A larger file is a library of kernels, of which only parts are ever read.
_MOST_SEARCHED = 4 << 20
