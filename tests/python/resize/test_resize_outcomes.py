"""Resizes that are more than a weighted sum: labels, argmax and skipna."""

from functools import partial

import numpy as np
import pytest
import resize_truth
from layouts import scatter
from truth import assert_close, assert_same_bits
from warp_truth import blobs, heaviest

import knotwork as kw

SIZES = [
    ((40,), (67,)),
    ((20, 31), (30, 62)),
    ((9, 12, 20), (14, 18, 30)),
    ((24, 30, 20), (7, 15, 9)),
    ((3, 4, 5, 6), (5, 3, 8, 9)),
]


@pytest.mark.parametrize("edge", ["drop", "constant", "wrap", "mirror"])
@pytest.mark.parametrize(
    ("method", "antialias"), [("linear", False), ("linear", True), ("area", True)]
)
def test_labels_are_the_argmax_of_their_indicators(xp, each_kernel, rng, method, antialias, edge):
    for (shape, size), dtype in zip(
        SIZES, rng.permutation(["uint8", "int8", "int16", "uint32", "int64"]), strict=True
    ):
        limits = np.iinfo(dtype)
        labels = np.unique(np.array([limits.min, 0, 1, 9, limits.max - 1, limits.max], dtype))
        lead = (2,) * rng.integers(2)
        trail = [(), (3,), (17,)][rng.integers(3)] if len(shape) < 3 else ()
        x, axes = (
            blobs(rng, (*lead, *shape, *trail), labels),
            range(len(lead), len(lead) + len(shape)),
        )
        options = {"method": method, "antialias": antialias, "edge": edge}
        expected = heaviest(
            labels,
            lambda own, x=x, s=size, a=axes, o=options: resize_truth.resize(
                x == own, s, a, fill=own == 9, **o
            ),
        )
        call = partial(
            kw.resize, scatter(rng, xp, x).own, size, axes=axes, labels=True, fill=9, **options
        )
        each_kernel(lambda c=call, e=expected: assert_same_bits(xp.numpy(c()), e))


def test_a_steep_shrink_takes_the_commonest_label(xp, rng):
    x = rng.integers(0, 5000, (200, 100), np.int32)
    found = kw.resize(xp(x), (2, 1), method="area", labels=True)
    assert xp.numpy(found)[:, 0].tolist() == [
        np.bincount(half.ravel()).argmax() for half in np.split(x, 2)
    ]


def test_labels_on_an_axis_too_long_for_one_table(xp, rng):
    x = rng.integers(0, 4, 3 * 500_000, np.uint8)
    a, b, c = x.reshape(-1, 3).T
    expected = np.where(
        (a == b) | (a == c), a, np.where(b == c, b, np.minimum(a, np.minimum(b, c)))
    )
    assert_same_bits(xp.numpy(kw.resize(xp(x), 500_000, method="area", labels=True)), expected)


def assert_is_argmax(found, scores, axis, tolerance):
    """Rounding may swap two classes that are nearly tied, and no others."""
    chosen = np.take_along_axis(scores, np.expand_dims(found, axis).astype(int), axis)
    assert (chosen >= scores.max(axis, keepdims=True) - tolerance).all()
    assert (found == scores.argmax(axis)).mean() > 0.999


@pytest.mark.parametrize("dtype", ["float16", "float32", "float64", "uint8"])
@pytest.mark.parametrize("method", ["nearest", "linear", "cubic", "spline"])
def test_argmax_is_that_of_the_resized_array(xp, each_kernel, rng, method, dtype):
    for shape, size, axes, axis in [
        ((2, 7, 20, 45), (70, 150), (2, 3), 1),
        ((5, 6, 9, 11), (13, 20, 37), (1, 2, 3), 0),
        ((30, 25, 9), (21, 40), (0, 1), -1),
        ((3, 400, 20), (37, 30), (1, 2), 0),
        ((6, 50), (50,), (1,), 0),
    ]:
        x = scatter(rng, xp, (200 * rng.random(shape)).astype(dtype)).own
        call = partial(kw.resize, x, size, axes=axes, method=method)
        scores = xp.numpy(call()).astype(float)

        def body(call=call, scores=scores, axis=axis):
            found = xp.numpy(call(argmax=axis))
            assert found.dtype == np.uint8
            assert_is_argmax(found, scores, axis, {"uint8": 1, "float16": 0.25}.get(dtype, 1e-3))

        each_kernel(body)


def test_argmax_follows_numpy_at_ties_nan_and_minus_infinity(xp, each_kernel, rng):
    x = rng.choice(np.array([-np.inf, -np.inf, 0, 1], np.float32), (6, 20, 30))
    x[rng.random(x.shape) < 0.02] = np.nan
    call = partial(kw.resize, xp(x), (39, 59), axes=(1, 2), align="corners")
    expected = xp.numpy(call()).argmax(0)
    each_kernel(lambda: np.testing.assert_array_equal(xp.numpy(call(argmax=0)), expected))


