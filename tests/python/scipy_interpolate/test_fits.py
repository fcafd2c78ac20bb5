"""The 1-d fits against SciPy and against their definitions, on every backend."""

import pickle
from functools import partial

import numpy as np
import pytest
from scipy import interpolate as theirs
from truth import assert_close, assert_same_bits, uneven

from knotwork.scipy import interpolate as ours
from knotwork.scipy.interpolate import (
    Akima1DInterpolator,
    CubicHermiteSpline,
    CubicSpline,
    PchipInterpolator,
    make_interp_spline,
)

nan, inf = np.nan, np.inf
NAMED_ENDS = ["not-a-knot", "natural", "clamped", "periodic"]
FITS = {
    "make_interp_spline": lambda module, x, y, **more: module.make_interp_spline(x, y, **more),
    "CubicSpline": lambda module, x, y, **more: module.CubicSpline(x, y, **more),
    "CubicHermiteSpline": lambda module, x, y, **more: module.CubicHermiteSpline(x, y, y, **more),
    "PchipInterpolator": lambda module, x, y, **more: module.PchipInterpolator(x, y, **more),
    "Akima1DInterpolator": lambda module, x, y, **more: module.Akima1DInterpolator(x, y, **more),
}


def closed(rng, shape, dtype=float):
    """Values that end as they start, so that they suit any ends."""
    y = rng.normal(size=shape) + (1j * rng.normal(size=shape) if dtype is complex else 0)
    y[-1] = y[0]
    return y


def assert_same_fit(xp, found, expected):
    assert (found.axis, found.extrapolate) == (expected.axis, expected.extrapolate)
    name = "t" if hasattr(expected, "t") else "x"
    assert_close(xp.numpy(getattr(found, name)), getattr(expected, name))
    assert_close(xp.numpy(found.c), expected.c)


@pytest.mark.parametrize("dtype", [float, complex])
@pytest.mark.parametrize("count", [2, 3, 4, 5, 50])
def test_cubic_spline_under_every_pair_of_ends(xp, rng, count, dtype):
    x, y = uneven(rng, count, 0, count), closed(rng, (count, 3), dtype).T
    ends = [*NAMED_ENDS[:3], (1, rng.normal(size=3)), (2, rng.normal(size=3) * 1j)]
    for bc_type in [*NAMED_ENDS, *((first, last) for first in ends for last in ends)]:
        found = CubicSpline(xp(x), xp(y), -1, bc_type)
        assert_same_fit(xp, found, theirs.CubicSpline(x, y, -1, bc_type))


@pytest.mark.parametrize("ends", [None, "periodic"])
@pytest.mark.parametrize("degree", range(2, 8))
@pytest.mark.parametrize(("shape", "dtype"), [((8,), float), ((41, 2, 3), complex)])
def test_interp_spline(xp, rng, shape, dtype, degree, ends):
    x, y = uneven(rng, shape[0]), np.moveaxis(closed(rng, shape, dtype), 0, -1)
    found = make_interp_spline(xp(x), xp(y), degree, bc_type=ends, axis=-1)
    # SciPy's periodic fit drops imaginary parts.
    expected, imaginary = (
        theirs.make_interp_spline(x, part, degree, bc_type=ends, axis=-1)
        for part in (y.real, y.imag)
    )
    expected.c = expected.c + 1j * imaginary.c
    assert_same_fit(xp, found, expected)


@pytest.mark.parametrize("degree", [0, 1])
def test_low_degrees_return_their_nodes_exactly(xp, rng, degree):
    x, y = uneven(rng, 9), rng.normal(size=9)
    y[4] = nan
    found = make_interp_spline(x, xp(y), degree, check_finite=False)
    assert_same_fit(xp, found, theirs.make_interp_spline(x, y, degree, check_finite=False))
    np.testing.assert_array_equal(xp.numpy(found(xp(x))), y)


