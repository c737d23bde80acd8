"""Shows how far a long call has come: one line that is rewritten on a terminal or in a notebook."""

import sys
import time

from . import _native

_FIRST_LINE = 2.0
_LONGEST_SILENCE = 300.0


class Progress:
    """The progress towards step `end`, or the end of the run. In a log, its lines come ever more rarely."""

    def __init__(self, session: _native.Session, end: int | None, is_shown: bool) -> None:
        session.watch(end)
        self._session = session
        self._start = time.monotonic()
        self._next = _FIRST_LINE if is_shown and sys.stderr is not None else float("inf")
        self._width = 0

    def show(self) -> None:
        """Show the present step, if it is time to."""
        elapsed = time.monotonic() - self._start
        if elapsed < self._next:
            return
        text = self._session.progress()
        if sys.stderr.isatty() or "ipykernel" in sys.modules:
            print(f"\r{text:{self._width}}", end="", file=sys.stderr, flush=True)
            self._width, self._next = len(text), elapsed + 0.2
        else:
            print(text, file=sys.stderr, flush=True)
            self._next = elapsed + min(max(elapsed / 2, _FIRST_LINE), _LONGEST_SILENCE)

    def close(self) -> None:
        """Take the line away."""
        if self._width:
            print(f"\r{'':{self._width}}\r", end="", file=sys.stderr, flush=True)
