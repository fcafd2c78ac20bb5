"""PPoly and NdPPoly against SciPy, on every backend."""

import copy

import numpy as np
import pytest
from scipy import interpolate
from truth import assert_close, uneven

from knotwork.scipy.interpolate import NdPPoly, PchipInterpolator, PPoly, make_interp_spline

nan, inf = np.nan, np.inf
MODES = [True, False, "periodic"]


def random_pair(xp, rng, shape, x, dtype=float, **options):
    c = rng.normal(size=shape).astype(dtype)
    if dtype is complex:
        c += 1j * rng.normal(size=shape)
    ours, peer = (
        (NdPPoly, interpolate.NdPPoly) if isinstance(x, tuple) else (PPoly, interpolate.PPoly)
    )
    return ours(xp(c), x, **options), peer(c, x, **options)


@pytest.mark.parametrize("dtype", [float, complex])
@pytest.mark.parametrize("pieces", [1, 5, 200])
@pytest.mark.parametrize("direction", [1, -1])
@pytest.mark.parametrize("mode", MODES)
def test_ppoly_evaluation(xp, each_kernel, rng, mode, direction, pieces, dtype):
    x = uneven(rng, pieces + 1, -1, 2)[::direction]
    ours, peer = random_pair(xp, rng, (2, 4, pieces, 3), x, dtype, extrapolate=mode, axis=1)
    queries = np.concatenate([rng.uniform(-7, 8, 200), x, [nan]]).reshape(-1, 1)

    @each_kernel
    def _():
        for nu in range(6):
            assert_close(xp.numpy(ours(xp(queries), nu)), peer(queries, nu))


@pytest.mark.parametrize("mode", MODES)
@pytest.mark.parametrize("rank", [1, 2, 3, 4, 5])
def test_nd_ppoly_evaluation(xp, each_kernel, rng, rank, mode):
    x = tuple(uneven(rng, m + 1) for m in [4, 30, 2, 1, 3][:rank])
    shape = [3, 1, 4, 2, 2][:rank] + [len(axis) - 1 for axis in x] + [2]
    ours, peer = random_pair(xp, rng, shape, x, extrapolate=mode)
    points = rng.uniform(-0.2, 1.2, (5, 270, rank))
    points[0, 0], points[0, 1], points[0, 2, -1] = 0, 1, nan

    @each_kernel
    def _():
        for nu in None, [2, 0, 1, 1, 0][:rank], [3] * rank:
            assert_close(xp.numpy(ours(xp(points), nu)), peer(points, nu))
        assert_close(xp.numpy(ours(tuple(xp(points.T)))), peer(points).transpose(1, 0, 2))


@pytest.mark.parametrize(
    ("rank", "checksum"),
    [(1, 2.7440674305e6), (2, 1.7470807553e7), (3, 4.5389096092e8), (4, 4.3946071517e11)],
)
def test_checksums_of_the_published_benchmark(xp, each_kernel, rank, checksum):
    def random(*shape):
        return xp((np.random.RandomState(0).rand(*shape) * 10).astype(np.float32))

    x = tuple(np.linspace(0, 1, rank + i + 1) ** (i + 1) for i in range(rank))
    c, points = random(*range(1, rank + 1), *range(rank, 2 * rank)), (random(500_000),) * rank
    each_kernel(lambda: assert_close(xp.numpy(NdPPoly(c, x)(points)).sum(), checksum, 1e-10))
    inside = np.isfinite(xp.numpy(NdPPoly(c, x, False)(points)))
    np.testing.assert_array_equal(inside, xp.numpy(points[0]) <= 1)


@pytest.mark.parametrize("mode", MODES)
@pytest.mark.parametrize(
    "c", [[[2.0]], [[0.0], [1]], [[1.0], [-1], [3]], [[1.0], [0], [0]], [[-1.0], [1]]]
)
def test_infinite_coordinates_follow_a_sum_of_powers(xp, each_kernel, c, mode):
    with np.errstate(invalid="ignore"):
        expected = interpolate.PPoly(c, [0, 1], mode)([inf, -inf])
    each_kernel(lambda: assert_close(xp.numpy(PPoly(xp(c), [0, 1], mode)([inf, -inf])), expected))


