"""A particle that is pulled through a periodic fluid is slowed by its images, as Hasimoto's law says."""

import math

import numpy as np

import pentad

FORCE, VISCOSITY = 1e-6, 0.2


def mobility(side: int) -> float:
    """The speed per force in a cube of so many cells a side, whose fluid takes the opposite force."""
    sim = pentad.Simulation(
        pentad.Fluid(lattice="D3Q19", cells=(side,) * 3, viscosity=VISCOSITY, force=(-FORCE / side**3, 0, 0)),
        pentad.Particles(
            arrays={"position": np.full((1, 3), 4.0)}, force=(FORCE, 0, 0), pair=[{"ideal": True}]
        ),
        pentad.Coupling(friction=0.5),
        precision="f64",
    )
    sim.step(side**2)
    before = sim.field("particles.position")[0, 0]
    sim.step(10)
    return float(sim.field("particles.position")[0, 0] - before) / 10 / FORCE


gain = mobility(32) - mobility(16)
hasimoto = 2.837297 * (1 / 16 - 1 / 32) / (6 * math.pi * VISCOSITY)
print(f"gain of mobility from 16 to 32 cells: {gain:.4f}; Hasimoto: {hasimoto:.4f}")
