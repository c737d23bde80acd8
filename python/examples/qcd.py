"""Pions of free quarks, on links that a random gauge transformation disguises, against the exact masses."""

import numpy as np

import pentad

shape = (64, 4, 4, 4)  # t, z, y, x
gauge = np.linalg.qr(np.random.default_rng(1).normal(size=(*shape, 3, 3, 2)) @ [1, 1j])[0]
gauge /= np.linalg.det(gauge)[..., None, None] ** (1 / 3)
ahead = np.stack([np.roll(gauge, -1, axis=3 - mu) for mu in range(4)], axis=4)
links = gauge[..., None, :, :] @ ahead.conj().swapaxes(-1, -2)

sim = pentad.Simulation(pentad.Qcd(file=links, quarks={"action": "naive"}, pion={"mass": [0.4, 0.5, 0.6]}))
sim.step()

for pion in sim.summary()["qcd"]["pions"]:
    mass, effective = pion["mass"], pion["effective_mass"][16]
    print(f"quark mass {mass}: pion mass {effective:.4f}; exact: {2 * np.arcsinh(mass):.4f}")
