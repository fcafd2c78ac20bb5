"""Axes whose steps differ by many decades, judged against exact arithmetic."""

import pickle

import numpy as np
import pytest
from exact import exact_spline
from scipy.interpolate import BSpline, make_interp_spline
from truth import assert_close, assert_same_bits

import knotwork as kw
from knotwork.scipy import interpolate

TINY_END = np.r_[0:11, 10 + 1e-9]
HUGE_END = np.r_[0:11, 1000.0]
ENDS = "not-a-knot", "natural", "flat"


@pytest.mark.parametrize(
    ("method", "ends", "expected"), [(5, "not-a-knot", -0.79097), (3, "flat", -0.81491)]
)
@pytest.mark.parametrize("sign", [1, -1])
def test_a_tiny_end_cell(xp, sign, method, ends, expected):
    f = kw.Interpolator([sign * TINY_END], xp(np.cos(0.4 * TINY_END)), method=method, ends=ends)
    assert xp.numpy(f(sign * 9.5)) == pytest.approx(expected, abs=1e-5)


@pytest.mark.parametrize("cell", [1e-3, 1e-6, 1e-9])
@pytest.mark.parametrize("sign", [1, -1])
@pytest.mark.parametrize("degree", [4, 5])
def test_natural_ends_lose_no_more_than_the_slope_of_a_tiny_cell(xp, degree, sign, cell):
    x, points = sign * np.r_[0:11, 10 + cell], sign * np.arange(0.5, 10)
    f = kw.Interpolator([x], xp(0.9 + x**2 / 100), method=degree, ends="natural")
    assert_close(xp.numpy(f(xp(points))), 0.9 + points**2 / 100, 1e-14 / cell)


def test_a_huge_end_cell_keeps_its_node_in_float32(xp, each_kernel):
    y = np.cos(np.arange(12) / 2).astype(np.float32)
    f = kw.Interpolator([HUGE_END], xp(y), method="quintic")
    plan = kw.Plan([HUGE_END], xp(HUGE_END), method="quintic")

    @each_kernel
    def _():
        for found in f(xp(HUGE_END)), f.on_grid(xp(HUGE_END)), plan(xp(y)):
            assert found.dtype == np.float32
            assert_close(xp.numpy(found), y, 2e-7)


