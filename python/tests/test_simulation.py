import _thread
import gc
import json
import os
import re
import signal
import threading
import time
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import pentad


def read_series(folder):
    return pd.read_csv(Path(folder, "series.csv"), dtype=str).map(float).astype({"step": int})


def test_a_run_in_parts_leaves_what_the_command_does(command, vortex):
    sim = pentad.Simulation(vortex, steps=95, output={"series_every": 10, "fields_every": 50})
    sim.run("whole")
    command("run", "whole/case.toml", "--out", "theirs")
    parts = pentad.Simulation(vortex, output={"series_every": 10})
    parts.step(33)
    summary = parts.run("parts", steps=95)
    for folder in ["whole", "parts"]:
        for name in ["series.csv", "final/velocity.npy"]:
            assert Path(folder, name).read_bytes() == Path("theirs", name).read_bytes()
    assert (
        len({frozenset(file.name for file in folder.iterdir()) for folder in Path().glob("[wt]*/fields")})
        == 1
    )
    assert summary == json.loads(Path("parts/summary.json").read_text())
    assert (
        summary["fluid"]
        == parts.summary()["fluid"]
        == json.loads(Path("theirs/summary.json").read_text())["fluid"]
    )
    pd.testing.assert_frame_equal(pd.DataFrame(parts.series()), read_series("theirs"), check_exact=True)
    assert parts.observables() == read_series("theirs").iloc[-1].drop(["step", "time"]).to_dict()


def test_a_saved_simulation_goes_on_as_if_nothing_had_happened(command, vortex):
    sim = pentad.Simulation(vortex, precision="f64", output={"series_every": 10})
    sim.step(15)
    sim.save("kept")
    sim.step(10)
    sim.save("kept")
    sim.step(30)
    for resumed in [pentad.Simulation.resume("kept"), pentad.Simulation.resume("kept", vortex)]:
        assert resumed.steps == 25
        resumed.step(30)
        assert (resumed.field("velocity") == sim.field("velocity")).all()
        assert pd.DataFrame(resumed.series()).equals(pd.DataFrame(sim.series()))
    with pytest.raises(ValueError, match=r"fluid\.omega"):
        pentad.Simulation.resume("kept", vortex.replace(omega=1.0))
    assert pentad.Simulation(vortex.replace(omega=1.0), from_="kept").steps == 0
    command("run", "kept/case.toml", "--out", "kept", "--resume", "--set", "run.steps=55")
    assert read_series("kept").equals(pd.DataFrame(sim.series()))


def test_settings_with_arrays_are_given_again_to_resume(vortex):
    fluid = vortex.replace(initial={"density": np.full((16, 24), 1.01)})
    pentad.Simulation(fluid).run("out", steps=5)
    with pytest.raises(ValueError, match="pass the array again"):
        pentad.Simulation.resume("out")
    assert pentad.Simulation.resume("out", fluid).steps == 5


def test_an_edited_series_is_set_aside(vortex, tmp_path):
    pentad.Simulation(vortex).run("out", steps=20)
    (tmp_path / "out/series.csv").write_text("my notes\n")
    with pytest.warns(UserWarning, match="series.1.csv"):
        pentad.Simulation.resume("out").run("out", steps=40)
    assert (tmp_path / "out/series.1.csv").read_text() == "my notes\n"


def test_a_callback_s_failure_is_not_the_run_s(vortex):
    def fail(_):
        message = "another simulation has diverged"
        raise pentad.SimulationError(message)

    with pytest.raises(pentad.SimulationError, match="another"):
        pentad.Simulation(vortex).run("out", steps=20, callback=fail, every=10)
    assert pentad.Simulation.resume("out").steps == 10


def test_a_temperature_that_turns_bad_leaves_the_spins_sound():
    spins = pentad.Spins(sites=[16, 16], temperatures=["3 - t/1000"], start="aligned")
    sim = pentad.Simulation(spins, output={"series_every": "never"})
    with pytest.raises(ValueError, match="negative"):
        sim.step(4000)
    sim.save("out")
    assert pentad.Simulation.resume("out").steps == sim.steps


