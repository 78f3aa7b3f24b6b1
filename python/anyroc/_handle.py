"""What all handles share, and the checks of their plain arguments."""

import operator
import sys
from typing import NoReturn, SupportsIndex, TypeVar

from ._errors import InvalidArgumentError

T = TypeVar("T")


class Handle:
    """An object of a device, which means nothing in another process."""

    def __reduce__(self) -> NoReturn:
        raise TypeError(
            f"cannot pickle or copy an anyroc.{type(self).__name__}, which belongs to one process's device; "
            "send NumPy arrays, a Source or a program's binary, and open a device in the other process"
        )


def expect(value: object, kind: type[T], cure: str = "") -> T:
    """Returns `value`, or raises a TypeError unless it is one of our `kind`."""
    if not isinstance(value, kind):
        raise TypeError(f"expected an anyroc.{kind.__name__}, but got {type(value).__name__}{cure and '; '}{cure}")
    return value


def count(value: SupportsIndex, what: str, greatest: int = sys.maxsize) -> int:
    """Returns `value` as an integer from 0 to `greatest`."""
    number = operator.index(value)
    if not 0 <= number <= greatest:
        raise InvalidArgumentError(f"expected {what} from 0 to {greatest}, but got {number}")
    return number