@pytest.mark.parametrize("copies", [2, 20])
def test_repeated_breakpoints(xp, each_kernel, rng, copies):
    x = np.repeat([0.0, 1, 2], copies)
    ours, peer = random_pair(xp, rng, (2, len(x) - 1), x)
    queries = [-1, 0, 0.5, 1, 1.5, 2, 3]
    each_kernel(lambda: assert_close(xp.numpy(ours(queries)), peer(queries)))


def test_points_that_are_mostly_outside(xp, each_kernel, rng):
    x = (uneven(rng, 4), uneven(rng, 5))
    ours, peer = random_pair(xp, rng, (3, 7, 3, 4, 2), x, complex, extrapolate=False)
    points = rng.uniform(0, np.linspace(0.9, 30, 3001)[:, None], (3001, 2))
    expected = peer(points).view(float)
    each_kernel(lambda: assert_close(xp.numpy(ours(xp(points))).view(float), expected))


def test_a_hundred_powers(xp, each_kernel, rng):
    ours, peer = random_pair(xp, rng, (100, 2), [0, 1, 2])
    each_kernel(lambda: assert_close(xp.numpy(ours([0.3, 1.99], 1)), peer([0.3, 1.99], 1)))


@pytest.mark.parametrize("dtype", [float, complex])
@pytest.mark.parametrize("pieces", [1, 7, 2500])
@pytest.mark.parametrize("direction", [1, -1])
def test_ppoly_calculus(xp, rng, direction, pieces, dtype):
    x = uneven(rng, pieces + 1)[::direction]
    ours, peer = random_pair(xp, rng, (3, pieces, 2), x, dtype)
    for nu in range(-3, 5):
        assert_close(xp.numpy(ours.derivative(nu).c), peer.derivative(nu).c)
        assert_close(xp.numpy(ours.antiderivative(nu).c), peer.antiderivative(nu).c)
    for a, b in (0.1, 0.9), (0.9, 0.1), (-1, 2), (0.3, 0.3), (0, 1):
        for mode in True, False:
            found, expected = xp.numpy(ours.integrate(a, b, mode)), peer.integrate(a, b, mode)
            np.testing.assert_allclose(found, expected, rtol=1e-12, atol=1e-14)


@pytest.mark.parametrize("limits", [(0.2, 0.7), (-3.3, 4.1), (5.9, -0.4), (0, 3), (0.9, 1.1)])
def test_periodic_integrals_in_either_direction(xp, limits):
    # SciPy raises on descending breakpoints. These are the same function, written both ways.
    up, down = [[2.0, -1.0], [0.0, 3.0]], [[-1.0, 2.0], [2.25, 0.5]]
    expected = interpolate.PPoly(up, [0, 0.25, 1], "periodic").integrate(*limits)
    for c, x in (up, [0, 0.25, 1]), (down, [1, 0.25, 0]):
        p = PPoly(xp(c), x, "periodic")
        assert_close(xp.numpy(p.integrate(*limits)), expected)
        assert (p.antiderivative().extrapolate, p.derivative().extrapolate) == (False, "periodic")


def test_nd_calculus(xp, rng):
    x = tuple(uneven(rng, m + 1) for m in (3, 300, 2))
    ours, peer = random_pair(xp, rng, (2, 3, 4, 3, 300, 2, 2), x)
    for nu in (1, 0, 2), (-1, 2, -2), (0, -1), (5,), ():
        assert_close(xp.numpy(ours.derivative(nu).c), peer.derivative(nu).c)
        assert_close(xp.numpy(ours.antiderivative(nu).c), peer.antiderivative(nu).c)
    for axis in 0, 1, -1, 4:
        assert_close(
            xp.numpy(ours.integrate_1d(0.9, -0.2, axis).c), peer.integrate_1d(0.9, -0.2, axis).c
        )
    box = [(0.1, 0.8), (1, 0.5), (-1, 2)]
    assert_close(xp.numpy(ours.integrate(box)), peer.integrate(box))
    assert np.isnan(xp.numpy(ours.integrate(box, extrapolate=False))).all()
    line = NdPPoly(xp([[2.0], [0.0]]), ([0, 1],))
    assert_close(xp.numpy(line.integrate_1d(0, 3, 0)), 9.0)


