"""Time lbmpy's CPU kernels on Pentad's periodic benchmark cases.

    pip install lbmpy==2.0 pystencils==2.0 py-cpuinfo
    python benchmarks/lbmpy_peer.py --pentad target/release/pentad

The model is compressible BGK in f32, with zero-centred populations, on all cores. Only lbmpy's
kernels are timed: the ghost layers are never exchanged, which is in its favour. Rates are in
million cell updates per second (MLUPS).

pystencils 2.0 accepts the options for aligned and non-temporal stores but emits ordinary ones, so
with that version the two pull variants run the same code.
"""

import argparse
import json
import math
import os
import statistics
import subprocess
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import lbmpy
import numpy as np
import pystencils as ps
from lbmpy.advanced_streaming import Timestep
from numpy.typing import NDArray
from pystencils.field import create_numpy_array_with_layout, layout_string_to_tuple

Populations = NDArray[np.float32]

OMEGA = 1.8
ALIGNMENT = 64
SAMPLE_SECONDS = 0.5


@dataclass(frozen=True)
class Case:
    """A periodic square or cube."""

    lattice: str
    side: int

    @property
    def name(self) -> str:
        """The name that `pentad bench` gives it."""
        return f"{self.lattice.lower()}-{self.side}-periodic"

    @property
    def stencil(self) -> lbmpy.LBStencil:
        return lbmpy.LBStencil(lbmpy.Stencil[self.lattice])

    @property
    def cells(self) -> tuple[int, ...]:
        return (self.side,) * int(self.stencil.D)


@dataclass(frozen=True)
class Variant:
    """One of lbmpy's ways to compute the same step."""

    target: ps.Target
    in_place: bool
    non_temporal: bool

    @property
    def name(self) -> str:
        pattern = "AA" if self.in_place else "pull"
        return f"{self.target.name}, {pattern}" + (", non-temporal" if self.non_temporal else "")


def variants() -> list[Variant]:
    """Every streaming scheme at the widest vectors, and at AVX2, which can beat AVX-512."""
    available = ps.Target.available_vector_cpu_targets()
    targets = [target for target in available if target in (ps.Target.X86_AVX, ps.Target.auto_cpu())]
    if not targets:
        raise SystemExit("pystencils finds no vector instructions on this CPU; is py-cpuinfo installed?")
    schemes = [(True, False), (False, False), (False, True)]
    return [Variant(target, *scheme) for target in targets for scheme in schemes]


def allocate(case: Case) -> Populations:
    """One array a direction, x fastest, with a ghost layer and every row's first cell aligned."""
    shape = (*(side + 2 for side in case.cells), case.stencil.Q)
    populations: Populations = create_numpy_array_with_layout(
        shape,
        layout_string_to_tuple("fzyx", len(shape)),
        alignment=ALIGNMENT,
        byte_offset=np.dtype(np.float32).itemsize,
        dtype=np.float32,
    )
    return populations


def disturb(populations: Populations) -> None:
    """Fill with a noisy state near rest, since uniform data could flatter a kernel."""
    generator = np.random.default_rng(0)
    for direction in populations.T:
        direction[...] = 1e-3 * (generator.random(direction.shape, dtype=np.float32) - 0.5)


def compile_kernel(
    case: Case, variant: Variant, like: Populations, parity: Timestep, threads: int
) -> Callable[..., None]:
    """A fused stream and collision, specialised to the shape and strides of `like`."""
    source, destination = (
        ps.Field.create_from_numpy_array(name, like, index_dimensions=1) for name in ("src", "dst")
    )
    model = lbmpy.LBMConfig(
        stencil=case.stencil,
        method=lbmpy.Method.SRT,
        relaxation_rate=OMEGA,
        compressible=True,
        zero_centered=True,
        streaming_pattern="aa" if variant.in_place else "pull",
        timestep=parity,
    )
    optimisation = lbmpy.LBMOptimisation(
        cse_global=True, symbolic_field=source, symbolic_temporary_field=destination
    )
    config = ps.CreateKernelConfig(target=variant.target, default_dtype="float32", ghost_layers=1)
    config.cpu.openmp.enable = True
    config.cpu.openmp.num_threads = threads
    config.cpu.vectorize.enable = True
    config.cpu.vectorize.assume_aligned = True
    config.cpu.vectorize.assume_inner_stride_one = True
    config.cpu.vectorize.use_nontemporal_stores = variant.non_temporal
    rule = lbmpy.create_lb_update_rule(lbm_config=model, lbm_optimisation=optimisation)
    kernel: Callable[..., None] = ps.create_kernel(rule, config).compile()
    return kernel


