"""Runs the examples, and every snippet of the manual.

A page's snippets run in order, in one scratch folder that starts with the files of `readers_files`.

- `python`: run, with the names of those before it.
- `sh`: run by bash, with `pentad` on the PATH. One that matches `NOT_RUN` is only parsed.
- `toml`: saved under the name in a first line like `# NAME.toml`, or as `snippet.toml`, and checked.
- `rust`: on a page that the crate includes it is cargo's doctest. Elsewhere it must quote the source.
- `text`: no code.
"""

import importlib.util
import os
import re
import runpy
import shlex
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import pentad

ROOT = Path(__file__).parents[2]

# These build or install, need a cluster, or take minutes.
NOT_RUN = re.compile(
    r"\b(cargo|pip|maturin|micromamba|apt-get|git|mpirun|srun|sbatch|scontrol|pentad (bench|validate))\s"
)

FLUID = """
run.steps = 100

[fluid]
lattice = "D2Q9"
cells = [32, 32]
viscosity = 0.02
boundary = { all = "wall", y_max = { wall = { velocity = [0.05, 0] } } }
"""

MOLECULE = """\
ATOM      1  O   HOH     1       0.000   0.000   0.000 -0.8340 1.7683
ATOM      2  H1  HOH     1       0.957   0.000   0.000  0.4170 0.2245
ATOM      3  H2  HOH     1      -0.240   0.927   0.000  0.4170 0.2245
"""


def snippets(page):
    """The language and the text of each fenced block."""
    return [
        (language, re.sub(rf"(?m)^{indent}", "", text))
        for indent, language, text in re.findall(r"(?ms)^( *)```(\w*)\n(.*?)^\1```$", page.read_text("utf-8"))
    ]


PAGES = [page for page in [ROOT / "README.md", *sorted(ROOT.glob("docs/**/*.md"))] if snippets(page)]


@pytest.fixture
def readers_files():
    """What the manual takes its reader to have."""
    Path("case.toml").write_text(FLUID)
    Path("protein.pqr").write_text(MOLECULE)
    np.save("start.npy", np.zeros((64, 64, 2)))
    Path("rock").mkdir()
    for number, grains in enumerate(((np.indices((60, 60, 60)) % 20 - 9.5) ** 2).sum(0) < 121):
        Image.fromarray(grains.astype("uint8")).save(f"rock/slice_{number}.tif")
    Path("lattices").mkdir()
    for number in [100, 200]:
        with Path(f"lattices/l.{number}").open("wb") as file:
            np.save(file, np.broadcast_to(np.eye(3, dtype=complex), (8, 4, 4, 4, 4, 3, 3)))


@pytest.fixture
def bash(tmp_path):
    """A shell whose `pentad` is this package's, and whose home is the scratch folder."""
    launcher = tmp_path / "bin" / "pentad"
    launcher.parent.mkdir()
    launcher.write_text(f'#!/bin/sh\nexec {shlex.quote(sys.executable)} -m pentad "$@"\n')
    launcher.chmod(0o755)
    path = os.pathsep.join([str(launcher.parent), str(Path(sys.executable).parent), os.environ["PATH"]])

    def run(script, *options):
        done = subprocess.run(
            ["bash", "-e", "-o", "pipefail", *options, "-c", script],
            env={**os.environ, "PATH": path, "HOME": str(tmp_path)},
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
        )
        assert done.returncode == 0, f"{script}\n{done.stderr}"

    return run


def is_checked_rust(page, text):
    if f'/{page.relative_to(ROOT).as_posix()}")]' in (ROOT / "crates/pentad/src/lib.rs").read_text("utf-8"):
        return True
    return any(text in source.read_text("utf-8") for source in ROOT.glob("crates/**/*.rs"))


@pytest.mark.usefixtures("readers_files")
@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.relative_to(ROOT).as_posix())
def test_the_snippets_of_a_page_run_one_after_another(page, bash, monkeypatch):
    monkeypatch.setenv("MPLBACKEND", "agg")
    names = {}
    for language, text in snippets(page):
        if language == "python":
            exec(compile(text, str(page), "exec"), names)
        elif language == "sh" and NOT_RUN.search(text):
            bash(text, "-n")
        elif language == "sh":
            bash(text)
        elif language == "toml":
            named = re.match(r"# ([\w-]+\.toml)\n", text)
            name = named[1] if named else "snippet.toml"
            Path(name).write_text(text, "utf-8")
            bash(f"pentad check {name}")
        elif language == "rust":
            assert is_checked_rust(page, text), f"this is no doctest, and not in the source:\n{text}"
        else:
            assert language == "text", f"there is no rule for a block of `{language}`:\n{text}"


@pytest.mark.parametrize("solver", sorted(kind.table for kind in pentad.Settings.__subclasses__()))
def test_each_solver_has_an_example_that_runs(solver, capsys):
    runpy.run_path(ROOT / "python" / "examples" / f"{solver}.py", run_name="__main__")
    assert capsys.readouterr().out


def test_the_citation_has_this_version():
    assert f"\nversion: {pentad.__version__}\n" in (ROOT / "CITATION.cff").read_text("utf-8")


def test_the_command_is_installed_beside_the_module():
    if Path(importlib.util.find_spec("pentad").origin).is_relative_to(ROOT / "python"):
        pytest.skip("the package is not installed")
    said = subprocess.run(
        [Path(sys.executable).with_name("pentad"), "--version"], capture_output=True, text=True
    )
    assert said.stdout.split() == ["pentad", pentad.__version__]
