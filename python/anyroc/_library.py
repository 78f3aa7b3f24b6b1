"""Many prebuilt kernels, launched by name."""

import os
import sys
from collections.abc import Callable, Iterable
from typing import Literal

from . import _native
from ._arguments import check_launch, convert_for_queue
from ._errors import Error
from ._event import Event, Timing
from ._foreign import Guests
from ._handle import Handle, expect
from ._kernel import Kernel
from ._printing import printing
from ._program import Program
from ._queue import Queue
from ._source import Code, mentions_printf, native_code


class Invocation:
    """A launch for `Library.launch_all`: a kernel's name, a grid, and arguments as `Queue.launch` takes them.

    With `file`, the kernel is taken from that file of the library, and no other.
    """

    def __init__(
        self, kernel: str, grid: _native.Grid, /, *args: object, file: str | None = None, **named: object
    ) -> None:
        self._kernel, self._grid, self._args, self._file, self._named = kernel, grid, args, file, named

    def __repr__(self) -> str:
        named = {**self._named, "file": self._file} if self._file else self._named
        words = [*map(repr, (self._kernel, self._grid, *self._args)), *(f"{key}={it!r}" for key, it in named.items())]
        return f"Invocation({', '.join(words)})"


class _Catalog:
    """What the handles to one library share."""

    def __init__(self) -> None:
        self.kernels: dict[tuple[str, str | None], Kernel] = {}
        self.may_print = False


class Library(Handle):
    """A named set of modules on one device, whose kernels are launched by name on `queue`.

    Args:
        debug: A function that gets a description of each launch before it starts, or `True` to print those
            to `sys.stderr`.
        dry_run: Whether launches load and check everything, and start nothing.

    What you leave out comes from the environment, and then the configuration.
    """

    def __init__(
        self, name: str, queue: Queue, *, debug: Callable[[str], object] | bool = False, dry_run: bool | None = None
    ) -> None:
        sink = debug if callable(debug) else (lambda text: print(text, file=sys.stderr)) if debug else None
        self.name, self.queue = name, expect(queue, Queue)
        self._handle = _native.Library(name, queue, sink, dry_run)
        self._catalog = _Catalog()

    @property
    def is_dry_run(self) -> bool:
        """Whether its launches start nothing."""
        return self._handle.is_dry_run()

    def on(self, queue: Queue) -> "Library":
        """A handle to the same library that launches on another queue of its device."""
        other = object.__new__(Library)
        vars(other).update(vars(self), queue=queue, _handle=self._handle.on(expect(queue, Queue)))
        return other

    def add(self, code: Code | Program) -> bool:
        """Loads a binary, a file or a `Source` now, or adds a program. Code for other devices gives `False`."""
        if isinstance(code, Program):
            self._handle.add_program(code._handle)
            self._catalog.may_print |= code._may_print
            return True
        fits = self._handle.add(native_code(code))
        self._catalog.may_print |= fits and self.queue.device._prints_by_itself and mentions_printf(code)
        return fits

    def add_folder(self, folder: str | os.PathLike[str]) -> int:
        """Notes a folder's binaries, to be loaded when they are needed, and returns how many may fit the device."""
        return self._handle.add_folder(folder)

    def module(self, file: str) -> Program:
        """The module of the file with this name, which has no folder. It is loaded now if it was not yet."""
        return Program(self._handle.module(file), self.queue.device, ())

    def kernel(self, name: str, *, file: str | None = None) -> Kernel:
        """The kernel with this name in `file`, or else in the first module that has it. `Queue.launch` takes it."""
        kernels = self._catalog.kernels
        if (name, file) not in kernels:
            handle = self._handle.kernel(name) if file is None else self._handle.module(file).kernel(name)
            kernels[name, file] = Kernel(handle, self.queue.device, self._catalog.may_print)
        return kernels[name, file]

    def passed_over(self) -> list[tuple[str, Error]]:
        """The modules that it has found not to fit the device, each with the reason."""
        return self._handle.passed_over()

    def launch(
        self, kernel: str, grid: _native.Grid, /, *args: object, file: str | None = None, **named: object
    ) -> None:
        """Finds a kernel by its name, checks the launch and starts it."""
        self._launch([Invocation(kernel, grid, *args, file=file, **named)], "none")

    def launch_all(self, invocations: Iterable[Invocation]) -> None:
        """Checks all the invocations, and only then starts them, in order."""
        self._launch(invocations, "none")

    def launch_timed(self, invocations: Iterable[Invocation]) -> Timing:
        """As `launch_all`, between two timestamps."""
        return self._launch(invocations, "all")[0]

    def launch_timed_each(self, invocations: Iterable[Invocation]) -> list[Timing]:
        """As `launch_all`, and times each kernel."""
        return self._launch(invocations, "each")

    def _launch(self, invocations: Iterable[Invocation], timing: Literal["none", "all", "each"]) -> list[Timing]:
        # The list keeps the arguments alive, since `guests` knows arrays by their identity.
        guests, invocations, device = Guests(self.queue), list(invocations), self.queue.device
        converted = [self._convert(expect(invocation, Invocation), guests) for invocation in invocations]
        with printing(self.queue, self._catalog.may_print):
            pairs = self._handle.launch(converted, timing)
        guests.hand_back()
        return [Timing(Event(start, device), Event(end, device)) for start, end in pairs]

    def _convert(self, invocation: Invocation, guests: Guests) -> _native.Invocation:
        check_launch(kernel := self.kernel(invocation._kernel, file=invocation._file), invocation._grid)
        arguments = convert_for_queue(kernel, invocation._args, invocation._named, guests)
        names = [param.name or "_" for param in kernel.params]
        return _native.Invocation(invocation._kernel, invocation._file, invocation._grid, names, arguments)

    def __str__(self) -> str:
        return self._handle.describe()

    def __repr__(self) -> str:
        return f"<anyroc.Library {self.name!r} on {self.queue.device}>"
