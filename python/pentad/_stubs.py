"""Docstrings, signatures and type stubs of the settings, from their schema."""

import inspect
import keyword
import textwrap

from ._schema import COMMON_TABLES, FILE, ROOT, Forms, Node, choices, kinds, referent, solvers, table
from ._settings import python_name

_SCALARS = {"boolean": "bool", "integer": "int", "number": "float", "string": "str"}

_HEAD = '''"""Made from the Rust settings: PENTAD_REFRESH=1 pytest python/tests/test_settings.py"""

from collections.abc import Mapping, Sequence
from os import PathLike
from typing import Literal, TypeAlias, TypedDict

from typing_extensions import Required

from ._arrays import Array
from ._settings import Settings

'''


def _wrapped(node: Node, indent: str = "") -> str:
    paragraphs = node.get("description", "").split("\n\n")
    filled = (
        textwrap.fill(text, 100, initial_indent=indent, subsequent_indent=indent) for text in paragraphs
    )
    return "\n\n".join(filled)


def docstring(name: str) -> str:
    """The description of a table and of each of its keys."""
    node = table(name)
    lines: list[str] = []
    for key, value in node["properties"].items():
        words = [repr(form["const"]) for form in Forms([value]).nodes if "const" in form]
        words += [f"{{{kind!r}: ...}}" for form in Forms([value]).nodes for kind in _kind_of(form)]
        listed = _wrapped({"description": f"Choices: {', '.join(words)}."}, "    ") if len(words) > 1 else ""
        lines += filter(None, [python_name(key), _wrapped(value, "    "), listed])
    return "\n".join([_wrapped(node), "", "Parameters", "----------", *lines])


def _kind_of(form: Node) -> list[str]:
    """The kind of a choice with parameters, which is a table with that one key."""
    keys = list(form.get("properties", {}))
    return keys if len(keys) == 1 and form.get("required") == keys else []


def signature(name: str) -> inspect.Signature:
    """The keyword arguments of a table."""
    node, parameter = table(name), inspect.Parameter
    defaults = {
        key: parameter.empty if key in node.get("required", []) else None for key in node["properties"]
    }
    return inspect.Signature(
        [
            parameter(python_name(key), parameter.KEYWORD_ONLY, default=default)
            for key, default in defaults.items()
        ]
    )


class _Types:
    """Type expressions for nodes, and the definitions that they need."""

    def __init__(self) -> None:
        self.definitions: dict[str, str] = {}

    def of(self, node: Node, hint: str) -> str:
        """The type of a node. A table that has no name of its own takes the hint."""
        return " | ".join(dict.fromkeys(self._members(node, hint)))

    def _members(self, node: Node, hint: str) -> list[str]:
        if (name := referent(node)) is not None:
            return [self._named(name), *(["PathLike[str]", "Array"] if name == FILE else [])]
        if choices(node):
            return [member for choice in choices(node) for member in self._members(choice, hint)]
        if "const" in node or "enum" in node:
            return [
                f"Literal[{word!r}]" for word in node.get("enum", [node.get("const")]) if word is not None
            ]
        return [member for kind in kinds(node) for member in self._of_kind(node, kind, hint)]

    def _of_kind(self, node: Node, kind: str, hint: str) -> list[str]:
        if kind == "array":
            entries = [node["items"]] if "items" in node else node["prefixItems"]
            return [f"Sequence[{self.of({'anyOf': entries}, hint)}]", "Array"]
        if kind != "object":
            return [_SCALARS[kind], *(["PathLike[str]"] if hint.endswith(("File", "From")) else [])]
        if "properties" not in node:
            return [f"Mapping[str, {self.of(node['additionalProperties'], hint)}]"]
        members = [self.table(node, hint + "".join(map(_camel, _kind_of(node))) + "Table")]
        for choice in _kind_of(node):
            parameters = Forms([node["properties"][choice]]).nodes
            if any("properties" in form and not form.get("required") for form in parameters):
                members.append(f"Literal[{choice!r}]")
        if "all" in node["properties"]:
            members.append(self.of(node["properties"]["all"], hint))
        return members + (["PathLike[str]", "Array"] if Forms([node]).key("file").takes_file else [])

    def _named(self, name: str) -> str:
        if f"_{name}" not in self.definitions:
            self.definitions[f"_{name}"] = ""
            self.definitions[f"_{name}"] = f"_{name}: TypeAlias = {self.of(ROOT['$defs'][name], name)}\n"
        return f"_{name}"

    def table(self, node: Node, name: str, as_arguments: bool = False) -> str:
        """Define a typed dict."""
        fields = {}
        for key, value in node["properties"].items():
            kind = self.of(value, name.removesuffix("Table") + _camel(key))
            fields[python_name(key) if as_arguments else key] = (
                f"Required[{kind}]" if key in node.get("required", []) else f"{kind} | None"
            )
        if any(map(keyword.iskeyword, fields)):
            entries = ", ".join(f"{key!r}: {kind}" for key, kind in fields.items())
            definition = f"_{name} = TypedDict('_{name}', {{{entries}}}, total=False)\n"
        else:
            lines = "".join(f"    {key}: {kind}\n" for key, kind in fields.items())
            definition = f"class _{name}(TypedDict, total=False):\n{lines}"
        self.definitions[f"_{name}"] = definition
        return f"_{name}"


def _camel(key: str) -> str:
    return key.title().replace("_", "")


def stub() -> str:
    """The text of `_tables.pyi`, before it is formatted."""
    types, classes = _Types(), []
    for name in COMMON_TABLES:
        types.table(table(name), f"{_camel(name)}Keys", as_arguments=name == "run")
    for name, title in solvers().items():
        node, parameters = table(name), []
        for key, value in node["properties"].items():
            rest = "" if key in node.get("required", []) else " | None = None"
            parameters.append(f"{python_name(key)}: {types.of(value, title + _camel(key))}{rest}")
        text = textwrap.indent(docstring(name).replace("\\", "\\\\"), "    ").lstrip()
        classes.append(
            f'class {title}(Settings):\n    """{text}\n    """\n\n'
            f"    def __init__(self, *, {', '.join(parameters)}) -> None: ...\n"
        )
    names = f"__all__ = {sorted(solvers().values())!r}\n"
    return _HEAD + "\n".join([names, *types.definitions.values(), *classes])
