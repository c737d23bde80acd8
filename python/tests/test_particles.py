"""Particles from arrays, and their fields."""

import numpy as np
import pytest

import pentad

SIDE = 6.0
SOFT = {"expression": {"energy": "exp(-r^2)", "cutoff": 2.5}}


@pytest.fixture
def position():
    sites = 1.5 * np.indices((4, 4, 4)).reshape(3, -1).T
    return sites + np.random.default_rng(1).uniform(0.1, 0.6, sites.shape)


def start(arrays, **keys):
    settings = {"arrays": arrays, "box": [SIDE] * 3, "time_step": 0.005, "pair": [SOFT], **keys}
    return pentad.Simulation(pentad.Particles(**settings), precision="f64")


def soft_forces(position):
    apart = (position[:, None] - position + SIDE / 2) % SIDE - SIDE / 2
    squared = (apart**2).sum(axis=-1, keepdims=True)
    return (2 * apart * np.exp(-squared) * (squared < 2.5**2)).sum(axis=1)


def test_arrays_and_lists_stand_for_the_files_of_a_start(position):
    rng = np.random.default_rng(2)
    arrays = {
        "position": np.asfortranarray(position),
        "velocity": rng.normal(size=(64, 3)).astype(">f4"),
        "type": rng.integers(1, 3, 64),
        "mass": rng.uniform(1, 2, 64),
        "bonds": np.array([[1, 1, 2], [1, 2, 6]], np.int32),
        "angles": np.array([[1, 1, 2, 6]], np.uint8),
    }
    for name, array in arrays.items():
        np.save(f"{name}.npy", array)
    ties = {"bond": [{"harmonic": {"stiffness": 5, "length": 1}}], "angle": [{"cosine": {"stiffness": 2}}]}
    stored, *others = (
        start({name: form(name) for name in arrays}, **ties)
        for form in ["{}.npy".format, arrays.get, lambda name: arrays[name].tolist()]
    )
    first = stored.observables()
    assert first["bond_energy"] > 0 and first["angle_energy"] > 0
    assert first["kinetic_energy"] == pytest.approx((arrays["mass"] @ arrays["velocity"] ** 2).sum() / 2)
    for sim in [stored, *others]:
        sim.step(20)
        assert (sim.field("position") == stored.field("position")).all()


def test_an_array_stands_for_a_table_of_a_pair_potential(position):
    r = np.linspace(0.5, 2.5, 400)
    rows = np.column_stack([r, np.exp(-(r**2)), 2 * r * np.exp(-(r**2))])
    np.savetxt("soft.txt", rows)
    stored, *others = (
        start({"position": position}, pair=[{"table": table}]).field("force")
        for table in [{"file": "soft.txt"}, {"file": rows}, rows]
    )
    np.testing.assert_allclose(stored, soft_forces(position), rtol=0, atol=1e-7)
    assert all((force == stored).all() for force in others)


def test_positions_and_velocities_can_be_set(position):
    sim = start({"position": position}, initial_temperature=1)
    sim.step(200)
    velocity, unwrapped = sim.field("velocity"), position + np.array([2, -1, 0]) * SIDE
    sim.set_field("position", unwrapped)
    for name, expected in [("position", unwrapped), ("velocity", velocity), ("force", soft_forces(position))]:
        np.testing.assert_allclose(sim.field(name), expected, rtol=0, atol=1e-12)

    sim.step(100)
    sim.set_field("velocity", -sim.field("velocity"))
    sim.step(100)
    np.testing.assert_allclose(sim.field("position"), unwrapped, rtol=0, atol=1e-10)


def test_bad_particles_are_named(position):
    with pytest.raises(ValueError, match=r"particles\.arrays\.velocity: the array has the shape \[63, 3\]"):
        start({"position": position, "velocity": position[1:]})
    with pytest.raises(ValueError, match=r"particles\.arrays\.type: row 1 holds 0"):
        start({"position": position, "type": np.zeros(64)})
    sim = start({"position": position}, boundary="wall")
    with pytest.raises(ValueError, match="particle 1 would lie beyond a wall"):
        sim.set_field("position", position - 1)
    with pytest.raises(ValueError, match="set position or velocity"):
        sim.set_field("force", position)
    assert (sim.field("position") == position).all()
    position[8] = position[2] + 0.01
    with pytest.raises(pentad.SimulationError, match="particles 3 and 9 overlap"):
        start({"position": position}, pair=[{"wca": {"epsilon": 1, "sigma": 1}}]).step()
