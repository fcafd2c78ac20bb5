"""Interpolator against SciPy, interpolation.py and exact mathematics."""

from fractions import Fraction
from functools import partial

import interpolation_py
import numpy as np
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from truth import assert_close, assert_same_bits, nodes_of, scipy_by_axis, scipy_spline, uneven

import knotwork as kw


def make_grid(rng, counts, spacing):
    uniform = [spacing == "uniform" or (spacing == "mixed" and a % 2) for a in range(len(counts))]
    return [
        kw.Uniform(-1, 2, n) if u else uneven(rng, n, -1, 2)
        for n, u in zip(counts, uniform, strict=True)
    ]


@pytest.mark.parametrize("spacing", ["uniform", "uneven", "mixed"])
@pytest.mark.parametrize("ends", ["not-a-knot", "natural"])
@pytest.mark.parametrize("degree", [1, 3, 5])
@pytest.mark.parametrize("rank", [1, 2, 3, 4, 5])
def test_values_and_derivatives_match_scipy(xp, each_kernel, rng, rank, degree, ends, spacing):
    counts = [7, 6, 9, 8, 6][:rank]
    grid, values = make_grid(rng, counts, spacing), rng.normal(size=counts)
    points = rng.uniform(-1.2, 2.2, (131, rank))
    peer = partial(scipy_by_axis, grid, values, degree, ends, points)
    nu = rng.integers(0, degree + 1, rank)
    expected = peer([0] * rank), peer(nu)
    gradient = np.stack([peer(row) for row in np.eye(rank, dtype=int)], axis=-1)
    query = xp(points[:, 0] if rank == 1 else points)

    @each_kernel
    def _():
        f = kw.Interpolator(grid, xp(values), method=degree, ends=ends, outside="extend")
        assert_close(xp.numpy(f(query)), expected[0], 1e-11)
        assert_close(xp.numpy(f(query, nu=nu)), expected[1], 1e-11)
        both = f.value_and_gradient(query)
        assert_close(xp.numpy(both[0]), expected[0], 1e-11)
        assert_close(xp.numpy(both[1]), gradient, 1e-11)
        assert not xp.numpy(f(query, nu=[degree + 1] * rank)).any()


@pytest.mark.parametrize("spacing", ["uniform", "uneven"])
@pytest.mark.parametrize("degree", [1, 3])
@pytest.mark.parametrize("rank", [1, 2, 3, 4])
def test_float32_stays_float32(xp, each_kernel, rng, rank, degree, spacing):
    counts = [7, 6, 9, 8][:rank]
    grid, values = make_grid(rng, counts, spacing), rng.normal(size=counts).astype(np.float32)
    points = rng.uniform(-1, 2, (200, rank)).astype(np.float32)
    peer = scipy_spline(grid, values.astype(float), degree)

    @each_kernel
    def _():
        f = kw.Interpolator(grid, xp(values), method=degree)
        value, gradient = map(xp.numpy, f.value_and_gradient(tuple(xp(points).T)))
        assert value.dtype == gradient.dtype == np.float32
        assert_close(value, peer(points), 1e-5)
        assert_close(gradient[:, 0], peer(points, nu=np.eye(rank, dtype=int)[0]), 1e-5)


def test_each_axis_takes_its_own_method(xp, each_kernel, rng):
    grid, values = make_grid(rng, [5, 6, 7], "mixed"), rng.normal(size=(5, 6, 7))
    points = rng.uniform(-1, 2, (100, 3))
    f = kw.Interpolator(grid, xp(values), method=("cubic", "linear", 5))
    expected = scipy_spline(grid, values, (3, 1, 5))(points)
    each_kernel(lambda: assert_close(xp.numpy(f(xp(points))), expected))


def test_twelve_axes_reproduce_a_plane(xp, each_kernel, rng):
    slopes, points = rng.normal(size=12), rng.random((20, 12))
    f = kw.Interpolator([[0, 1]] * 12, xp(np.tensordot(slopes, np.indices((2,) * 12), 1)))
    each_kernel(lambda: assert_close(xp.numpy(f(xp(points))), points @ slopes))


