"""A simulation under way."""

from __future__ import annotations

import json
import operator
import os
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeAlias, TypeVar, overload

import numpy as np

from . import _arrays, _native
from ._arrays import Array, Host
from ._errors import InputError, SimulationError, warn
from ._progress import Progress
from ._settings import Settings, put

if TYPE_CHECKING:
    from typing_extensions import Self, Unpack

    from ._tables import _OutputKeys, _RunKeys, _TuningKeys

Folder: TypeAlias = str | os.PathLike[str]
Callback: TypeAlias = Callable[["Simulation"], object]
Out = TypeVar("Out", bound=Array)

_LAST_STEP = 2**53


def count(value: Any, name: str, least: int, most: int = _LAST_STEP) -> int:
    """A whole number within its limits. It may be written as a float, such as 1e6."""
    if isinstance(value, float) and value.is_integer():
        value = int(value)
    if not hasattr(value, "__index__"):
        message = f"{name} is {value!r}; give a whole number"
        raise TypeError(message)
    if not least <= value <= most:
        message = f"{name} is {value}; give a number from {least} to {most}"
        raise InputError(message)
    return operator.index(value)


def hardware(device: str | None, threads: int | None) -> tuple[str, int | None]:
    """The device, by default that of PENTAD_DEVICE, and the threads."""
    name = os.environ.get("PENTAD_DEVICE") or "auto" if device is None else str(device)
    return name, None if threads is None else count(threads, "threads", 1, 4096)


