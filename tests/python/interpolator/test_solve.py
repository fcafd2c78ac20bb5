"""`solve` finds the least root that SciPy's polynomials have."""

import numpy as np
import pytest
from scipy.interpolate import PchipInterpolator, PPoly
from truth import assert_close, scipy_spline, uneven

import knotwork as kw


def least_roots(polynomial, targets, low, high):
    roots = (polynomial.solve(target, extrapolate=False) for target in targets)
    return np.array([min(own[(own >= low) & (own <= high)], default=np.nan) for own in roots])


def first_crossings(f, targets, point, axis, xp):
    """By a dense scan, to within its step."""
    line = np.linspace(*f.bounds[axis], 20_001)
    values = xp.get(f.on_grid(*point[:axis], line, *point[axis + 1 :]))
    signs = np.sign(values - targets[:, None])
    crosses = signs[:, :-1] * signs[:, 1:] <= 0
    return np.where(crosses.any(1), line[crosses.argmax(1)], np.nan), line[1] - line[0]


@pytest.mark.parametrize("degree", range(1, 6))
@pytest.mark.parametrize("count", [1, 200], ids=["one point", "bisected"])
def test_a_rough_curve(xp, each_kernel, rng, degree, count):
    for nodes in (
        uneven(rng, 30, -2, 5),
        np.linspace(5, -2, 30),
        np.r_[-2, np.linspace(-1.99, 5, 29)],
    ):
        values, order = np.cumsum(rng.normal(size=30)), np.argsort(nodes)
        spline = scipy_spline([nodes[order]], values[order], degree)
        targets = rng.uniform(values.min() - 1, values.max() + 1, count)
        expected = least_roots(PPoly.from_spline((*spline.t, spline.c, degree)), targets, -2, 5)
        f = kw.Interpolator([nodes], xp.put(values), method=degree)
        each_kernel(
            lambda f=f, t=targets, e=expected: assert_close(xp.get(f.solve(xp.put(t))), e, 1e-9)
        )


def test_pchip_is_scipys(xp, rng):
    nodes, values = uneven(rng, 25), np.cumsum(rng.normal(size=25))
    targets = rng.uniform(values.min() - 1, values.max() + 1, 100)
    f = kw.Interpolator([nodes], xp.put(values), method="pchip")
    expected = least_roots(PchipInterpolator(nodes, values), targets, 0, 1)
    assert_close(xp.get(f.solve(xp.put(targets))), expected, 1e-11)


@pytest.mark.parametrize(
    "options",
    [
        {"method": 1},
        {"method": 3},
        {"method": 3, "outside": "extend"},
        {"method": [2, 5, 1], "outside": "linear"},
        {"method": [3, 1, 4], "period": [1.2, None, 1.1]},
        {"method": "pchip", "outside": "clamp"},
        {"method": [3, "pchip", 1]},
        {"skipna": True},
        {"skipna": 0.4},
    ],
    ids=str,
)
@pytest.mark.parametrize("axis", range(3))
def test_each_axis_of_a_volume(xp, rng, options, axis):
    grid = [uneven(rng, 12), kw.Uniform(1, 0.1, 11, log=True), kw.Uniform(0, 1, 13)]
    values = np.cumsum(rng.normal(0.5, 1, (12, 11, 13)), axis)
    if "skipna" in options:
        values[rng.random(values.shape) < 0.3] = np.nan
    f = kw.Interpolator(grid, xp.put(values), **options)
    targets = rng.uniform(-2, 8, 400)
    for point in [0.31, 0.52, 0.77], [1.04, 1.03, -0.02]:
        known = [None if a == axis else x for a, x in enumerate(point)]
        found = xp.get(f.solve(xp.put(targets), known))
        expected, step = first_crossings(f, targets, point, axis, xp)
        there = xp.get(f(tuple(xp.put(found) if x is None else x for x in known)))
        assert_close(there, np.where(np.isnan(found), np.nan, targets), 1e-11)
        # The scan can miss a root beside a hole, or two that are close.
        assert not (np.nan_to_num(found, nan=9) > expected + 1.01 * step).any()


@pytest.mark.parametrize("method", [1, 2, 3, 5, "pchip"])
@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_the_ends_and_nodes_of_a_monotone_table_are_found(xp, method, dtype):
    x, y = np.linspace(0.1, 0.7, 40), np.linspace(0, 2, 9)
    values = (np.sin(2 * x - 0.2)[:, None] * (1 + y)).astype(dtype)
    f = kw.Interpolator([kw.Uniform(0.1, 0.7, 40), y], xp.put(values), method=method)
    found = xp.get(f.solve(xp.put(values), (None, xp.put(y))))
    assert found.dtype == dtype
    assert_close(found, np.tile(x[:, None], 9), 30 * np.finfo(dtype).eps)
    assert 0.1 <= float(found.min()) <= float(found.max()) <= 0.7


