import ast
import inspect
import json
import os
import pickle
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import pentad
from pentad import _stubs

STUB = Path(__file__).parents[1] / "pentad" / "_tables.pyi"


def test_the_stubs_are_those_of_the_rust_settings():
    if "PENTAD_REFRESH" in os.environ:
        STUB.write_text(_stubs.stub(), encoding="utf-8")
        subprocess.run([sys.executable, "-m", "ruff", "format", STUB], check=True)
    kept, current = (ast.dump(ast.parse(text)) for text in [STUB.read_text(encoding="utf-8"), _stubs.stub()])
    assert kept == current, "the stubs are out of date: run this test with PENTAD_REFRESH=1"


def test_every_solver_has_a_class_that_lists_its_keys(command):
    solvers = next(line for line in command("info").stdout.splitlines() if line.startswith("Solvers"))
    for name in solvers.replace(",", "").split()[1:]:
        kind = getattr(pentad, name.capitalize())
        assert kind.table == name and kind.__name__ in pentad.__all__
        assert all(f"\n{key}\n    " in kind.__doc__ for key in inspect.signature(kind).parameters)


@pytest.mark.parametrize(
    ("values", "text"),
    [
        ({"omgea": 1.5}, "omgea = 1.5"),
        ({"omega": 2.5}, "omega = 2.5"),
        ({"omega": float("nan")}, "omega = nan"),
        ({"omega": "fast"}, "omega = 'fast'"),
        ({"omega": 1, "boundary": {"x_min": "wall"}}, "omega = 1\nboundary.x_min = 'wall'"),
        ({"omega": 1, "boundary": {"top": "wall"}}, "omega = 1\nboundary.top = 'wall'"),
    ],
)
def test_errors_are_those_of_the_command(command, values, text):
    Path("case.toml").write_text(f"run.steps = 1\n[fluid]\nlattice = 'D2Q9'\ncells = [8, 8]\n{text}")
    said = command("check", "case.toml", status=2).stderr
    with pytest.raises(ValueError) as caught:
        pentad.Simulation(pentad.Fluid(lattice="D2Q9", cells=(8, 8), **values))
    assert said.startswith(f"error: {caught.value}\n") and str(caught.value).startswith(caught.value.key)
    with pytest.raises(pentad.InputError) as caught:
        pentad.Simulation.from_file("case.toml")
    assert said == f"error: {caught.value}\n"


def test_values_that_are_no_settings_are_named(vortex):
    with pytest.raises(TypeError, match=r"fluid\.initial\.density: object"):
        vortex.replace(initial={"density": object()})
    with pytest.raises(ValueError, match=r"run\.sead: unknown key; did you mean `seed`"):
        pentad.Simulation(vortex, sead=1)
    with pytest.raises(ValueError, match=r"run\.seed"):
        pentad.Simulation(vortex, seed=2**70)
    with pytest.raises(TypeError, match="from_file"):
        pentad.Simulation("case.toml")
    with pytest.raises(ValueError, match="threads"):
        pentad.Simulation(vortex, threads=0)
    with pytest.raises(ValueError, match="gpu9"):
        pentad.Simulation(vortex, device="gpu9")


def test_settings_travel_to_other_processes(vortex):
    copy = pickle.loads(pickle.dumps(vortex.replace(omega=None, viscosity=0.1)))
    assert isinstance(copy, pentad.Fluid) and copy.to_dict()["viscosity"] == 0.1


def layouts(array):
    yield array
    yield np.asfortranarray(array)
    yield array.astype(">f8")
    yield array.astype(np.float32)
    yield array.astype(np.longdouble)
    yield np.repeat(array, 2, axis=0)[::2]
    yield array[::-1].copy()[::-1]
    yield np.frombuffer(b" " + array.tobytes(), offset=1).reshape(array.shape)
    yield array.tolist()


