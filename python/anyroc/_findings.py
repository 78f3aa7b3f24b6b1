"""The bugs that the checker finds in kernels."""

from typing import Any

from ._record import Record


class SourceLine(Record):
    """A place in a source file. `line` and `column` count from 1, and `text` is the line itself."""

    file: str
    line: int
    column: int | None
    function: str | None
    text: str | None


class Site(Record):
    """One thing that a kernel, a copy or a fill did, and where.

    `lines` has the line in the source, and then those of the calls that led there.
    """

    action: str
    kernel: str | None
    step: int | None
    work_item: tuple[int, int, int] | None
    group: tuple[int, int, int] | None
    instruction: int | None
    lines: tuple[SourceLine, ...]


class Finding(Record):
    """A bug that the checker found. `str` gives it in the manner of a compiler's message.

    `kind` is a name such as "out-of-bounds" or "race". `sites` has where it first happened, and then
    related places, such as the other side of a race.
    """

    kind: str
    message: str
    argument: str | None
    sites: tuple[Site, ...]
    count: int
    _report: str

    def __str__(self) -> str:
        return self._report


def finding_from(fields: dict[str, Any]) -> Finding:
    for site in fields["sites"]:
        site["lines"] = tuple(SourceLine(**line) for line in site["lines"])
    fields["sites"] = tuple(Site(**site) for site in fields["sites"])
    return Finding(_report=fields.pop("report"), **fields)