@pytest.mark.parametrize(
    ("degree", "first", "last"),
    [
        (2, [1], []),
        (2, [], [2]),
        (3, [1], [2]),
        (3, [3], [3]),
        (3, [], [2, 1]),
        (4, [2, 1], [1]),
        (5, [4, 3], [3, 4]),
        (5, [1], [1, 2, 3]),
        (7, [1, 2, 3], [6, 2, 4]),
    ],
)
def test_interp_spline_with_derivatives(xp, rng, degree, first, last):
    x, y = uneven(rng, 6, 0, 6), rng.normal(size=(6, 2))
    ends = [[(order, rng.normal(size=2)) for order in orders] for orders in (first, last)]
    placed = [[(order, xp(value)) for order, value in end] for end in ends]
    expected = theirs.make_interp_spline(x, y, degree, bc_type=[end or None for end in ends])
    assert_same_fit(xp, make_interp_spline(x, xp(y), degree, bc_type=placed), expected)


def test_derivatives_that_need_pivoting(xp):
    # In their natural order, the third equation has a pivot of zero.
    t, ends = np.arange(-3.0, 5), ([(2, 2.0)], [(1, 5.0)])
    cubic, queries = make_interp_spline([0, 1], xp([0.0, 2]), 3, t, ends), np.linspace(0, 1, 5)
    assert_close(xp.numpy(cubic(xp(queries))), queries**3 + queries**2)


@pytest.mark.parametrize("degree", [1, 2, 3, 5])
def test_interp_spline_on_given_knots(xp, rng, degree):
    x, y = uneven(rng, 20), rng.normal(size=20)
    averages = np.convolve(x[1:-1], np.ones(degree) / degree, "valid")
    t = np.r_[[-0.01] * (degree + 1), averages, [1.01] * (degree + 1)]
    expected = theirs.make_interp_spline(x, y, degree, t)
    assert_same_fit(xp, make_interp_spline(x, xp(y), degree, xp(t)), expected)


@pytest.mark.parametrize("degree", [1, 2, 5, 10, 15])
def test_polynomials_are_reproduced(xp, rng, degree):
    polynomial = np.polynomial.Polynomial(rng.normal(size=degree + 1))
    x = -np.cos(np.linspace(0, np.pi, 24))
    queries = rng.uniform(-1, 1, 50)
    spline = make_interp_spline(x, xp(polynomial(x)), degree)
    assert_close(xp.numpy(spline(xp(queries))), polynomial(queries))


@pytest.mark.parametrize("count", [2, 3, 6, 40])
@pytest.mark.parametrize("degree", [2, 3, 6, 14, 15])
def test_a_periodic_spline_is_smooth_across_its_seam(xp, rng, degree, count):
    x, y = np.arange(count) + rng.uniform(-0.1, 0.1, count), closed(rng, count)
    spline = make_interp_spline(x, xp(y), degree, bc_type="periodic")
    assert_close(xp.numpy(spline(xp(x + 2 * np.ptp(x)))), y)
    t, c = xp.numpy(spline.t), xp.numpy(spline.c)
    assert_close(t[count - 1 :], t[: 1 - count] + np.ptp(x))
    assert_same_bits(c[count - 1 :], c[:degree])


@pytest.mark.parametrize("ends", NAMED_ENDS)
@pytest.mark.parametrize("shape", [(20_000,), (3000, 5), (6, 5000)])
@pytest.mark.parametrize("name", ["CubicSpline", "make_interp_spline"])
def test_long_and_many_lines(xp, rng, name, shape, ends):
    x, y = uneven(rng, shape[0], 0, shape[0]), closed(rng, shape)
    queries = np.sort(rng.uniform(x[0], x[-1], min(len(x), 2000)))
    expected = theirs.CubicSpline(x, y, bc_type=ends)(queries)
    assert_close(xp.numpy(FITS[name](ours, xp(x), xp(y), bc_type=ends)(xp(queries))), expected)


@pytest.mark.parametrize("ends", NAMED_ENDS)
@pytest.mark.parametrize("count", [511, 512, 513, 514, 582, 583, 1025])
def test_cubic_spline_where_segments_meet(xp, rng, count, ends):
    # Widths that grow and shrink steadily carry an error the furthest.
    x = np.cumsum(1.2 ** np.abs(np.arange(count) % 80 - 40))
    y = closed(rng, (count, 2), complex)
    assert_same_fit(xp, CubicSpline(x, xp(y), 0, ends), theirs.CubicSpline(x, y, 0, ends))


