"""Arrays of NumPy, PyTorch, CuPy, JAX or any library that speaks DLPack, as the compiled part needs them."""

import importlib
import sys
from collections.abc import Sequence
from typing import Any, Protocol, TypeAlias

import numpy as np
from numpy.typing import NDArray

from . import _native
from ._errors import InputError

Host: TypeAlias = NDArray[Any]

Place: TypeAlias = tuple[int, int] | None
"""The number of a GPU and the handle of Pentad's stream on it, or None for the CPU."""

_CUDA, _CUDA_MANAGED = 2, 13
"""DLPack's numbers for a CUDA GPU's own and managed memory."""


class _SupportsArray(Protocol):
    def __array__(self) -> Any: ...


class _SupportsDLPack(Protocol):
    def __dlpack_device__(self) -> Any: ...


Array: TypeAlias = _SupportsArray | _SupportsDLPack


def is_array(value: object) -> bool:
    """Whether a value is some library's array."""
    return hasattr(value, "__array__") or hasattr(value, "__dlpack_device__")


def gpu_of(array: Any) -> int | None:
    """The number of the CUDA GPU that holds an array."""
    if isinstance(array, np.ndarray) or not hasattr(array, "__dlpack_device__"):
        return None
    kind, number = array.__dlpack_device__()
    return int(number) if kind in (_CUDA, _CUDA_MANAGED) else None


class Library:
    """What can be done with the arrays of a library of which only DLPack is known."""

    is_mutable = True

    def to_host(self, array: Any) -> Any:
        """Something that NumPy takes."""
        if isinstance(array, _native.DeviceArray):
            return array.numpy()
        return array if hasattr(array, "__array__") or not is_array(array) else np.from_dlpack(array)

    def dense(self, array: Any, dtype: str) -> Any:
        """A copy on the same GPU, in C order and of this type, or None if the library cannot make one."""
        return None

    def empty(self, like: Any, dtype: str) -> Any:
        """Room for an array of this shape on the same GPU, or None if Pentad must find it."""
        return None

    def extremes(self, array: Any) -> tuple[float, float] | None:
        """The least and the greatest element, which are NaN if any is."""
        return None

    def adopt(self, array: Host | _native.DeviceArray, like: Any) -> Any:
        """One of Pentad's results as the library's own array."""
        if isinstance(like, np.ndarray | _native.DeviceArray) or not hasattr(like, "__array_namespace__"):
            return array
        return like.__array_namespace__().from_dlpack(array)

    def exported(self, array: Any, stream: int) -> Any:
        """A DLPack capsule, once the stream has been told to wait for the array's values."""
        try:
            # Only the capsules of DLPack 1 can say that an array is read-only.
            return array.__dlpack__(stream=stream, max_version=(1, 0))
        except TypeError:
            return array.__dlpack__(stream=stream)


class _Known(Library):
    def extremes(self, array: Any) -> tuple[float, float]:
        return float(array.min()), float(array.max())


class _Torch(_Known):
    def to_host(self, array: Any) -> Any:
        array = array.detach().cpu().resolve_conj().resolve_neg()
        return (array.float() if array.is_floating_point() and array.element_size() < 4 else array).numpy()

    def dense(self, array: Any, dtype: str) -> Any:
        return self.empty(array, dtype).copy_(array.detach())

    def empty(self, like: Any, dtype: str) -> Any:
        return like.new_empty(like.shape, dtype=getattr(sys.modules["torch"], dtype))

    def extremes(self, array: Any) -> tuple[float, float]:
        return super().extremes(array.detach())

    def adopt(self, array: Host | _native.DeviceArray, like: Any) -> Any:
        return sys.modules["torch"].from_dlpack(array)

    def exported(self, array: Any, stream: int) -> Any:
        return super().exported(array.detach().resolve_neg(), stream)


class _CuPy(_Known):
    def to_host(self, array: Any) -> Any:
        return array.get()

    def dense(self, array: Any, dtype: str) -> Any:
        with array.device:
            return array.astype(dtype, order="C")

    def empty(self, like: Any, dtype: str) -> Any:
        with like.device:
            return sys.modules["cupy"].empty(like.shape, dtype)

    def adopt(self, array: Host | _native.DeviceArray, like: Any) -> Any:
        return sys.modules["cupy"].from_dlpack(array)


class _Jax(_Known):
    is_mutable = False

    def to_host(self, array: Any) -> Any:
        return np.asarray(array.astype("float32") if array.dtype.kind == "V" else array)

    def dense(self, array: Any, dtype: str) -> Any:
        self._require(dtype)
        return array.astype(dtype, copy=True)

    def adopt(self, array: Host | _native.DeviceArray, like: Any) -> Any:
        self._require(str(array.dtype))
        library = importlib.import_module("jax.numpy")
        return (
            library.asarray(array, device=like.device)
            if isinstance(array, np.ndarray)
            else library.from_dlpack(array)
        )

    @staticmethod
    def _require(dtype: str) -> None:
        if dtype == "float64" and not sys.modules["jax"].config.jax_enable_x64:
            message = "JAX would round f64 to f32; give precision='f32', or set jax_enable_x64"
            raise InputError(message)


_LIBRARIES = {"torch": _Torch(), "cupy": _CuPy(), "jax": _Jax(), "jaxlib": _Jax()}
_OTHER = Library()


