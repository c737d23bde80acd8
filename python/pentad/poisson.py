"""The Poisson solver on arrays: `solve` once, or make a `Plan` and solve many times."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any, TypeVar, overload

import numpy as np

from . import _arrays, _native
from ._arrays import Array, Host
from ._errors import InputError, warn
from ._settings import put
from ._simulation import hardware

__all__ = ["Plan", "solve"]

Given = TypeVar("Given", bound=Array)
Out = TypeVar("Out", bound=Array)

_PRECISIONS = {"f32": "float32", "f64": "float64"}
_SOURCE = "poisson.source"


class Plan:
    """A solver for one grid and one kind of each face, which holds its kernels and its working memory.

    Parameters
    ----------
    like
        An array like the sources to come, which gives the shape, the precision and the GPU, or just their
        shape. Without it, give `cells`.
    precision
        "f32" or "f64". The default is "f32" for an array of at most 32-bit floats, and otherwise "f64".
    device, threads
        As for a `Simulation`.
    axes
        "zyx" if arrays are indexed `[k, j, i]`, as in `final/`, or "xyz" if `[i, j, k]`. Neither costs a
        copy. `cells`, `size` and `spacing` always have x first.
    settings
        The keys of `[poisson]` but for the source: `spacing`, `boundary`, `kernel` and the rest.
        `boundary` may be one face for all, such as "open".
    """

    def __init__(
        self,
        like: Array | Sequence[int] | None = None,
        *,
        precision: str | None = None,
        device: str | None = None,
        threads: int | None = None,
        axes: str = "zyx",
        **settings: Any,
    ) -> None:
        if axes not in ("zyx", "yx", "x", "xy", "xyz"):
            message = f"axes is {axes!r}; choose 'zyx' or 'xyz'"
            raise InputError(message)
        for key in settings.keys() & {"source", "charges", "formats"}:
            message = f"poisson.{key} is no setting of a plan; give it to a Simulation"
            raise TypeError(message)
        is_array = hasattr(like, "shape")
        if precision is None:
            dtype = getattr(like, "dtype", "")
            name = str(getattr(dtype, "name", dtype))
            precision = "f32" if "float" in name and not name.endswith(("64", "96", "128")) else "f64"
        if str(precision).lower() not in _PRECISIONS:
            message = f"precision is {precision!r}; choose 'f32' or 'f64'"
            raise InputError(message)
        if device is None and is_array and (number := _arrays.gpu_of(like)) is not None:
            device = f"cuda:{number}"
        self._dtype, self._is_reversed = _PRECISIONS[precision.lower()], axes.startswith("xy")
        shape: Any = getattr(like, "shape", like)
        if shape is not None and "cells" not in settings:
            settings["cells"] = np.atleast_1d(shape).tolist()[:: 1 if self._is_reversed else -1]
        self._settings = settings
        self._plan = _native.Plan(
            self._case(), self._dtype == "float32", *hardware(device, threads), self._is_reversed
        )
        self._shape, self._gpu = tuple(self._plan.shape), self._plan.gpu
        if shape is not None:
            _arrays.require_shape(np.atleast_1d(shape).tolist(), self._shape, _SOURCE)

    def _case(self, **more: object) -> _native.Case:
        case = _native.Case()
        lend = (lambda array: case.lend(np.ascontiguousarray(array.T))) if self._is_reversed else None
        put(case, {"poisson": {**self._settings, **more}}, lend)
        return case

    @property
    def shape(self) -> tuple[int, ...]:
        """The shape of the source and of the potential."""
        return self._shape

    @property
    def dtype(self) -> np.dtype[Any]:
        """The type of the arithmetic and of the potential."""
        return np.dtype(self._dtype)

    @property
    def device(self) -> str:
        """The device, starting with "cpu" or "cuda"."""
        return self._plan.device

    @overload
    def solve(
        self, source: Given, *, out: None = None, boundary: Mapping[str, Any] | None = None
    ) -> Given: ...
    @overload
    def solve(self, source: Array, *, out: Out, boundary: Mapping[str, Any] | None = None) -> Out: ...
    def solve(self, source: Any, *, out: Any = None, boundary: Mapping[str, Any] | None = None) -> Any:
        """The potential of a charge density, as an array of the same library on the same device, or in `out`.

        `boundary` gives walls new values from this solve on: a number or an array of the face's shape for
        any key of the boundary table, such as `{"x_max": 2.0}`. Where only a neutral source has a solution,
        its mean is left out.
        """
        given = _arrays.source(source, _SOURCE, self._shape, self._dtype, self._gpu)
        target = None if out is None else _arrays.target(out, self._shape, self._dtype, self._gpu)
        if boundary is not None:
            self._set_walls(boundary)
        if target is not None:
            if (
                isinstance(given, np.ndarray)
                and isinstance(target, np.ndarray)
                and np.may_share_memory(given, target)
            ):
                given = given.copy()
            self._solve(given, target)
        elif out is not None:
            _arrays.assign(out, self._solved(given, _arrays.gpu_of(out) is not None))
        else:
            out = self._solved_like(given, source)
        return out

    def _solved_like(self, given: Host | _native.Lent, source: Any) -> Any:
        owner, is_on_gpu = _arrays.library(source), isinstance(given, _native.Lent)
        # A library's own pool has memory at hand, which the driver would take longer to find than the solve.
        if self._gpu is not None and is_on_gpu and (room := owner.empty(source, self._dtype)) is not None:
            self._solve(given, _native.Lent(owner.exported(room, self._gpu[1])))
            return room
        return owner.adopt(self._solved(given, is_on_gpu), source)

    def _solved(self, given: Host | _native.Lent, on_gpu: bool) -> Host | _native.DeviceArray:
        if on_gpu:
            is_finite, potential = self._plan.solve_on_gpu(given)
            _require_finite(is_finite, given)
            return potential
        target = np.empty(self._shape, self._dtype)
        self._solve(given, target)
        return target

    def _solve(self, given: Host | _native.Lent, target: Host | _native.Lent) -> None:
        if isinstance(target, _native.Lent):
            _require_finite(self._plan.solve_into(given, target), given)
        else:
            _require_finite(self._plan.solve_to_host(given, target), given)

    def _set_walls(self, boundary: Mapping[str, Any]) -> None:
        """Check all of the new values, and then set them. The more specific key wins."""
        if not isinstance(boundary, Mapping):
            message = f"boundary is {boundary!r}; give a dict of values, such as {{'x_max': 2.0}}"
            raise TypeError(message)
        names = "xyz"[: len(self._shape)]
        faces: dict[str, tuple[int, int, str]] = {}
        for axis, (name, kinds) in enumerate(
            zip(names[:: -1 if self._is_reversed else 1], self._plan.walls, strict=True)
        ):
            faces |= {
                f"{name}_{end}": (axis, side, kind)
                for side, end in enumerate(("min", "max"))
                if (kind := kinds[side])
            }
        for key in boundary:
            if not any(key in (face, face[0], "all") for face in faces):
                remedy = f"the walls are {', '.join(faces)}" if faces else "the plan has none"
                message = f"poisson.boundary.{key}: this is no wall; {remedy}"
                raise InputError(message, f"poisson.boundary.{key}")
        changes = []
        for face, (axis, side, kind) in faces.items():
            if keys := [key for key in (face, face[0], "all") if key in boundary]:
                changes.append(
                    (axis, side, self._wall(boundary[keys[0]], f"poisson.boundary.{keys[0]}", axis, kind))
                )
        for change in changes:
            self._plan.set_wall(*change)

    def _wall(self, values: Any, key: str, axis: int, kind: str) -> Host | _native.Lent:
        if isinstance(values, Mapping):
            if list(values) != [kind]:
                message = f"{key}: this wall has a {kind}; make a new plan for another kind"
                raise InputError(message, key)
            values = values[kind]
        shape = [extent for other, extent in enumerate(self._shape[::-1]) if other != axis][::-1]
        if not isinstance(values, Sequence) and len(getattr(values, "shape", ())) == 0:
            values = np.broadcast_to(_arrays.on_host(values, key), shape)
        given = _arrays.source(values, key, shape, self._dtype, self._gpu)
        if isinstance(given, np.ndarray) and not np.isfinite(given).all():
            message = f"{key}: the values hold a NaN or an infinity; give finite numbers"
            raise InputError(message, key)
        return given

    def __repr__(self) -> str:
        return f"<pentad.poisson.Plan {self._shape} of {self._dtype} on {self.device}>"


def _require_finite(is_finite: bool, source: Host | _native.Lent) -> None:
    if is_finite:
        return
    message = (
        f"{_SOURCE}: it or a wall holds a NaN or an infinity, or the potential overflows; give finite numbers"
    )
    if isinstance(source, np.ndarray) and not (finite := np.isfinite(source)).all():
        place = tuple(map(int, np.unravel_index(finite.argmin(), source.shape)))
        kind = "a NaN" if np.isnan(source[place]) else "an infinity"
        message = f"{_SOURCE}: it holds {kind} at {list(place)}; give finite numbers"
    raise InputError(message, _SOURCE)


@overload
def solve(source: Given, *, out: None = None, **settings: Any) -> Given: ...
@overload
def solve(source: Array, *, out: Out, **settings: Any) -> Out: ...
def solve(source: Any, *, out: Any = None, **settings: Any) -> Any:
    """The potential of a charge density, as an array of the same library on the same device, or in `out`.

    The settings are those of `Plan`, which is much faster from the second solve on. If a source on the host
    has a net charge that its box cannot hold, a warning gives the amount that is neutralised.
    """
    if _arrays.gpu_of(source) is None and not _arrays.is_array(source):
        source = _arrays.on_host(source, _SOURCE)
    _arrays.require_real(source, _SOURCE)
    plan = Plan(source, **settings)
    if plan._plan.needs_neutrality and _arrays.gpu_of(source) is None:
        case = plan._case(source=source)
        case.put("run.precision", "f32" if plan.dtype == np.float32 else "f64")
        warn(case.warnings(hardware(None, settings.get("threads"))[1]))
    return plan.solve(source, out=out)