class Simulation:
    """A simulation in memory, which writes no files unless it is saved or run into a folder.

    Parameters
    ----------
    settings
        A solver's settings, such as `Fluid(...)`.
    device
        "auto", "cpu", "cuda" or "cuda:N". The default is PENTAD_DEVICE, or "auto".
    threads
        The number of CPU threads. The default is one for each core.
    output, tuning
        The tables `[output]` and `[tuning]` of a case file.
    run
        The keys of `[run]`, such as `precision`, `seed`, `steps` and `from_`.
    """

    __module__ = "pentad"

    def __init__(
        self,
        *settings: Settings,
        device: str | None = None,
        threads: int | None = None,
        output: _OutputKeys | None = None,
        tuning: _TuningKeys | None = None,
        **run: Unpack[_RunKeys],
    ) -> None:
        self._open(_case_of(settings, output, tuning, run), hardware(device, threads), None, None)

    @classmethod
    def from_file(
        cls,
        path: Folder,
        device: str | None = None,
        *,
        threads: int | None = None,
        set: Mapping[str, object] | None = None,
        resume: Folder | None = None,
    ) -> Self:
        """The simulation of a case file.

        `set` changes dotted keys, as `--set` does, and `resume` names a folder with a checkpoint to go on
        from.
        """
        case, simulation = _native.Case(path), cls.__new__(cls)
        put(case, set or {})
        simulation._open(case, hardware(device, threads), resume, Path(path).stem)
        return simulation

    @classmethod
    def resume(
        cls,
        folder: Folder,
        *settings: Settings,
        device: str | None = None,
        threads: int | None = None,
        output: _OutputKeys | None = None,
        tuning: _TuningKeys | None = None,
        **run: Unpack[_RunKeys],
    ) -> Self:
        """Go on from the checkpoint that `save`, `run` or the command left in a folder.

        The settings are those of the folder's `case.toml`, but for the keys given here. Settings that held
        arrays must be given again, with the same physics.
        """
        stored = Path(folder, "case.toml")
        case = _case_of(settings, output, tuning, run, stored if stored.exists() or not settings else None)
        simulation = cls.__new__(cls)
        simulation._open(case, hardware(device, threads), folder, None)
        return simulation

    def _open(
        self, case: _native.Case, on: tuple[str, int | None], resumed: Folder | None, name: str | None
    ) -> None:
        self._session = _native.Session(case, *on, resumed)
        self._name = name or self._session.solver
        warn(self._session.take_warnings())

    @property
    def steps(self) -> int:
        """The number of steps taken, with the burn-in."""
        return self._session.steps()

    @property
    def time(self) -> float:
        """The time in the case's units."""
        return self._session.time()

    @property
    def device(self) -> str:
        """The device, starting with "cpu" or "cuda"."""
        return self._session.device

    @property
    def is_steady(self) -> bool:
        """Whether `until_steady` was given, and the steady state reached, or a minimiser has converged."""
        return self._session.is_steady()

    @property
    def field_names(self) -> list[str]:
        """The names that `field` takes."""
        return self._session.field_names()

    def step(
        self, steps: int = 1, *, callback: Callback | None = None, every: int = 1, progress: bool = True
    ) -> None:
        """Take so many steps, or fewer if the steady state comes first.

        `callback(sim)` is called at each multiple of `every` steps, and ends the call by raising
        `StopIteration`. Ctrl-C ends it too, at a whole step. Other threads run meanwhile.
        """
        end = self._session.steps() + count(steps, "steps", 0)
        if callback is not None or self._session.advance(end):
            self._go(end, callback, _period(callback, every), progress)

    def _go(self, end: int | None, callback: Callback | None, every: int, is_shown: bool) -> None:
        session, last = self._session, _LAST_STEP if end is None else end
        progress = Progress(session, end, is_shown)
        try:
            while True:
                stop = min(last, (session.steps() // every + 1) * every)
                is_due = stop > session.steps() and stop % every == 0
                while session.advance(stop):
                    progress.show()
                if not is_due or session.steps() < stop:
                    return
                if callback is not None:
                    callback(self)
                progress.show()
        except StopIteration:
            return
        finally:
            progress.close()

    def run(
        self,
        out: Folder | None = None,
        *,
        steps: int | None = None,
        force: bool = False,
        resume: bool = False,
        callback: Callback | None = None,
        every: int = 1,
        progress: bool = True,
    ) -> dict[str, Any]:
        """Go on to the end of the case and fill an output folder, as `pentad run` does. Returns the summary.

        `steps` replaces the case's length. A folder with another simulation's results is refused, unless
        `force` replaces them or `resume` takes up their checkpoint. The callback is that of `step`. If it
        or Ctrl-C ends the run early, the folder gets a checkpoint.
        """
        if force and resume:
            message = "force and resume exclude each other"
            raise InputError(message)
        length, period = None if steps is None else count(steps, "steps", 0), _period(callback, every)
        self._session.begin_run(
            f"{self._name}.out" if out is None else out, length, bool(force), bool(resume)
        )
        failure, is_in_callback = None, False

        def call(simulation: Simulation) -> None:
            nonlocal is_in_callback
            is_in_callback = True
            if callback is not None:
                callback(simulation)
            is_in_callback = False

        try:
            self._go(None, call, period, progress)
        except SimulationError as error:
            if is_in_callback:
                raise
            failure = str(error)
        finally:
            summary: dict[str, Any] = json.loads(self._session.end_run(failure))
            warn(self._session.take_warnings())
        return summary

    def save(self, folder: Folder, *, force: bool = False) -> None:
        """Write a checkpoint, the case and the series, for `resume`, `from_` or `pentad run --resume`.

        A folder with another simulation's results is refused, unless `force` replaces them.
        """
        self._session.save(folder, bool(force))

    @overload
    def field(self, name: str, out: None = None) -> Host: ...
    @overload
    def field(self, name: str, out: Out) -> Out: ...
    def field(self, name: str, out: Any = None) -> Any:
        """A copy of a field as in `final/`: C order, x fastest, components last.

        It is a new NumPy array, or goes into `out`, which may lie on the simulation's GPU.
        """
        shape, dtype = self._session.info(name)
        out = np.empty(shape, dtype) if out is None else out
        target = _arrays.target(out, shape, dtype, self._session.gpu)
        if isinstance(target, _native.Lent):
            self._session.read_into(name, target)
        elif target is not None:
            self._session.read(name, target)
        else:
            _arrays.assign(out, self.field(name) if _arrays.gpu_of(out) is None else self.device_field(name))
        return out

    def device_field(self, name: str) -> Host | _native.DeviceArray:
        """A copy of a field on the simulation's own device, for another library's `from_dlpack`."""
        return self.field(name) if self._session.gpu is None else self._session.read_on_gpu(name)

    def set_field(self, name: str, values: Array) -> None:
        """Replace a field that is a part of the state by an array of its shape, on the host or on the GPU.

        The step and the averages stay.
        """
        (shape, dtype), key = self._session.info(name), f"the new {name}"
        if _arrays.gpu_of(values) is None:
            values = _arrays.on_host(values, key)
        source = _arrays.source(values, key, shape, dtype, self._session.gpu)
        if dtype == "uint8":
            _require_bytes(values, key)
        if isinstance(source, _native.Lent):
            self._session.write_from(name, source, _arrays.library(values).extremes(values))
        else:
            self._session.write(name, source)

    def observables(self) -> dict[str, float]:
        """The observables now, by the names of their columns in `series.csv`."""
        return dict(self._session.observables())

    def series(self) -> dict[str, Host]:
        """The columns of `series.csv` so far, up to the present step. `pandas.DataFrame` takes them."""
        columns = dict(self._session.series())
        return {**columns, "step": columns["step"].astype(np.int64)}

    def summary(self) -> dict[str, Any]:
        """The results so far, as in `summary.json`."""
        summary: dict[str, Any] = json.loads(self._session.summary())
        return summary

    def __repr__(self) -> str:
        return f"<pentad.Simulation: {self._session.solver} at step {self.steps} on {self.device}>"

    def _repr_html_(self) -> str:
        return self._session.card()


def _period(callback: Callback | None, every: int) -> int:
    if callback is not None and not callable(callback):
        message = f"callback is a {type(callback).__name__}; give a function that takes the simulation"
        raise TypeError(message)
    return 2 * _LAST_STEP if callback is None else count(every, "every", 1)


def _require_bytes(values: Any, name: str) -> None:
    """Raise if a conversion to bytes would change any value."""
    if str(getattr(values, "dtype", "uint8")).endswith(("uint8", "bool")):
        return
    with np.errstate(invalid="ignore"):
        if not bool(((values >= 0) & (values <= 127) & (values % 1 == 0)).all()):
            message = (
                f"{name} holds a NaN, or a number that is negative, too large or not whole; give 0 and 1"
            )
            raise InputError(message)


def _case_of(
    settings: tuple[Settings, ...],
    output: Mapping[str, object] | None,
    tuning: Mapping[str, object] | None,
    run: Mapping[str, object],
    stored: Path | None = None,
) -> _native.Case:
    """The case of these tables, on top of a stored one."""
    for solver in settings:
        if not isinstance(solver, Settings):
            message = f"{solver!r} is no solver's settings; for a case file, use Simulation.from_file"
            raise TypeError(message)
    if len({solver.table for solver in settings}) < len(settings):
        message = "a solver's settings are given twice"
        raise InputError(message)
    case = _native.Case(stored)
    put(case, {solver.table: solver.to_dict() for solver in settings})
    for table, keys in {"run": run, "output": output, "tuning": tuning}.items():
        if not isinstance(keys, Mapping | None):
            message = f"{table} is a {type(keys).__name__}; give a dict"
            raise TypeError(message)
        put(case, {f"{table}.{key}": value for key, value in (keys or {}).items()})
    if {"steps", "time"} <= {key for key, value in run.items() if value is not None}:
        message = "run.time: both time and steps are given; keep one of them"
        raise InputError(message, "run.time")
    return case
