"""Times a call, steps beside the command, and a Poisson plan beside the array libraries' own FFTs.

python benchmarks/python_overhead.py [--device cuda]
"""

import argparse
import importlib
import json
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

import pentad

SIDE = 256


def seconds(call: Callable[[], object], times: int, wait: Callable[[], object] = lambda: None) -> float:
    """The time of one call, as the median of five stretches after one to warm up."""
    stretches = []
    for _ in range(6):
        start = time.perf_counter()
        for _ in range(times):
            call()
        wait()
        stretches.append((time.perf_counter() - start) / times)
    return statistics.median(stretches[1:])


def calls(device: str) -> None:
    """The cost of a call that has next to no work."""
    sim = pentad.Simulation(pentad.Fluid(lattice="D2Q9", cells=(8, 8), omega=1.0), device=device, threads=1)
    for steps in [0, 1]:
        print(f"step({steps}) on 8 x 8 cells: {1e6 * seconds(lambda: sim.step(steps), 5000):.1f} us")  # noqa: B023


def steps(device: str) -> None:
    """Calls of `step(1000)` against the stepping time of the command, in turns."""
    side, count = (2048, 10) if device != "cpu" else (512, 2)
    initial = "initial.velocity = ['0.05*sin(y/40)', '0.01*cos(x/30)']"
    ratios = []
    with tempfile.TemporaryDirectory() as folder:
        case, out = Path(folder, "case.toml"), Path(folder, "out")
        case.write_text(
            f"run.steps = {1000 * count}\n"
            "[output]\nfinal = false\nreport = false\ncheckpoint_every = 'never'\n"
            f"[fluid]\nlattice = 'D2Q9'\ncells = [{side}, {side}]\nomega = 1.5\n{initial}\n"
        )
        for _ in range(5):
            options = ["--out", str(out), "--device", device, "--force", "--quiet"]
            subprocess.run([sys.executable, "-m", "pentad", "run", str(case), *options], check=True)
            sim, start = pentad.Simulation.from_file(case, device), time.perf_counter()
            for _ in range(count):
                sim.step(1000)
            ratios.append(
                (time.perf_counter() - start)
                / json.loads((out / "summary.json").read_text())["run"]["seconds"]
            )
    print(
        f"step(1000) on {side} x {side} cells: {statistics.median(ratios):.3f} times the command's time",
        end=" ",
    )
    print(f"({min(ratios):.3f} to {max(ratios):.3f})")


def poisson(name: str) -> None:
    """A periodic solve in f32 against transform, multiply, transform back in the library itself."""
    library = importlib.import_module(name)

    def send(array: Any) -> Any:
        array = array.astype(np.float32)
        return library.as_tensor(array, device="cuda") if name == "torch" else library.asarray(array)

    level = (2 * np.sin(np.pi * np.arange(SIDE) / SIDE)) ** 2
    levels = level[:, None, None] + level[:, None] + level[: SIDE // 2 + 1]
    levels[0, 0, 0] = np.inf
    green, source = send(1 / levels / SIDE**3), send(np.random.default_rng(1).normal(size=(SIDE,) * 3))

    def theirs() -> Any:
        spectrum = library.fft.rfftn(source)
        spectrum *= green
        return library.fft.irfftn(spectrum, source.shape, norm="forward")

    plan = pentad.poisson.Plan(source)
    error = float(abs(plan.solve(source) - theirs()).max() / abs(theirs()).max())
    if not error < 1e-4:
        sys.exit(f"the potentials differ by {error}")
    wait = library.cuda.synchronize if name == "torch" else library.cuda.Device().synchronize
    own, peer = (1e3 * seconds(call, 100, wait) for call in [lambda: plan.solve(source), theirs])
    print(f"Plan.solve on {name}: {own:.3f} ms, against {peer:.3f} ms for its FFT, ratio {peer / own:.2f}")


def main() -> None:
    """Run all that the device allows."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device", default="cpu")
    device = parser.parse_args().device
    calls(device)
    steps(device)
    for name in ["cupy", "torch"] if device != "cpu" else []:
        poisson(name)


if __name__ == "__main__":
    main()