@pytest.mark.parametrize("method", [0, 1, 3, "pchip", [0, 3], [1, "pchip"]], ids=str)
@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_a_node_is_found_where_its_value_is_a_small_difference(xp, rng, method, dtype):
    grid = [kw.Uniform(1, 16, 12, log=True), kw.Uniform(0, 1, 4)]
    values = np.arange(12)[:, None] * 1e-3 + np.array([-1.3, 2.1, -5, 6])
    f = kw.Interpolator(grid, xp.put(values.astype(dtype)), method=method)
    for node in grid[0].nodes[[0, 5, -1]]:
        y = xp.put(rng.random(300).astype(dtype))
        found = f.solve(f((node, y)), (None, y))
        assert_close(xp.get(f((found, y))), xp.get(f((node, y))), 20 * np.finfo(dtype).eps)


def test_plateaus_peaks_steps_and_holes(xp):
    def solve(values, targets, **options):
        f = kw.Interpolator([range(len(values))], xp.put(np.array(values)), **options)
        return xp.get(f.solve(xp.put(np.array(targets, float))))

    nan, inf = np.nan, np.inf
    for method in 1, "pchip":
        assert_close(
            solve([0.0, 2, 2, 2, 1], [2, 2.1, nan, inf], method=method), [1, nan, nan, nan]
        )
    assert_close(solve([nan, 1, nan, 2, 4, inf], [1, 1.5, 3, 5]), [1, nan, 3.5, nan])
    assert_close(solve([7, 3, 5, 3], [7, 3, 4], method=0), [0, 0.5, nan])
    assert_close(solve([1e-300, 1], [0, 1e-300]), [nan, 0])
    parabola = -((np.arange(5.0) - 1.3) ** 2)
    assert_close(solve(parabola, [0, -1e-6, 1e-6], method=3), [1.3, 1.299, nan], 1e-7)


def test_each_field_is_solved_and_arrays_broadcast(xp, rng):
    x, slopes = np.linspace(0, 1, 20), rng.uniform(1, 2, (2, 1, 1, 3))
    values = xp.put(np.asfortranarray(slopes * (x[:, None] + 2 * x)[..., None]))
    f = kw.Interpolator([x, x], values, axis=1, copy=False)
    for count in 2, 50:
        targets, y = rng.uniform(0.8, 1, (count, 1)), rng.uniform(0, 0.2, 4)
        expected = targets[..., None] / slopes - 2 * y[:, None]
        assert_close(xp.get(f.solve(xp.put(targets), [None, xp.put(y)])), expected)
    assert f.solve([], (0.5, None)).shape == (2, 0, 3)


def test_results_can_hold_the_axis():
    values = np.float32([0, 3])
    far = kw.Interpolator([kw.Uniform(1.7e9, 1.7e9 + 1, 2)], values)
    assert far.solve(1) == pytest.approx(1.7e9 + 1 / 3, abs=1e-6)
    assert kw.Interpolator([np.float32([0, 1])], values).solve([1]).dtype == np.float32
    days = kw.Interpolator([np.array(["2024-03-02", "2024-03-01"], "M8[D]")], values)
    assert days.solve([1, 5]).astype(str).tolist() == ["2024-03-01T16:00:00.000000", "NaT"]


def test_dask_targets_give_a_lazy_result(rng):
    da = pytest.importorskip("dask.array")
    f = kw.Interpolator([[0, 1], [0, 1]], [[0, 1], [2, 3]])
    targets = rng.uniform(0.5, 2.5, 9)
    assert_close(f.solve(da.from_array(targets, 4), (None, 0.5)).compute(), (targets - 0.5) / 2)


def test_errors_name_the_cause():
    f = kw.Interpolator([[0, 1], [0, 1]], np.eye(2), outside="error")
    for points in (None,), (None, None), (0.5, 0.5), 0.5:
        with pytest.raises(ValueError, match="2 coordinates, with None for the one to find"):
            f.solve(1, points)
    with pytest.raises(ValueError, match="outside the grid"):
        f.solve(1, (None, 2))
    with pytest.raises(ValueError, match="the target is in kilometer"):
        f.solve(pytest.importorskip("pint").Quantity(1, "km"), (None, 0))
    with pytest.raises(TypeError, match="must hold real numbers"):
        f.with_values(1j * np.eye(2)).solve(1, (None, 0))
