"""`on_grid` gives what the points of the meshgrid do."""

import numpy as np
import pytest
from scipy.interpolate import RegularGridInterpolator
from truth import assert_close, assert_same_bits, mesh, uneven

import knotwork as kw

OPTIONS = [
    *({"method": method} for method in (0, 1, 2, 3, 5, "pchip")),
    {"method": [0, 3, 1], "outside": ["clamp", "linear", "extend"]},
    {"method": ["pchip", 3, "pchip"], "fill": -3},
    {"method": [1, "pchip", 0], "period": 1.2},
    {"method": [3, 1, 4], "period": [1.2, 1.5, None], "ends": "reflect"},
    {"skipna": True, "period": [None, None, 1.1]},
    {"skipna": 0.4, "method": [1, 0, 1], "fill": 9},
]


@pytest.mark.parametrize("options", OPTIONS, ids=str)
@pytest.mark.parametrize("order", ["ascending", "descending", "shuffled"])
def test_every_combination(xp, each_kernel, rng, options, order):
    grid = [uneven(rng, 6), uneven(rng, 9)[::-1], kw.Uniform(0, 1, 33)]
    values = rng.random((2, 6, 9, 33, 3))
    if "skipna" in options:
        values[values < 0.4] = np.nan
    lines = [rng.uniform(-0.1, 1.1, count) for count in (5, 21, 70)]
    if order == "shuffled":
        lines[1][3] = np.nan
    else:
        lines = [np.sort(line)[:: 1 if order == "ascending" else -1] for line in lines]
    f = kw.Interpolator(grid, xp.put(values), axis=1, **options)
    expected = xp.get(f(xp.put(mesh(*lines))))
    each_kernel(lambda: assert_close(xp.get(f.on_grid(*lines)), expected))


@pytest.mark.parametrize("options", [*OPTIONS, {"outside": "clamp"}], ids=str)
@pytest.mark.parametrize("nu", [(1, 0, 0), (0, 1, 1), (0, 0, 2)], ids=str)
def test_derivatives_are_those_at_the_points(xp, each_kernel, rng, options, nu):
    last = kw.Uniform(0.1, 1, 33, log="period" not in options)
    grid = [uneven(rng, 6), uneven(rng, 9)[::-1], last]
    f = kw.Interpolator(grid, xp.put(rng.random((6, 9, 33, 2))), **options)
    lines = [np.linspace(-0.1, 1.1, count) for count in (40, 21)] + [np.linspace(0.05, 1.1, 70)]
    expected = xp.get(f(xp.put(mesh(*lines)), nu))
    each_kernel(lambda: assert_close(xp.get(f.on_grid(*lines, nu=nu)), expected))
    if options.get("method") in (3, 5, 1):
        at_nodes = xp.get(f(xp.put(mesh(*grid[:2], last.nodes)), nu))
        assert_close(xp.get(f.on_grid(None, None, None, nu=nu)), at_nodes, 1e-11)


@pytest.mark.parametrize("options", OPTIONS, ids=str)
def test_none_keeps_an_axis_and_a_number_drops_it(xp, rng, options):
    grid = [uneven(rng, 6), uneven(rng, 9)[::-1], uneven(rng, 7)]
    f, line = kw.Interpolator(grid, xp.put(rng.random((6, 9, 7))), **options), rng.random(4)
    expected = xp.get(f(xp.put(mesh([0.3], grid[1], line))))[0]
    assert_close(xp.get(f.on_grid(0.3, None, xp.put(line))), expected)
    assert_close(xp.get(f.on_grid(None, None, None)), xp.get(f(xp.put(mesh(*grid)))))
    assert f.on_grid([], None, 0.5).shape == (0, 9)


@pytest.mark.parametrize("dtype", ["float32", "float64"])
@pytest.mark.parametrize("size", [(7, 9), (300, 410), (40, 500)])
def test_uneven_regridding_is_scipys(xp, each_kernel, rng, dtype, size):
    grid, values = [uneven(rng, 90), uneven(rng, 130)], rng.random((90, 130)).astype(dtype)
    lines = [np.sort(rng.random(count)) ** 3 for count in size]
    expected = RegularGridInterpolator(grid, values.astype(float))(mesh(*lines))
    f, tolerance = kw.Interpolator(grid, xp.put(values)), 20 * np.finfo(dtype).eps
    each_kernel(lambda: assert_close(xp.get(f.on_grid(*lines)), expected, tolerance))


@pytest.mark.parametrize("dtype", ["float32", "float64"])
@pytest.mark.parametrize("method", ["nearest", "linear"])
def test_nodes_come_back_beside_holes_and_across_a_seam(xp, each_kernel, rng, method, dtype):
    values = rng.choice([np.nan, np.inf, 1 / 3, 0.7, -0.0], (40, 90)).astype(dtype)
    grid = [np.arange(40), np.arange(0, 360, 4)]
    f = kw.Interpolator(grid, xp.put(values), method=method, period=[None, 360])

    def check():
        found = xp.get(f.on_grid(np.arange(0, 39.5, 0.5), np.arange(-180, 180, 2)))
        np.testing.assert_equal(found[::2, ::2], np.roll(values, 45, axis=1))

    each_kernel(check)


def test_dtypes_and_out(xp, rng):
    labels = np.array([[2**62 + 1, 2], [3, 4]])
    f = kw.Interpolator([[0, 1]] * 2, xp.put(labels), method="nearest")
    assert_same_bits(xp.get(f.on_grid([0.2, 0.7], [0.1, 0.9])), labels)
    out = xp.put(np.zeros((2, 2), "float32")).T
    assert f.on_grid([0.2, 0.7], [0.1, 5], out=out) is out
    np.testing.assert_equal(xp.get(out), [[2.0**62, np.nan], [3, np.nan]])
    g = kw.Interpolator([[0, 1]] * 2, xp.put(np.array([[0, 2j], [4, 0]])), fill=1j)
    assert xp.get(g.on_grid(0.5, [0.5, 2])).tolist() == [1 + 0.5j, 1j]
    line = kw.Interpolator([[0, 1]], xp.put(np.array([2.0, 4])))
    assert xp.get(line.on_grid(np.array([0.5]))).tolist() == [3]


def test_bad_axes_write_nothing(xp):
    f = kw.Interpolator([[0, 1]] * 2, xp.put(np.ones((2, 2))), outside="error")
    out = xp.put(np.zeros((1, 2)))
    for axes, message in [
        (([0.5],), "takes 2 axes, but got 1"),
        (([0.5], [[0, 1]]), "axis 1 of on_grid must be 1-d"),
        (([0.5], [0, 1, 1]), r"out must have shape \(1, 3\)"),
        (([0.5], [0, 2]), "its coordinate 1 is 2"),
    ]:
        with pytest.raises(ValueError, match=message):
            f.on_grid(*axes, out=out)
    assert not xp.get(out).any()
