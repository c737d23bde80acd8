"""Time two ranks of one thread beside one rank of two threads, for each solver, and compare their results.

    python benchmarks/ranks.py --pentad target/release/pentad

The binary must be the MPI build. With `--plain`, its one rank is timed beside the build without MPI instead.
With `--device cuda`, the cases are larger, and the two ranks share a GPU: once reading each other's memory
there, and once through the host.
"""

import argparse
import filecmp
import json
import os
import resource
import shlex
import statistics
import subprocess
import tempfile
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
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
        """run.steps = 40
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

# What a GPU needs to be kept busy.
LARGER = {
    "fluid": ["fluid.cells=[512,512,512]", "run.steps=600"],
    "spins": ["spins.sites=[32768,32768]", "run.steps=2000"],
    "poisson": ["poisson.cells=[512,512,512]", "run.steps=100"],
    "particles": ["particles.lattice.fcc.cells=[100,100,100]"],
    "polymer": ["particles.lattice.cubic.cells=[100,200,200]"],
    "qcd": ["run.steps=50"],
}

# The same physics in less memory, for a comparison of processor time: what the system takes to clear a new
# page varies by more than the builds differ.
SMALLER = {
    "fluid": ["fluid.cells=[256,128,64]", "run.steps=640"],
    "spins": ["run.steps=400"],
    "poisson": ["poisson.cells=[128,128,256]", "run.steps=200"],
    "particles": ["particles.lattice.fcc.cells=[32,32,32]", "run.steps=240"],
    "polymer": ["particles.lattice.cubic.cells=[100,40,40]", "run.steps=500"],
    "qcd": ["qcd.extents=[16,16,16,16]", "run.steps=20"],
}


@dataclass
class Run:
    """The rate, the shares of rank 0's time, the most memory of one process, and all processor time."""

    rate: float
    packing: float
    waiting: float
    mebibytes: float
    seconds: float
    gpu_peers: int


def usage_of(command: list[str]) -> resource.struct_rusage:
    """What a command has used, together with the processes that it has started."""
    with subprocess.Popen(command, stdout=subprocess.DEVNULL) as process:
        _, status, usage = os.wait4(process.pid, 0)
    if status != 0:
        raise SystemExit(f"{shlex.join(command)} failed")
    return usage


def run(command: list[str], case: Path, threads: int, device: str, settings: list[str], out: Path) -> Run:
    options = ["--device", device, "--threads", str(threads), "--out", str(out), "--force", "--quiet"]
    for setting in ["output.report=false", "output.checkpoint_every=never", *settings]:
        options += ["--set", setting]
    usage = usage_of([*command, "run", str(case), *options])
    summary = json.loads((out / "summary.json").read_text())["run"]
    shares = summary.get("packing", 0), summary.get("waiting", 0)
    seconds = usage.ru_utime + usage.ru_stime
    return Run(summary["rate"], *shares, usage.ru_maxrss / 1024, seconds, summary.get("gpu_peers", 0))


def pieces(path: Path) -> Iterator[NDArray[np.float64]]:
    """An array in small parts, since a process starts with its parent's peak of memory."""
    mapped = np.load(path, mmap_mode="r")
    with path.open("rb") as file:
        file.seek(mapped.offset)
        while (piece := np.fromfile(file, mapped.dtype, 2**16)).size:
            yield piece.astype(np.float64)


def difference(first: Path, second: Path) -> float:
    """The largest difference between two arrays, as a share of the largest value."""
    if filecmp.cmp(first, second, shallow=False):
        return 0.0
    pairs = zip(pieces(first), pieces(second), strict=True)
    apart, largest = np.max([(np.abs(a - b).max(), np.abs(a).max()) for a, b in pairs], axis=0)
    return float(apart / largest)


