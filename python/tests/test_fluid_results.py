"""The fluid's averages, derived fields and extracts, against NumPy."""

import numpy as np

import pentad

EDDIES = pentad.Fluid(
    lattice="D2Q9",
    cells=[24, 20],
    viscosity=0.01,
    initial={"velocity": ["0.05*sin(pi*y/10)", "0.03*sin(pi*x/6)"]},
)


def test_the_averages_are_those_of_the_samples():
    sim = pentad.Simulation(EDDIES.replace(average={"every": 3}))
    samples = []
    for _ in range(50):
        sim.step(3)
        samples.append(sim.field("velocity").astype(float))
    u, v = np.moveaxis(samples - np.mean(samples, 0), -1, 0)
    np.testing.assert_allclose(sim.field("velocity_mean"), np.mean(samples, 0), atol=2e-8)
    np.testing.assert_allclose(
        sim.field("reynolds_stress"), np.stack([u * u, v * v, u * v], -1).mean(0), atol=1e-9
    )


def test_the_vorticity_and_a_line_of_it():
    line = {"y": 7.5, "fields": ["vorticity"]}
    sim = pentad.Simulation(EDDIES.replace(derived_fields=["vorticity"], extracts={"line": line}))
    sim.step(10)
    u, v = np.moveaxis(sim.field("velocity"), -1, 0)
    curl = (np.roll(v, -1, 1) - np.roll(v, 1, 1) - np.roll(u, -1, 0) + np.roll(u, 1, 0)) / 2
    np.testing.assert_allclose(sim.field("vorticity"), curl, atol=1e-8)
    np.testing.assert_array_equal(sim.field("line.vorticity"), sim.field("vorticity")[7])
