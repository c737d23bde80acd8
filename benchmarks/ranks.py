"""Time two ranks of one thread beside one rank of two threads, for each solver, and compare their results.

    python benchmarks/ranks.py --pentad target/release/pentad

The binary must be the MPI build. With `--plain`, its one rank is also timed beside the build without MPI.
With `--device cuda`, the two ranks share a GPU.
"""

import argparse
import json
import os
import shlex
import subprocess
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

# Each case, the array to compare, and the difference allowed as a share of its largest value.
CASES = {
    "fluid": (
        """run.steps = 64
        [fluid]
        lattice = 'D3Q19'
        cells = [256, 256, 512]
        omega = 1.6
        initial.velocity = ['0.03 * sin(2 * pi * z / 512)', '0.02 * cos(2 * pi * x / 256)', 0]""",
        "density",
        0.0,
    ),
    "spins": (
        """run.steps = 200
        spins = { sites = [8192, 8192], temperatures = [2.269], measure_every = 50 }""",
        "spins",
        0.0,
    ),
    "poisson": (
        """run.steps = 10
        poisson = { cells = [256, 256, 512], source = 'sin(i * j + k)' }""",
        "potential",
        1e-12,
    ),
    "particles": (
        """run.steps = 60
        [particles]
        lattice.fcc = { cells = [64, 64, 64], density = 0.8442 }
        initial_temperature = 1.44
        time_step = 0.005
        pair = [{ lennard_jones = { epsilon = 1, sigma = 1, cutoff = 2.5 } }]""",
        "velocity",
        1e-2,
    ),
    "polymer": (
        """run.steps = 60
        [particles]
        lattice.cubic = { cells = [100, 100, 100], density = 0.85 }
        chain_length = 100
        initial_temperature = 1
        time_step = 0.005
        thermostat.langevin.temperature = 1
        exclude_bonded = false
        pair = [{ wca = { epsilon = 1, sigma = 1 } }]
        bond = [{ fene = { stiffness = 30, max_length = 1.5 } }]""",
        "velocity",
        1e-2,
    ),
    "qcd": (
        """run = { steps = 5, precision = 'f32' }
        [qcd]
        extents = [16, 16, 16, 192]
        links = 'random'
        quarks = { action = 'asqtad', u0 = 0.86 }
        force = { step = 0.02, weights = [0.5, 0.25] }""",
        "momenta",
        1e-5,
    ),
}


@dataclass
class Run:
    """The rate, the shares of rank 0's time, and the most memory of one process."""

    rate: float
    packing: float
    waiting: float
    mebibytes: float


def run(command: list[str], case: Path, threads: int, device: str, out: Path) -> Run:
    options = ["--device", device, "--threads", str(threads), "--out", str(out), "--force", "--quiet"]
    options += ["--set", "output.report=false", "--set", "output.checkpoint_every=never"]
    with subprocess.Popen([*command, "run", str(case), *options], stdout=subprocess.DEVNULL) as process:
        _, status, usage = os.wait4(process.pid, 0)
    if status != 0:
        raise SystemExit(f"{shlex.join(command)} failed on {case.name}")
    summary = json.loads((out / "summary.json").read_text())["run"]
    return Run(summary["rate"], summary.get("packing", 0), summary.get("waiting", 0), usage.ru_maxrss / 1024)


def pieces(path: Path) -> Iterator[NDArray[np.float64]]:
    """An array in small parts, since a process starts with its parent's peak of memory."""
    mapped = np.load(path, mmap_mode="r")
    with path.open("rb") as file:
        file.seek(mapped.offset)
        while (piece := np.fromfile(file, mapped.dtype, 2**16)).size:
            yield piece.astype(np.float64)


def difference(first: Path, second: Path) -> float:
    """The largest difference between two arrays, as a share of the largest value."""
    pairs = zip(pieces(first), pieces(second), strict=True)
    apart, largest = np.max([(np.abs(a - b).max(), np.abs(a).max()) for a, b in pairs], axis=0)
    return float(apart / largest)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--pentad", required=True, help="the MPI build")
    parser.add_argument("--plain", help="the build without MPI")
    parser.add_argument("--mpirun", default="mpirun --bind-to none", help="the launcher, with its options")
    parser.add_argument("--device", default="cpu")
    parser.add_argument("--rounds", type=int, default=3, help="the best of so many counts")
    parser.add_argument("--only", nargs="+", default=list(CASES), choices=list(CASES))
    arguments = parser.parse_args()
    launcher = shlex.split(arguments.mpirun)
    ways = {
        "one": ([*launcher, "-n", "1", arguments.pentad], 2),
        "two": ([*launcher, "-n", "2", arguments.pentad], 1),
    }
    if arguments.plain:
        ways["plain"] = ([arguments.plain], 2)
    for solver in arguments.only:
        text, array, tolerance = CASES[solver]
        with tempfile.TemporaryDirectory() as name:
            case = Path(name, f"{solver}.toml")
            case.write_text(text)
            rounds = [
                {
                    way: run(launch, case, threads, arguments.device, Path(name, way))
                    for way, (launch, threads) in ways.items()
                }
                for _ in range(arguments.rounds)
            ]
            apart = difference(*(Path(name, way, "final", f"{array}.npy") for way in ("one", "two")))
        if not apart <= tolerance:
            raise SystemExit(f"{solver}: the {array} of two ranks differs by {apart:.1e}")
        best = {way: max((runs[way] for runs in rounds), key=lambda run: run.rate) for way in ways}
        one, two = best["one"], best["two"]
        line = f"{solver}: two ranks reach {two.rate / one.rate:.0%} of {one.rate:.3g} a second"
        line += f", pack for {two.packing:.1%} and wait for {two.waiting:.1%}"
        line += f"; {two.mebibytes:.0f} MiB a rank against {one.mebibytes:.0f}; results differ by {apart:.1e}"
        if arguments.plain:
            line += f"; one rank reaches {one.rate / best['plain'].rate:.1%} of the plain build"
        print(line, flush=True)


if __name__ == "__main__":
    main()
