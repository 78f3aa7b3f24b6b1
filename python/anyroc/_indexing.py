"""NumPy's indexes and shapes, as far as they select one contiguous range."""

import math
import operator
from types import EllipsisType
from typing import SupportsIndex, TypeAlias

from ._errors import InvalidArgumentError

OneIndex: TypeAlias = SupportsIndex | slice | EllipsisType
Index: TypeAlias = OneIndex | tuple[OneIndex, ...]


def select(shape: tuple[int, ...], index: Index) -> tuple[int, tuple[int, ...]]:
    """The first element and the shape of the part that `index` selects."""
    parts = list(index) if isinstance(index, tuple) else [index]
    at = next((place for place, part in enumerate(parts) if part is Ellipsis), len(parts))
    given = parts[:at] + parts[at + 1 :]
    if len(given) > len(shape):
        raise IndexError(f"{len(given)} indexes are too many for a buffer of shape {shape}")
    given[at:at] = [slice(None)] * (len(shape) - len(given))
    ranges = [_range_of(part, length) for part, length in zip(given, shape, strict=True)]
    selected = tuple(len(one) for one, part in zip(ranges, given, strict=True) if isinstance(part, slice))
    if 0 in selected:
        return 0, selected
    first = last = 0
    for one, length in zip(ranges, shape, strict=True):
        first, last = first * length + one[0], last * length + one[-1]
    if last - first + 1 != math.prod(selected) or any(one[0] > one[-1] for one in ranges):
        raise InvalidArgumentError(
            f"a slice of a buffer must be contiguous, but this one of shape {shape} has gaps or runs backwards; "
            "slice whole rows, or copy a rectangle with `copy_2d`"
        )
    return first, selected


def _range_of(part: OneIndex, length: int) -> range:
    if isinstance(part, slice):
        return range(length)[part]
    if isinstance(part, bool) or not isinstance(part, SupportsIndex):
        raise TypeError(f"expected integers and slices as a buffer's index, but got {type(part).__name__}")
    number = operator.index(part)
    if not -length <= number < length:
        raise IndexError(f"index {number} is out of bounds for an axis of length {length}")
    return range(number % length, number % length + 1)


def fit(size: int, lengths: tuple[int, ...]) -> tuple[int, ...]:
    """The shape of `size` elements that `lengths` asks for, one of which may be -1."""
    shape, known = lengths, -math.prod(lengths)
    if lengths.count(-1) == 1 and known > 0:
        shape = tuple(size // known if length == -1 else length for length in lengths)
    if math.prod(shape) != size or any(length < 0 for length in shape):
        raise InvalidArgumentError(f"cannot give the shape {lengths} to {size} elements")
    return shape
