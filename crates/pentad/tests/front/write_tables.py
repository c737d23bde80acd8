"""Writes the same charges, particles, bonds and pair potential with pandas, NumPy, ASE and gsd."""

import ase
import gsd.hoomd
import numpy as np
import pandas as pd
from numpy.typing import NDArray

POSITIONS = np.array([[4.5, 5, 6], [8, 7, 9], [10, 11, 4.25]])
CHARGES = np.array([1.0, 2, 4])


def write_table(kind: str, names: list[str], rows: NDArray[np.float64]) -> None:
    frame = pd.DataFrame(rows, columns=names)
    backwards = frame[names[::-1]]
    backwards.to_csv(f"{kind}/pandas")
    backwards.to_csv(f"{kind}/pandas-no-index", index=False)
    backwards.to_csv(f"{kind}/pandas-tabs", sep="\t")
    backwards.to_csv(f"{kind}/pandas-german", sep=";", decimal=",", encoding="utf-16")
    backwards.assign(remark='a "b",\n#c').to_csv(f"{kind}/pandas-text")
    frame.to_csv(f"{kind}/pandas-no-header", index=False, header=False)
    pd.DataFrame(rows).to_csv(f"{kind}/pandas-no-names")
    pd.DataFrame(rows).to_csv(f"{kind}/ambiguous", index=False)
    np.savetxt(f"{kind}/numpy", rows)
    header = " ".join(names[::-1]) + "\nMade for a test, in reduced units"
    np.savetxt(f"{kind}/numpy-header", rows[:, ::-1], header=header, footer="The end")
    np.savetxt(f"{kind}/numpy-commas", rows[:, ::-1], header=header, delimiter=",")


write_table("charges", ["x", "y", "z", "charge"], np.column_stack([POSITIONS, CHARGES]))
write_table("particles", ["x", "y", "z"], POSITIONS)
bonds = np.array([[0.0, 0, 1, -1], [1, 0, -1, -1], [0, 1, 1, 1], [1, 1, 1, 1]])
write_table("bonds", ["x", "y", "J_right", "J_down"], bonds)
r = np.linspace(0.5, 2, 7)
write_table("pair", ["r", "energy", "force"], np.column_stack([r, (3 - r) ** 2, 2 * (3 - r)]))

atoms = ase.Atoms("Ar3", positions=POSITIONS, cell=[12, 12, 12], pbc=True)
for form in ["xyz", "extxyz", "lammps-data"]:
    atoms.write(f"particles/ase-{form}", format=form)
atoms.write("charges/ambiguous.pdb")
atoms.set_initial_charges(CHARGES)
atoms.write("charges/ase", format="extxyz")

snapshot = gsd.hoomd.Frame()
snapshot.configuration.box = [30, 30, 30, 0, 0, 0]
snapshot.particles.N, snapshot.particles.position = len(POSITIONS), POSITIONS
with gsd.hoomd.open("particles/gsd", "w") as file:
    file.append(snapshot)
