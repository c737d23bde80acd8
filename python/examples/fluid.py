"""A vortex that decays: its kinetic energy against the exact rate."""

import numpy as np

import pentad

side, viscosity, steps = 64, 0.02, 1000
wave = 2 * np.pi / side
y, x = wave * (np.mgrid[:side, :side] + 0.5)
start = 0.02 * np.stack([np.sin(x) * np.cos(y), -np.cos(x) * np.sin(y)], axis=-1)

fluid = pentad.Fluid(lattice="D2Q9", cells=(side, side), viscosity=viscosity, initial={"velocity": start})
sim = pentad.Simulation(fluid)
sim.step(steps)

left = np.sum(sim.field("velocity") ** 2) / np.sum(start**2)
print(f"energy left: {left:.4f}; exact: {np.exp(-4 * viscosity * wave**2 * steps):.4f}")
