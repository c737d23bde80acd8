"""A class of settings for each solver that the compiled part knows. `_tables.pyi` has their types."""

from . import _schema, _stubs
from ._settings import Settings

for _table, _name in _schema.solvers().items():
    _members = {
        "table": _table,
        "__doc__": _stubs.docstring(_table),
        "__signature__": _stubs.signature(_table),
    }
    globals()[_name] = type(_name, (Settings,), {**_members, "__module__": "pentad", "__slots__": ()})

__all__ = list(_schema.solvers().values())
