"""The `pentad` command."""

import signal
import sys

from ._native import command


def main() -> int:
    """Run the command line, and return its exit status."""
    # The command has handlers of its own, and Python's would wait until it returns.
    if signal.getsignal(signal.SIGINT) is signal.default_int_handler:
        signal.signal(signal.SIGINT, signal.SIG_DFL)
    return command(["pentad", *sys.argv[1:]])


if __name__ == "__main__":
    sys.exit(main())
