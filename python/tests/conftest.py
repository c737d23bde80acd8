import os
import subprocess
import sys
from pathlib import Path

import pytest

import pentad


@pytest.fixture(autouse=True)
def in_a_folder_of_its_own(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def shared():
    if "PENTAD_SHARED" not in os.environ:
        pytest.skip("needs the reference data, in PENTAD_SHARED")
    return Path(os.environ["PENTAD_SHARED"])


@pytest.fixture
def command():
    def run(*words, status=0):
        done = subprocess.run(
            [sys.executable, "-m", "pentad", *map(str, words)], capture_output=True, text=True
        )
        assert done.returncode == status, done.stderr
        return done

    return run


@pytest.fixture
def vortex():
    velocity = ["0.05*sin(2*pi*x/24)*cos(2*pi*y/16)", "0.01 - 0.03*cos(2*pi*x/24)*sin(2*pi*y/16)"]
    return pentad.Fluid(lattice="D2Q9", cells=(24, 16), omega=1.6, initial={"velocity": velocity})
