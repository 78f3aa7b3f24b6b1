"""Profiles."""

import os
from typing import Self

from . import _native
from ._errors import FileError, InvalidArgumentError
from ._event import Event
from ._handle import Handle, expect


class Trace(Handle):
    """Records every thread's calls into anyroc during a `with` block, for Perfetto or `chrome://tracing`.

    The file at `path` is written when the block ends. Only one trace can run at a time.
    """

    def __init__(self, path: str | os.PathLike[str]) -> None:
        self.path = os.fspath(path)
        self._handle: _native.Trace | None = None

    def add_device_time(self, name: str, start: Event, end: Event) -> None:
        """Waits for two timestamps, and shows the time between them under `name` on the track of their queue."""
        if self._handle is None:
            raise InvalidArgumentError("a trace takes times only inside its `with` block")
        # This wait, unlike the trace's own, ends on Ctrl-C.
        expect(end, Event).elapsed_since(start)
        self._handle.add_device_time(name, start._handle, end._handle)

    def __enter__(self) -> Self:
        self._handle = _native.Trace()
        return self

    def __exit__(self, kind: object, error: object, traceback: object) -> None:
        handle, self._handle = self._handle, None
        text = handle.finish() if handle else b""
        try:
            with open(self.path, "wb") as file:
                file.write(text)
        except OSError as cause:
            raise FileError(f"cannot write {self.path!r}: {cause.strerror}") from cause

    def __repr__(self) -> str:
        return f"Trace({self.path!r})"
