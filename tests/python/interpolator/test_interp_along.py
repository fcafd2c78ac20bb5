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


def in_order(rng, order, x):
    if order == "shuffled":
        return x
    ascending = np.sort(x, axis=-1)
    if order == "nearly sorted":
        return ascending + rng.normal(size=x.shape) * np.ptp(x) / 50
    return ascending[..., ::-1] if order == "descending" else ascending


@pytest.mark.parametrize("order", ["sorted", "descending", "nearly sorted", "shuffled"])
@pytest.mark.parametrize(("nodes", "count"), [(2, 9), (37, 137), (3000, 8), (1000, 5001)])
@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_targets_in_any_order(xp, rng, order, nodes, count, dtype):
    x = np.cumsum(rng.uniform(0.1, 1, (4, nodes)), axis=-1).astype(dtype)
    x_new = in_order(rng, order, rng.uniform(-0.1, 1.1, (4, count)) * x.max()).astype(dtype)
    x[1::2], values = x[1::2, ::-1], rng.random((4, nodes)).astype(dtype)
    x_new[:, ::5] = x[:, [nodes // 2]]
    x_new[2, 3] = np.nan
    found = xp.get(kw.interp_along(*map(xp, (x_new, x, values)), fill=-7))
    assert_close(found, column_by_column(x_new, x, values, "fill"), np.finfo(dtype).eps * 2)
    assert (found[:, ::5] == values[:, [nodes // 2]]).all()


@pytest.mark.parametrize("axis", [0, -1])
@pytest.mark.parametrize("dtypes", ["ff", "fd", "df", "dd"])
@pytest.mark.parametrize("outside", ["fill", "linear"])
def test_many_columns_give_what_few_do(xp, rng, axis, dtypes, outside):
    x = np.cumsum(rng.uniform(0.1, 1, (70_001, 19)), axis=-1) * rng.choice([1, -1], (70_001, 1))
    x[::3, -4:] = x[::5, :2] = x[::77] = np.nan
    x, values = x.astype(dtypes[0]), rng.normal(size=x.shape).astype(dtypes[1])
    values[::11, 7] = np.nan
    levels = np.r_[np.linspace(-9, 9, 11), x[97, 8], np.nextafter(float(x[97, 8]), 0)]

    def call(picked):
        moved = (xp(np.moveaxis(a[picked], -1, axis).copy()) for a in (x, values))
        found = kw.interp_along(levels, *moved, axis=axis, outside=outside)
        return np.moveaxis(xp.get(found), axis, -1)

    few = np.r_[0:70_001:97, 70_000]
    np.testing.assert_array_equal(call(slice(None))[few], call(few))
    for column, found in zip(few[:40], call(few), strict=False):
        one_by_one = [
            kw.interp_along(z, x[column], values[column], outside=outside) for z in levels
        ]
        np.testing.assert_allclose(found, one_by_one, 1e-6 if dtypes[1] == "f" else 1e-12)


@pytest.mark.parametrize("axis", [0, -1])
@pytest.mark.parametrize("nodes", [3, 50, 2100])
def test_disorder_is_found_anywhere(xp, axis, nodes):
    for place in {0, 1, 47, 48, 49, 512, 513, 2047, 2048, nodes - 1} & {*range(nodes)}:
        is_end = place in (0, nodes - 1)
        for wrong in np.inf, place + 1 - 2 * (place > 0), *([] if is_end else [np.nan]):
            x = np.tile(np.arange(nodes, dtype="float32"), (21, 1))
            x[19, place] = wrong
            given = xp(np.moveaxis(x, -1, axis).copy())
            with pytest.raises(ValueError, match="strictly monotone"):
                kw.interp_along([1], given, given, axis=axis)