def peer(x, y, degree, ends):
    orders = range(1, degree // 2 + 1) if ends == "flat" else range(degree // 2 + 1, degree)
    conditions = None if ends == "not-a-knot" else [[(order, 0.0) for order in orders]] * 2
    return make_interp_spline(x, y.astype(float), degree, bc_type=conditions)


def ten_decades(rng, seed):
    """Steps that grow, that shrink, that jump about, or that are odd only beside an end."""
    exponents = [
        np.linspace(-5, 5, 10),
        np.linspace(5, -5, 10),
        rng.permutation(np.linspace(-5, 5, 10)),
        np.r_[rng.choice([-5, 5], 2), rng.uniform(-0.2, 0.2, 6), rng.choice([-5, 5], 2)],
    ][seed % 4]
    return np.r_[0, np.cumsum(10**exponents)]


@pytest.mark.parametrize("seed", range(8))
@pytest.mark.parametrize("ends", ENDS)
@pytest.mark.parametrize("degree", [3, 5])
def test_steps_of_ten_decades_are_as_accurate_as_in_scipy(xp, degree, ends, seed):
    rng = np.random.default_rng(seed)
    x = ten_decades(rng, seed)
    y = (np.cos(3 * x / x[-1]) if seed < 4 else rng.normal(size=len(x))).astype(np.float32)
    between = x[:-1] + np.diff(x) * rng.uniform(0.2, 0.8, len(x) - 1)
    truth, theirs = exact_spline(x, y, degree, ends), peer(x, y, degree, ends)
    for dtype in np.float32, np.float64:
        f = kw.Interpolator([x], xp(y.astype(dtype)), method=degree, ends=ends)
        for points in x, between:
            expected = np.array([truth(point) for point in points])
            size = np.maximum(np.abs(expected), np.abs(y).max())
            # SciPy's errors may cancel by luck, so the rounding of its coefficients counts too.
            rounding = np.finfo(float).eps * BSpline(theirs.t, np.abs(theirs.c), degree)(points)
            peer_error = ((np.abs(theirs(points) - expected) + rounding) / size).max()
            errors = np.abs(xp.numpy(f(xp(points))) - expected) / size
            assert errors.max() <= 32 * (peer_error + np.finfo(dtype).eps)


@pytest.mark.parametrize("dtype", ["float32", "float64"])
@pytest.mark.parametrize("ends", [*ENDS, "mirror", "reflect"])
@pytest.mark.parametrize("degree", [2, 3, 4, 5])
def test_coefficients_and_pickles_give_the_same_spline(xp, rng, degree, ends, dtype):
    grid = [np.r_[0:9, 30.0][::-1], np.r_[0, 0.1, 1:8]]
    options = {"method": degree, "ends": ends, "axis": 1}
    values, points = xp(rng.normal(size=(2, 10, 9, 3)).astype(dtype)), xp(7 * rng.random((50, 2)))
    f = kw.Interpolator(grid, values, **options)
    expected = xp.numpy(f(points))
    assert_same_bits(xp.numpy(pickle.loads(pickle.dumps(f))(points)), expected)

    again = kw.Interpolator.from_coefficients(grid, f.coefficients, **options)
    assert_close(xp.numpy(again(points)), expected, 1000 * np.finfo(dtype).eps)
    assert_same_bits(xp.numpy(again.coefficients), xp.numpy(f.coefficients))
    assert_same_bits(xp.numpy(again.with_values(values)(points)), expected)


@pytest.mark.parametrize("x", [np.r_[-1e5, 0:11], 10.0 ** np.arange(12)], ids=["end", "decades"])
def test_coefficients_that_would_cancel_are_refused(xp, x):
    y = np.c_[np.cos(np.arange(12) / 2), np.full(12, 1e9)]
    f = kw.Interpolator([x], xp(y), method="quintic")
    with pytest.raises(ValueError, match=r"would miss a node by .*; pickle the spline"):
        _ = f.coefficients
    assert_close(xp.numpy(pickle.loads(pickle.dumps(f))(xp(x[:1])))[0, 0], y[0, 0])


def test_a_pickle_of_format_1_is_on_the_knots_that_users_see(rng):
    x = np.array([0, 1, 1.1, 4, 5, 9])
    f = kw.Interpolator([x], x**3, method="cubic")
    state = f.__getstate__() | {"format": 1, "coefficients": f.coefficients}
    del state["knots"]
    old = object.__new__(kw.Interpolator)
    old.__setstate__(state)
    points = 9 * rng.random(9)
    for each in old, pickle.loads(pickle.dumps(old)), old.with_values(x**3):
        assert_close(each(points), points**3)


@pytest.mark.parametrize("axis", [HUGE_END, np.r_[0, 0.1, 2:12]], ids=["huge", "small"])
@pytest.mark.parametrize("method", [3, 5])
def test_gradients_pass_through_both_bases(noise, method, axis):
    torch = pytest.importorskip("torch")
    values = noise(12).requires_grad_()
    coefficients = kw.Interpolator([axis], values, method=method).coefficients
    weights = noise(len(coefficients))
    (gradient,) = torch.autograd.grad(coefficients, values, weights)
    cardinals = kw.Interpolator([axis], np.eye(12), method=method).coefficients
    assert_close(gradient.cpu().numpy(), weights.cpu().numpy() @ cardinals, 1e-9)

    narrow, nodes = values.detach().float().requires_grad_(), values.new_tensor(axis)
    for found in (
        kw.Interpolator([axis], narrow, method=method)(nodes),
        kw.Interpolator([axis], narrow, method=method).on_grid(nodes),
        kw.Plan([axis], nodes, method=method)(narrow),
    ):
        (gradient,) = torch.autograd.grad(found, narrow, narrow.detach())
        torch.testing.assert_close(gradient, narrow.detach())


@pytest.mark.parametrize("method", ["akima", "makima"])
def test_far_data_does_not_bend_an_akima_spline(xp, method):
    x = np.arange(16.0)
    near = np.where(x >= 4, 1.0, 0)
    far = np.where(x >= 12, 1e10, near)
    f = interpolate.Akima1DInterpolator(x, xp(np.stack([near, far], 1)), method=method)
    np.testing.assert_array_equal(xp.numpy(f(xp([2.5, 4.5]))), [[0, 0], [1, 1]])


@pytest.mark.parametrize("seed", range(20))
def test_a_root_at_a_node_comes_once(xp, seed):
    rng = np.random.default_rng(seed)
    x = np.cumsum(rng.uniform(0.1, 2, 7))
    x -= x[3] * (seed % 2)
    y = rng.uniform(0.1, 3, 7) * (np.arange(7) != 3)
    roots = interpolate.PchipInterpolator(x, xp(y)).roots(extrapolate=False)
    np.testing.assert_allclose(xp.numpy(roots), [x[3]], atol=1e-7)


@pytest.mark.parametrize("name", ["CubicSpline", "Akima1DInterpolator", "PchipInterpolator"])
def test_no_root_comes_twice(rng, name):
    for _ in range(1000):
        x = np.cumsum(rng.integers(1, 5, 5))
        f = getattr(interpolate, name)((x - x[2]) / 10, rng.integers(-3, 4, 5) / 10)
        roots = f.solve(f(0.0), extrapolate=False)
        assert np.sum(np.abs(roots) < 1e-15) == 1
        assert len(set(roots[~np.isnan(roots)])) == np.sum(~np.isnan(roots))
