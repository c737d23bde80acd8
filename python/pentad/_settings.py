"""Python's values as those of a case file."""

import keyword
import numbers
import os
from collections.abc import Callable, Mapping, Sequence
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np

from . import _arrays, _native
from ._arrays import Host
from ._schema import CASE, Forms

if TYPE_CHECKING:
    from typing_extensions import Self


def python_name(key: str) -> str:
    """The name of a key as an argument, such as `from_`."""
    return f"{key}_" if keyword.iskeyword(key) else key


def _case_name(name: object) -> str:
    text = str(name)
    return text[:-1] if text.endswith("_") and keyword.iskeyword(text[:-1]) else text


class Translator:
    """Turns values into those that TOML has. `lend` gives the text that stands for an array."""

    def __init__(self, lend: Callable[[Host], str]) -> None:
        self._lend = lend

    def value(self, value: object, key: str, forms: Forms) -> object:
        """The value for the place with this dotted key."""
        if forms.has("all") and not _is_table_of_faces(value, forms):
            value = {"all": value}
        if isinstance(value, os.PathLike):
            return self._file(os.fsdecode(value), forms)
        if isinstance(value, np.generic):
            value = value.item()
        if isinstance(value, bool | int | str):
            return value
        if isinstance(value, numbers.Real):
            return float(value)
        if isinstance(value, Mapping):
            given = {_case_name(name): inner for name, inner in value.items() if inner is not None}
            return {
                name: self.value(inner, f"{key}.{name}", forms.key(name)) for name, inner in given.items()
            }
        if _arrays.is_array(value):
            return self._array(_arrays.on_host(value, key), key, forms)
        if isinstance(value, Sequence) and not isinstance(value, bytes):
            if not forms.takes_list and _takes_array(forms):
                return self._array(_arrays.on_host(value, key), key, forms)
            entry = forms.entry()
            return [self.value(inner, f"{key}.{index}", entry) for index, inner in enumerate(value)]
        message = f"{key}: {type(value).__name__} is not a number, a string, a list, a dict or an array"
        raise TypeError(message)

    def _array(self, array: Host, key: str, forms: Forms) -> object:
        if array.ndim == 0 or not _takes_array(forms) or (array.ndim == 1 and forms.takes_list):
            return self.value(array.tolist(), key, forms)
        return self._file(self._lend(_arrays.as_stored(array, key)), forms)

    @staticmethod
    def _file(name: str, forms: Forms) -> object:
        return {"file": name} if forms.has("file") and not forms.takes_file else name


def _takes_array(forms: Forms) -> bool:
    """Whether a file can stand here: by its name, as `{ file = … }`, or as the one entry of a list."""
    return any(place.takes_file for place in [forms, forms.key("file"), forms.entry()])


def _is_table_of_faces(value: object, forms: Forms) -> bool:
    """Whether a value is a table of faces, and not one face for all of them."""
    return isinstance(value, Mapping) and not any(forms.key("all").has(str(name)) for name in value)


def put(
    case: _native.Case, settings: Mapping[str, object], lend: Callable[[Host], str] | None = None
) -> None:
    """Set dotted keys of a case, or remove those whose value is None."""
    translator = Translator(lend or case.lend)
    for name, value in settings.items():
        key = ".".join(map(_case_name, name.split(".")))
        case.put(key, None if value is None else translator.value(value, key, CASE.at(key)))


class Settings:
    """One solver's table of a case file.

    Unknown keys and values of the wrong type are refused at once, and the rest when a `Simulation` is made.
    Arrays are read then too.
    """

    __module__ = "pentad"
    __slots__ = ("_values",)

    table: ClassVar[str]
    """The name of the table."""

    def __init__(self, **values: Any) -> None:
        self._values = values
        case = _native.Case()
        put(case, {self.table: values}, lambda _: "an array")
        case.check()

    def replace(self, **changes: Any) -> "Self":
        """The same settings but for these keys. None removes one."""
        return type(self)(**{**self._values, **changes})

    def to_dict(self) -> dict[str, Any]:
        """The keys that were given."""
        return dict(self._values)

    def __repr__(self) -> str:
        def shown(value: object) -> str:
            return f"<array {tuple(value.shape)}>" if hasattr(value, "shape") and value.shape else repr(value)

        arguments = ", ".join(f"{key}={shown(value)}" for key, value in self._values.items())
        return f"{type(self).__name__}({arguments})"