def library(array: object) -> Library:
    """The library of an array."""
    for kind in type(array).__mro__:
        if known := _LIBRARIES.get(kind.__module__.partition(".")[0]):
            return known
    return _OTHER


def on_host(array: object, name: str) -> Host:
    """An array or nested lists as NumPy's array, copied only if it lies elsewhere."""
    if type(array) is np.ndarray:
        return array
    if np.ma.is_masked(array):
        message = f"{name} has masked values; fill them"
        raise InputError(message)
    try:
        return np.asarray(library(array).to_host(array))
    except ValueError as cause:
        message = f"{name} is not an array: {cause}"
        raise InputError(message) from None


def require_real(array: Any, name: str) -> None:
    """Raise unless an array's elements are real numbers."""
    dtype = getattr(array, "dtype", "")
    is_real = array.dtype.kind in "biuf" if isinstance(array, np.ndarray) else "complex" not in str(dtype)
    if not is_real:
        message = f"{name} has the type {dtype}; give real numbers"
        raise TypeError(message)


def require_shape(shape: Sequence[int], wanted: Sequence[int], name: str) -> None:
    """Raise unless an array has the shape that is wanted."""
    if tuple(shape) != tuple(wanted):
        is_reversed = tuple(shape)[::-1] == tuple(wanted)
        remedy = "; its axes are in the reverse order" if is_reversed else ""
        message = f"{name} has the shape {tuple(shape)}, but must have {tuple(wanted)}{remedy}"
        raise InputError(message)


def dense(array: Host, dtype: str) -> Host:
    """The array in C order and of this type, copied only if it is not. What overflows becomes infinite."""
    if array.dtype == dtype and array.flags.c_contiguous and array.flags.aligned:
        return array
    with np.errstate(over="ignore", invalid="ignore"):
        return np.array(array, dtype, order="C")


def as_stored(array: Host, name: str) -> Host:
    """A setting's array in a type that holds its values. A complex one gets a last axis of 2."""
    if array.dtype.kind == "c":
        real = "float32" if array.itemsize == 8 else "float64"
        return dense(array, f"complex{16 * np.dtype(real).itemsize}").view(real).reshape(*array.shape, 2)
    require_real(array, name)
    narrow = {"b1": "uint8", "u1": "uint8", "f2": "float32", "f4": "float32"}
    return dense(array, narrow.get(array.dtype.str[1:], "float64"))


def _stream(array: Any, place: Place, name: str) -> int:
    number = gpu_of(array)
    if place is None or (place[0] != number and array.__dlpack_device__()[0] != _CUDA_MANAGED):
        own = "the CPU" if place is None else f"cuda:{place[0]}"
        message = (
            f"{name} is on cuda:{number}, but the work is on {own}; move it, or give device='cuda:{number}'"
        )
        raise InputError(message)
    return place[1]


def source(array: Any, name: str, shape: Sequence[int], dtype: str, place: Place) -> Host | _native.Lent:
    """An array to read, of this shape and type, and ready for the stream at `place` if it is on a GPU."""
    if gpu_of(array) is None:
        array = on_host(array, name)
        require_real(array, name)
        require_shape(array.shape, shape, name)
        return dense(array, dtype)
    require_real(array, name)
    owner, stream = library(array), _stream(array, place, name)
    lent = _native.Lent(owner.exported(array, stream))
    require_shape(lent.shape, shape, name)
    if lent.is_dense and lent.dtype == dtype:
        return lent
    if (copy := owner.dense(array, dtype)) is None:
        message = f"{name} must be of {dtype} and in C order; convert it with its own library"
        raise TypeError(message)
    return _native.Lent(owner.exported(copy, stream))


def target(array: Any, shape: Sequence[int], dtype: str, place: Place) -> Host | _native.Lent | None:
    """The memory of `out`, or None if it has another type or order, so that it must be assigned to."""
    owner = library(array)
    if not is_array(array) or not owner.is_mutable:
        message = f"out is a {type(array).__name__}, which cannot be written; leave it out"
        raise TypeError(message)
    require_real(array, "out")
    if (
        dtype != "uint8"
        and "float" not in str(getattr(array, "dtype", "float"))
        and not _is_swapped_float(array)
    ):
        message = f"out has the type {array.dtype}, which cannot hold the values; give floating-point numbers"
        raise TypeError(message)
    if gpu_of(array) is not None:
        lent = _native.Lent(owner.exported(array, _stream(array, place, "out")))
        require_shape(lent.shape, shape, "out")
        _require_writable(not lent.is_read_only)
        return lent if lent.is_dense and lent.dtype == dtype else None
    require_shape(array.shape, shape, "out")
    if not isinstance(array, np.ndarray):
        return None
    _require_writable(array.flags.writeable)
    return array if array.dtype == dtype and array.flags.c_contiguous and array.flags.aligned else None


def _require_writable(is_writable: bool) -> None:
    if not is_writable:
        message = "out is read-only"
        raise InputError(message)


def _is_swapped_float(array: Any) -> bool:
    return isinstance(array, np.ndarray) and array.dtype.kind == "f"


def assign(out: Any, values: Host | _native.DeviceArray) -> None:
    """Copy a result into an array of another type or order."""
    out[...] = library(out).adopt(values, out)
