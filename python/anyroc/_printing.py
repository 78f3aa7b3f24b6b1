"""Shows the text of kernels, also at exit."""

import atexit
import codecs
import contextlib
import os
import sys
from collections.abc import Iterator

from . import _native

# A character can be split between two pieces of text.
_DECODERS = [codecs.getincrementaldecoder("utf-8")("replace") for _ in range(2)]


def show(output: bytes, errors: bytes) -> None:
    """The native module calls this with the text that it has kept."""
    for text, decoder, stream in zip((output, errors), _DECODERS, (sys.stdout, sys.stderr), strict=True):
        if text and stream is not None:
            encoding = getattr(stream, "encoding", None) or "utf-8"
            # As with C's printf, a closed stream is no reason to fail the wait.
            with contextlib.suppress(OSError, ValueError):
                stream.write(decoder.decode(text).encode(encoding, "replace").decode(encoding))
                stream.flush()


@contextlib.contextmanager
def printing(queue: _native.Queue, may_print: bool) -> Iterator[None]:
    """Surrounds launches whose driver `may_print` to C's `stdout`, so that this text is shown too."""
    # A terminal shows it anyway, and the interpreter's prompt needs the real `stdout`.
    if not may_print or (sys.stdout is sys.__stdout__ and os.isatty(1)):
        yield
        return
    _native.begin_printing()
    try:
        yield
    finally:
        queue._end_printing()


atexit.register(_native.before_exit)
os.register_at_fork(after_in_child=_native.after_fork)
