import numpy as np
import pytest

import pentad
from pentad.poisson import Plan, solve

WALLS = {"x_min": {"value": "y - z"}, "x_max": {"gradient": 0.5}, "z": {"value": "x*y"}}
SPACING = (0.7, 1.1, 0.9)


@pytest.fixture
def source():
    return np.random.default_rng(5).integers(-99, 99, (5, 6, 7)) / 64


def by_simulation(source, **settings):
    return pentad.Simulation(pentad.Poisson(source=source, **settings)).field("potential")


@pytest.mark.parametrize("kernel", ["fd2", "spectral"])
@pytest.mark.parametrize("boundary", [WALLS, "open", {"value": 2}, {"x": "open"}])
def test_both_orders_of_axes_give_the_simulation(source, boundary, kernel):
    settings = {"spacing": SPACING, "boundary": boundary, "kernel": kernel}
    expected = by_simulation(source, **settings)
    assert (solve(source, **settings) == expected).all()
    turned = solve(np.ascontiguousarray(source.T), axes="xyz", **settings)
    assert turned.flags.c_contiguous
    np.testing.assert_allclose(turned.T, expected, atol=1e-12)


def test_any_real_array_is_taken_and_left_alone(source):
    expected, whole = solve(source, boundary="open"), (64 * source).astype(np.int16)
    frozen = source.copy()
    frozen.flags.writeable = False
    for given in [
        frozen,
        np.asfortranarray(source),
        source.astype(">f8"),
        source[::-1].copy()[::-1],
        source.tolist(),
    ]:
        assert (solve(given, boundary="open") == expected).all() and (np.asarray(given) == source).all()
    np.testing.assert_allclose(solve(whole, boundary="open"), 64 * expected, rtol=1e-12)
    for dtype in ["f4", ">f4", "f2"]:
        single = solve(source.astype(dtype), boundary="open")
        assert single.dtype == np.float32
        np.testing.assert_allclose(single, expected, atol=1e-5)


def test_out_may_be_any_array_of_floats_and_the_source_itself(source):
    plan = Plan(source, boundary=WALLS)
    expected = plan.solve(source)
    for out in [np.empty_like(source), np.empty((7, 6, 5), ">f8").T]:
        assert plan.solve(source, out=out) is out and (out == expected).all()
    assert plan.solve(source, out=source) is source and (source == expected).all()


@pytest.mark.parametrize("axes", ["zyx", "xyz"])
def test_new_values_on_walls_give_what_a_new_plan_does(source, axes):
    rng, turn = np.random.default_rng(6), np.transpose if axes == "xyz" else np.asarray
    across_x, across_z = turn(rng.random((5, 6))), turn(rng.random((6, 7)))
    plan = Plan(cells=(7, 6, 5), spacing=SPACING, boundary=WALLS, axes=axes)
    renewed = plan.solve(
        turn(source), boundary={"all": 3, "x_max": {"gradient": across_x}, "z_min": across_z}
    )
    walls = {
        "x_min": {"value": 3},
        "x_max": {"gradient": across_x},
        "z_min": {"value": across_z},
        "z_max": {"value": 3},
    }
    assert (renewed == solve(turn(source), spacing=SPACING, boundary=walls, axes=axes)).all()
    assert (renewed == plan.solve(turn(source))).all()


def test_a_line_between_two_potentials_is_straight():
    plan = Plan((9,), size=[2], centering="node", boundary={"value": 0})
    np.testing.assert_allclose(
        plan.solve(np.zeros(9), boundary={"x_max": 4}), np.linspace(0, 4, 9), atol=1e-14
    )


@pytest.mark.parametrize("centering", ["cell", "node"])
@pytest.mark.parametrize("boundary", ["periodic", "open", {"value": 1}, {"gradient": 0}])
def test_a_nan_is_found_wherever_it_is(boundary, centering):
    plan = Plan((3, 4, 5), boundary=boundary, centering=centering)
    for place in np.ndindex(plan.shape):
        source = np.zeros(plan.shape)
        source[place] = np.nan
        with pytest.raises(
            ValueError, match=rf"source: it holds a NaN at \[{place[0]}, {place[1]}, {place[2]}\]"
        ):
            plan.solve(source)


def test_a_net_charge_is_neutralised_with_a_warning():
    with pytest.warns(pentad.PentadWarning, match="net charge is 6,"):
        assert abs(solve(np.ones((4, 6)), spacing=0.5)).max() < 1e-15


def test_mistakes_are_named(source):
    plan = Plan(source, boundary=WALLS)
    for attempt, words in [
        (lambda: plan.solve(source.T), "source has the shape .* reverse order"),
        (lambda: plan.solve(source, out=np.empty(3)), "out has the shape"),
        (lambda: plan.solve(source, boundary={"y_min": 1}), "y_min: this is no wall"),
        (lambda: plan.solve(source, boundary={"x_min": {"gradient": 1}}), "x_min: this wall has a value"),
        (lambda: plan.solve(source, boundary={"x_min": np.ones(3)}), "x_min has the shape"),
        (lambda: plan.solve(source, boundary={"x_min": np.inf}), "x_min: the values hold"),
        (lambda: solve(source, spaceing=1), "poisson.spaceing: unknown key"),
        (lambda: solve(source, axes="yzx"), "axes"),
        (lambda: solve(source, cells=(5, 6, 7)), "source has the shape"),
        (lambda: solve(np.ones((2, 2, 2, 2))), "poisson.cells"),
        (lambda: solve(np.ones((0, 3))), "poisson.cells"),
    ]:
        with pytest.raises(ValueError, match=words):
            attempt()
    with pytest.raises(TypeError, match="source has the type complex"):
        solve(source + 1j)
    with pytest.raises(TypeError, match="charges"):
        solve(source, charges={"points": [[1, 1, 1, 1]]})


class Foreign:
    """An array of a library of which only DLPack and its namespace are known."""

    def __init__(self, array):
        self.array, self.shape, self.dtype = array, array.shape, array.dtype

    def __dlpack__(self, **request):
        return self.array.__dlpack__(**request)

    def __dlpack_device__(self):
        return self.array.__dlpack_device__()

    def __array_namespace__(self):
        return Foreign

    @staticmethod
    def from_dlpack(array):
        return Foreign(np.from_dlpack(array))


def test_another_library_gets_its_own_kind_back(source):
    potential = solve(Foreign(source), boundary="open")
    assert isinstance(potential, Foreign) and (potential.array == solve(source, boundary="open")).all()
