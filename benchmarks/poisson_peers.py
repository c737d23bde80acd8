"""Time ducc0 and pyFFTW on Pentad's periodic Poisson benchmarks, on all cores.

    pip install ducc0 pyfftw
    python benchmarks/poisson_peers.py --pentad target/release/pentad

Only the transforms there and back are timed. The product with the Green's function, which a solve
needs too, is left out, which is in the peers' favour. FFTW's plans are measured.
"""

import argparse
import json
import os
import statistics
import subprocess
import timeit
from collections.abc import Callable

import ducc0
import numpy as np
import pyfftw

AXES = (0, 1, 2)


def milliseconds(work: Callable[[], None]) -> float:
    """The median of five runs after one to warm up."""
    return 1e3 * statistics.median(timeit.repeat(work, number=1, repeat=6)[1:])


def peers(side: int, bits: int, threads: int) -> dict[str, float]:
    """Each peer's time for a cube."""
    source, potential = (pyfftw.empty_aligned((side,) * 3, f"float{bits}") for _ in range(2))
    spectrum = pyfftw.empty_aligned((side, side, side // 2 + 1), f"complex{2 * bits}")
    forward = pyfftw.FFTW(source, spectrum, AXES, threads=threads)
    backward = pyfftw.FFTW(spectrum, potential, AXES, "FFTW_BACKWARD", threads=threads)
    source[...] = np.random.default_rng(0).standard_normal(source.shape)

    def with_fftw() -> None:
        forward.execute()
        backward.execute()

    def with_ducc() -> None:
        ducc0.fft.r2c(source, out=spectrum, nthreads=threads)
        ducc0.fft.c2r(
            spectrum,
            lastsize=side,
            forward=False,
            out=potential,
            nthreads=threads,
            allow_overwriting_input=True,
        )

    return {"ducc0": milliseconds(with_ducc), "pyFFTW": milliseconds(with_fftw)}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--pentad", required=True, help="the binary")
    parser.add_argument("--sides", type=int, nargs="+", default=[128, 256])
    arguments = parser.parse_args()
    threads = len(os.sched_getaffinity(0))
    for side in arguments.sides:
        for bits in (32, 64):
            name = f"periodic-{side}-f{bits}"
            command = [arguments.pentad, "bench", "poisson", "--device", "cpu", "--json", "--only", name]
            report = json.loads(subprocess.run(command, check=True, capture_output=True).stdout)
            ours, theirs = 1e3 * report["cases"][0]["seconds"], peers(side, bits, threads)
            times = ", ".join(f"{peer} {time:.2f} ms" for peer, time in theirs.items())
            print(
                f"{name}: Pentad {ours:.2f} ms, {times}; {min(theirs.values()) / ours:.2f} times", flush=True
            )


if __name__ == "__main__":
    main()