def test_only_its_own_results_are_replaced_unasked(vortex):
    first, second = (pentad.Simulation(vortex) for _ in range(2))
    first.run("out", steps=20)
    first.run("out", steps=40)
    for attempt in [lambda: second.run("out", steps=10), lambda: second.save("out")]:
        with pytest.raises(ValueError, match="force=True"):
            attempt()
    assert read_series("out")["step"].iloc[-1] == 40
    second.run("out", steps=60, resume=True)
    with pytest.raises(ValueError, match="force=True"):
        first.save("out")
    first.step(20)
    assert (first.field("density") == np.load("out/final/density.npy")).all()
    with pytest.raises(ValueError, match=r"run\.steps.*has reached step 60"):
        second.run("out", steps=30)
    assert pentad.Simulation(vortex).run("out", steps=5, force=True)["run"]["steps"] == 5
    with pytest.raises(ValueError, match="no length"):
        pentad.Simulation(vortex).run("endless")


def test_callbacks_come_at_multiples_and_can_stop(vortex):
    sim, seen = pentad.Simulation(vortex), []
    sim.step(7)
    sim.step(23, callback=lambda sim: seen.append(sim.steps), every=10)
    sim.run("out", steps=55, callback=lambda sim: seen.append(sim.steps), every=10)
    assert seen == [10, 20, 30, 40, 50] and sim.steps == 55

    def stop(sim):
        raise StopIteration

    assert sim.run("out", steps=100, callback=stop, every=20)["run"]["status"] == "stopped"
    assert pentad.Simulation.resume("out").steps == 60
    with pytest.raises(ZeroDivisionError):
        sim.run("out", callback=lambda sim: 1 / 0, every=7)
    assert pentad.Simulation.resume("out").steps == 63


def test_a_checkpoint_has_what_a_callback_has_set(vortex):
    def calm(sim):
        sim.set_field("velocity", np.zeros((16, 24, 2)))

    pentad.Simulation(vortex, output={"checkpoint_every": 10}).run("out", steps=10, callback=calm, every=10)
    assert abs(pentad.Simulation.resume("out").field("velocity")).max() < 1e-7


@pytest.mark.parametrize(("storage", "precision", "tolerance"), [("f64", "f64", 1e-15), ("f16", "f32", 3e-4)])
def test_setting_a_field_leaves_the_rest_of_the_state(vortex, storage, precision, tolerance):
    fluid = vortex.replace(
        storage=storage,
        force=[1e-3, 0] if storage == "f64" else None,
        bodies={"b": {"shape": {"circle": {"center": [9, 8], "radius": 3}}}},
    )
    plain, touched = (pentad.Simulation(fluid, precision=precision) for _ in range(2))
    for _ in range(20):
        plain.step()
        touched.step()
        touched.set_field("velocity", touched.field("velocity"))
    np.testing.assert_allclose(touched.field("velocity"), plain.field("velocity"), atol=tolerance)

    fluid_cells, noise = plain.field("solid") == 0, np.random.default_rng(3).uniform(-0.02, 0.02, (16, 24, 3))
    touched.set_field("velocity", np.asfortranarray(noise[..., :2]))
    touched.set_field("density", 1 + noise[..., 2])
    np.testing.assert_allclose(
        touched.field("velocity"), noise[..., :2] * fluid_cells[..., None], atol=tolerance
    )
    np.testing.assert_allclose(touched.field("pressure"), noise[..., 2] / 3 * fluid_cells, atol=tolerance)


def test_spins_can_be_set_after_swaps():
    spins = pentad.Spins(sites=(11, 9, 5), temperatures=[4.4, 4.41, 4.42], replicas=2, tempering_every=1)
    sim, given = pentad.Simulation(spins), np.random.default_rng(4).random((2, 3, 5, 9, 11)) < 0.3
    sim.step(20)
    sim.set_field("spins", given)
    assert (sim.field("spins") == given).all()
    assert sim.observables()["m_1"] == pytest.approx(2 * given[:, 1].mean() - 1)
    for wrong in [2 * given - 1, given / 2, 2 * given, np.where(given, np.nan, 0)]:
        with pytest.raises(ValueError, match="the new spins holds"):
            sim.set_field("spins", wrong)


def test_bad_fields_are_named_and_change_nothing(vortex):
    sim = pentad.Simulation(vortex)
    before, hole = sim.field("velocity"), np.zeros((16, 24, 2))
    hole[3, 5, 1] = np.nan
    for name, values, words in [
        ("velocity", hole, r"velocity holds NaN at \[3, 5, 1\]"),
        ("velocity", np.ones((16, 24, 2)), "up to 0.346"),
        ("density", np.zeros((16, 24)), "density holds 0"),
        ("density", np.ones((24, 16)), r"density has the shape \(24, 16\)"),
        ("density", [[1, 2], [3]], "density is not an array"),
        ("velocty", hole, "did you mean `velocity`"),
    ]:
        with pytest.raises(ValueError, match=words):
            sim.set_field(name, values)
    with pytest.raises(TypeError, match="density has the type complex"):
        sim.set_field("density", np.ones((16, 24), complex))
    with pytest.raises(ValueError, match="cannot be set"):
        pentad.Simulation(pentad.Poisson(cells=[4])).set_field("potential", np.ones(4))
    for steps, error in [(-1, ValueError), (1.5, TypeError), (2**64, ValueError)]:
        with pytest.raises(error, match="steps"):
            sim.step(steps)
    assert (sim.field("velocity") == before).all()