@pytest.mark.parametrize(("scale", "offset"), [(1e-9, 0), (1, 1e8)])
def test_a_tensor_product_fit_is_exact_at_any_scale(xp, scale, offset):
    x = np.arange(6.0)
    down = make_interp_spline(x, xp(offset + scale * np.add.outer(x**3, x**2)))
    across = make_interp_spline(x, down.c, axis=1)
    surface = ours.NdBSpline((down.t, across.t), across.c.T, 3)
    assert_close(xp.numpy(surface([2.5, 1.5])), offset + scale * 17.875, 1e-14)


def test_a_periodic_line_crosses_its_seam(xp):
    line = make_interp_spline(np.arange(5) * 90, xp([10, 20, 30, 40, 10]), 1, bc_type="periodic")
    assert_close(xp.numpy(line([315, -45])), [25, 25])


@pytest.mark.parametrize("name", FITS)
def test_big_endian_read_only_data(name):
    x, y = np.arange(5, dtype=">f8"), (np.arange(20) ** 2).astype(">i2").reshape(5, 4)[::-1, ::2]
    x.flags.writeable = y.flags.writeable = False
    expected = FITS[name](theirs, x.astype(float), y.astype(float))
    assert_close(FITS[name](ours, x, y)(x + 0.5), expected(x + 0.5))


@pytest.mark.parametrize("name", FITS)
def test_the_thread_count_changes_no_bit(rng, threads, name):
    x, y = uneven(rng, 200_000), rng.normal(size=200_000)
    found = []
    for count in 1, 3:
        threads(count)
        found.append(FITS[name](ours, x, y).c)
    assert_same_bits(*found)


@pytest.mark.parametrize("count", [2, 3, 4, 300])
@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("CubicHermiteSpline", {}),
        ("PchipInterpolator", {}),
        ("Akima1DInterpolator", {}),
        ("Akima1DInterpolator", {"method": "makima", "extrapolate": True}),
    ],
)
def test_local_slopes(xp, rng, name, options, count):
    x = uneven(rng, count, 0, count)
    # Smooth, stepped, constant, and negligible beside the others.
    columns = [np.sin(x), rng.integers(0, 3, count), np.ones(count), 1e-12 * rng.random(count)]
    y = np.reshape(columns, (2, 2, count)).transpose(0, 2, 1)
    found = FITS[name](ours, xp(x), xp(y), axis=1, **options)
    expected = FITS[name](theirs, x, y, axis=1, **options)
    alone = FITS[name](theirs, x, y[1, :, 1], **options)  # SciPy lets large columns bend small ones
    expected.c[..., 1, 1] = alone.c
    assert_same_fit(xp, found, expected)
    assert_close(xp.numpy(found.c)[..., 1, 1], alone.c)


@pytest.mark.parametrize("scale", [1e-200, 1, 1e200])
def test_pchip_keeps_monotone_data_monotone(xp, rng, scale):
    x, y = uneven(rng, 40), np.cumsum(rng.random(40) ** 8)
    queries = np.linspace(0, 1, 2000)
    curve = PchipInterpolator(x, xp(y * scale))
    assert np.all(xp.numpy(curve(xp(queries), 1)) >= 0)
    assert_close(xp.numpy(curve(xp(queries))) / scale, theirs.PchipInterpolator(x, y)(queries))


@pytest.mark.parametrize("name", FITS)
def test_every_kind_of_array_fits_and_pickles(library, rng, name):
    x, y, queries = uneven(rng, 9), rng.normal(size=(9, 2)).astype(np.float32), rng.random(5)
    expected = FITS[name](theirs, x, y.astype(float))
    for nodes in library(x), x, x.tolist():
        fit = FITS[name](ours, nodes, library(y))
        restored = pickle.loads(pickle.dumps(fit))
        assert type(restored) is type(fit.derivative()) is getattr(ours, type(expected).__name__)
        assert_same_fit(library, restored, expected)
        assert_close(library.numpy(fit(library(queries))), expected(queries))


@pytest.mark.parametrize("name", FITS)
def test_a_fit_owns_its_arrays_and_follows_writes_to_them(xp, rng, name):
    x, y = xp(np.arange(6.0)), xp(rng.normal(size=6))
    fit = FITS[name](ours, x, y)
    before = xp.numpy(fit(2.5))
    x += 1
    y += 1
    fit.c[...] *= 2
    assert xp.numpy(fit(2.5)) == 2 * before


