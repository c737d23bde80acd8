"""The paths through DLPack, for whichever of PyTorch, CuPy and JAX is installed. They need a GPU."""

import ctypes
import gc
import os
from types import SimpleNamespace

import numpy as np
import pytest
from lending import Lender

import pentad
from pentad.poisson import Plan, solve

os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")

WALLS = {"x_min": {"value": "y - z"}, "x_max": {"gradient": 0.5}, "z": {"value": "x*y"}}


@pytest.fixture(scope="module", autouse=True)
def gpu():
    # Once the CPU has taken the same input, a refusal can only be for want of a GPU.
    Plan((4,), device="cpu")
    try:
        Plan((4,), device="cuda")
    except pentad.InputError as error:
        pytest.skip(str(error))


@pytest.fixture(params=["torch", "cupy", "jax"])
def library(request):
    module = pytest.importorskip(request.param)
    if request.param == "torch":
        send, fetch = (
            (lambda array: module.as_tensor(array, device="cuda")),
            (lambda array: array.cpu().numpy()),
        )
        return SimpleNamespace(name="torch", send=send, fetch=fetch, take=module.from_dlpack)
    if request.param == "cupy":
        return SimpleNamespace(
            name="cupy", send=module.asarray, fetch=module.asnumpy, take=module.from_dlpack
        )
    module.config.update("jax_enable_x64", True)
    return SimpleNamespace(
        name="jax", send=module.numpy.asarray, fetch=np.asarray, take=module.numpy.from_dlpack
    )


def scenes():
    rock = {"rock": {"shape": {"sphere": {"center": [9, 5, 4], "radius": 3}}}}
    noise = np.random.default_rng(1).normal(size=(5, 6, 7))
    return {
        "fluid": pentad.Fluid(lattice="D3Q19", cells=(37, 10, 9), omega=1.2, force=[1e-4, 0, 0], bodies=rock),
        "spins": pentad.Spins(
            sites=(21, 13, 9), temperatures=[2, 2.01], bonds="random", samples=2, tempering_every=1
        ),
        "walls": pentad.Poisson(source=noise, boundary=WALLS, centering="node"),
        "spectral": pentad.Poisson(source=noise, boundary=WALLS, kernel="spectral"),
        "open": pentad.Poisson(source=noise, boundary={"y": "open"}),
        "particles": pentad.Particles(
            lattice={"fcc": {"cells": (5, 4, 6), "density": 0.8}},
            initial_temperature=1.0,
            time_step=0.004,
            pair=[{"lennard_jones": {"epsilon": 1, "sigma": 1, "cutoff": 2.5}}],
        ),
        "qcd": pentad.Qcd(
            links={"random": {"spread": 0.3}},
            extents=(4, 2, 6, 8),
            quarks={"action": "asqtad"},
            force={"step": 0.02},
            operator={"vectors": 2},
            propagator={"mass": 0.5},
        ),
    }


@pytest.mark.parametrize("scene", scenes())
def test_fields_on_the_gpu_are_those_of_the_host_and_outlive_their_simulation(library, scene):
    sim = pentad.Simulation(scenes()[scene], device="cuda")
    sim.step(9)
    pairs = [(library.take(sim.device_field(name)), sim.field(name)) for name in sim.field_names]
    for name, (theirs, expected) in zip(sim.field_names, pairs, strict=True):
        if library.name != "jax":
            assert (library.fetch(sim.field(name, out=theirs * 0)) == expected).all()
    del sim
    gc.collect()
    for theirs, expected in pairs:
        assert theirs.__dlpack_device__()[0] == 2 and library.fetch(theirs).dtype == expected.dtype
        assert (library.fetch(theirs) == expected).all()