@pytest.mark.parametrize("direction", [1, -1])
@pytest.mark.parametrize("mode", MODES)
@pytest.mark.parametrize("powers", [1, 2, 3, 4, 7])
def test_roots_match_scipy(xp, rng, powers, mode, direction):
    x = uneven(rng, 21, 0, 30)[::direction]
    ours, peer = random_pair(xp, rng, (powers, 20, 2), x, extrapolate=mode)
    for jumps in True, False:
        expected = peer.solve(0.3, jumps, extrapolate=mode is True)
        for found, roots in zip(ours.solve(0.3, jumps), expected, strict=True):
            assert_close(xp.numpy(found), roots, 1e-10)


@pytest.mark.parametrize(
    "roots", [[1, 1, 2], [0, 1, 3], [1, 1, 1], [1, 1 + 2**-20, 2], [-1e6, 1e-6, 2]]
)
def test_close_repeated_and_distant_roots(xp, roots):
    found = PPoly(xp(np.poly(roots)[:, None]), [0, 3]).roots()
    np.testing.assert_allclose(xp.numpy(found), np.unique(roots), rtol=1e-9)


def test_a_tangent_root_at_a_breakpoint_comes_once(xp):
    fit = interpolate.PchipInterpolator([0.2, 1, 1.5, 2.2], [2, 3, 0, 1])
    assert_close(xp.numpy(PPoly(xp(fit.c), fit.x, False).roots()), [1.5])


def test_a_root_at_a_node_comes_once(xp, rng):
    for _ in range(200):
        x = np.array([-1, 0, 1]) * rng.integers(1, 9, 3)
        v_shape = PchipInterpolator(x, xp(np.abs(np.sign(x)) * rng.integers(1, 20, 3)), 0, False)
        for function in v_shape, v_shape.derivative():
            roots = xp.numpy(function.roots())
            assert roots[np.abs(roots) < 1e-3].tolist() == [0]
        y = 100 + np.sign(x) * rng.integers(1, 9, 3)
        line = PPoly.from_spline(make_interp_spline(x * 11, xp(y), 1), False)
        assert xp.numpy(line.solve(100)).tolist() == [0]


def test_roots_beside_a_far_wider_piece_stay_apart(xp):
    p = PPoly(xp([[0.0, 1], [0, -3], [2, 2]]), [-1e20, 0, 5], False)
    assert_close(xp.numpy(p.roots()), [1, 2])


def test_a_very_high_degree(xp):
    p, x = PPoly(xp(np.ones((20_000, 1))), [0, 1]), np.array([-0.5, 0, 0.999])
    assert_close(xp.numpy(p(xp(x))), (1 - x**20_000) / (1 - x), 1e-12)


def test_whole_floats_serve_as_integers():
    p = PPoly([[1], [0], [0]], [0, 1], axis=0.0)
    assert (p(3, 1.0), p(3, 2**40)) == (6, 0)
    with pytest.raises(TypeError, match=r"PPoly: nu takes integers, not 1\.5"):
        p.derivative(1.5)


def test_roots_of_pieces_that_are_not_finite(xp):
    p = PPoly(xp([[nan, 1, inf, 1], [1, -0.5, 1, inf]]), [0, 1, 2, 3, 4])
    assert_close(xp.numpy(p.roots(discontinuity=False)), [1.5])


def test_extend(xp):
    # SciPy raises when the pieces put in front have another degree.
    p = PPoly(xp([[1.0], [2.0]]), [0, 1])
    p.extend(xp([[3], [4], [5]]), xp([6]))
    p.extend([[7j, 8]], [-2, -1])
    assert xp.numpy(p.c).tolist() == [[0, 0, 0, 3], [0, 0, 1, 4], [7j, 8, 2, 5]]
    assert xp.numpy(p.x).tolist() == [-2, -1, 0, 1, 6]