@pytest.mark.parametrize("rank", [1, 2, 3, 4])
def test_natural_and_linear_is_interpolation_py(xp, each_kernel, rng, rank):
    triples = tuple((-1.0, 2.0, n) for n in [7, 6, 9, 5][:rank])
    values = rng.normal(size=[n for *_, n in triples])
    points = rng.uniform(-2, 3, (300, rank))
    coefficients = interpolation_py.filter_cubic(triples, values)
    expected = interpolation_py.eval_spline(triples, coefficients, points, 3)
    grid = [kw.Uniform(*triple) for triple in triples]
    f = kw.Interpolator(grid, xp(values), method="cubic", ends="natural", outside="linear")
    assert_close(xp.numpy(f.coefficients), coefficients)
    each_kernel(lambda: assert_close(xp.numpy(f(tuple(xp(points).T))), expected))


def test_the_worked_example(xp):
    grid, values = [kw.Uniform(0, 2, 5)], xp([1.0, 3, 2, 5, 4])
    f = kw.Interpolator(grid, values, method="cubic", ends="natural", outside="linear")
    assert_close(xp.numpy(f.coefficients), np.array([-121, 56, 233, 20, 359, 224, 89]) / 56, 1e-15)
    assert_close(xp.numpy(f([-1, 0.3, 3])), [-5.32142857, 2.64571429, -0.82142857], 1e-9)


@settings(max_examples=40, deadline=None, derandomize=True, suppress_health_check=list(HealthCheck))
@given(seed=st.integers(0, 2**32), degree=st.sampled_from([1, 3, 5]), extra=st.integers(0, 9))
def test_polynomials_are_reproduced(xp, seed, degree, extra):
    rng = np.random.default_rng(seed)
    grid = make_grid(rng, [degree + 1 + extra, degree + 1], "mixed")
    c, (x, y) = rng.normal(size=(degree + 1, degree + 1)), rng.uniform(-1, 2, (2, 50))
    values = np.polynomial.polynomial.polygrid2d(*map(nodes_of, grid), c)
    f = kw.Interpolator(grid, xp(values), method=degree)
    assert_close(xp.numpy(f((xp(x), xp(y)))), np.polynomial.polynomial.polyval2d(x, y, c), 1e-11)


@pytest.mark.parametrize("shape", [(1025,), (40_000,), (3000, 5), (5, 3000)])
@pytest.mark.parametrize("degree", [3, 5])
def test_long_lines_are_solved_in_segments_without_seams(xp, rng, shape, degree):
    grid, values = [uneven(rng, n, 0, n) for n in shape], rng.normal(size=shape)
    degrees = [degree if n > 5 else 3 for n in shape]
    points = rng.random((20_000, len(shape))) * shape
    found = kw.Interpolator(grid, xp(values), method=degrees)(tuple(xp(points).T))
    assert_close(xp.numpy(found), scipy_spline(grid, values, degrees)(points), 1e-11)


def exact_cubic(x, y, ends, queries):
    """Solves for the second derivatives in rational arithmetic."""
    x, y, n = list(map(Fraction, x)), list(map(Fraction, y)), len(x)
    h = np.diff(x)
    rows = np.zeros((n, n + 1), dtype=object) + Fraction(0)
    for i in range(1, n - 1):
        rows[i, i - 1 : i + 2] = h[i - 1], 2 * (h[i - 1] + h[i]), h[i]
        rows[i, n] = 6 * ((y[i + 1] - y[i]) / h[i] - (y[i] - y[i - 1]) / h[i - 1])
    if ends == "natural":
        rows[0, 0] = rows[-1, n - 1] = Fraction(1)
    else:
        rows[0, :3] = h[1], -h[0] - h[1], h[0]
        rows[-1, n - 3 : n] = h[-1], -h[-2] - h[-1], h[-2]
    for i in range(n):
        rows[i] /= rows[i, i]
        for other in set(range(n)) - {i}:
            rows[other] -= rows[other, i] * rows[i]
    m, results = rows[:, n], []
    for i, q in enumerate(map(Fraction, queries)):
        t = (q - x[i]) / h[i]
        bend = ((1 - t) ** 3 - (1 - t)) * m[i] + (t**3 - t) * m[i + 1]
        results.append(float((1 - t) * y[i] + t * y[i + 1] + h[i] ** 2 / 6 * bend))
    return np.array(results)


@pytest.mark.parametrize("ends", ["not-a-knot", "natural"])
@pytest.mark.parametrize("seed", range(8))
def test_wildly_uneven_axes_match_exact_arithmetic(xp, each_kernel, seed, ends):
    rng = np.random.default_rng(seed)
    x, y = np.cumsum(10 ** rng.uniform(-4, 2, 12)), rng.normal(size=12)
    middles = (x[1:] + x[:-1]) / 2
    expected = exact_cubic(x, y, ends, middles)
    f = kw.Interpolator([x], xp(y), method="cubic", ends=ends)
    each_kernel(lambda: assert_close(xp.numpy(f(xp(middles))), expected, 1e-10))