def beside_threads(launches: list[list[str]], case: Path, device: str, rounds: int) -> str:
    """Each later launch, with one thread a rank, beside the first with two, in rounds of one run of each."""
    _, array, tolerance = CASES[case.stem]
    outs = [case.with_name(str(way)) for way in range(len(launches))]
    settings = LARGER.get(case.stem, []) if device != "cpu" else []
    runs = [
        [
            run(launch, case, 1 if way else 2, device, settings, outs[way])
            for way, launch in enumerate(launches)
        ]
        for _ in range(rounds)
    ]
    ones, *others = zip(*runs, strict=True)
    rate = statistics.median(one.rate for one in ones)
    lines = [f"one rank does {rate:.3g} a second in {ones[0].mebibytes:.0f} MiB"]
    for twos, out in zip(others, outs[1:], strict=True):
        ratios = [two.rate / one.rate for one, two in zip(ones, twos, strict=True)]
        two = twos[ratios.index(statistics.median_low(ratios))]
        apart = difference(*(folder / "final" / f"{array}.npy" for folder in (outs[0], out)))
        if not apart <= tolerance:
            raise SystemExit(f"{case.stem}: the {array} of two ranks differs by {apart:.1e}")
        route = "" if device == "cpu" else " on the GPU" if two.gpu_peers else " through the host"
        lines.append(
            f"two ranks{route} reach {statistics.median_low(ratios):.0%} "
            f"({min(ratios):.0%} to {max(ratios):.0%}) in {two.mebibytes:.0f} MiB each, pack for "
            f"{two.packing:.1%} and wait for {two.waiting:.1%}; results differ by {apart:.1e}"
        )
    return "\n  ".join(lines)


def beside_plain(launcher: list[str], builds: list[str], case: Path, rounds: int) -> str:
    """One rank beside the plain build, by processor time from start to exit, less the launcher's own.

    They run at once on one core, so that other work on the machine slows both alike.
    """
    core = ["taskset", "--cpu-list", str(min(os.sched_getaffinity(0)))]
    commands = [[*core, *launcher, "-n", "1", builds[0]], [*core, builds[1]]]
    idle = [usage_of([*core, *launcher, "-n", "1", "true"]) for _ in range(rounds)]
    launch = min(usage.ru_utime + usage.ru_stime for usage in idle)

    def seconds(way: int) -> float:
        return run(commands[way], case, 1, "cpu", SMALLER[case.stem], case.with_name(str(way))).seconds

    with ThreadPoolExecutor(2) as pool:
        ratios = [plain / (one - launch) for one, plain in (pool.map(seconds, (0, 1)) for _ in range(rounds))]
    spread = f"{min(ratios):.1%} to {max(ratios):.1%}"
    return (
        f"one rank reaches {statistics.median(ratios):.1%} of the plain build ({spread}), "
        f"after a launch of {launch:.2f} s"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--pentad", required=True, help="the MPI build")
    parser.add_argument("--plain", help="the build without MPI")
    parser.add_argument("--mpirun", default="mpirun --bind-to none", help="the launcher, with its options")
    parser.add_argument("--device", default="cpu")
    parser.add_argument("--rounds", type=int, default=3, help="the runs of each way")
    parser.add_argument("--only", nargs="+", default=list(CASES), choices=list(CASES))
    arguments = parser.parse_args()
    launcher = shlex.split(arguments.mpirun)
    one, two = ([*launcher, "-n", count, arguments.pentad] for count in ("1", "2"))
    for solver in arguments.only:
        with tempfile.TemporaryDirectory() as name:
            case = Path(name, f"{solver}.toml")
            case.write_text(CASES[solver][0])
            if arguments.plain:
                line = beside_plain(launcher, [arguments.pentad, arguments.plain], case, arguments.rounds)
            else:
                unshared = [["env", "PENTAD_GPU_PEERS=off", *two]] if arguments.device != "cpu" else []
                line = beside_threads([one, two, *unshared], case, arguments.device, arguments.rounds)
        print(f"{solver}: {line}", flush=True)


if __name__ == "__main__":
    main()
