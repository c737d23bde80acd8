import json
import os
import shutil
from pathlib import Path

import pytest

import pentad

FIXTURES = Path(__file__).parents[2] / "crates/pentad/tests/fixtures"


def test_a_run_takes_up_the_defaults_of_a_folder_of_format_1():
    shutil.copytree(FIXTURES / "fluid-defaults-1/checkpoint", "old.out/checkpoint")
    sim = pentad.Simulation.from_file(FIXTURES / "fluid-defaults-1/case.toml")
    with pytest.warns(pentad.PentadWarning):
        summary = sim.run("old.out", steps=250, resume=True)
    assert summary["run"]["steps"] == 250
    assert summary["fluid"]["time_step"] == pytest.approx(0.01 / 3**0.5)


def test_a_solve_resumes_unless_its_source_has_changed():
    def solve(height):
        source = f"{height}*sin(2*pi*x/8)"
        return pentad.Simulation(pentad.Poisson(cells=(8, 8), source=source)).run("out", resume=True)

    assert solve(1)["poisson"]["energy"] == solve(1)["poisson"]["energy"] > 0
    with pytest.raises(pentad.InputError, match=r"poisson\.source"):
        solve(2)


def test_saving_later_removes_the_earlier_results(vortex):
    sim = pentad.Simulation(vortex)
    sim.run("out", steps=10)
    sim.save("out")
    assert Path("out/summary.json").exists()
    sim.step(5)
    sim.save("out")
    assert not Path("out/summary.json").exists()
    assert not Path("out/final").exists()


def test_a_callback_may_change_the_working_directory(vortex, tmp_path):
    Path("elsewhere").mkdir()
    pentad.Simulation(vortex).run("out", steps=10, callback=lambda _: os.chdir(tmp_path / "elsewhere"))
    assert json.loads((tmp_path / "out/summary.json").read_text())["run"]["steps"] == 10
    assert not list((tmp_path / "elsewhere").iterdir())


@pytest.mark.filterwarnings("ignore:.*compressibility")
def test_times_an_outflow_and_an_absolute_pressure():
    faces = {"y": "wall", "x_min": {"velocity": [0.01, 0]}, "x_max": "outflow"}
    channel = pentad.Fluid(
        lattice="D2Q9", cells=(20, 10), size=(2, 1), viscosity=0.01, boundary=faces, burn_in={"time": 5.0}
    )
    summary = pentad.Simulation(channel, time=5.0, output={"series_every": {"time": 1.0}}).run("out")
    assert summary["run"]["time"] == pytest.approx(10, abs=summary["fluid"]["time_step"])
    assert "fluid.mach" in [assumption["key"] for assumption in summary["run"]["assumptions"]]

    sim = pentad.Simulation(channel.replace(boundary={**faces, "x_max": {"pressure": 101325}}))
    sim.step(50)
    pressure = sim.field("pressure")
    sim.set_field("pressure", pressure + 1e-5)
    assert sim.field("pressure") - pressure == pytest.approx(1e-5, rel=1e-3)