def test_clustered_nodes_are_located(xp, each_kernel, rng):
    x, y = np.geomspace(1e-12, 1, 500), rng.normal(size=500)
    queries = 10 ** rng.uniform(-12, 0, 2000)
    f = kw.Interpolator([x], xp(y))
    each_kernel(lambda: assert_close(xp.numpy(f(xp(queries))), np.interp(queries, x, y)))


@pytest.mark.parametrize("count", [1, 3, 31, 32, 33, 63, 64, 65, 767, 769, 2047, 2049, 300_001])
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_a_table_of_many_tiles_at_counts_around_block_edges(xp, each_kernel, rng, count, dtype):
    grid = make_grid(rng, [61, 47, 53], "mixed")
    values = rng.normal(size=(61, 47, 53)).astype(dtype)
    points = rng.uniform(-1, 2, (count, 3))
    f = kw.Interpolator(grid, xp(values), method="cubic")
    expected = scipy_spline(grid, values.astype(float), 3)(points)
    tolerance = 1e-12 if dtype == np.float64 else 1e-5

    @each_kernel
    def _():
        first = xp.numpy(f(xp(points)))
        np.testing.assert_allclose(first, expected, rtol=0, atol=tolerance * abs(values).max())
        assert_same_bits(xp.numpy(f(xp(points))), first)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("counts", [(9,), (9, 8), (41, 30, 35), (12, 9, 10, 11)])
def test_a_uniform_cubic_at_more_points_than_coefficients(xp, rng, counts, dtype):
    grid, values = make_grid(rng, counts, "uniform"), rng.normal(size=counts).astype(dtype)
    points = rng.uniform(-1, 2, (270_007, len(counts))).astype(dtype)
    points[::1001, -1] = 2.01
    f = kw.Interpolator(grid, xp(values), method="cubic", outside="extend")
    expected = scipy_spline(grid, values.astype(float), 3)(points)
    found = xp.numpy(f(xp(points))).ravel()
    assert_close(found, expected, 1e-12 if dtype == np.float64 else 1e-5)
    if not xp.on_gpu:  # the fused loop and the packed copy change no bit
        assert_same_bits(f(tuple(points[:2000].T.copy())), found[:2000])


def test_points_in_several_batches_with_a_gradient(xp, rng):
    grid = [kw.Uniform(0, 1, 75)] * 3
    x, y, z = np.meshgrid(*map(nodes_of, grid), indexing="ij")
    f = kw.Interpolator(grid, xp(x * y**2 + z**3), method="cubic")
    x, y, z = rng.random((3, 1_500_001))
    value, gradient = map(xp.numpy, f.value_and_gradient((xp(x), xp(y), xp(z))))
    assert_close(value, x * y**2 + z**3)
    assert_close(gradient, np.stack([y**2, 2 * x * y, 3 * z**2], axis=-1))


def test_real_terrain_has_scipys_held_out_error(xp):
    from matplotlib.cbook import get_sample_data

    height = get_sample_data("jacksboro_fault_dem.npz")["elevation"][:343]
    grid = [np.arange(0, n, 2) for n in height.shape]
    rows, columns = np.indices(height.shape)
    held_out = (rows % 2 == 1) | (columns % 2 == 1)
    for method, rms in [("linear", 6.88), ("cubic", 5.04)]:
        f = kw.Interpolator(grid, xp(height[::2, ::2]), method=method)
        error = xp.numpy(f((xp(rows), xp(columns)))) - height
        assert np.sqrt(np.mean(error[held_out] ** 2)) == pytest.approx(rms, abs=0.005)


@pytest.mark.parametrize("degree", [2, 3, 4, 5])
@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_a_point_gives_the_same_bits_among_near_and_far_neighbours(xp, rng, degree, dtype):
    values = xp(rng.random((23, 31)).astype(dtype))
    f = kw.Interpolator([kw.Uniform(0, 1, 23), kw.Uniform(0, 1, 31)], values, method=degree)
    track, order = np.sort(rng.random((5000, 2)), axis=0), rng.permutation(5000)
    for call in f, lambda points: f.value_and_gradient(points)[1]:
        along, scattered = (xp.numpy(call(xp(points))) for points in (track, track[order]))
        np.testing.assert_array_equal(along[order], scattered)
