"""The gradient in a table's coefficients is a sum over points: exact enough, and repeatable."""

import numpy as np
import pytest
from scipy.interpolate import NdBSpline
from truth import assert_close, assert_same_bits

import knotwork as kw

torch = pytest.importorskip("torch")


@pytest.fixture
def gradient(noise):
    """Takes NumPy arrays, for a spline whose nodes are the integers from zero."""
    device = noise(1).device

    def of(counts, degree, points, cotangent):
        cotangent = torch.tensor(cotangent, device=device)
        shape = [n + degree - degree % 2 for n in counts] + list(cotangent.shape[1:])
        table = cotangent.new_zeros(shape, requires_grad=True)
        f = kw.Interpolator.from_coefficients([range(n) for n in counts], table, method=degree)
        results = f(tuple(torch.tensor(points, device=device).T))
        return torch.autograd.grad(results, table, cotangent)[0].cpu().numpy()

    return of


@pytest.mark.parametrize("dtype", ["float32", "float64"])
@pytest.mark.parametrize("fields", [(), (3,), (37,)], ids=str)
@pytest.mark.parametrize("degree", [1, 3, 5])
@pytest.mark.parametrize("counts", [(7,), (400, 170), (6, 9, 7), (6, 7, 6, 8)], ids=str)
def test_it_is_the_transpose_of_the_design_matrix(gradient, rng, counts, degree, fields, dtype):
    points = (rng.random((1001, len(counts))) * np.subtract(counts, 1)).astype(dtype)
    points[:50] = points[:50].round()
    cotangent = rng.normal(size=(len(points), *fields)).astype(dtype)
    knots = tuple(np.arange(-degree, n + degree, dtype=float) for n in counts)
    matrix = NdBSpline.design_matrix(points.astype(float), knots, (degree,) * len(counts))
    found = gradient(counts, degree, points, cotangent).reshape(-1, *fields)
    matrix.resize((len(points), len(found)))
    assert_close(found, matrix.T @ cotangent, 1e-6 if dtype == "float32" else 1e-14)


@pytest.mark.parametrize("degree", [1, 2, 3])
def test_it_has_the_same_bits_every_time_and_on_any_threads(gradient, rng, threads, degree):
    points, cotangent = 11 * rng.random((90_000, 3)), rng.normal(size=90_000)
    for dtype in "float32", "float64":
        results = []
        for count in 1, 2, 5:
            threads(count)
            results.append(gradient((12, 13, 14), degree, points, cotangent.astype(dtype)))
            assert_same_bits(results[-1], results[0])


def test_a_crowded_float32_sum_does_not_drift(gradient):
    points, cotangent = np.full((10**6, 1), 1.25, "float32"), np.full(10**6, 0.1, "float32")
    assert_close(gradient((4,), 1, points, cotangent), [0, 75_000, 25_000, 0], 1e-7)


@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_each_element_keeps_its_own_digits(gradient, dtype):
    points = np.array([0.5, 2.5, 4.5, 6, 7, 9, -1, np.nan])[:, None]
    cotangent = np.array([2.0**90, 2, 2.0**-90, 2.0**70, np.nan, -np.inf, np.nan, 1], dtype)
    sums = [2.0**89, 2.0**89, 1, 1, 2.0**-91, 2.0**-91, 2.0**70, np.nan, 0, -np.inf, 0]
    np.testing.assert_array_equal(gradient((11,), 1, points, cotangent), sums)


@pytest.mark.parametrize("dtype", ["float32", "float64"])
@pytest.mark.parametrize("fields", [(), (2,)], ids=str)
def test_many_points_add_up_as_their_parts_do(gradient, rng, fields, dtype):
    counts, degree, count = (50, 21, 37), 3, 140_000
    points = (rng.uniform(-0.01, 1.01, (count, 3)) * np.subtract(counts, 1)).astype(dtype)
    points[::9], points[1::9] = points[::9].round(), np.nextafter(points[1::9].round(), 0)
    cotangent = (rng.normal(size=(*fields, count)) * 10.0 ** points[:, 1]).T.astype(dtype)
    cotangent[2], cotangent[4], cotangent[9] = np.inf, -np.inf, np.nan
    parts = sum(gradient(counts, degree, points[i::2], cotangent[i::2]) for i in range(2))
    whole = gradient(counts, degree, points, cotangent)
    assert_same_bits(gradient(counts, degree, points, cotangent), whole)
    for plane in range(whole.shape[1]):
        assert_close(whole[:, plane], parts[:, plane], 1e-6 if dtype == "float32" else 1e-13)
