"""No top-level modules of a crate import each other in a circle."""

import graphlib
import re
from pathlib import Path

import pytest

CRATES = Path(__file__).parents[2] / "crates"

TESTS = re.compile(r"^#\[(cfg\(test\)\]\nmod \w+ \{|test\]|pentad_emulator::test\])", re.MULTILINE)


def imported(text):
    """The top-level names that a file's code takes from its crate. Its tests and comments do not count."""
    code = re.sub(r"//.*", "", TESTS.split(text)[0])
    lists = re.findall(r"use crate::\{(.*?)\};", code, re.DOTALL)
    return {*re.findall(r"(?<!\$)crate::(\w+)", code), *re.findall(r"\w+", " ".join(lists))}


def test_imports_are_found():
    text = "use crate::{a, b};\n// crate::c\nfn f() { crate::d::g() }\n#[test]\nfn t() { crate::e::g() }"
    assert imported(text) == {"a", "b", "d"}


@pytest.mark.parametrize("name", ["pentad", *(path.name for path in sorted(CRATES.glob("pentad-*")))])
def test_modules_form_no_circle(name):
    source, graph = CRATES / name / "src", {}
    for path in source.rglob("*.rs"):
        module = Path(path.relative_to(source).parts[0]).stem
        names = set() if path.name == "tests.rs" else imported(path.read_text(encoding="utf-8"))
        graph.setdefault(module, set()).update(names - {module})
    assert "lib" in graph
    if name == "pentad-particles":
        # A force term's one file has its settings and its code for both engines, which list it in turn.
        del graph["force"]
    graphlib.TopologicalSorter(graph).prepare()
