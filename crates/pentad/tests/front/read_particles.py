"""Has gsd write particles, Pentad convert them, and gsd, ASE and MDAnalysis read them back."""

import subprocess
import sys

import ase.io
import gsd.hoomd
import MDAnalysis
import numpy as np

FRAMES = 70
SIDES = np.array([8.0, 10.0, 12.0])
TYPES = np.array([1, 0, 1, 1, 0])
BONDS = [[0, 1], [3, 1], [2, 4]]
random = np.random.default_rng(1)
POSITIONS = random.integers(-250, 250, (FRAMES, 5, 3)) / 64
VELOCITIES = random.integers(-99, 99, (5, 3)) / 64
IMAGES = random.integers(-3, 4, (5, 3))
MASSES = np.array([39.75, 83.5])[TYPES]


def convert(*arguments: str) -> None:
    subprocess.run([sys.argv[1], "convert", "--force", *arguments], check=True)


def same(found, expected) -> None:
    np.testing.assert_array_equal(found, expected)


def write_start(names: list[str]) -> None:
    with gsd.hoomd.open("start.gsd", "w") as file:
        for index, positions in enumerate(POSITIONS):
            frame = gsd.hoomd.Frame()
            frame.configuration.step, frame.configuration.box = 10 * index, [*SIDES, 0, 0, 0]
            particles = frame.particles
            particles.N, particles.types, particles.typeid, particles.mass = 5, names, TYPES, MASSES
            particles.position, particles.velocity, particles.image = positions, VELOCITIES, IMAGES
            frame.bonds.N, frame.bonds.types, frame.bonds.group = 3, ["link"], BONDS
            frame.angles.N, frame.angles.types, frame.angles.group = 1, ["bend"], [[0, 1, 3]]
            file.append(frame)


def read_with_gsd(names: list[str]) -> None:
    for precision in ["f32", "f64"]:
        convert("start.gsd", "out.gsd", "--precision", precision)
        with gsd.hoomd.open("out.gsd", "r+") as file:
            same([frame.particles.position for frame in file], POSITIONS)
            last = file[-1]
            assert (last.configuration.step, last.particles.types) == (10 * FRAMES - 10, names)
            same(last.configuration.box, [*SIDES, 0, 0, 0])
            same(last.particles.typeid, TYPES)
            same(last.particles.velocity, VELOCITIES)
            same(last.particles.image, IMAGES)
            same(last.particles.mass, MASSES)
            same(last.bonds.group, BONDS)
            same(last.angles.group, [[0, 1, 3]])
            file.append(file[0])
        convert("out.gsd", "appended.xyz", "--frame", str(FRAMES))
        same(ase.io.read("appended.xyz").positions, POSITIONS[0])


def read_with_ase(names: list[str]) -> None:
    frames = ase.io.read("out.xyz", ":")
    same([atoms.positions for atoms in frames], POSITIONS)
    same(frames[1].cell.lengths(), SIDES)
    same(frames[1].info["Origin"], -SIDES / 2)
    same(frames[1].arrays["velo"], VELOCITIES)
    same(frames[1].arrays["type"], TYPES + 1)
    same(frames[1].get_masses(), MASSES)
    dump = ase.io.read("out.dump", ":", format="lammps-dump-text")
    same([atoms.positions for atoms in dump], POSITIONS)
    data = ase.io.read("out.data", format="lammps-data")
    same(data.positions, POSITIONS[-1] + IMAGES * SIDES)
    same(data.arrays["type"], TYPES + 1)
    if names == ["Ar", "Kr"]:
        for atoms in [frames[0], dump[0], data]:
            same(atoms.get_chemical_symbols(), np.array(names)[TYPES])


def read_with_mdanalysis() -> None:
    data = MDAnalysis.Universe("out.data")
    same(data.atoms.positions, POSITIONS[-1])
    # MDAnalysis takes the file's time for femtoseconds, and gives picoseconds.
    same(data.atoms.velocities, 1000 * VELOCITIES)
    same(data.atoms.masses, MASSES)
    same(sorted(data.bonds.indices.tolist()), np.sort(BONDS))
    assert len(data.angles) == 1
    for name, form, shift in [("dump", "LAMMPSDUMP", SIDES / 2), ("xyz", "XYZ", 0), ("gsd", "GSD", 0)]:
        universe = MDAnalysis.Universe(f"out.{name}", format=form)
        same([step.positions - shift for step in universe.trajectory[:FRAMES]], POSITIONS)


for type_names in [["Ar", "Kr"], ["A", "tail"], ["1", "2"]]:
    write_start(type_names)
    for ending in ["xyz", "dump", "data"]:
        convert("start.gsd", f"out.{ending}")
    read_with_gsd(type_names)
    read_with_ase(type_names)
    read_with_mdanalysis()
    print(f"types {type_names} read back")
