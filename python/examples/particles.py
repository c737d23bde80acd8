"""A Lennard-Jones crystal melts at T = 3, and the liquid is measured at T = 0.85, against NIST's values."""

import pentad

liquid = pentad.Particles(
    lattice={"fcc": {"cells": (5, 5, 5), "density": 0.86}},
    pair=[{"lennard_jones": {"epsilon": 1, "sigma": 1, "cutoff": 3}, "tail_correction": True}],
    thermostat={"bussi": {"temperature": "if(t < 5, 3, 0.85)"}},
    initial_temperature=3,
    time_step=0.004,
    burn_in=4000,
    measure_every=10,
)
sim = pentad.Simulation(liquid)
sim.step(30_000)

# From NIST's Standard Reference Simulation Website, doi:10.18434/T4M88Q.
averages = sim.summary()["particles"]["averages"]
for name, published in [("potential_energy_per_particle", -6.0305), ("pressure", 1.2660)]:
    print(f"{name}: {averages[name]:.3f} +- {averages[name + '_err']:.3f}; NIST: {published:.4f}")
