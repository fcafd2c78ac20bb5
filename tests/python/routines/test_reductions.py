"""Reductions against NumPy, and against exact sums."""

import math
import warnings
from itertools import product

import numpy as np
import pytest
from layouts import (
    NUMBERS,
    assert_identical,
    fetch,
    random_bits,
    random_shape,
    scatter,
    small_numbers,
)

from knotwork import numpy as knp

NAMES = ["sum", "prod", "min", "max", "mean", "argmin", "argmax"]
pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")


def reference(name, x, axis, keepdims=False):
    """NumPy's result. It has no indices over several axes, and sums narrow floats less well."""
    if name.startswith("arg") and isinstance(axis, tuple):
        axes = sorted(a % x.ndim for a in axis)
        moved = np.moveaxis(x, axes, range(-len(axes), 0))
        flat = moved.reshape(
            *moved.shape[: x.ndim - len(axes)], math.prod(x.shape[a] for a in axes)
        )
        found = getattr(np, name)(flat, -1)
        return np.expand_dims(found, axes) if keepdims else found
    if name in ("sum", "mean") and x.dtype.kind in "fc":
        wide = x.astype(np.result_type(x, float))
        return getattr(np, name)(wide, axis, keepdims=keepdims).astype(x.dtype)
    return getattr(np, name)(x, axis, keepdims=keepdims)


def assert_matches(found, expected):
    assert (found.shape, found.dtype) == (expected.shape, expected.dtype)
    if found.dtype.kind == "c":  # NumPy multiplies by the reciprocal of the count
        np.testing.assert_allclose(found, expected, np.finfo(found.dtype).eps * 2)
    else:
        np.testing.assert_array_equal(found, expected)


def random_axis(rng, rank):
    axes = [int(a) - rank * int(rng.integers(2)) for a in rng.permutation(rank)]
    return [None, axes[0], axes[0], tuple(axes[: rng.integers(rank + 1)])][rng.integers(4)]


def random_input(rng, name, shape, dtype):
    kind = np.dtype(dtype).kind
    if kind in "iu" and name != "mean" and rng.random() < 0.5:
        return random_bits(rng, shape, dtype) | (name == "prod")
    if name == "prod" and kind in "fc":
        return rng.choice([1, -1, 1j] if kind == "c" else [1, -1], shape).astype(dtype)
    x = small_numbers(rng, shape, dtype)
    if kind == "f" and x.size and rng.random() < 0.5:
        x.flat[rng.integers(x.size, size=4)] = rng.choice([np.nan, np.inf, -np.inf], 4)
    return x


@pytest.mark.parametrize("dtype", NUMBERS)
@pytest.mark.parametrize("name", NAMES)
def test_random_shapes_layouts_and_axes(xp, rng, name, dtype):
    for _ in range(60 if dtype in ("float32", "float64", "int64") else 12):
        shape = random_shape(rng, longest=int(rng.choice([40, 5000])))
        x = scatter(rng, xp, random_input(rng, name, shape, dtype))
        axis, keepdims = random_axis(rng, len(shape)), bool(rng.integers(2))
        try:
            expected = np.asarray(reference(name, x.host, axis, keepdims))
        except ValueError:
            with pytest.raises(ValueError, match=f"{name}: a reduced axis must not be empty"):
                getattr(knp, name)(x.own, axis, keepdims=keepdims)
            continue
        assert_matches(fetch(xp, getattr(knp, name)(x.own, axis, keepdims=keepdims)), expected)


@pytest.mark.parametrize(
    "shape", [(1_000_003,), (300_001, 3), (3, 300_001), (1100, 1030), (90, 70, 190)]
)
@pytest.mark.parametrize("dtype", ["float32", "int64"])
def test_work_that_is_cut_into_parts(xp, rng, shape, dtype):
    x = rng.integers(-1000, 1000, shape).astype(dtype)
    own = xp(x)
    for name in "sum", "min", "mean", "argmax":
        for axis in [None, *range(x.ndim), *[(0, 2)] * (x.ndim > 2)]:
            expected = np.asarray(reference(name, x, axis))
            assert_matches(fetch(xp, getattr(knp, name)(own, axis)), expected)
            assert_matches(
                fetch(xp, getattr(knp, name)(own[::-1].T, axis)),
                np.asarray(reference(name, x[::-1].T, axis)),
            )


@pytest.mark.parametrize("dtype", ["bool", "int8", "uint8", "int16", "uint16", "uint32", "float16"])
def test_narrow_dtypes_at_every_alignment(xp, rng, dtype):
    for shape in (7, 4096), (5, 9001), (300, 48), (20_000, 3):
        if dtype == "float16":
            x = rng.integers(-30, 30, shape).astype(dtype) / 8
        else:
            x = random_bits(rng, shape, "uint8" if dtype == "bool" else dtype).astype(dtype)
        own = xp(x)
        for name, axis, skip in product(
            ["sum", "min", "max", "argmin", "argmax"], [None, 0, 1], [0, 1]
        ):
            expected = np.asarray(reference(name, x[:, skip:], axis))
            assert_matches(fetch(xp, getattr(knp, name)(own[:, skip:], axis)), expected)


