"""The forms that each setting can take, from the JSON schema of the Rust settings."""

import json
from collections.abc import Iterable, Iterator
from typing import Any, TypeAlias

from . import _native

Node: TypeAlias = dict[str, Any]

ROOT: Node = json.loads(_native.schema())

COMMON_TABLES = ("run", "output", "tuning")
"""The tables of a case that belong to no solver."""

FILE = "ArraySource"
"""The type of a setting that takes a file or an array."""


def referent(node: Node) -> str | None:
    """The name of the type that a node refers to."""
    reference: str | None = node.get("$ref")
    return reference and reference.removeprefix("#/$defs/")


def choices(node: Node) -> list[Node]:
    """A node's alternatives, without the one for an absent value."""
    return [choice for choice in node.get("oneOf") or node.get("anyOf") or [] if choice.get("type") != "null"]


def kinds(node: Node) -> list[str]:
    """The JSON types that a plain node admits."""
    kind = node.get("type", [])
    return [kind] if isinstance(kind, str) else [name for name in kind if name != "null"]


def _plain(node: Node) -> Iterator[Node]:
    name = referent(node)
    if name is not None and name != FILE:
        yield from _plain(ROOT["$defs"][name])
    elif choices(node):
        for choice in choices(node):
            yield from _plain(choice)
    else:
        yield node


class Forms:
    """All that one place in a case admits. A place that does not exist admits nothing."""

    def __init__(self, nodes: Iterable[object]) -> None:
        self.nodes = [plain for node in nodes if isinstance(node, dict) for plain in _plain(node)]

    def key(self, name: str) -> "Forms":
        """The place of a table's key."""
        return Forms(
            node.get("properties", {}).get(name.lower(), node.get("additionalProperties"))
            for node in self.nodes
        )

    def entry(self) -> "Forms":
        """The place of a list's entries."""
        return Forms(
            item for node in self.nodes for item in [node.get("items"), *node.get("prefixItems", [])]
        )

    def at(self, dotted: str) -> "Forms":
        """The place of a dotted key."""
        forms = self
        for name in dotted.split("."):
            forms = forms.entry() if name.isdigit() and forms.takes_list else forms.key(name)
        return forms

    def has(self, name: str) -> bool:
        """Whether a table here can have this key."""
        return any(name in node.get("properties", {}) for node in self.nodes)

    @property
    def takes_list(self) -> bool:
        """Whether a list can stand here."""
        return any("array" in kinds(node) for node in self.nodes)

    @property
    def takes_file(self) -> bool:
        """Whether the name of a file can stand here."""
        return any(referent(node) == FILE for node in self.nodes)


CASE = Forms([ROOT])


def table(name: str) -> Node:
    """The schema of one of a case's tables."""
    return CASE.key(name).nodes[0]


def solvers() -> dict[str, str]:
    """The name of each solver's class, by that of its table."""
    return {name: name.capitalize() for name in ROOT["properties"] if name not in COMMON_TABLES}