@pytest.mark.parametrize(
    ("scene", "name"), [("fluid", "velocity"), ("fluid", "pressure"), ("spins", "spins")]
)
def test_a_field_from_the_gpu_acts_as_on_the_cpu(library, scene, name):
    on_gpu, on_cpu = (pentad.Simulation(scenes()[scene], device=device) for device in ["cuda", "cpu"])
    noise = np.random.default_rng(2).uniform(-0.02, 0.02, on_cpu.field(name).shape)
    given = noise > 0 if scene == "spins" else noise
    for sim, values in [(on_gpu, library.send(given)), (on_cpu, given)]:
        sim.step(5)
        sim.set_field(name, values)
        sim.step(5)
    assert (on_gpu.field(name) == on_cpu.field(name)).all()
    noise.flat[77] = np.nan
    with pytest.raises(ValueError, match=f"{name} holds.* NaN"):
        on_gpu.set_field(name, library.send(noise))
    with pytest.raises(ValueError, match="the work is on the CPU"):
        on_cpu.set_field(name, library.send(given))
    on_gpu.set_field(name, on_gpu.device_field(name))


@pytest.mark.parametrize("name", ["position", "velocity"])
def test_particles_take_a_field_from_the_gpu_as_from_the_host(library, name):
    # A CPU adds forces in another order, so both simulations are on the GPU.
    sims = [pentad.Simulation(scenes()["particles"], device="cuda") for _ in range(2)]
    for sim in sims:
        sim.step(5)
    given = sims[0].field(name) + np.random.default_rng(4).uniform(-0.02, 0.02, (480, 3))
    for sim, values in zip(sims, [library.send(given), given], strict=True):
        sim.set_field(name, values)
        np.testing.assert_allclose(sim.field(name), given, rtol=0, atol=1e-5)
        sim.step(5)
    assert (sims[0].field(name) == sims[1].field(name)).all()
    given[7, 1] = np.nan
    with pytest.raises(ValueError, match=f"{name} holds.* NaN"):
        sims[0].set_field(name, library.send(given))


def test_settings_take_real_and_complex_arrays_from_the_gpu(library):
    rng, all_scenes = np.random.default_rng(5), scenes()
    position = 1.2 * np.indices((5, 5, 5)).reshape(3, -1).T + rng.uniform(0, 0.1, (125, 3))
    quarks = rng.normal(size=(8, 6, 2, 4, 2, 3, 2)) @ [1, 1j]

    def fields(send):
        gas = all_scenes["particles"].replace(lattice=None, arrays={"position": send(position)}, box=[6] * 3)
        qcd = all_scenes["qcd"].replace(operator={"quarks": send(quarks)})
        for settings, name in [(gas, "force"), (qcd, "dslash")]:
            sim = pentad.Simulation(settings, device="cuda")
            sim.step()
            yield sim.field(name)

    for theirs, expected in zip(fields(library.send), fields(np.asarray), strict=True):
        assert expected.any() and (theirs == expected).all()


@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_a_solve_gives_the_same_kind_of_array(library, dtype):
    source = np.random.default_rng(3).normal(size=(10, 12, 14)).astype(dtype)
    expected, tolerance = solve(source, boundary=WALLS, device="cpu"), 500 * np.finfo(dtype).eps * 200
    given = library.send(source)
    plan = Plan(given, boundary=WALLS)
    shifted = library.send(np.append(source.flat[0], source))[1:].reshape(source.shape)
    strided = library.send(np.repeat(source, 2, axis=2))[:, :, ::2]
    for array in [given, shifted, strided, library.send(source.astype("float64"))]:
        potential = plan.solve(array)
        assert type(potential) is type(given) and library.fetch(potential).dtype == dtype
        np.testing.assert_allclose(library.fetch(potential), expected, atol=tolerance)
    np.testing.assert_allclose(plan.solve(source), expected, atol=tolerance)
    turned = solve(library.send(source.T.copy()), boundary=WALLS, axes="xyz")
    np.testing.assert_allclose(library.fetch(turned).T, expected, atol=tolerance)

    expected = Plan(source, boundary=WALLS, device="cpu").solve(source, boundary={"z": source[0]})
    np.testing.assert_allclose(
        library.fetch(plan.solve(given, boundary={"z": given[0]})), expected, atol=tolerance
    )
    if library.name == "jax":
        with pytest.raises(TypeError, match="cannot be written"):
            plan.solve(given, out=given)
    else:
        for out in [strided, given]:
            assert plan.solve(given, out=out) is out
            np.testing.assert_allclose(library.fetch(out), expected, atol=tolerance)
    source[3, 4, 5] = np.nan
    with pytest.raises(ValueError, match="NaN"):
        plan.solve(library.send(source))


