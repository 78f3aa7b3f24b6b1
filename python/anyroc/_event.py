"""Points in a queue, to wait for and to time."""

import contextlib
import itertools
import os
import sys
from collections.abc import Callable, Generator
from typing import TYPE_CHECKING, Any, TypeAlias

from . import _native
from ._errors import Error
from ._handle import Handle, expect

if TYPE_CHECKING:
    from ._device import Device

Callback: TypeAlias = Callable[[Error | None], object]


class Event(Handle):
    """A point in a queue, which is done when all the work before it is. In `asyncio`, `await` it."""

    def __init__(self, handle: _native.Event, device: "Device") -> None:
        self.device = device
        self._handle = handle

    def is_done(self) -> bool:
        """Whether it is done, without waiting."""
        return self._handle.wait(0.0)

    def wait(self, timeout: float | None = None) -> bool:
        """Waits until it is done or `timeout` seconds have passed, and returns whether it is done."""
        return self._handle.wait(timeout)

    def elapsed_since(self, earlier: "Event") -> float:
        """Waits for two timestamps, and returns the seconds between them on the device's clock."""
        return self._handle.elapsed_since(expect(earlier, Event)._handle)

    def on_done(self, callback: Callback) -> None:
        """Has `callback` called once, with `None` or with the error that `wait` would raise.

        All callbacks run on one thread, in turn, so none should block.
        """
        if not callable(callback):
            raise TypeError(f"expected a function, but got {type(callback).__name__}")
        _Callbacks.of_this_process().add(self._handle, callback)

    def __await__(self) -> Generator[Any, None, None]:
        if self.is_done():
            return
        import asyncio

        loop = asyncio.get_running_loop()
        future: asyncio.Future[Error | None] = loop.create_future()

        def settle(error: Error | None) -> None:
            if not future.cancelled():
                future.set_result(error)

        def wake(error: Error | None) -> None:
            # The loop may have been closed since.
            with contextlib.suppress(RuntimeError):
                loop.call_soon_threadsafe(settle, error)

        self.on_done(wake)
        if error := (yield from future):
            raise error

    def __repr__(self) -> str:
        return f"<anyroc.Event on {self.device}>"


class Timing:
    """The timestamps before and after some launches of a `Library`."""

    def __init__(self, start: Event, end: Event) -> None:
        self.start, self.end = start, end

    def elapsed(self) -> float:
        """Waits for the launches, and returns their seconds on the device's clock."""
        return self.end.elapsed_since(self.start)

    def __repr__(self) -> str:
        return f"<anyroc.Timing on {self.end.device}>"


class _Callbacks:
    """The thread that calls them. It is Python's own, so that exit and fork treat it as any daemon thread."""

    _by_process: "dict[int, _Callbacks]" = {}  # noqa: RUF012

    def __init__(self) -> None:
        self._notifier = _native.Notifier()
        self._waiting: dict[int, Callback] = {}
        self._numbers = itertools.count()

    @classmethod
    def of_this_process(cls) -> "_Callbacks":
        if os.getpid() not in cls._by_process and cls._by_process.setdefault(os.getpid(), new := cls()) is new:
            import threading

            threading.Thread(target=new._serve, name="anyroc-callbacks", daemon=True).start()
        return cls._by_process[os.getpid()]

    def add(self, event: _native.Event, callback: Callback) -> None:
        number = next(self._numbers)
        self._waiting[number] = callback
        try:
            self._notifier.watch(event, number)
        except Error:
            del self._waiting[number]
            raise

    def _serve(self) -> None:
        while True:
            self._call(*self._notifier.take())

    def _call(self, number: int, error: Error | None) -> None:
        try:
            self._waiting.pop(number)(error)
        except BaseException:
            import threading

            threading.excepthook(threading.ExceptHookArgs([*sys.exc_info(), threading.current_thread()]))