@pytest.mark.parametrize("name", FITS)
def test_strided_integer_and_empty_values(xp, rng, name):
    x, y = np.arange(14, dtype=np.uint8), rng.integers(-9, 9, (3, 14), dtype=np.int16)
    expected = FITS[name](theirs, x[::2], y.T[::-2].astype(float))
    assert_same_fit(xp, FITS[name](ours, xp(x)[::2], xp(y).T[::-2]), expected)
    assert FITS[name](ours, x, xp(np.ones((14, 0))))([1, 2]).shape == (2, 0)


@pytest.mark.parametrize("name", FITS)
@pytest.mark.parametrize(
    ("x", "y", "message"),
    [
        ([0, 1, 1, 2], [0, 1, 2, 3], "x must be strictly increasing, but element 2"),
        ([3, 2, 1, 0], [0, 1, 2, 3], "x must be strictly increasing, but element 1"),
        ([0, 1, nan, 3], [0, 1, 2, 3], "x must be finite, but element 2"),
        ([0, 1, 2, 3], [0, 1, inf, 3], r"y must be finite, but has inf at index \(2,?\)"),
        ([0, 1, 2, 3], [0, 1, 2], "y must have the 4 elements of x"),
        ([[0, 1, 2, 3]], [0, 1, 2, 3], "x must be 1-d"),
        ([0, 1, 2, 3j], [0, 1, 2, 3], "x must hold real"),
        ([], [], "x must have"),
    ],
)
def test_bad_points_are_named(xp, name, x, y, message):
    with pytest.raises(ValueError, match=f"{name}: {message}"):
        FITS[name](ours, xp(x), xp(y))


@pytest.mark.parametrize(
    ("fit", "message"),
    [
        (partial(CubicSpline, axis=1), "axis 1 is out of range"),
        (partial(CubicSpline, bc_type="flat"), "bc_type must be one of"),
        (partial(CubicSpline, bc_type=("periodic", "natural")), "both ends must be periodic"),
        (partial(CubicSpline, bc_type="periodic"), "its ends differ by 4"),
        (partial(CubicSpline, bc_type=((3, 0), "natural")), "order 1 or 2, but has 3"),
        (partial(CubicSpline, bc_type=((1, [0, 0]), "natural")), r"must have shape \(\)"),
        (partial(CubicSpline, bc_type=((1, nan), "natural")), "a derivative must be finite"),
        (partial(CubicHermiteSpline, dydx=[1, 2]), "dydx must have the shape of y"),
        (partial(CubicHermiteSpline, dydx=[nan] * 5), "dydx must be finite"),
        (lambda x, y: PchipInterpolator(x, y * 1j), "y must hold real values"),
        (lambda x, y: Akima1DInterpolator(x, y * 1j), "y must hold real values"),
        (partial(make_interp_spline, k=5), "need 6 points, but x has 5"),
        (partial(make_interp_spline, k=16), "degree must be 0 to 15"),
        (partial(make_interp_spline, k=5, bc_type="natural"), "must have 4 derivatives"),
        (partial(make_interp_spline, bc_type=([(1, 0), (1, 0)], None)), "must differ in order"),
        (partial(make_interp_spline, k=1, t=[0, 0, 2, 4, 4]), "need at least 7 knots"),
        (partial(make_interp_spline, k=1, t=[1, 1, 2, 3, 3.5, 4, 4]), "x must lie between"),
        (partial(make_interp_spline, k=1, t=[0, 0, 0.1, 0.2, 0.3, 4, 4]), r"x\[1\] = 1 does not"),
    ],
)
def test_bad_options_are_named(xp, fit, message):
    with pytest.raises(ValueError, match=message):
        fit(np.arange(5), xp(np.arange(5.0)))


@pytest.mark.parametrize("name", FITS)
def test_mixed_devices_are_named(cupy, name):
    x = np.arange(4.0)
    for attempt in (
        lambda: FITS[name](ours, cupy.asarray(x), x),
        lambda: FITS[name](ours, x, cupy.asarray(x))(x),
    ):
        with pytest.raises(ValueError, match=r"cpu.*cuda:0|cuda:0.*cpu"):
            attempt()
