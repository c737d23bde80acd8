"""Links, quark vectors and momenta as arrays."""

import json

import numpy as np
import pytest

import pentad


def measure(steps=1, **keys):
    sim = pentad.Simulation(pentad.Qcd(phases_included=True, **keys))
    sim.step(steps)
    return sim


@pytest.fixture
def stored(shared):
    return lambda name, lattice="4x4x4x4": shared / f"reference/qcd/force_{lattice}/{name}"


@pytest.mark.parametrize(
    "form",
    [
        lambda path: path,
        np.load,
        lambda path: np.asfortranarray(np.load(path)),
        lambda path: (array := np.load(path)).astype(array.dtype.newbyteorder()),
    ],
    ids=["path", "array", "fortran", "swapped"],
)
def test_arrays_stand_for_links_quarks_and_momenta(stored, form):
    links, quarks, momenta = (
        form(stored(f"{name}.npy", "4x6x4x8")) for name in ["links", "quarks", "mom_in"]
    )
    known = json.loads(stored("params.json", "4x6x4x8").read_text())
    force = {"step": known["eps"], "weights": known["weights"], "path_coefficients": known["coeff"]}
    sim = measure(file=links, force={"quarks": quarks, "momenta": momenta, **force})
    expected = np.load(stored("mom_out.npy", "4x6x4x8"))
    np.testing.assert_allclose(sim.field("momenta"), expected, rtol=0, atol=1e-12)


def test_the_operator_and_its_inverse_take_and_give_vectors(stored):
    links, quarks, dslash = (np.load(stored(f"{name}.npy")) for name in ["links", "quarks", "dslash"])
    paths = json.loads(stored("params.json").read_text())["coeff"]
    sim = measure(
        file=links,
        quarks={"action": "asqtad", "path_coefficients": np.array(paths)},
        operator={"quarks": quarks},
        propagator={"quarks": 2 * 0.3 * quarks + dslash, "mass": 0.3, "tolerance": 1e-13},
    )
    for name, expected in [("dslash", dslash), ("propagator", quarks)]:
        np.testing.assert_allclose(sim.field(name).view(complex)[..., 0], expected, rtol=0, atol=1e-10)


def test_a_list_of_arrays_is_an_ensemble(stored):
    links = np.load(stored("links.npy"))
    ensemble = [links, links.conj()]
    each = [measure(file=array).summary()["qcd"]["polyakov_imaginary"] for array in ensemble]
    sim = measure(steps=5, file=ensemble)
    assert sim.steps == 2 and list(sim.series()["polyakov_imaginary"]) == each
    assert sim.summary()["qcd"]["polyakov_imaginary_err"] == pytest.approx(abs(each[0] - each[1]) / 2)


def test_bad_arrays_are_named(stored):
    links, quarks = np.load(stored("links.npy")), np.load(stored("quarks.npy"))
    with pytest.raises(ValueError, match=r"qcd\.file: .*far from unitary"):
        measure(file=1.1 * links)
    with pytest.raises(ValueError, match=r"qcd\.file: .*shape"):
        measure(file=links[..., :2])
    with pytest.raises(ValueError, match=r"qcd\.force\.quarks: .*shape"):
        measure(file=links, force={"step": 1, "quarks": quarks[1:]})
    quarks[1, 2, 3, 0] = np.nan
    with pytest.raises(ValueError, match=r"qcd\.force\.quarks: .*NaN"):
        measure(file=links, force={"step": 1, "quarks": quarks})