def test_work_waits_for_the_stream_of_pytorch(vortex):
    torch = pytest.importorskip("torch")
    sim, plan = (
        pentad.Simulation(vortex, device="cuda"),
        Plan((16, 24), precision="f32", boundary="open", device="cuda"),
    )
    expected = plan.solve(np.ones((16, 24)))
    source, out = torch.zeros(16, 24, device="cuda"), torch.zeros(16, 24, device="cuda")
    torch.cuda.synchronize()
    with torch.cuda.stream(torch.cuda.Stream()):
        torch.cuda._sleep(200_000_000)
        source += 1
        assert (plan.solve(source).cpu().numpy() == expected).all()
        torch.cuda._sleep(200_000_000)
        out -= 5
        assert (sim.field("density", out=out).cpu().numpy() == sim.field("density")).all()


def test_work_waits_for_the_stream_of_cupy():
    cupy = pytest.importorskip("cupy")
    code = """extern "C" __global__ void late(double* a) {
        for (long long start = clock64(); clock64() - start < 200000000;) {}
        a[threadIdx.x] = 1;
    }"""
    plan, source = Plan((64,), boundary={"value": 0}, device="cuda"), cupy.zeros(64)
    expected = plan.solve(np.ones(64))
    cupy.cuda.Device().synchronize()
    with cupy.cuda.Stream(non_blocking=True):
        cupy.RawKernel(code, "late")((1,), (64,), (source,))
        assert (plan.solve(source).get() == expected).all()


def test_the_callers_context_stays_current(vortex):
    driver = ctypes.CDLL("nvcuda.dll" if os.name == "nt" else "libcuda.so.1")
    theirs, current = ctypes.c_void_p(), ctypes.c_void_p()
    assert driver.cuCtxCreate_v2(ctypes.byref(theirs), 0, 0) == 0
    try:
        source = np.random.default_rng(6).normal(size=(8, 64, 37))
        source -= source.mean()
        np.testing.assert_allclose(solve(source, device="cuda"), solve(source, device="cpu"), atol=1e-10)
        sim = pentad.Simulation(vortex, device="cuda")
        sim.step(100)
        sim.device_field("velocity").numpy()
        del sim
        gc.collect()
        assert driver.cuCtxGetCurrent(ctypes.byref(current)) == 0 and current.value == theirs.value
    finally:
        driver.cuCtxDestroy_v2(theirs)


def test_a_read_only_array_is_read_and_never_written():
    cupy = pytest.importorskip("cupy")
    plan, ones = Plan((64,), boundary={"value": 0}, device="cuda"), cupy.ones(64)
    cupy.cuda.Device().synchronize()
    assert (plan.solve(Lender(ones, is_read_only=True)).numpy() == plan.solve(np.ones(64))).all()
    with pytest.raises(pentad.InputError, match="out is read-only"):
        plan.solve(np.ones(64), out=Lender(ones, is_read_only=True))
    assert (ones == 1).all()


def test_managed_memory_is_read_and_written(vortex):
    cupy = pytest.importorskip("cupy")
    sim, plan = pentad.Simulation(vortex, device="cuda"), Plan((64,), boundary={"value": 0}, device="cuda")
    with cupy.cuda.using_allocator(cupy.cuda.malloc_managed):
        source, out, velocity = cupy.ones(64), cupy.zeros(64), cupy.zeros((16, 24, 2), "float32")
    assert source.__dlpack_device__()[0] == 13
    assert (plan.solve(source, out=out).get() == plan.solve(np.ones(64))).all()
    assert (sim.field("velocity", out=velocity).get() == sim.field("velocity")).all()
    sim.set_field("velocity", velocity)
