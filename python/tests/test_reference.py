"""Each solver against the reference data, and against the command."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import pentad


@pytest.fixture
def case(shared, command):
    def run(name):
        """Runs a shared case both ways, holds the results equal, and gives the simulation."""
        path = shared / "cases" / f"{name}.toml"
        command("run", path, "--out", "theirs")
        sim = pentad.Simulation.from_file(path)
        solver, summary = name.partition("_")[0], sim.run()
        assert summary[solver] == json.loads(Path("theirs/summary.json").read_text())[solver]
        for field in sim.field_names:
            assert np.array_equal(sim.field(field), np.load(f"theirs/final/{field}.npy"))
        assert {file.name for file in Path(f"{name}.out").iterdir()} == {
            file.name for file in Path("theirs").iterdir()
        }
        assert solver in sim._repr_html_()
        return sim

    return run


def test_fluid(case, shared):
    sim, stem = case("fluid_periodic"), shared / "reference/fluid/d2q9_bgk_32x24"
    for values, name in [(sim.field("density"), "rho"), (sim.field("velocity")[..., 1], "uy")]:
        np.testing.assert_allclose(values, np.load(f"{stem}_{name}.npy"), rtol=0, atol=1e-12)


def test_spins(shared, command):
    spins = pentad.Spins(sites=(16, 16), temperatures=[2.0, 2.5], start="aligned", burn_in=500, replicas=8)
    results = pd.DataFrame(pentad.Simulation(spins, seed=1).run("ours", steps=8000)["spins"]["results"])
    exact = pd.read_csv(shared / "reference/spins/ising2d_kaufman.csv")
    exact = exact[exact.L == 16].set_index("T").loc[results.temperature]
    assert (
        abs(results.e.to_numpy() - exact.e.to_numpy()) < 4 * results.e_err
    ).all() and results.e_err.max() < 3e-3
    command("run", "ours/case.toml", "--out", "theirs")
    assert Path("ours/results.csv").read_bytes() == Path("theirs/results.csv").read_bytes()


@pytest.mark.filterwarnings("ignore:.*net charge")
def test_poisson(case, shared):
    stem = shared / "reference/poisson/sphere_24x20x18_h0.75"
    for potential in [
        case("poisson_periodic").field("potential"),
        pentad.poisson.solve(np.load(f"{stem}_source.npy"), spacing=0.75),
    ]:
        np.testing.assert_allclose(potential, np.load(f"{stem}_phi.npy"), rtol=0, atol=1e-13)


@pytest.mark.parametrize(("name", "stem"), [("particles_lj", "lj_melt"), ("particles_polymer", "kg_melt")])
@pytest.mark.filterwarnings("ignore:.*too few samples")
def test_particles(case, shared, name, stem):
    sim = case(name)
    lines = (shared / f"reference/particles/{stem}.dump").read_text().splitlines()
    last = np.loadtxt(lines[-sim.summary()["particles"]["count"] :])
    for field, expected in zip(["position", "velocity", "force"], np.hsplit(last[:, 1:], 3), strict=True):
        np.testing.assert_allclose(sim.field(field), expected, rtol=0, atol=1e-9)


def test_qcd_force(case, shared):
    expected = np.load(shared / "reference/qcd/force_4x4x4x4/mom_out.npy")
    np.testing.assert_allclose(case("qcd_force").field("momenta"), expected, rtol=0, atol=1e-12)


def test_qcd_measurements(case, shared):
    with pytest.warns(pentad.PentadWarning, match="before it reaches t0"):
        pion = case("qcd_measure").summary()["qcd"]["pion"]
    known = json.loads((shared / "reference/qcd/quark_observables.json").read_text())
    (milc,) = (row for row in known if (row["config"], row["action"]) == ("lat.sample.l8888", "hisq"))
    np.testing.assert_allclose(pion, milc["pion_milc"], rtol=1e-6)