def test_an_array_in_any_layout_stands_for_a_file(vortex):
    density = 1 + np.random.default_rng(1).integers(-8, 8, (16, 24)) / 1024
    np.save("density.npy", density)
    expected = pentad.Simulation(vortex.replace(initial={"density": {"file": "density.npy"}})).field(
        "density"
    )
    np.testing.assert_allclose(expected, density, rtol=1e-6)
    for given in [*layouts(density), Path("density.npy"), {"file": density}]:
        assert (
            pentad.Simulation(vortex.replace(initial={"density": given})).field("density") == expected
        ).all()


def test_arrays_stand_for_masks_bonds_and_charges(vortex):
    rng = np.random.default_rng(2)
    mask = rng.random((16, 24)) < 0.2
    solid = pentad.Simulation(vortex.replace(bodies={"rock": {"shape": {"mask": mask}}})).field("solid")
    assert (solid == mask).all()

    bonds = rng.choice([-1, 1], (2, 6, 5))
    np.save("bonds.npy", bonds)
    for given in [bonds, {"file": "bonds.npy"}]:
        glass = pentad.Simulation(pentad.Spins(sites=(5, 6), temperatures=1.0, bonds=given))
        assert (glass.field("negative_bonds") == (bonds < 0)).all()
    with pytest.raises(ValueError, match=r"spins\.bonds\.file: the bond along y .* is 0"):
        pentad.Simulation(pentad.Spins(sites=(5, 6), temperatures=1.0, bonds=bonds * [[[1]], [[0]]]))

    rows = np.array([[3.2, 4.1, 1.0], [5.0, 2.5, -1.0]])
    listed, stored = (
        pentad.Simulation(pentad.Poisson(cells=(8, 8), charges={key: rows})).field("potential")
        for key in ["points", "file"]
    )
    assert np.ptp(listed) > 0 and (listed == stored).all()


def test_small_arrays_stand_for_lists(vortex):
    spins = pentad.Spins(sites=np.array([8, 8]), temperatures=np.linspace(2, 3, 3), replicas=np.int32(2))
    assert pentad.Simulation(spins).field("spins").shape == (2, 3, 8, 8)
    stream = pentad.Simulation(vortex.replace(initial={"velocity": np.array([0.02, 0])}))
    np.testing.assert_allclose(stream.field("velocity")[3, 4], [0.02, 0], atol=1e-8)


def test_a_bad_array_is_named(vortex):
    hole = np.ones((16, 24))
    hole[3, 5] = np.nan
    for array, words in [(hole, "NaN"), (np.ones((24, 16)), "shape"), (np.ma.masked_invalid(hole), "masked")]:
        with pytest.raises(ValueError, match=rf"fluid\.initial\.density.*{words}"):
            pentad.Simulation(vortex.replace(initial={"density": array}))
    with pytest.raises(TypeError, match=r"fluid\.initial\.density"):
        vortex.replace(initial={"density": np.full((16, 24), "a")})


def test_keys_of_a_file_can_be_set(shared):
    changes = {
        "fluid.initial.density": np.full((24, 32), 1.02),
        "run.precision": "f32",
        "fluid.initial.velocity.0": 0,
    }
    density = pentad.Simulation.from_file(shared / "cases/fluid_periodic.toml", set=changes).field("density")
    assert density.dtype == np.float32
    np.testing.assert_allclose(density, 1.02, rtol=1e-6)


def test_a_warning_points_at_its_cause():
    with pytest.warns(pentad.PentadWarning, match="spins.update") as caught:
        pentad.Simulation(pentad.Spins(sites=(2, 2), temperatures=2.0, update="metropolis"))
    assert caught[0].filename == __file__


def test_the_editors_schema_takes_every_example_and_refuses_a_slip(command):
    tomllib, jsonschema = pytest.importorskip("tomllib"), pytest.importorskip("jsonschema")
    validator = jsonschema.Draft7Validator(json.loads(command("schema").stdout))
    crates = Path(__file__).parents[2] / "crates"
    cases = [*crates.glob("*/cases/*.toml"), *crates.glob("pentad/tests/fixtures/*/case.toml")]
    assert len(cases) > 20
    for case in cases:
        errors = validator.iter_errors(tomllib.loads(case.read_text("utf-8")))
        assert [(error.json_path, error.message) for error in errors] == [], case
    assert not validator.is_valid({"run": {"stpes": 1}})
