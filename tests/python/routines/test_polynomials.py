"""The polynomial routines against NumPy's."""

import numpy as np
import pytest
from layouts import NUMBERS, assert_identical, fetch, random_bits, random_shape, scatter
from numpy.polynomial import polynomial, polyutils

from knotwork import numpy as knp
from knotwork.numpy import polynomial as own

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")


def numbers(rng, shape, dtype):
    if np.dtype(dtype).kind not in "fc":
        return random_bits(rng, shape, dtype)
    real, imag = rng.uniform(-1, 1, (2, *shape))
    return np.asarray(real + 1j * imag if "complex" in dtype else real).astype(dtype)


def assert_matches(found, expected):
    """Real results are rounded as NumPy's are, except that halves are rounded only once."""
    expected = np.asarray(expected)
    if expected.dtype.kind != "c" and expected.dtype != "float16":
        np.testing.assert_array_equal(found, expected, strict=True)
    else:
        assert (found.shape, found.dtype) == (expected.shape, expected.dtype)
        scale = np.abs(expected[np.isfinite(expected)]).max(initial=1)
        np.testing.assert_allclose(found, expected, 0, 8 * np.finfo(found.dtype).eps * scale)


@pytest.mark.parametrize("dtype", NUMBERS)
def test_polyval_in_the_common_dtype(xp, rng, dtype):
    for other in [dtype] * 8 + ["uint8", "float32", "float64"]:
        x = scatter(rng, xp, numbers(rng, random_shape(rng, longest=9000, least_rank=0), dtype))
        p = scatter(rng, xp, numbers(rng, (int(rng.integers(4 if other != dtype else 9)),), other))
        assert_matches(fetch(xp, knp.polyval(p.own, x.own)), np.polyval(p.host, x.host))


@pytest.mark.parametrize("dtype", ["int16", "float32", "float64", "complex128"])
@pytest.mark.parametrize("points", [(), (1,), (5, 3), (2100,)])
def test_many_polynomials_at_once(xp, rng, dtype, points):
    x = scatter(rng, xp, numbers(rng, points, dtype))
    for batch, tensor in (
        ((), True),
        ((2, 3), True),
        (points, False),
        ((4, *[1] * len(points)), False),
    ):
        c = scatter(rng, xp, numbers(rng, (5, *batch), dtype))
        found = own.polyval(x.own, c.own, tensor)
        assert_matches(fetch(xp, found), polynomial.polyval(x.host, c.host, tensor))
        if not tensor:
            assert_matches(fetch(xp, knp.polyval(c.own, x.own)), np.polyval(c.host, x.host))


@pytest.mark.parametrize("x", [2, 0.1, 1j, True, np.float32(3), [1, 2], [0.5, np.inf], 2**62 + 1])
@pytest.mark.parametrize("c", [[1, 2], [0.1, 3.0], np.float32([0.1, 2, 3])])
def test_numbers_and_lists_have_numpys_types(xp, x, c):
    placed = xp(c) if isinstance(c, np.ndarray) else c
    download = (lambda a: fetch(xp, a)) if placed is not c else np.asarray
    assert_matches(download(knp.polyval(placed, x)), np.polyval(c, x))
    assert_matches(download(own.polyval(x, placed)), polynomial.polyval(x, c))


@pytest.mark.parametrize("dtype", NUMBERS)
def test_polyvander(xp, rng, dtype):
    for degree in 0, 1, 2, 7:
        x = scatter(rng, xp, numbers(rng, random_shape(rng, size=3000, least_rank=0), dtype))
        assert_matches(
            xp.numpy(own.polyvander(x.own, degree)), polynomial.polyvander(x.host, degree)
        )
    for x in 2, [np.inf, -0.0, np.nan]:
        assert_matches(own.polyvander(x, 2), polynomial.polyvander(x, 2))


@pytest.mark.parametrize("dtype", ["int8", "float32", "float64", "complex64", "complex128"])
def test_polycompanion(xp, rng, dtype):
    for degree in 1, 2, 300:
        c = np.concatenate([numbers(rng, (degree + 1,), dtype), np.zeros(2, dtype)])
        found = own.polycompanion(scatter(rng, xp, c).own)
        assert_matches(xp.numpy(found), polynomial.polycompanion(c))


@pytest.mark.parametrize(
    "c", [[1, 0, 2, 0, 0], [0, 0], [3], [1.0, 0.5, -0.25, 0.125], [2, 0.3 + 0.3j, 0.1j, 0]]
)
def test_trimming(library, c):
    c = np.array(c)
    assert_identical(library.numpy(own.trimseq(library(c))), polyutils.trimseq(c))
    assert own.trimseq(c.tolist()) == polyutils.trimseq(c.tolist())
    for tol in 0, 0.25, 0.4, 9:
        assert_matches(library.numpy(own.trimcoef(library(c), tol)), polyutils.trimcoef(c, tol))


def test_trimming_keeps_nan_and_compares_in_the_series_precision():
    assert np.isnan(own.trimcoef([1, np.nan, 0], 0.1)[1])
    for dtype in "float16", "float32", "complex64":
        assert len(own.trimcoef(np.array([1, 1e-3], dtype), 1e-3)) == 1
    assert own.trimseq(()) == ()


@pytest.mark.parametrize("trim", [True, False])
def test_as_series(library, trim):
    for arrays in (
        [np.float32([1, 0]), np.float16([0, 0])],
        [np.int8([1, 2, 0]), np.float32([3])],
        [np.complex64([1j]), np.float32([1, 0])],
        np.array([1, 0, 2]),
        np.array([[1.0, 0], [2, 3]]),
    ):
        placed = [*map(library, arrays)] if isinstance(arrays, list) else library(arrays)
        pairs = zip(own.as_series(placed, trim), polyutils.as_series(arrays, trim), strict=True)
        for found, expected in pairs:
            assert_identical(library.numpy(found), expected)


def test_every_library_gets_its_own_kind(library):
    x = np.float32([1, 2, 4])
    assert_identical(library.numpy(knp.polyval([1, 0, 1], library(x))), np.polyval([1, 0, 1], x))
    assert_identical(library.numpy(own.polyvander(library(x), 2)), polynomial.polyvander(x, 2))
    assert_identical(library.numpy(own.polycompanion(library(x))), polynomial.polycompanion(x))


@pytest.mark.parametrize(
    ("attempt", "error", "message"),
    [
        (lambda: knp.polyval(3, [1.0]), ValueError, "coefficients must have at least one axis"),
        (lambda: knp.polyval(np.ones((2, 3)), [1, 2]), ValueError, "must broadcast with x"),
        (lambda: own.polyval(1, []), ValueError, "at least one coefficient"),
        (lambda: own.polyvander([1], -1), ValueError, "deg must be from 0"),
        (lambda: own.polyvander([1], 2.0), TypeError, "deg must be an integer"),
        (lambda: own.polycompanion([1, 0]), ValueError, "degree 1 or more"),
        (lambda: own.as_series([[]]), ValueError, "neither empty nor bool"),
        (lambda: own.as_series([[True]]), ValueError, "dtype bool"),
        (lambda: own.as_series([[[1]]]), ValueError, "must be 1-d"),
        (lambda: own.trimcoef([1], -1), ValueError, "tol must not be negative"),
    ],
)
def test_bad_input_is_named(attempt, error, message):
    with pytest.raises(error, match=message):
        attempt()