def test_a_field_goes_into_any_array_and_outlives_its_simulation(vortex):
    sim = pentad.Simulation(vortex)
    density = sim.field("density")
    for out in [np.empty((16, 24), np.float32), np.empty((24, 16), ">f8").T]:
        assert sim.field("density", out) is out and (out == density).all()
    with pytest.raises(TypeError, match="out has the type int"):
        sim.field("density", np.empty((16, 24), int))
    with pytest.raises(ValueError, match="read-only"):
        sim.field("density", np.broadcast_to(0.0, (16, 24)))
    kept = sim.field("velocity")
    expected = kept.copy()
    del sim
    gc.collect()
    assert (kept == expected).all() and kept.flags.owndata


def test_a_diverged_run_fails_and_keeps_its_series():
    velocity = ["0.3*sin(2*pi*y/16)", "0.1*sin(2*pi*x/16)"]
    fluid = pentad.Fluid(
        lattice="D2Q9", cells=(16, 16), omega=1.9999, collision="bgk", initial={"velocity": velocity}
    )
    with pytest.warns(pentad.PentadWarning):
        sim = pentad.Simulation(fluid, steps=20_000)
    with pytest.raises(pentad.SimulationError, match="diverged"):
        sim.run("out")
    assert json.loads(Path("out/summary.json").read_text())["run"]["status"] == "failed"
    assert np.isfinite(pd.DataFrame(sim.series()).to_numpy()).all()


@pytest.fixture
def ctrl_c():
    # A shell's background job inherits an ignored SIGINT, and Python then installs no handler.
    inherited = signal.signal(signal.SIGINT, signal.default_int_handler)
    yield
    signal.signal(signal.SIGINT, inherited)


@pytest.mark.usefixtures("ctrl_c")
def test_a_long_call_lets_threads_run_shows_progress_and_obeys_ctrl_c(vortex, capsys):
    sim, refusals = pentad.Simulation(vortex, steps=10**12, output={"series_every": "never"}), []

    def meanwhile():
        time.sleep(2.5)
        while not refusals:
            try:
                sim.time  # noqa: B018
                time.sleep(0.01)
            except pentad.SimulationError as error:
                refusals.append(str(error))
        _thread.interrupt_main()

    threading.Thread(target=meanwhile).start()
    with pytest.raises(KeyboardInterrupt):
        sim.run("out")
    assert "another thread" in refusals[0]
    assert re.match(r"step \d+ of 1000000000000, .* cell updates/s", capsys.readouterr().err)
    assert pentad.Simulation.resume("out").steps == sim.steps > 0


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
@pytest.mark.filterwarnings("ignore:.*fork")
def test_a_forked_process_is_told_and_does_not_hang(vortex):
    sim = pentad.Simulation(vortex, device="cpu")
    if (child := os.fork()) == 0:
        try:
            sim.step()
        except pentad.SimulationError:
            del sim
            pentad.Simulation(vortex, device="cpu").step(3)
            os._exit(0)
        finally:
            os._exit(1)
    assert os.waitpid(child, 0)[1] == 0


def test_a_notebook_gets_the_summary_and_a_picture(vortex):
    sim = pentad.Simulation(vortex)
    sim.step(10)
    assert all(
        part in sim._repr_html_() for part in ["fluid at step 10", 'class="headlines"', "data:image/png"]
    )


@pytest.mark.usefixtures("ctrl_c")
def test_ctrl_c_ends_a_long_step_of_qcd():
    flow = {"action": "wilson", "step": 0.01, "time": 500}
    sim = pentad.Simulation(pentad.Qcd(extents=(8, 8, 8, 8), links="random", flow=flow), device="cpu")
    threading.Timer(0.5, _thread.interrupt_main).start()
    began = time.monotonic()
    with pytest.raises(KeyboardInterrupt):
        sim.step()
    assert time.monotonic() - began < 2.5
    assert sim.steps == 0