def test_conversions(xp, rng):
    x, y = uneven(rng, 12), rng.normal(size=(12, 2))
    for degree in 0, 1, 2, 3, 7:
        spline = interpolate.make_interp_spline(x, y, degree)
        converted = PPoly.from_spline((spline.t, xp(spline.c), degree))
        queries = np.append(rng.uniform(-0.1, 1.1, 50), x)
        assert_close(xp.numpy(converted(xp(queries))), spline(queries), 1e-10)
    bernstein = interpolate.BPoly(rng.normal(size=(5, 11, 2)), x)
    expected = interpolate.PPoly.from_bernstein_basis(bernstein).c
    mimic = type("BPoly", (), {"c": xp(bernstein.c), "x": x, "axis": 0, "extrapolate": True})()
    assert_close(xp.numpy(PPoly.from_bernstein_basis(mimic).c), expected)


def test_writes_to_c_and_x_take_effect(xp):
    p = PPoly(xp([[1.0, 2.0], [0.0, 5.0]]), [0, 1, 2])
    derived, twin = p.derivative(0), copy.deepcopy(p)
    p.c[1, 1] = 7
    assert xp.numpy(p(1.5)) == 8
    p.x += 10
    assert xp.numpy(p(11.5)) == 8
    p.c = xp([[1, 2, 3]])  # at odds with x until the next line
    p.x = [0, 1, 2, 3]
    p.c *= 2
    p.extrapolate = False
    assert_close(xp.numpy(p([2.5, 4])), [6, nan])
    assert xp.numpy(derived(1.5)) == xp.numpy(twin(1.5)) == 6

    c = xp(np.ones((1, 1, 2, 2)))
    fast = NdPPoly.construct_fast(c, (xp([0.0, 1, 2]),) * 2)
    assert fast.c is c
    assert xp.numpy(fast((1.5, 0.5))) == 1
    c[0, 0, 1, 0] = 3
    assert xp.numpy(fast((1.5, 0.5))) == 3


@pytest.mark.parametrize(
    ("attempt", "message"),
    [
        (lambda c: PPoly(c, [0, 2, 1]), "x must be increasing or decreasing, but element 2"),
        (lambda c: PPoly(c, [0, nan, 1]), "x must be finite"),
        (lambda c: PPoly(c, [0, 1, inf]), "x must be finite"),
        (lambda c: PPoly(c, [0, 1]), "axis 0 has 1 intervals, but c of shape"),
        (lambda c: PPoly(c[:0], [0, 1, 2]), "nonzero number of powers"),
        (lambda c: PPoly(c, [0, 1, 2], axis=1), "axis must be 0 to 0"),
        (lambda c: PPoly(c, [0, 1, 2])(0, -1), "cannot be negative"),
        (lambda c: PPoly(c, [0, 1, 2]).integrate(0, nan), "cannot be NaN"),
        (lambda c: PPoly(c, [0, 1, 2]).antiderivative(10**9), "order at most"),
        (lambda c: PPoly(c, [0, 1, 2]).extend(c, [1, 3]), "must lie before 0 or after 2"),
        (lambda c: PPoly(c * 1j, [0, 1, 2]).roots(), "needs real coefficients"),
        (lambda c: PPoly.construct_fast(c, [0, 1])(0), "has 1 intervals"),
        (lambda c: NdPPoly(c, ([2, 1, 0],)), "must be increasing"),
        (lambda c: NdPPoly(c, ([0, 1], [0, 1])), "at least 4 dimensions"),
        (lambda c: NdPPoly(c, ([0, 1, 2],))([[0, 1]]), r"shape \(\.\.\., 1\)"),
        (lambda c: NdPPoly(c[None, :, None], ([0, 1], [0, 1, 2]))([0, 1]), r"shape \(\.\.\., 2\)"),
        (lambda c: NdPPoly(c, ([0, 1, 2],))([0], (0, 0)), "nu must have 1 entries"),
        (lambda c: NdPPoly(c, ([0, 1, 2],)).integrate([0, 1]), "pairs of limits"),
    ],
)
def test_bad_input(xp, attempt, message):
    with pytest.raises(ValueError, match=f"PPoly: .*{message}"):
        attempt(xp(np.ones((3, 2))))
