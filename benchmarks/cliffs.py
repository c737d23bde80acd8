"""Change one ordinary setting at a time in a plain case of each solver, and compare the time with the work.

    python benchmarks/cliffs.py --pentad target/release/pentad --device cuda

A change's work is a multiple of the plain case's, from a count of cells, bytes or pairs. Files add the
time of a raw write of as many bytes. The time is the summary's `timing`, less the start-up and the compiling.
The exit status is 1 if any change takes more than twice its work.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

LIMIT = 2
QUIET = 'output = { final = false, report = false, checkpoint_every = "never" }\n'


@dataclass
class Change:
    name: str
    work: float
    settings: list[str]


@dataclass
class Family:
    case: str
    changes: list[Change]


def fluid(on_gpu: bool) -> Family:
    side, steps = (128, 2000) if on_gpu else (64, 600)
    case = f"""
        run.steps = {steps}
        [fluid]
        lattice = "D3Q19"
        cells = [{side}, {side}, {side}]
        viscosity = 0.05
        initial = {{ density = 1, velocity = ["0.02*sin(j/7)", "0.01*cos(k/5)", 0] }}"""
    ball = f"{{ center = [{side / 2}, {side / 2}, {side / 2}], radius = {side / 8} }}"
    # A step moves 38 numbers a cell. A sample reads 19. A force field has 3 to read, and perhaps to write.
    changes = [
        Change("an odd size", (1 + 1 / side) ** 3, [f"fluid.cells={[side + 1] * 3}"]),
        Change("ten times the size", 10, [f"fluid.cells={[2 * side, 2 * side, 5 * side // 2]}"]),
        Change("walls", 1, ['fluid.boundary.z="wall"']),
        Change("a body", 1, [f"fluid.bodies.ball.shape.sphere={ball}"]),
        Change("a force that varies in space", 41 / 38, ['fluid.force=["1e-6*sin(j/9)", 0, 0]']),
        Change("a force that varies in time", 1, ['fluid.force=["1e-6*sin(t/90)", 0, 0]']),
        Change("a force that varies in both", 44 / 38, ['fluid.force=["1e-6*sin(j/9 - t/90)", 0, 0]']),
        Change(
            "the same along every axis", 44 / 38, ['fluid.force=["1e-6*sin((i + j + k)/9 - t/90)", 0, 0]']
        ),
        Change("a probe", 1, ["fluid.probes.middle=[9.5, 9.5, 9.5]"]),
        Change("a sample every step", 57 / 38, ["fluid.measure_every=1"]),
        Change("snapshots", 1, [f"output.fields_every={steps // 4}"]),
    ]
    return Family(case, changes)


def spins(on_gpu: bool) -> Family:
    side, steps = (1024, 2000) if on_gpu else (256, 2000)
    case = f"""
        run.steps = {steps}
        [spins]
        sites = [{side}, {side}]
        temperatures = {{ from = 2.2, to = 2.4, count = 16 }}
        measure_every = 10"""
    changes = [
        Change("an odd size", (1 + 1 / side) ** 2, [f"spins.sites={[side + 1] * 2}"]),
        Change("ten times the size", 10, [f"spins.sites={[2 * side, 5 * side]}"]),
        Change("a field", 1, ["spins.field=0.01"]),
        Change("a field that varies", 1, ['spins.field="0.1*sin(t/50)"']),
        Change("tempering", 1, ["spins.tempering_every=10"]),
        # A sweep reads each spin twice and writes it once, and a sample reads it once more.
        Change("a sample every sweep", 4 / 3, ["spins.measure_every=1"]),
        Change("snapshots", 1, [f"output.fields_every={steps // 4}"]),
    ]
    return Family(case, changes)


def one_lattice(on_gpu: bool) -> Family:
    side, steps = 1024, 20000 if on_gpu else 1000
    case = f"""
        run.steps = {steps}
        [spins]
        sites = [{side}, {side}]
        temperatures = [2.269]
        measure_every = 100"""
    sides = {"a side of 8n + 2": side + 2, "an odd side": side - 23, "a side of 32n + 1": side + 1}
    changes = [
        Change(name, (other / side) ** 2, [f"spins.sites={[other] * 2}"]) for name, other in sides.items()
    ]
    return Family(case, changes)


def poisson(on_gpu: bool) -> Family:
    side = 256 if on_gpu else 128
    case = f"""
        [poisson]
        cells = [{side}, {side}, {side}]
        size = [1, 1, 1]
        source = "sin(2*pi*x)*cos(4*pi*y)*sin(2*pi*z)"
        boundary.all = 'periodic'"""

    def cells(*sides: int) -> list[str]:
        return [f"poisson.cells={list(sides)}"]

    # Open space doubles each side. Its five passes then move 2, 4, 8, 4 and 2 grids, in place of one each.
    changes = [
        Change("a prime size", (1 + 3 / side) ** 3, cells(*[{128: 131, 256: 257}[side]] * 3)),
        Change("ten times the size", 10, cells(2 * side, 2 * side, 5 * side // 2)),
        Change("walls", 1, ["poisson.boundary.all={ value = 0 }"]),
        Change("walls with a pattern", 1, ['poisson.boundary.all={ value = "x*y" }']),
        Change("open space", 4, ['poisson.boundary.all="open"']),
        Change("screening", 1, ["poisson.screening_length=0.1"]),
        Change("the fields in files", 1, ["output.final=true"]),
    ]
    return Family(case, changes)


def particles(on_gpu: bool) -> Family:
    side, steps = (40, 2000) if on_gpu else (12, 600)
    case = f"""
        run.steps = {steps}
        [particles]
        lattice.fcc = {{ cells = [{side}, {side}, {side}], density = 0.8442 }}
        initial_temperature = 1.44
        time_step = 0.005
        pair = [{{ lennard_jones = {{ epsilon = 1, sigma = 1, cutoff = 2.5 }} }}]"""
    cells, bussi = "particles.lattice.fcc.cells", "particles.thermostat.bussi.temperature=0.72"
    longer = "particles.pair=[{ lennard_jones = { epsilon = 1, sigma = 1, cutoff = 4 } }]"
    # A sample, with its energy and its pressure, is one more pass over the pairs.
    changes = [
        Change("a thin box", 1, [f"{cells}={[4 * side, side, side // 4]}"]),
        Change("ten times the size", 10, [f"{cells}={[2 * side, 2 * side, 5 * side // 2]}"]),
        Change("walls", 1, ['particles.boundary.z="wall"']),
        Change("a force that varies", 1, ['particles.force=["0.1*sin(y - t)", 0, 0]']),
        Change("Langevin's thermostat", 1, ["particles.thermostat.langevin.temperature=0.72"]),
        Change("Bussi's thermostat", 1.1, [bussi]),
        Change("a barostat", 1.1, [bussi, "particles.barostat.pressure=1"]),
        Change("a cutoff of 4", (4.3 / 2.8) ** 3, [longer]),
        Change("g(r)", 1.1, ["particles.radial_distribution={}"]),
        Change("a sample every step", 2, ["particles.measure_every=1"]),
        Change("snapshots", 1, [f"output.fields_every={steps // 4}"]),
    ]
    return Family(case, changes)


def qcd(on_gpu: bool) -> Family:
    side = 16 if on_gpu else 6
    case = f"""
        [qcd]
        extents = [{side}, {side}, {side}, {side}]
        links.random.configurations = 2
        quarks.action = "hisq"
        pion.mass = 0.2"""
    changes = [
        Change("an awkward size", (1 + 2 / side) ** 3, [f"qcd.extents={[side + 2] * 3 + [side]}"]),
        Change("ten times the size", 10, [f"qcd.extents={[side, side, 2 * side, 5 * side]}"]),
        Change("three masses", 3, ["qcd.pion.mass=[0.2, 0.21, 0.22]"]),
        Change("a wall source", 1, ['qcd.pion.source="random_wall"']),
        Change("the condensate too", 11 / 3, ["qcd.condensate.mass=0.2"]),
    ]
    return Family(case, changes)


FAMILIES = {family.__name__: family for family in (fluid, spins, one_lattice, poisson, particles, qcd)}


def raw_write(folder: Path, size: int) -> float:
    """The seconds until so many bytes are on the disk."""
    block, began = os.urandom(1 << 20), time.perf_counter()
    with (folder / "raw").open("wb") as file:
        for done in range(0, size, len(block)):
            file.write(block[: size - done])
        file.flush()
        os.fsync(file.fileno())
    return time.perf_counter() - began


def run(command: list[str], case: str, settings: list[str]) -> tuple[float, float]:
    """The seconds of a run, and those of a raw write of its fields."""
    with tempfile.TemporaryDirectory() as name:
        path, out = Path(name, "case.toml"), Path(name, "out")
        path.write_text(QUIET + case)
        options = ["--out", str(out), "--quiet", *(f"--set={setting}" for setting in settings)]
        ran = subprocess.run([*command, str(path), *options], capture_output=True, text=True, check=False)
        if ran.returncode != 0:
            sys.exit(ran.stderr)
        timing: dict[str, float] = json.loads((out / "summary.json").read_text())["run"]["timing"]
        seconds = sum(value for key, value in timing.items() if key not in ("start_up", "compiling"))
        size = sum(file.stat().st_size for file in out.glob("*/*"))
        return seconds, raw_write(Path(name), size) if size else 0


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--pentad", required=True, help="the binary")
    parser.add_argument("--device", default="cpu")
    parser.add_argument("--rounds", type=int, default=3, help="the fastest of so many runs counts")
    parser.add_argument("--solvers", nargs="+", choices=FAMILIES, default=list(FAMILIES))
    arguments = parser.parse_args()
    command, worst = [arguments.pentad, "run", "--device", arguments.device], 0.0
    print(f"{'':42} {'seconds':>8} {'its work':>8} {'ratio':>6}")
    for solver in arguments.solvers:
        family = FAMILIES[solver](arguments.device != "cpu")
        plain, _ = min(run(command, family.case, []) for _ in range(arguments.rounds))
        print(f"{solver:42} {plain:8.3f}")
        for change in family.changes:
            seconds, writing = min(
                run(command, family.case, change.settings) for _ in range(arguments.rounds)
            )
            work = change.work * plain + writing
            worst = max(worst, seconds / work)
            verdict = "  a cliff" if seconds > LIMIT * work else ""
            print(f"  {change.name:40} {seconds:8.3f} {work:8.3f} {seconds / work:6.2f}{verdict}", flush=True)
    sys.exit(worst > LIMIT)


if __name__ == "__main__":
    main()
