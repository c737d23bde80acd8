"""The exceptions and the warning."""

import sys
import warnings
from collections.abc import Iterable
from types import FrameType


class _Keyed(Exception):  # noqa: N818
    def __init__(self, message: str, key: str | None = None) -> None:
        super().__init__(message)
        self.key = key
        """The dotted key of the setting at fault, if one is."""


class InputError(_Keyed, ValueError):
    """The settings or an input are wrong, and no work was done. The command would exit with status 2."""

    __module__ = "pentad"


class SimulationError(_Keyed, RuntimeError):
    """The work was started and failed: it diverged, or a device or a disk let it down."""

    __module__ = "pentad"


class PentadWarning(UserWarning):
    """A setting is allowed but probably unwise, or a result should be doubted."""

    __module__ = "pentad"


def warn(messages: Iterable[str]) -> None:
    """Issue warnings that point at the line which called into the package."""
    level = 1
    frame: FrameType | None = sys._getframe()
    while frame is not None and frame.f_globals.get("__package__") == __package__:
        level, frame = level + 1, frame.f_back
    for message in messages:
        warnings.warn(message, PentadWarning, stacklevel=level)
