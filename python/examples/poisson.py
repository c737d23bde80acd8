"""The potential at the centre of a Gaussian charge in open space, for several widths with one plan."""

import numpy as np

import pentad

side, spacing = 65, 1 / 64
z, y, x = spacing * (np.mgrid[:side, :side, :side] - side // 2)
plan = pentad.poisson.Plan((side, side, side), spacing=spacing, boundary="open", kernel="spectral")

for width in [0.04, 0.06, 0.08]:
    density = np.exp(-(x**2 + y**2 + z**2) / (2 * width**2)) / (2 * np.pi * width**2) ** 1.5
    centre = plan.solve(density)[side // 2, side // 2, side // 2]
    print(f"width {width}: {centre:.8f}; exact: {1 / ((2 * np.pi) ** 1.5 * width):.8f}")
