"""Batches and graphs: work that is recorded once and replayed."""

import operator
from collections.abc import Callable, Mapping, Sequence
from typing import TYPE_CHECKING, Any, TypeVar

from . import _native
from ._arguments import Arguments, Converted, Variable, check_launch, convert, convert_all, index_of
from ._buffer import Buffer, expect_buffer
from ._copies import check_sides, fill_pattern
from ._errors import Error, InvalidArgumentError
from ._event import Event
from ._handle import Handle, expect
from ._kernel import Kernel

if TYPE_CHECKING:
    from ._device import Device

T = TypeVar("T")


class Step(Handle):
    """A step of a `Batch`: a launch that can be changed, or a timestamp."""

    def __init__(self, handle: _native.Step, kernel: Kernel | None) -> None:
        self._handle, self._kernel = handle, kernel

    def __repr__(self) -> str:
        return f"<anyroc.Step {f'that launches {self._kernel.name}' if self._kernel else 'that is a timestamp'}>"


class _Typed:
    """A variable, as the parameters of one type take it. A Python number has no type until then."""

    def __init__(self, kernel: Kernel, index: int, value: object) -> None:
        self.kernel, self.index = kernel, index
        self.value = convert(kernel, index, value, None)
        self.handle = _native.Variable(self.value)


class _Conversion:
    """The arguments of one change. The batch learns of their variables only once the change is accepted."""

    def __init__(self, batch: "Batch", kernel: Kernel) -> None:
        self._batch, self._kernel = batch, kernel
        self._new: dict[tuple[Variable, object], _Typed] = {}

    def one(self, index: int, value: object) -> Converted:
        if not isinstance(value, Variable):
            return convert(self._kernel, index, value, None)
        param = self._kernel.params[index]
        key = (param.kind, param.size, param.type_name, param._number, param._pointee)
        typed = self._batch._typed.get(value, {}).get(key) or self._new.get((value, key))
        if typed is None:
            typed = self._new[value, key] = _Typed(self._kernel, index, self._batch._values.get(value, value))
        return typed.handle

    def all(self, args: Sequence[object], named: Mapping[str, Any]) -> Arguments:
        return convert_all(self._kernel, args, named, self.one, None)

    def commit(self) -> None:
        for (variable, key), typed in self._new.items():
            self._batch._typed.setdefault(variable, {})[key] = typed


class Batch(Handle):
    """Launches, copies and fills that are checked once, for `Queue.replay`. It keeps its buffers alive.

    The steps of a `Device.batch` run in order, and those of a `Device.graph` in any order that their buffers
    allow. `launch`, `copy` and `fill` are as on a queue, so one function can serve for both. Replays that
    have been started keep their arguments, and a change that is refused leaves the batch as it was.
    """

    def __init__(self, handle: _native.Batch, device: "Device") -> None:
        self.device = device
        self._handle = handle
        self._may_print = False
        self._typed: dict[Variable, dict[object, _Typed]] = {}
        self._values: dict[Variable, object] = {}

    def launch(self, kernel: Kernel, grid: _native.Grid, /, *args: object, **named: object) -> Step:
        """Checks a launch, as `Queue.launch` does, and records it."""
        check_launch(kernel, grid)
        conversion = _Conversion(self, kernel)
        step = self._handle.launch(kernel, grid, conversion.all(args, named))
        conversion.commit()
        self._may_print |= kernel._may_print
        return Step(step, kernel)

    def update(self, step: Step, grid: _native.Grid, /, *args: object, **named: object) -> None:
        """Gives a recorded launch a new grid and new arguments."""
        check_launch(kernel := _kernel_of(step), grid)
        conversion = _Conversion(self, kernel)
        self._handle.update(step._handle, grid, conversion.all(args, named))
        conversion.commit()

    def set_argument(self, step: Step, param: int | str, value: object) -> None:
        """Changes one argument of a recorded launch, which `param` names or counts from 0."""
        kernel = _kernel_of(step)
        index = index_of(kernel, param) if isinstance(param, str) else operator.index(param)
        if not 0 <= index < len(kernel.params):
            raise InvalidArgumentError(f"cannot set argument {index} of {kernel.name}, which has {len(kernel.params)}")
        conversion = _Conversion(self, kernel)
        self._handle.set_argument(step._handle, index, conversion.one(index, value))
        conversion.commit()

    def set(self, variable: Variable, value: object) -> None:
        """Gives `variable` a new value in every step that has it, and in those that get it later."""
        if expect(variable, Variable) not in self._typed:
            raise InvalidArgumentError("no step of this batch has this variable; pass it to a launch first")
        changes = [(typed, convert(typed.kernel, typed.index, value, None)) for typed in self._typed[variable].values()]
        for done, (typed, converted) in enumerate(changes):
            try:
                self._handle.set(typed.handle, converted)
            except Error:
                for changed, _ in changes[:done]:
                    self._handle.set(changed.handle, changed.value)
                raise
        for typed, converted in changes:
            typed.value = converted
        self._values[variable] = value

    def copy(self, to: Buffer, source: Buffer) -> None:
        """Records a copy between two buffers of its device."""
        check_sides(expect_buffer(to), expect_buffer(source))
        self._handle.copy(to, source)

    def fill(self, buffer: Buffer, value: object) -> None:
        """Records a fill."""
        self._handle.fill(buffer, fill_pattern(buffer, value))

    def read_back(self, buffer: Buffer) -> Buffer:
        """Records a copy into a new host buffer, and returns that. Its `host_read` waits for the latest replay."""
        return Buffer(self._handle.read_back(expect_buffer(buffer)), self.device, buffer.shape, buffer.dtype)

    def timestamp(self) -> Step:
        """Records a point at which each replay notes the device's clock, for `event`."""
        return Step(self._handle.timestamp(), None)

    def event(self, step: Step) -> Event:
        """The event of a timestamp in the latest replay."""
        return Event(self._handle.event(expect(step, Step)._handle), self.device)

    def capture(self, submit: Callable[[int], T], *buffers: Buffer) -> T:
        """On `hip`, calls `submit` with a stream, and records the work that another library puts into it.

        The step counts as a use of `buffers`. `submit` must keep to the vendor's rules for stream capture.
        """
        return self._handle.capture(submit, [expect_buffer(buffer) for buffer in buffers])

    def __repr__(self) -> str:
        kind, _, details = self._handle.describe().partition("(")
        return f"<anyroc.Batch{', a graph,' * (kind == 'Graph')} of {details[:-1]}>"


def _kernel_of(step: Step) -> Kernel:
    kernel = expect(step, Step)._kernel
    if kernel is None:
        raise InvalidArgumentError("expected a step that is a launch, but got a timestamp")
    return kernel
