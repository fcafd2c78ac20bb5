"""Columns that each have their own nodes."""

import numpy as np
import pytest
from scipy.interpolate import make_interp_spline
from truth import assert_close, assert_same_bits

import knotwork as kw


def column_by_column(x_new, x, values, outside):
    shape = np.broadcast_shapes(x_new.shape[:-1], x.shape[:-1], values.shape[:-1])
    arrays = [np.broadcast_to(a, shape + a.shape[-1:]) for a in (x_new, x, values)]
    result = np.empty(arrays[0].shape, np.result_type(values, float))
    for index in np.ndindex(shape):
        targets, nodes, known = (array[index] for array in arrays)
        order = np.argsort(nodes)
        if outside in ("linear", "extend"):
            result[index] = make_interp_spline(nodes[order], known[order], 1)(targets)
        else:
            fill = -7 if outside == "fill" else None
            result[index] = np.interp(targets, nodes[order], known[order], fill, fill)
    return result


@pytest.mark.parametrize("outside", ["fill", "clamp", "linear", "extend"])
@pytest.mark.parametrize("axis", [0, 1, -1])
@pytest.mark.parametrize("shared", [None, 0, 1, 2])
def test_each_column_is_its_own_problem(xp, rng, outside, axis, shared):
    x = np.cumsum(rng.uniform(0.1, 1, (5, 21, 9)), axis=-1) - 2
    x *= rng.choice([1, -1], (5, 21, 1))
    arrays = [rng.uniform(-4, 4, (5, 1, 13)), x, rng.random((1, 21, 9))]
    if shared is not None:
        arrays[shared] = arrays[shared][0, 0]
    expected = np.moveaxis(column_by_column(*arrays, outside), -1, axis)
    moved = [xp.put(np.moveaxis(a, -1, axis).copy() if a.ndim > 1 else a) for a in arrays]
    assert_close(xp.get(kw.interp_along(*moved, axis=axis, outside=outside, fill=-7)), expected)


@pytest.mark.parametrize(
    ("given", "result"),
    [("float32",) * 2, ("float16",) * 2, ("int64", "float64"), ("complex64",) * 2],
)
@pytest.mark.parametrize("x_dtype", ["float32", "uint8", "float64"])
def test_dtypes(xp, given, result, x_dtype):
    x, values = np.array([[60, 30, 0]], x_dtype), np.array([[1, 2, 8]], given)
    found = kw.interp_along([45, 10], xp.put(x), xp.put(values))
    assert_same_bits(xp.get(found), np.array([[1.5, 6]], result))


def test_nodes_holes_and_padding(xp):
    nan = np.nan
    x = np.array([[0, 1, 2, 3], [nan, 1, 2, nan], [3, 1, nan, nan], [nan] * 4, [nan, nan, 2, nan]])
    values = xp.put(np.tile([4, 7, nan, 9], (5, 1)))
    expected = [[4, 7, nan, 9, nan], [0, 7, nan, 0, nan], [0, 7, 5.5, 4, nan], [nan] * 5]
    found = kw.interp_along([0, 1, 2, 3, nan], xp.put(x), values, fill=0)
    np.testing.assert_equal(xp.get(found), [*expected, [0, 0, nan, 0, nan]])
    x32 = xp.put(np.array([0.1, 0.4, 0.7], "float32"))
    assert xp.get(kw.interp_along(0.7, x32, [1, 2, 3])) == 3


def test_one_target_drops_the_axis(library):
    values = library.put(np.arange(6.0).reshape(2, 3))
    found = kw.interp_along(0.5, np.array([0, 1]), values, axis=0)
    assert type(found) is type(values)
    assert library.get(found).tolist() == [1.5, 2.5, 3.5]
    assert kw.interp_along([], [0, 1, 2], values).shape == (2, 0)


@pytest.mark.parametrize(
    ("x", "options", "message"),
    [
        ([[0, 1, 2], [0, 1, 1]], {}, r"monotone along axis 1.* has 1 at index \(1, 2\)"),
        ([[0, 1, 2], [0, np.nan, 2]], {}, r"has nan at index \(1, 1\)"),
        ([0, 3, 2], {}, r"has 2 at index \(2,\)"),
        ([0, 1], {}, "the same length along axis 1"),
        ([[0, 1, 2]] * 3, {}, "must broadcast"),
        ([0, 1, 2], {"axis": 2}, "axis 2 is out of range"),
        ([[0, 1, 2], [1, 2, 3]], {"outside": "error"}, r"index \(1, 0\) is 0.5, which is outside"),
        ([0, 1, 2], {"outside": "wrap"}, "outside must be one of"),
    ],
)
def test_bad_columns(xp, x, options, message):
    with pytest.raises(ValueError, match=message):
        kw.interp_along([0.5], xp.put(np.array(x)), xp.put(np.ones((2, 3))), **options)
