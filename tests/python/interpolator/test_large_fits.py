"""Fits of tables that are cut into many pieces, and of axes whose factors are not all stored."""

import numpy as np
import pytest
from scipy.interpolate import make_interp_spline
from truth import assert_close, cardinals, scipy_spline, uneven

import knotwork as kw


@pytest.mark.parametrize("dtype", ["float32", "float64"])
@pytest.mark.parametrize("degree", [2, 3, 5])
@pytest.mark.parametrize(
    "shape", [(70_001,), (1500, 37), (33, 1290), (6, 2100, 7), (31, 32, 65), (9, 40_000)], ids=str
)
def test_any_shape(xp, rng, shape, degree, dtype):
    values, points = rng.random(shape).astype(dtype), rng.random((3000, len(shape)))
    for grid in [kw.Uniform(0, 1, n) for n in shape], [uneven(rng, n) for n in shape]:
        found = kw.Interpolator(grid, xp(values), method=degree)(tuple(xp(points).T))
        expected = scipy_spline(grid, values.astype(float), degree)(points)
        assert_close(
            xp.numpy(found), expected, 2e-6 if dtype == "float32" else 1e-15 * max(*shape, 1e3)
        )


@pytest.mark.parametrize(
    ("degree", "ends"),
    [
        (2, "mirror"),
        (3, "not-a-knot"),
        (3, "natural"),
        (3, "periodic"),
        (4, "flat"),
        (5, "not-a-knot"),
        (5, "periodic"),
    ],
)
def test_a_long_uniform_axis_and_its_transpose(xp, rng, degree, ends):
    count = 790 + degree
    options = {"period": count} if ends == "periodic" else {"ends": ends}
    x = np.arange(0.3, count - 1, 0.9)
    weights = cardinals(np.arange(float(count)), degree, **options)(x)
    plan = kw.Plan([kw.Uniform(0, count - 1, count)], xp(x), method=degree, **options)
    values, cotangent = rng.normal(size=(count, 3)), rng.normal(size=len(x))
    assert_close(xp.numpy(plan(xp(values))), weights @ values, 1e-11)
    assert_close(xp.numpy(plan.adjoint(xp(cotangent))), cotangent @ weights, 1e-11)


@pytest.mark.parametrize("count", [767, 768, 769, 1024, 1025, 100_003])
def test_a_periodic_axis_of_any_length(xp, rng, count):
    values = rng.normal(size=count + 1)
    values[-1] = values[0]
    x = np.arange(count) + rng.random(count)
    expected = make_interp_spline(np.arange(count + 1), values, bc_type="periodic")(x)
    for given in values, values[:-1]:
        f = kw.Interpolator([range(len(given))], xp(given), method="cubic", period=count)
        assert_close(xp.numpy(f(xp(x))), expected)


def test_a_huge_value_is_forgotten_beyond_a_cut(xp):
    values = np.ones(5000)
    values[1000] = 1e15
    f = kw.Interpolator([range(5000)], xp(values), method="cubic")
    far = np.r_[0:940, 1060:4999] + 0.5
    assert_close(xp.numpy(f(xp(far))), np.ones(len(far)))
    assert_close(xp.numpy(f(xp(np.arange(5000.0)))), values, 1e-15)
