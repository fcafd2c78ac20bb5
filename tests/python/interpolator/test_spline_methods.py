"""Every degree, kind of end and period, and PCHIP."""

import numpy as np
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from scipy.interpolate import CubicSpline, PchipInterpolator, RegularGridInterpolator
from truth import assert_close, assert_same_bits, by_cardinals, cardinals, mesh, nodes_of, uneven

import knotwork as kw

ENDS = ["not-a-knot", "natural", "flat", "mirror", "reflect"]


def least_nodes(degree, ends):
    return {"not-a-knot": degree + 1, "natural": degree // 2 + 1}.get(ends, 2)


@pytest.mark.parametrize("spacing", ["uniform", "uneven"])
@pytest.mark.parametrize("ends", ENDS)
@pytest.mark.parametrize("degree", [2, 3, 4, 5])
def test_every_end_at_every_size(xp, rng, degree, ends, spacing):
    least = least_nodes(degree, ends)
    for count in [*range(least, least + 6), 40]:
        axis = kw.Uniform(1, 3, count) if spacing == "uniform" else uneven(rng, count, 1, 3)
        x = rng.uniform(1, 3, 50)
        f = kw.Interpolator([axis], xp.put(np.eye(count)), method=degree, ends=ends)
        truth = cardinals(nodes_of(axis), degree, ends)
        assert_close(xp.get(f(xp.put(x))), truth(x), 1e-10)
        assert_close(xp.get(f(xp.put(x), nu=1)), truth(x, 1), 1e-10)
    if least > 2:
        with pytest.raises(ValueError, match=f"axis 0: .* needs {least} nodes, but this has"):
            kw.Interpolator([range(least - 1)], np.ones(least - 1), method=degree, ends=ends)


@pytest.mark.parametrize("closed", [False, True])
@pytest.mark.parametrize("spacing", ["uniform", "uneven", "uniform with a gap"])
@pytest.mark.parametrize("degree", range(6))
def test_periodic_axes(xp, each_kernel, rng, degree, spacing, closed):
    for count in (2, 3, 4, 7, 30):
        last = 4.0 if closed else 4 - (3 if spacing == "uniform" else 2) / count
        axis = kw.Uniform(1, last, count + closed)
        if spacing == "uneven":
            axis = uneven(rng, count + closed, 1, last)
        values, x = rng.random(count), rng.uniform(-9, 9, 99)
        table = np.append(values, values[0]) if closed else values
        truth = cardinals(nodes_of(axis)[:count], degree, period=3)

        def check(axis=axis, table=table, x=x, truth=truth, values=values):
            f = kw.Interpolator([axis], xp.put(table), method=degree, period=3, outside="error")
            value, slope = map(xp.get, f.value_and_gradient(xp.put(x)))
            assert_close(value, truth(x) @ values, 1e-11)
            assert_close(slope[:, 0], truth(x, 1) @ values, 1e-11)
            assert np.isnan(xp.get(f(xp.put(np.array([np.nan, np.inf, -np.inf]))))).all()

        each_kernel(check)


def test_a_long_periodic_cubic_is_scipys(xp, rng):
    x, y = uneven(rng, 5000), rng.random(5000)
    y[-1] = y[0]
    f, points = kw.Interpolator([x], xp.put(y), method="cubic", period=1), rng.uniform(-1, 2, 9999)
    assert_close(xp.get(f(xp.put(points))), CubicSpline(x, y, bc_type="periodic")(points), 1e-11)


def test_the_periodic_seam(xp, each_kernel):
    def check():
        for order in (slice(None), slice(None, None, -1)):
            values = xp.put(np.array([10.0, 20, 30, 40])[order])
            f = kw.Interpolator([[0, 90, 180, 270][order]], values, period=360)
            assert xp.get(f([315, -45, 360, 630])).tolist() == [25, 25, 10, 40]

    each_kernel(check)


@pytest.mark.parametrize("degrees", [(0, 1, 0), (2, 3, 4), (1, 1, 1), (3, 3, 3), (5, 0, 1)])
def test_each_axis_takes_its_own_options(xp, each_kernel, rng, degrees):
    grid = [uneven(rng, 7), kw.Uniform(0, 0.875, 8), uneven(rng, 6)]
    ends, periods = ["flat", "natural", "mirror"], [None, 1, None]
    values, points = rng.random((7, 8, 6, 9)), rng.random((300, 3)) * [1, 3, 1]
    axes = list(map(cardinals, map(nodes_of, grid), degrees, ends, periods))
    second = np.eye(3, dtype=int)[:, None] + np.eye(3, dtype=int)
    hessian = [[by_cardinals(axes, values, points, list(nu)) for nu in row] for row in second]

    def check():
        f = kw.Interpolator(grid, xp.put(values), method=degrees, ends=ends, period=periods)
        assert_close(xp.get(f(xp.put(points))), by_cardinals(axes, values, points))
        assert_close(xp.get(f.hessian(xp.put(points))), np.transpose(hessian, (2, 3, 0, 1)), 1e-11)

    each_kernel(check)


@pytest.mark.parametrize("rank", [2, 3, 4, 5, 6, 7])
@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_multilinear_tables_of_any_rank(xp, each_kernel, rng, rank, dtype):
    grid = [uneven(rng, 3 + axis % 3) for axis in range(rank)]
    values = rng.random([len(axis) for axis in grid]).astype(dtype)
    points = rng.uniform(-0.02, 1.02, (333, rank))
    expected = RegularGridInterpolator(grid, values.astype(float), bounds_error=False)(points)
    f = kw.Interpolator(grid, xp.put(values))
    tolerance = 20 * np.finfo(dtype).eps
    each_kernel(lambda: assert_close(xp.get(f(xp.put(points))), expected, tolerance))


@pytest.mark.parametrize("degree", [1, 3])
@pytest.mark.parametrize(("axis", "fields"), [(0, 1), (0, 11), (1, 11)])
def test_many_points_and_fields_on_uneven_axes(xp, rng, degree, axis, fields):
    grid, points = [uneven(rng, 50), uneven(rng, 3000)], rng.uniform(-0.01, 1.01, (300_001, 2))
    values = xp.put(rng.random((fields, 50, 3000) if axis else (50, 3000, fields)))
    f = kw.Interpolator(grid, values, method=degree, axis=axis, copy=False)
    with kw.strategy("portable"):
        expected = xp.get(f(xp.put(points)))
    assert_close(xp.get(f(xp.put(points))), expected)


def test_a_cubic_of_hundreds_of_tiles(xp, rng):
    grid = [kw.Uniform(1, 9, 150, log=True), kw.Uniform(0, 0.99, 100), uneven(rng, 130)]
    f = kw.Interpolator(grid, xp.put(rng.random((150, 100, 130))), method=3, period=[None, 1, None])
    points = rng.uniform([0.9, -2, 0], [9, 2, 1.01], (200_000, 3))
    points[1000:99_000] = points[0] + rng.random((98_000, 3)) / 99
    with kw.strategy("portable"):
        expected = [xp.get(part) for part in f.value_and_gradient(xp.put(points))]
    with kw.strategy("tiles" if xp.on_gpu else "auto"):
        assert_close(xp.get(f(xp.put(points))), expected[0])
        assert_close(xp.get(f.value_and_gradient(xp.put(points))[1]), expected[1])


@settings(deadline=None, max_examples=40, suppress_health_check=list(HealthCheck))
@given(st.integers(0, 2**32), st.lists(st.integers(0, 5), min_size=1, max_size=3))
def test_polynomials_of_each_axis_own_degree_are_reproduced(xp, seed, degrees):
    rng = np.random.default_rng(seed)
    factors = [np.polynomial.Polynomial(rng.uniform(0.5, 1, k + 1)) for k in degrees]
    grid = [uneven(rng, k + rng.integers(2, 6))[:: rng.choice([1, -1])] for k in degrees]

    def product(x):
        return np.prod([factor(x[..., axis]) for axis, factor in enumerate(factors)], axis=0)

    f = kw.Interpolator(grid, xp.put(product(mesh(*grid))), method=degrees, outside="extend")
    points = rng.uniform(-0.1, 1.1, (40, len(grid)))
    assert_close(xp.get(f(tuple(map(xp.put, points.T)))), product(points), 1e-10)


@pytest.mark.parametrize("axis", [[0, 1, 2], [2, 1, 0], kw.Uniform(0, 2, 3), kw.Uniform(2, 0, 3)])
def test_a_nearest_tie_goes_to_the_higher_index(xp, each_kernel, axis):
    values, nodes = np.array([-0.0, np.nan, np.inf]), nodes_of(axis)
    f = kw.Interpolator([axis], xp.put(values), method="nearest")
    x = np.r_[nodes, (nodes[1:] + nodes[:-1]) / 2, 0.51 * nodes[0] + 0.49 * nodes[1]]
    each_kernel(lambda: assert_same_bits(xp.get(f(xp.put(x))), values[[0, 1, 2, 1, 2, 0]]))


@pytest.mark.parametrize("dtype", ["bool", "uint8", "int16", "int64", "uint64"])
def test_nearest_keeps_integers(xp, each_kernel, dtype):
    values = np.array([[1, 0], [0, 1 if dtype == "bool" else np.iinfo(dtype).max]], dtype)
    points = [[0.1, 0.2], [0.9, 0.6], [5, 0], [np.nan, 0]]

    def check():
        f = kw.Interpolator([[0, 1]] * 2, xp.put(values), method=0)
        assert_same_bits(xp.get(f(points[:2])), np.array([1, values[1, 1]], dtype))
        assert not xp.get(f.value_and_gradient(points[:2])[1]).any()
        out = f(points, out=xp.put(np.empty(4)))
        np.testing.assert_equal(xp.get(out), [1, float(values[1, 1]), np.nan, np.nan])
        filled = kw.Interpolator([[0, 1]] * 2, xp.put(values), method=0, fill=1)
        assert xp.get(filled(points))[2:].tolist() == [1, 1]

    each_kernel(check)
    with pytest.raises(ValueError, match=rf"{dtype}, which cannot hold a fill of 0\.5"):
        kw.Interpolator([[0, 1]] * 2, xp.put(values), method=0, fill=0.5)


@pytest.mark.parametrize("count", [2, 3, 4, 17])
@pytest.mark.parametrize("spacing", ["uniform", "uneven"])
def test_pchip_in_one_dimension_is_scipys(xp, rng, count, spacing):
    axis = kw.Uniform(0, 1, count) if spacing == "uniform" else uneven(rng, count)
    values, x = rng.integers(0, 4, (count, 30)) * 1.0, rng.uniform(-0.2, 1.2, 200)
    f = kw.Interpolator([axis], xp.put(values), method="pchip", outside="extend")
    for nu in range(3):
        expected = PchipInterpolator(nodes_of(axis), values)(x, nu)
        np.testing.assert_allclose(xp.get(f(xp.put(x), nu)), expected, 1e-10, 1e-10)
    assert_same_bits(xp.get(f(xp.put(nodes_of(axis)))), values)


def test_pchip_reduces_the_last_axis_first(xp, each_kernel, rng):
    grid = [uneven(rng, 5), uneven(rng, 4), uneven(rng, 6)]
    values, points = rng.random((5, 4, 6)), rng.random((40, 3))
    expected = RegularGridInterpolator(grid, values, method="pchip")(points)
    f = kw.Interpolator(grid, xp.put(values), method="pchip")
    each_kernel(lambda: assert_close(xp.get(f(xp.put(points))), expected))


def test_periodic_pchip_is_that_of_the_repeated_data(xp, rng):
    x, y, points = uneven(rng, 6), rng.random(6), rng.uniform(-1, 2.3, 200)
    repeated = PchipInterpolator((x + 1.25 * np.arange(-2, 3)[:, None]).ravel(), np.tile(y, 5))
    f = kw.Interpolator([x], xp.put(y), method="pchip", period=1.25)
    assert_close(xp.get(f(xp.put(points))), repeated(points))


@pytest.mark.parametrize(
    "options",
    [
        {"method": "pchip"},
        {"method": ["pchip", "cubic"], "outside": "linear"},
        {"method": ["linear", "pchip"], "outside": "clamp"},
        {"method": "quintic", "outside": "linear"},
        {"skipna": True, "outside": "clamp"},
    ],
)
def test_derivatives_are_the_limits_of_differences(xp, rng, options):
    values = rng.random((7, 8))
    if "skipna" in options:
        values[::2, ::2] = np.nan
    f = kw.Interpolator([kw.Uniform(1, 3, 7, log=True), uneven(rng, 8)], xp.put(values), **options)
    points = rng.uniform([0.9, -0.1], [3.2, 1.1], (60, 2))

    def differences(function):
        steps = 1e-7 * np.eye(2)
        parts = [function(xp.put(points + h)) - function(xp.put(points - h)) for h in steps]
        return np.stack([xp.get(part) for part in parts], axis=-1) / 2e-7

    assert_close(xp.get(f.value_and_gradient(xp.put(points))[1]), differences(f), 1e-6)
    expected = differences(lambda x: f.value_and_gradient(x)[1])
    assert_close(xp.get(f.hessian(xp.put(points))), expected, 1e-6)


@pytest.mark.parametrize("rank", [1, 2, 3, 4])
@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_a_linear_result_does_not_depend_on_its_neighbours(xp, rng, rank, dtype):
    grid = [uneven(rng, 9) for _ in range(rank)]
    values = rng.choice([np.nan, -0.0, *rng.random(40)], (9,) * rank).astype(dtype)
    points = rng.random((3000, rank))
    points[::150], points[75::150, 0] = [axis[3] for axis in grid], 1
    f, interrupted = kw.Interpolator(grid, xp.put(values)), np.repeat(points, 2, axis=0)
    interrupted[1::2] = -1
    np.testing.assert_equal(xp.get(f(xp.put(points))), xp.get(f(xp.put(interrupted)))[::2])
