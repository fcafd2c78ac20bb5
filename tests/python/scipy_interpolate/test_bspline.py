"""BSpline and NdBSpline against SciPy, on every backend."""

import copy
import pickle

import numpy as np
import pytest
from scipy import interpolate
from truth import assert_close, uneven

from knotwork.scipy.interpolate import BSpline, CubicSpline, NdBSpline, PPoly, make_interp_spline

nan, inf = np.nan, np.inf
MODES = [True, False, "periodic"]


def random_knots(rng, count, degree):
    """For `count` coefficients, with a domain of [0, 1] and further knots beyond it."""
    before, after = np.cumsum(rng.uniform(0, 0.2, (2, degree)), axis=1)
    return np.concatenate([-before[::-1], uneven(rng, count - degree + 1), 1 + after])


def random_pair(xp, rng, degree, shape, dtype=float, axis=0, **options):
    t, c = random_knots(rng, shape[axis], degree), rng.normal(size=shape).astype(dtype)
    if dtype is complex:
        c += 1j * rng.normal(size=shape)
    return (
        BSpline(xp(t), xp(c), degree, axis=axis, **options),
        interpolate.BSpline(t, c, degree, axis=axis, **options),
    )


def assert_same_spline(xp, ours, peer):
    assert (ours.k, ours.axis, ours.extrapolate) == (peer.k, peer.axis, peer.extrapolate)
    assert_close(xp.numpy(ours.t), peer.t)
    assert_close(xp.numpy(ours.c), peer.c)


@pytest.mark.parametrize(("shape", "dtype"), [((40,), float), ((2, 12, 3), complex)])
@pytest.mark.parametrize("degree", [0, 1, 2, 3, 5, 9])
@pytest.mark.parametrize("mode", MODES)
def test_evaluation(xp, each_kernel, rng, mode, degree, shape, dtype):
    axis = len(shape) // 2
    ours, peer = random_pair(xp, rng, degree, shape, dtype, axis, extrapolate=mode)
    queries = np.concatenate([rng.uniform(-0.05, 1.05, 200), peer.t[degree : shape[axis] + 1]])
    queries = np.append(queries, nan).reshape(-1, 1)

    @each_kernel
    def _():
        for nu in 0, 1, degree, degree + 1:
            assert_close(xp.numpy(ours(xp(queries), nu)), peer(queries, nu))
        assert_close(xp.numpy(ours(0.25)), peer(0.25))


@pytest.mark.parametrize("extrapolate", [True, False])
@pytest.mark.parametrize("k", [(3,), (1, 1), (3, 3), (0, 2), (3, 3, 3), (1, 3, 2, 1), (2,) * 5])
def test_nd_evaluation(xp, each_kernel, rng, k, extrapolate):
    shape = [9, 30, 5, 4, 3][: len(k)]
    t = tuple(random_knots(rng, n, degree) for n, degree in zip(shape, k, strict=True))
    points = rng.uniform(-0.02, 1.02, (5, 70, len(k)))
    points[0, 0], points[0, 1], points[0, 2, -1] = 0, 1, nan
    for c in rng.normal(size=shape), rng.normal(size=[*shape, 2]) * (1 + 2j):
        ours = NdBSpline(t, xp(c), k, extrapolate=extrapolate)
        peer = interpolate.NdBSpline(t, c, k, extrapolate=extrapolate)

        @each_kernel
        def _(ours=ours, peer=peer):
            for nu in None, [1, 0, 1, 1, 0][: len(k)], [4] * len(k):
                # Past the degree, SciPy can give 0 where the spline has no value.
                expected = np.where(np.isnan(peer(points)), nan, peer(points, nu=nu))
                assert_close(xp.numpy(ours(xp(points), nu=nu)), expected)
            assert_close(xp.numpy(ours((0.5,) * len(k))), peer((0.5,) * len(k)))


def test_repeated_knots(xp, each_kernel, rng):
    t, c = np.repeat([0.0, 1, 2, 3, 4], [4, 2, 4, 3, 4]), rng.normal(size=13)
    ours, peer = BSpline(t, xp(c), 3), interpolate.BSpline(t, c, 3)
    queries = np.arange(-1, 5, 0.125)

    @each_kernel
    def _():
        for nu in range(4):
            assert_close(xp.numpy(ours(xp(queries), nu)), peer(queries, nu))


