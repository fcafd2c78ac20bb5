"""Vector values, gradients and Hessians, in every kernel that shares work between them."""

from itertools import product

import numpy as np
import pytest
from scipy.interpolate import PchipInterpolator
from truth import assert_close, assert_same_bits, scipy_spline, uneven

import knotwork as kw

TOLERANCE = {"float32": 1e-5, "float64": 1e-12}


def mixed_grid(rng, shape):
    return [uneven(rng, n) if a == 1 else kw.Uniform(0, 1, n) for a, n in enumerate(shape)]


@pytest.mark.parametrize("dtype", TOLERANCE)
@pytest.mark.parametrize("fields", [(), (2,), (3,), (2, 2), (7,), (9,)], ids=str)
@pytest.mark.parametrize(
    ("degree", "shape"),
    [(1, (9,)), (1, (6, 7, 5)), (3, (9,)), (3, (12, 9)), (3, (41, 30, 37)), (3, (13, 9, 15, 14))],
    ids=str,
)
def test_each_field_is_its_own_spline(xp, each_kernel, rng, degree, shape, fields, dtype):
    rank, units = len(shape), np.eye(len(shape), dtype=int)
    is_mixed = len(fields) == 1 and fields[0] != 3
    grid = mixed_grid(rng, shape) if is_mixed else [kw.Uniform(0, 1, n) for n in shape]
    values = rng.normal(size=shape + fields).astype(dtype)
    points = rng.uniform(-0.02, 1.02, (333, rank)).astype(dtype)
    truth = scipy_spline(grid, values.astype(float), degree)
    is_outside = ((points < 0) | (points > 1)).any(axis=1)

    def derivative(nu):
        result = truth(points, nu=nu)
        result[is_outside] = -7
        return result

    value = derivative(0 * units[0])
    gradient = np.stack([derivative(nu) for nu in units], -1)
    hessian = np.stack([derivative(a + b) for a, b in product(units, units)], -1)
    f, at = kw.Interpolator(grid, xp(values), method=degree, fill=-7), tuple(xp(points).T)

    def body():
        found = f(at), *f.value_and_gradient(at), f.hessian(at).reshape(hessian.shape)
        for ours, right in zip(found, (value, value, gradient, hessian), strict=True):
            assert_close(xp.numpy(ours), right, TOLERANCE[dtype])

    each_kernel(body)


@pytest.mark.parametrize("fields", [(), (3,)], ids=str)
@pytest.mark.parametrize("shape", [(40, 30, 33), (11, 12, 10, 13)], ids=str)
def test_a_large_call_gives_what_small_ones_do(xp, rng, shape, fields):
    f = kw.Interpolator(mixed_grid(rng, shape), xp(rng.normal(size=shape + fields)), method="cubic")
    points = xp(rng.random((600_000 if xp.on_gpu else 60_000, len(shape))))
    for call in f, f.hessian:
        few = xp.numpy(call(points[::499]))
        assert_close(xp.numpy(call(points)[::499]), few, 1e-14)


@pytest.mark.parametrize("outside", ["clamp", "linear", "extend"])
def test_a_hessian_is_its_second_derivatives(xp, each_kernel, rng, outside):
    values = rng.normal(size=(2, 7, 8, 6)) + 1j * rng.normal(size=(2, 7, 8, 6))
    options = {"method": "cubic", "outside": outside, "period": [None, None, 1.2], "axis": 1}
    f = kw.Interpolator(mixed_grid(rng, (7, 8, 6)), xp(values), **options)
    points, units = xp(rng.uniform(-0.3, 1.3, (5, 41, 3))), np.eye(3, dtype=int)
    entries = [xp.numpy(f(points, nu=a + b)) for a, b in product(units, units)]

    def body():
        found = xp.numpy(f.hessian(points))
        assert_close(found, np.stack(entries, -1).reshape(2, 5, 41, 3, 3))
        assert_same_bits(found, found.swapaxes(-1, -2).copy())

    each_kernel(body)


def scipy_pchip(grid, values, point):
    for nodes, x in zip(grid[::-1], point[::-1], strict=True):
        values = PchipInterpolator(nodes, values, axis=-1)(x)
    return values


@pytest.mark.parametrize("shape", [(9,), (2, 7), (6, 3), (5, 6, 7), (4, 3, 5, 6)], ids=str)
@pytest.mark.parametrize("is_even", [True, False])
def test_pchip_matches_scipy(xp, each_kernel, rng, shape, is_even):
    grid = [np.linspace(0, 1, n) if is_even else uneven(rng, n) for n in shape]
    values, points = rng.normal(size=shape), rng.uniform(-0.1, 1.1, (70, len(shape)))
    f = kw.Interpolator(grid, xp(values), method="pchip", outside="extend")
    expected = [scipy_pchip(grid, values, point) for point in points]
    reached = each_kernel(lambda: assert_close(xp.numpy(f(tuple(xp(points).T))), expected))
    assert ("sample", "pchip") in reached


@pytest.mark.parametrize("dtype", TOLERANCE)
@pytest.mark.parametrize("outside", ["fill", "clamp", "linear", "extend"])
@pytest.mark.parametrize("rank", [1, 2, 3, 4])
def test_pchip_gradients_match_dual_numbers(xp, rng, rank, outside, dtype):
    grid = [uneven(rng, 6), kw.Uniform(0.1, 1, 5, log=True), uneven(rng, 4)[::-1], range(2)][:rank]
    shape = (6, 5, 4, 2)[:rank]
    for fields, period in ((), None), ((3,), [1.3, None, None, 2][:rank]):
        values = rng.normal(size=shape + fields).astype(dtype)
        f = kw.Interpolator(grid, xp(values), method="pchip", outside=outside, period=period)
        points = tuple(
            xp(rng.uniform(0.02, 1.1, (rank, 201)) - 0.1 * (np.arange(rank) == 0)[:, None])
        )
        with kw.strategy("pchip"):
            value, gradient = map(xp.numpy, f.value_and_gradient(points))
        with kw.strategy("portable"):
            assert_close(value, xp.numpy(f(points)), TOLERANCE[dtype] / 50)
            slopes = [xp.numpy(f(points, nu=nu)) for nu in np.eye(rank, dtype=int)]
        assert_close(gradient, np.stack(slopes, -1), TOLERANCE[dtype] / 10)


def test_float32_pchip_is_monotone_to_the_last_bit(xp, each_kernel):
    values = np.array([0, 0, 1e-3, 1, 1, 1.0001, 3e38, 3.4e38], "float32")
    f = kw.Interpolator([range(8)], xp(values), method="pchip")
    x = xp(np.linspace(0, 7, 50_001, dtype="float32"))

    def body():
        found = xp.numpy(f(x))
        assert (np.diff(found) >= 0).all()
        assert (found[0], found[-1]) == (0, values[-1])

    each_kernel(body)
