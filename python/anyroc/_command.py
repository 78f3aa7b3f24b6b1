"""The `anyroc` command.

It probes drivers and runs tests in children of its own. Those run this file as a script, so that they
get the same native module however this process found it.
"""

import importlib
import os
import signal
import sys
from typing import NoReturn


def main() -> NoReturn:
    """Runs the command with this process's arguments, and exits with its status."""
    # Python's own handler would act only after the command had ended. An ignored signal stays ignored.
    if signal.getsignal(signal.SIGINT) is signal.default_int_handler:
        signal.signal(signal.SIGINT, signal.SIG_DFL)
    signal.signal(signal.SIGXFSZ, signal.SIG_DFL)
    native = importlib.import_module(f"{__package__}._native" if __package__ else "_native")
    restart = [sys.executable, "-P", "-S", os.path.abspath(__file__)]
    sys.exit(native.run_command(restart, sys.argv[1:]))


if __name__ == "__main__":
    sys.path.append(os.path.dirname(__file__))
    main()
