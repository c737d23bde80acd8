"""The magnetisation of the square lattice below T_c, against Onsager's formula."""

import numpy as np

import pentad

spins = pentad.Spins(sites=(64, 64), temperatures=np.linspace(1.6, 2.1, 6), replicas=2)
sim = pentad.Simulation(spins, seed=1)
sim.step(10_000)

for row in sim.summary()["spins"]["results"]:
    exact = (1 - np.sinh(2 / row["temperature"]) ** -4) ** (1 / 8)
    print("T = {temperature:.1f}: |m| = {abs_m:.4f} +- {abs_m_err:.4f}; exact: {0:.4f}".format(exact, **row))