def two_steps(case: Case, variant: Variant, grids: list[Populations], threads: int) -> Callable[[], None]:
    """A function that takes two steps, which leave the state where it began."""
    if variant.in_place:
        (grid,) = grids
        even, odd = (compile_kernel(case, variant, grid, at, threads) for at in (Timestep.EVEN, Timestep.ODD))

        def in_place() -> None:
            even(src=grid)
            odd(src=grid)

        return in_place

    first, second = grids
    pull = compile_kernel(case, variant, first, Timestep.BOTH, threads)

    def there_and_back() -> None:
        pull(src=first, dst=second)
        pull(src=second, dst=first)

    return there_and_back


def steps_per_second(advance: Callable[[], None]) -> float:
    steps = 0
    start = time.perf_counter()
    while (elapsed := time.perf_counter() - start) < SAMPLE_SECONDS:
        advance()
        steps += 2
    return steps / elapsed


def measure(case: Case, variant: Variant, threads: int, samples: int) -> float:
    """The variant's median rate in MLUPS."""
    grids = [allocate(case) for _ in range(1 if variant.in_place else 2)]
    advance = two_steps(case, variant, grids, threads)
    # Each thread first touches the pages that it will work on, which places them near its core.
    advance()
    for grid in grids:
        disturb(grid)
    advance()
    rate = statistics.median(steps_per_second(advance) for _ in range(samples))
    if not all(np.isfinite(direction).all() for direction in grids[0].T):
        raise SystemExit(f"{case.name} diverged with {variant.name}")
    return rate * math.prod(case.cells) / 1e6


def pentad_rates(binary: Path) -> dict[str, float]:
    """Pentad's rate in MLUPS on each periodic case, by name."""
    command = [str(binary.resolve()), "bench", "fluid", "--device", "cpu", "--only", "periodic", "--json"]
    finished = subprocess.run(command, stdout=subprocess.PIPE, text=True, check=False)
    if finished.returncode != 0:
        raise SystemExit(f"{' '.join(command)} ended with status {finished.returncode}")
    # A case that does not fit in memory is listed without a rate.
    cases = json.loads(finished.stdout)["cases"]
    return {case["name"]: case["rate"] / 1e6 for case in cases if "rate" in case}


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--pentad", type=Path, metavar="PATH", help="also time this pentad binary")
    parser.add_argument("--size", type=int, help="cells a side, in place of 4096 in 2D and 256 in 3D")
    parser.add_argument("--samples", type=int, default=7, help="timings of each variant (default: 7)")
    arguments = parser.parse_args()
    if arguments.samples < 1 or (arguments.size is not None and arguments.size < 1):
        parser.error("--size and --samples must be at least 1")
    if arguments.pentad and not arguments.pentad.is_file():
        parser.error(f"there is no file {arguments.pentad}; build it with `cargo build --release`")
    if arguments.pentad and arguments.size:
        parser.error("--pentad times the standard sizes, so it cannot be combined with --size")
    return arguments


def main() -> None:
    arguments = parse_arguments()
    threads = len(os.sched_getaffinity(0))
    ours = pentad_rates(arguments.pentad) if arguments.pentad else None
    print(f"lbmpy {lbmpy.__version__} on {threads} threads, median MLUPS of {arguments.samples} samples")
    for case in (Case("D2Q9", arguments.size or 4096), Case("D3Q19", arguments.size or 256)):
        print(f"\n{case.name}")
        rates = {}
        for variant in variants():
            rates[variant.name] = measure(case, variant, threads, arguments.samples)
            print(f"  {variant.name:<34}{rates[variant.name]:9.1f}", flush=True)
        winner, best = max(rates.items(), key=lambda entry: entry[1])
        print(f"  {'best of lbmpy':<34}{best:9.1f}  {winner}")
        if ours is not None:
            if case.name not in ours:
                raise SystemExit(f"pentad did not time {case.name}")
            print(f"  {'Pentad':<34}{ours[case.name]:9.1f}  {ours[case.name] / best:.2f} times lbmpy's best")


if __name__ == "__main__":
    main()