@pytest.mark.parametrize("dtype", ["float16", "float32", "float64", "complex64", "complex128"])
@pytest.mark.parametrize("order", "CF")
def test_the_first_nan_wins(xp, rng, dtype, order):
    x = np.asarray(rng.normal(size=(700, 900)), dtype, order)
    nan = complex(-9, np.nan) if x.dtype.kind == "c" else np.nan
    x.flat[rng.integers(5000, x.size, 300)] = nan
    for axis in None, 0, 1:
        for name in "argmin", "argmax":
            assert_identical(fetch(xp, getattr(knp, name)(xp(x), axis)), getattr(np, name)(x, axis))
        for name in "min", "max":
            found = fetch(xp, getattr(knp, name)(xp(x), axis))
            np.testing.assert_array_equal(found, getattr(np, name)(x, axis))


@pytest.mark.parametrize("value", [-np.inf, np.inf, np.int64(-(2**63)), np.uint64(2**64 - 1)])
def test_an_array_of_the_identity_still_has_an_index(xp, value):
    x = xp(np.full(5000, value))
    assert fetch(xp, knp.argmax(x)) == fetch(xp, knp.argmin(x)) == 0
    assert fetch(xp, knp.max(x)) == fetch(xp, knp.min(x)) == value


def test_sums_are_accurate(xp, rng):
    for x in np.full(3_000_000, 0.1), rng.random(3_000_000):
        assert abs(fetch(xp, knp.sum(xp(x))) / math.fsum(x) - 1) < 4e-15
    narrow = np.full((1_000_000, 2), 0.1, "float32")
    assert_identical(xp.numpy(knp.mean(xp(narrow), 0)), narrow[0])
    assert fetch(xp, knp.mean(xp(np.full(4, 2**63 - 1)))) == 2.0**63


def test_products_of_floats(xp, rng):
    x = rng.uniform(0.9, 1.1, (50, 3000))
    np.testing.assert_allclose(xp.numpy(knp.prod(xp(x), 1)), x.prod(1), 1e-13)


def test_the_thread_count_changes_no_bit(rng, threads):
    x, results = rng.normal(size=(1500, 1700)), []
    for count in 1, 2, 7:
        threads(count)
        results.append(np.hstack([knp.sum(x, axis) for axis in (None, 0, 1)]).tobytes())
    assert len(set(results)) == 1


@pytest.mark.parametrize("name", ["sum", "prod", "mean"])
def test_a_dtype_is_what_the_elements_are_cast_to(xp, rng, name):
    x = rng.uniform(0.7, 4, (5, 8))
    for source in "float64", "float32", "int16", "bool":
        for dtype in "int8", "int64", "float32", "float64", "complex128":
            with warnings.catch_warnings(action="ignore"):
                expected = getattr(np, name)(x.astype(source), 1, dtype)
            found = xp.numpy(getattr(knp, name)(xp(x.astype(source)), 1, dtype))
            assert found.dtype == expected.dtype
            np.testing.assert_allclose(found, expected, 1e-6)


def test_out_may_be_strided_wider_or_part_of_the_input(xp, rng):
    x = small_numbers(rng, (40, 50), "int32")
    out = scatter(rng, xp, np.zeros(50))
    assert knp.max(xp(x), 0, out=out.own) is out.own
    assert_identical(xp.numpy(out.own), x.max(0).astype(float))
    own = xp(x.astype(float))
    knp.sum(own, 0, out=own[7, ::-1])
    assert_identical(xp.numpy(own[7, ::-1]), x.sum(0).astype(float))


def test_every_library_gets_its_own_kind(library):
    x = np.arange(6, dtype="int8").reshape(2, 3)
    assert_identical(library.numpy(knp.sum(library(x), 0)), x.sum(0))
    assert_identical(fetch(library, knp.mean(library(x))), x.mean())
    assert_identical(library.numpy(knp.argmax(library(x), 1)), x.argmax(1))


def test_numbers_lists_and_other_byte_orders():
    for x in 3, 2.5, True, 1j, [1, 2], [[1.5], [2]], np.arange(4, dtype=">i2"):
        for name in NAMES:
            found, expected = getattr(knp, name)(x), getattr(np, name)(x)
            assert (type(found), found) == (type(expected), expected)
    assert knp.sum(3, axis=0) == 3


@pytest.mark.parametrize(
    ("attempt", "error", "message"),
    [
        (lambda x: knp.sum(x, 2), np.exceptions.AxisError, "sum: axis 2 is out of range"),
        (lambda x: knp.min(x, (0, -2)), ValueError, "min: axis 0 is repeated"),
        (lambda x: knp.max(x, 0.5), TypeError, "axis takes integers"),
        (lambda x: knp.sum(x, 0, out=x[:, 0]), ValueError, r"out must have shape \(3,\)"),
        (lambda x: knp.mean(x, 0, out=x[0]), TypeError, "able to hold float64"),
        (lambda x: knp.sum(x * 1j, dtype=float), TypeError, "cannot be cast to float64"),
        (lambda x: knp.sum(x, dtype=object), TypeError, "cannot compute in dtype object"),
        (lambda x: knp.sum(["a"]), TypeError, "must hold numbers"),
    ],
)
def test_bad_input_is_named_and_writes_nothing(xp, attempt, error, message):
    x = xp(np.ones((2, 3), int))
    with pytest.raises(error, match=message):
        attempt(x)
    assert (xp.numpy(x) == 1).all()
