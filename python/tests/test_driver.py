"""What the package asks of the CUDA driver, for which driver.c stands in. Each test is a process."""

import ctypes
import gc
import os
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from lending import CUDA, MANAGED, Lender

import pentad
from pentad.poisson import Plan

# With its prime factor of 37, a periodic grid of this shape goes to cuFFT.
AWKWARD = (8, 64, 37)


def the_callers_context_stays_current(driver):
    def current():
        context = ctypes.c_void_p()
        driver.cuCtxGetCurrent(ctypes.byref(context))
        return context.value

    for theirs in [None, 77]:
        for shape in [(8, 8), AWKWARD]:
            driver.cuCtxSetCurrent(ctypes.c_void_p(theirs))
            plan = Plan(shape, device="cuda")
            assert current() == theirs
            potential = plan.solve(Lender(np.zeros(shape)))
            assert current() == theirs
            del plan, potential
            gc.collect()
            assert current() == theirs
    assert ctypes.c_int.in_dll(driver, "strays").value == 0


def a_read_only_array_is_read_and_never_written(_):
    plan, values = Plan((8, 8), device="cuda"), np.ones((8, 16))
    plan.solve(Lender(np.zeros((8, 8)), is_read_only=True))
    for out in [values[:4].reshape(8, 8), values[:, ::2]]:
        with pytest.raises(pentad.InputError, match="out is read-only"):
            plan.solve(np.zeros((8, 8)), out=Lender(out, is_read_only=True))


def managed_memory_and_old_capsules_are_taken(_):
    class Old(Lender):
        def __dlpack__(self, *, stream=None):
            return super().__dlpack__()

    plan = Plan((8, 8), device="cuda")
    for lend, kind in [(Lender, MANAGED), (Old, MANAGED), (Old, CUDA)]:
        out = lend(np.zeros((8, 8)), kind)
        assert plan.solve(lend(np.zeros((8, 8)), kind), out=out) is out


def the_free_memory_does_not_choose_the_transforms(driver):
    def transforms():
        sim = pentad.Simulation(pentad.Poisson(source=np.zeros((64, 256, 37))), device="cuda")
        sim.step()
        return sim.summary()["poisson"]["transforms"]

    assert transforms() == "cuFFT"
    free, array = ctypes.c_size_t.in_dll(driver, "free_bytes"), 8 * 64 * 256 * 37
    free.value = 5 * array
    with pytest.raises(pentad.InputError, match="PENTAD_CUFFT=none"):
        transforms()
    piece_of_field = 3 * array // 16
    free.value = 14 * array + piece_of_field
    assert transforms() == "cuFFT"
    status, (no_memory, no_such_size) = ctypes.c_int.in_dll(driver, "plan_status"), (2, 8)
    status.value = no_such_size
    assert transforms() == "Pentad"
    status.value = no_memory
    with pytest.raises(pentad.SimulationError, match="PENTAD_CUFFT=none"):
        transforms()


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    if sys.platform != "linux" or not shutil.which("cc"):
        pytest.skip("needs Linux and a C compiler")
    folder = tmp_path_factory.mktemp("driver")
    source = Path(__file__).with_name("driver.c")
    subprocess.run(["cc", "-shared", "-fPIC", source, "-o", folder / "libcuda.so"], check=True)
    return folder


@pytest.mark.parametrize(
    "check",
    [
        the_callers_context_stays_current,
        a_read_only_array_is_read_and_never_written,
        managed_memory_and_old_capsules_are_taken,
        the_free_memory_does_not_choose_the_transforms,
    ],
)
def test_on_a_stand_in_for_the_driver(folder, check):
    places = dict.fromkeys(["LD_LIBRARY_PATH", "PENTAD_CACHE"], str(folder))
    places |= dict.fromkeys(["PENTAD_NVRTC", "PENTAD_CUFFT"], str(folder / "libcuda.so"))
    subprocess.run([sys.executable, __file__, check.__name__], env=os.environ | places, check=True)


if __name__ == "__main__":
    globals()[sys.argv[1]](ctypes.CDLL(os.environ["PENTAD_NVRTC"]))