@pytest.mark.parametrize("mode", MODES)
@pytest.mark.parametrize("degree", [0, 1, 3])
def test_empty_cells_at_the_ends(xp, each_kernel, rng, degree, mode):
    t, c = np.repeat([0.0, 1, 2], [degree + 2, 1, degree + 3]), rng.normal(size=degree + 5)
    ours, peer = BSpline(t, xp(c), degree, mode), interpolate.BSpline(t, c, degree, mode)
    queries = np.arange(-1, 3, 0.125)

    @each_kernel
    def _():
        for nu in 0, 1:
            assert_close(xp.numpy(ours(xp(queries), nu)), peer(queries, nu))

    # Two Gauss points in each unit cell are exact for a cubic.
    gauss = np.arange(-1, 3)[:, None] + 0.5 + np.array([-1, 1]) / 12**0.5
    assert_close(xp.numpy(ours.integrate(-1, 3)), np.nansum(peer(gauss)) / 2)


@pytest.mark.parametrize(("shape", "dtype"), [((3000,), float), ((2, 9, 3), complex)])
@pytest.mark.parametrize("mode", MODES)
def test_calculus(xp, rng, mode, shape, dtype):
    ours, peer = random_pair(xp, rng, 3, shape, dtype, len(shape) // 2, extrapolate=mode)
    for nu in 1, 2, 3:
        assert_same_spline(xp, ours.derivative(nu), peer.derivative(nu))
    for nu in 1, 2:
        assert_same_spline(xp, ours.antiderivative(nu), peer.antiderivative(nu))
    # SciPy cannot integrate complex coefficients.
    real, imaginary = (
        interpolate.BSpline(peer.t, part, 3, mode) for part in (peer.c.real, peer.c.imag)
    )
    for a, b in (0.1, 0.8), (1, 0), (-0.001, 0.5), (2.5, -3.25):
        expected = real.integrate(a, b) + 1j * imaginary.integrate(a, b)
        assert_close(xp.numpy(ours.integrate(a, b)), expected)


def test_nd_derivatives(xp, rng):
    t, c = (random_knots(rng, 7, 3), random_knots(rng, 5, 2)), rng.normal(size=(7, 5, 2))
    ours, peer = NdBSpline(t, xp(c), (3, 2)), interpolate.NdBSpline(t, c, (3, 2))
    points = rng.random((20, 2))
    for nu in (0, 0), (2, 1), (0, 2), (4, 1):
        derived, expected = ours.derivative(nu), peer.derivative(nu)
        assert derived.k == expected.k
        assert_close(xp.numpy(derived.c), expected.c)
        assert_close(xp.numpy(derived(xp(points))), peer(points, nu=nu))


@pytest.mark.parametrize("ends", ["not-a-knot", "periodic"])
@pytest.mark.parametrize("degree", [2, 3, 5])
def test_an_inserted_knot_changes_no_value(xp, rng, degree, ends):
    x, y = uneven(rng, 20), rng.normal(size=(20, 2)) * (1 + 1j)
    y[-1] = y[0]
    spline, queries = make_interp_spline(x, xp(y), degree, bc_type=ends), xp(rng.random(50))
    for knot in 0, 0.01, 0.5, x[7], 0.99, 1:
        refined = spline.insert_knot(knot, 2)
        assert refined.t.shape[0] == spline.t.shape[0] + 2
        assert_close(xp.numpy(refined(queries)), xp.numpy(spline(queries)))


def test_basis_elements_sum_to_one(xp, rng):
    t, queries = random_knots(rng, 8, 3), xp(rng.random(30))
    elements = (BSpline.basis_element(xp(t[i : i + 5]), extrapolate=False) for i in range(8))
    assert_close(np.nansum([xp.numpy(element(queries)) for element in elements], 0), np.ones(30))


@pytest.mark.parametrize("count", [2, 3, 4, 30])
@pytest.mark.parametrize("ends", ["not-a-knot", "natural", "clamped", "periodic"])
def test_conversions_keep_the_function(xp, rng, ends, count):
    x, y = uneven(rng, count), rng.normal(size=(2, count)) * (1 - 2j)
    y[:, -1] = y[:, 0]
    peer, queries = interpolate.CubicSpline(x, y, 1, ends), rng.uniform(-0.02, 1.02, 50)
    spline = BSpline.from_power_basis(CubicSpline(x, xp(y), 1, ends), ends)
    assert_close(xp.numpy(spline(xp(queries))), peer(queries))
    assert_close(BSpline.from_power_basis(peer, ends)(queries), peer(queries))
    inside = queries.clip(0, 0.999)
    assert_close(xp.numpy(PPoly.from_spline(spline)(xp(inside))), peer(inside))


def test_writes_take_effect(xp):
    c = xp([0.0, 2, 6])
    line = BSpline([0, 0, 1, 2, 2], c, 1)
    derived, twin = line.derivative(0), copy.deepcopy(line)
    c[1] = 100  # the constructor made a copy
    line.c[2] = 10
    assert xp.numpy(line(1.5)) == 6
    line.t += 10
    assert xp.numpy(line(11.5)) == 6
    line.t[3:] = 14
    line.extrapolate = False
    assert_close(xp.numpy(line([12.5, 15])), [6, nan])
    line.k = 0  # at odds with c until the next line
    line.c = xp([1, 2, 3, 4])
    assert xp.numpy(line(12.5)) == 3
    assert xp.numpy(derived(1.5)) == xp.numpy(twin(1.5)) == 4

    fast = BSpline.construct_fast(xp([0.0, 0, 1, 2, 2]), c, 1)
    assert fast.c is c
    assert xp.numpy(fast(1)) == 100
    c[1] = 7
    assert xp.numpy(fast(1)) == 7

    plane = NdBSpline(([0, 0, 1, 1],) * 2, xp(np.zeros((2, 2))), 1)
    assert xp.numpy(plane([0.5, 0.5])) == 0
    plane.c[1, 1] = 4
    assert xp.numpy(plane([0.5, 0.5])) == 1


def test_every_kind_of_array_evaluates_and_pickles(library, rng):
    ours, peer = random_pair(library, rng, 2, (3, 8), axis=1, extrapolate="periodic")
    t, c = (peer.t, peer.t), rng.normal(size=(8, 8))
    nd, nd_peer = NdBSpline(tuple(map(library, t)), library(c), 2), interpolate.NdBSpline(t, c, 2)
    points = rng.uniform(-0.5, 1.5, (9, 2))
    for spline, expected in (ours, peer), (ours.derivative(), peer.derivative()), (nd, nd_peer):
        for same in spline, pickle.loads(pickle.dumps(spline)):
            assert same.k == expected.k
            assert_close(library.numpy(same.c), expected.c)
            assert_close(library.numpy(same(library(points))), expected(points))
            assert_close(library.numpy(same(points.tolist())), expected(points))
    assert_close(library.numpy(ours.integrate(0, 1.5)), peer.integrate(0, 1.5))


def test_a_pickle_has_a_version_and_a_public_name():
    for spline in BSpline([0, 1], [1], 0), NdBSpline(([0, 1],), [1], 0):
        assert b"knotwork.scipy.interpolate._" not in pickle.dumps(spline)
        with pytest.raises(ValueError, match="has format 99"):
            spline.__setstate__(spline.__getstate__() | {"format": 99})


def test_empty_arrays(xp):
    spline = BSpline([0, 0, 1, 1], xp(np.ones((2, 0))), 1)
    assert spline(xp(np.ones(3))).shape == (3, 0)
    assert spline.antiderivative().derivative().insert_knot(0.5).c.shape[1:] == (0,)
    assert spline.integrate(0, 1).shape == (0,)
    for mode in MODES:
        assert BSpline([0, 1], xp([1.0]), 0, mode)(xp(np.ones((0, 2)))).shape == (0, 2)


def test_only_a_constant_piece_has_a_value_at_infinity(xp, each_kernel):
    line, queries = BSpline([0, 0, 1, 2, 2], xp([0.0, 1, 4]), 1), xp([-inf, inf])

    @each_kernel
    def _():
        assert not np.isfinite(xp.numpy(line(queries))).any()
        assert_close(xp.numpy(line(queries, 1)), [1, 3])
        assert_close(xp.numpy(line(queries, 2)), [0, 0])
        assert np.isnan(xp.numpy(line(queries, 1, extrapolate=False))).all()


def test_unchecked_knots_are_safe_to_evaluate(xp, each_kernel):
    queries = xp([-inf, 0, 1.5, inf, nan])
    for t in np.full(9, nan), np.zeros(9), np.arange(9.0)[::-1].copy():
        spline = BSpline.construct_fast(xp(t), xp(np.ones(5)), 3)

        @each_kernel
        def _(spline=spline):
            assert all(np.isnan(xp.numpy(spline(queries, 0, mode))[-1]) for mode in MODES)


LINE = [0, 0, 1, 1]


@pytest.mark.parametrize(
    ("attempt", "error", "message"),
    [
        (lambda c: BSpline([0, 2, 1, 3], c, 1), ValueError, "t must be increasing.*element 2"),
        (lambda c: BSpline([0, 0, 1, inf], c, 1), ValueError, "t must be finite"),
        (lambda c: BSpline([0, 1, 1, 2], c, 1), ValueError, "domain must not be empty"),
        (lambda c: BSpline([0, 0, 1, 2, 2], c, 1), ValueError, "need 3 coefficients"),
        (lambda c: BSpline(LINE, c, 2), ValueError, "for degree 2, t must have 6"),
        (lambda c: BSpline(LINE, c, -1), ValueError, "degree must be 0 to 71"),
        (lambda c: BSpline(LINE, c, 1.5), TypeError, "k takes integers"),
        (lambda c: BSpline(LINE, c, 1, axis=1), ValueError, "axis 1 is out of range"),
        (lambda c: BSpline(LINE, c, 1)(0, -1), ValueError, "cannot be negative"),
        (lambda c: BSpline(LINE, c, 1)(1j), TypeError, "real numbers"),
        (lambda c: BSpline(LINE, c, 1).derivative(2), ValueError, "at most the degree"),
        (lambda c: BSpline(LINE, c, 1).antiderivative(10**12), ValueError, "degree must be"),
        (lambda c: BSpline(LINE, c, 1).integrate(0, nan), ValueError, "cannot be NaN"),
        (lambda c: BSpline(LINE, c, 1).insert_knot(2), ValueError, "between 0 and 1"),
        (lambda c: BSpline(LINE, c, 1).insert_knot(0.5, 2).derivative(), ValueError, "2 times"),
        (lambda c: BSpline.construct_fast(LINE, c, 0)(0), ValueError, "need 3 coefficients"),
        (lambda c: BSpline.from_power_basis(c), NotImplementedError, "takes a CubicSpline"),
        (lambda c: NdBSpline(c, c, 1), ValueError, "t must be a tuple"),
        (lambda c: NdBSpline(([0, 1],), c, 0), ValueError, "need 1 coefficients"),
        (lambda c: NdBSpline((LINE,), c, (1, 1)), ValueError, "k must have 1 entries"),
        (lambda c: NdBSpline((LINE, LINE), c, 1), ValueError, "at least 2 dimensions"),
        (lambda c: NdBSpline((LINE,), c, 1)([0, 1]), ValueError, r"shape \(\.\.\., 1\)"),
    ],
)
def test_bad_input_is_named(xp, attempt, error, message):
    with pytest.raises(error, match=f"BSpline: .*{message}"):
        attempt(xp([1.0, 2.0]))


@pytest.mark.parametrize("count", [2, 3, 4, 9])
@pytest.mark.parametrize("named", ["not-a-knot", "natural", "periodic"])
@pytest.mark.parametrize("ends", ["not-a-knot", "natural", ("not-a-knot", "clamped")])
def test_from_power_basis_is_the_same_function_whatever_the_ends(xp, rng, count, named, ends):
    x, y = uneven(rng, count), np.c_[np.full(count, 1e9), rng.random(count) * 1j]
    spline = BSpline.from_power_basis(CubicSpline(x, xp(y), bc_type=ends), named)
    at = np.linspace(x[0], x[-1], 30)
    expected = interpolate.CubicSpline(x, y, bc_type=ends)(at)
    assert_close(xp.numpy(spline(xp(at)))[:, 1], expected[:, 1])


def test_from_power_basis_sees_the_ends_under_an_offset(xp):
    x, at = np.arange(8.0), xp(np.linspace(0, 7, 50))
    cubic = CubicSpline(x, xp(1e11 + np.sin(x)), bc_type="natural")
    assert abs(xp.numpy(BSpline.from_power_basis(cubic)(at) - cubic(at))).max() < 1e-4