@pytest.mark.parametrize("method", ["linear", "spline"])
def test_argmax_of_more_than_one_slab(xp, rng, method):
    x = xp(rng.random((257, 20, 30)))
    call = partial(kw.resize, x, (130, 140), axes=(1, 2), method=method, window=[(20, 0), (0, 30)])
    found = xp.numpy(call(argmax=0))
    assert found.dtype == np.uint16
    assert_is_argmax(found, xp.numpy(call()), 0, 1e-12)


@pytest.mark.parametrize("skipna", [True, 0.5, 1.0])
@pytest.mark.parametrize(
    ("edge", "fill"), [("drop", 0), ("constant", 3), ("constant", np.nan), ("wrap", 0)]
)
def test_skipna_divides_by_the_weight_that_is_left(xp, rng, skipna, edge, fill):
    for (shape, size), method in zip(
        SIZES, ["linear", "hamming", "linear", "area", "box"], strict=True
    ):
        x = np.where(rng.random(shape) < 0.3, np.nan, rng.random(shape)).astype(
            rng.choice(["float32", "float64"])
        )
        exact = partial(
            resize_truth.resize, size=size, axes=range(len(size)), method=method, edge=edge
        )
        sums, weights = (
            exact(np.nan_to_num(x), fill=np.nan_to_num(fill)),
            exact(~np.isnan(x), fill=fill == fill),
        )
        is_kept = (weights > 0) & (weights >= (0 if skipna is True else skipna - 1e-9))
        found = kw.resize(xp(x), size, method=method, edge=edge, fill=fill, skipna=skipna)
        assert found.dtype == x.dtype
        assert_close(
            xp.numpy(found), np.where(is_kept, sums / np.maximum(weights, 1e-300), np.nan), 2e-6
        )


def test_skipna_in_slabs_agrees_with_a_mean_of_blocks(xp, rng):
    x = rng.random((2400, 2000), np.float32)
    x[x < 0.1] = np.nan
    x[::4, ::4] = 1
    found = kw.resize(xp(x), (600, 500), method="area", skipna=True)
    assert_close(xp.numpy(found), np.nanmean(x.reshape(600, 4, 500, 4), (1, 3)), 1e-6)


def test_skipna_has_a_gradient_and_argmax_needs_none(noise):
    from gradients import check_derivatives

    holes = noise(6, 7) < 0.3
    check_derivatives(
        lambda x: kw.resize(x.masked_fill(holes, np.nan), (4, 9), skipna=0.3).nan_to_num(),
        noise(6, 7),
    )
    scores = noise(3, 6, 7).requires_grad_()
    assert (
        kw.resize(scores, 9, axes=(1, 2), argmax=0) == kw.resize(scores, 9, axes=(1, 2)).argmax(0)
    ).all()


def test_dask_arrays_stay_lazy(rng):
    da = pytest.importorskip("dask.array")
    x = rng.random((4, 40, 50))
    for given, options in [
        (blobs(rng, x.shape, [1, 4, 6]), {"labels": True}),
        (x, {"argmax": 0}),
        (np.where(x < 0.2, np.nan, x), {"skipna": True}),
        (x, {"window": [(35, 2), (3, 44)], "method": ["spline", "nearest"]}),
        (x, {"window": rng.uniform(0, 40, (4, 2, 2))}),
    ]:
        call = partial(kw.resize, size=(55, 31), axes=(1, 2), **options)
        lazy, eager = call(da.from_array(given, (3, 15, 20))), call(given)
        assert isinstance(lazy, da.Array)
        assert lazy.dtype == eager.dtype
        assert_close(lazy.compute(scheduler="sync"), eager)


@pytest.mark.parametrize(
    ("error", "words", "dtype", "options"),
    [
        (TypeError, "labels must be integers", float, {"labels": True}),
        (
            ValueError,
            "labels need a method with no negative",
            int,
            {"labels": True, "method": "cubic"},
        ),
        (ValueError, "fill must be a label", int, {"labels": True, "fill": 0.5}),
        (
            ValueError,
            "skipna needs a method with no negative",
            float,
            {"skipna": True, "method": "spline"},
        ),
        (ValueError, "skipna must be a weight from 0 to 1", float, {"skipna": 2.0}),
        (TypeError, "must hold real numbers", complex, {"skipna": True}),
        (TypeError, "must hold real numbers", complex, {"argmax": 0}),
        (ValueError, "argmax needs axis 1 as it is", float, {"argmax": 1}),
        (np.exceptions.AxisError, "axis 3 is out of range", float, {"argmax": 3}),
        (TypeError, "argmax must be an axis", float, {"argmax": False}),
        (ValueError, "either labels", int, {"argmax": 0, "labels": True}),
    ],
)
def test_bad_input_is_refused(xp, error, words, dtype, options):
    with pytest.raises(error, match=f"^resize: .*{words}"):
        kw.resize(xp(np.ones((2, 5, 6), dtype)), 7, axes=(1, 2), **options)
