"""Time LAMMPS beside Pentad on the Lennard-Jones melt of 32,000 atoms, on one core and on all.

    micromamba create -p lammps -c conda-forge 'lammps=*=cpu*nompi*'
    python benchmarks/lammps_peer.py --pentad target/release/pentad --lammps lammps/bin/lmp

Both take the same steps from the same lattice, and rebuild their lists whenever a pair could be
missed. LAMMPS's figure is the best of its OPT and OPENMP styles and of two skins.
"""

import argparse
import json
import os
import re
import subprocess
import tempfile
from pathlib import Path

ATOMS = 32_000

LAMMPS = """
units lj
lattice fcc 0.8442
region box block 0 20 0 20 0 20
create_box 1 box
create_atoms 1 box
mass 1 1.0
velocity all create 1.44 1 dist gaussian
pair_style lj/cut 2.5
pair_coeff 1 1 1.0 1.0
neighbor {skin} bin
neigh_modify every 1 delay 0 check yes
fix 1 all nve
timestep 0.005
thermo 100
run {steps}
"""

PENTAD = """
[run]
steps = {steps}
precision = "{precision}"

[particles]
lattice = {{ fcc = {{ cells = [20, 20, 20], density = 0.8442 }} }}
initial_temperature = 1.44
time_step = 0.005
pair = [{{ lennard_jones = {{ epsilon = 1, sigma = 1, cutoff = 2.5 }} }}]
"""


def lammps(binary: str, threads: int, skin: float, steps: int) -> float:
    """Atom-steps a second."""
    style = ["-sf", "opt"] if threads == 1 else ["-sf", "omp", "-pk", "omp", str(threads)]
    script = LAMMPS.format(skin=skin, steps=steps)
    command = [binary, "-log", "none", *style]
    log = subprocess.run(command, input=script, text=True, check=True, capture_output=True).stdout
    return ATOMS * steps / float(re.findall(r"Loop time of (\S+)", log)[0])


def pentad(binary: str, threads: int, precision: str, steps: int) -> float:
    """Atom-steps a second."""
    with tempfile.TemporaryDirectory() as name:
        case, out = Path(name, "melt.toml"), Path(name, "out")
        case.write_text(PENTAD.format(precision=precision, steps=steps))
        options = ["--device", "cpu", "--threads", str(threads), "--out", str(out), "--quiet"]
        subprocess.run([binary, "run", str(case), *options], check=True, capture_output=True)
        return float(json.loads((out / "summary.json").read_text())["run"]["rate"])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--pentad", required=True, help="the binary")
    parser.add_argument("--lammps", required=True, help="the binary")
    parser.add_argument("--steps", type=int, default=1000)
    parser.add_argument("--threads", type=int, nargs="+", default=sorted({1, len(os.sched_getaffinity(0))}))
    arguments = parser.parse_args()
    for threads in arguments.threads:
        theirs = max(lammps(arguments.lammps, threads, skin, arguments.steps) for skin in (0.3, 0.5))
        for precision in ("f32", "f64"):
            ours = pentad(arguments.pentad, threads, precision, arguments.steps)
            rates = f"Pentad {ours / 1e6:.2f}, LAMMPS {theirs / 1e6:.2f} million atom-steps/s"
            print(f"{threads} threads, {precision}: {rates}; {ours / theirs:.2f} times", flush=True)


if __name__ == "__main__":
    main()
