"""`interp_along` beyond linear: other methods, logarithms, two ends, crossings and Dask."""

import numpy as np
import pytest
from scipy.interpolate import PchipInterpolator, make_interp_spline
from truth import assert_close, assert_same_bits

import knotwork as kw


def monotone_column(x_new, x, values, method, outside):
    """SciPy's answer on the valid nodes. The fill values are -1 below and -2 above."""
    valid = np.flatnonzero(~np.isnan(x))
    x, values = (a[valid[np.argsort(x[valid])]] for a in (x, values))
    if method == "nearest":
        result = values[abs(x_new[:, None] - x).argmin(1)]
    else:
        f = PchipInterpolator(x, values) if method == "pchip" else make_interp_spline(x, values, 1)
        result = f(x_new)
    for end, beyond, rule, fill in zip(
        (0, -1), (x_new < x[0], x_new > x[-1]), outside, (-1, -2), strict=True
    ):
        if rule in ("fill", "clamp"):
            result[beyond] = fill if rule == "fill" else values[end]
        elif rule == "linear" and method != "nearest":
            result[beyond] = values[end] + f(x[end], 1) * (x_new[beyond] - x[end])
    return result


def turning_column(x_new, x, values, crossing, method="linear"):
    """Try every cell in turn. Beyond the column, take its nearest node."""
    order = np.flatnonzero(~np.isnan(x))[:: 1 if crossing == "first" else -1]
    x, values = x[order].astype(float), values[order]

    def at(target):
        cells = np.flatnonzero((x[:-1] - target) * (x[1:] - target) <= 0)
        if not cells.size:
            return values[abs(x - target).argmin()]
        i = cells[0]
        t = 0 if x[i] == target else (target - x[i]) / (x[i + 1] - x[i])
        t = t if method == "linear" else round(t)
        return (1 - t) * values[i] + t * values[i + 1]

    return np.array([at(target) for target in x_new])


def each_column(truth, *arrays, **options):
    return np.array([truth(*column, **options) for column in zip(*arrays, strict=True)])


def padded(rng, x):
    """Each column keeps at least two nodes."""
    first, count = rng.integers(0, 3, (len(x), 1)), rng.integers(2, 2 * x.shape[1], (len(x), 1))
    index = np.arange(x.shape[1]) - first
    return np.where((index >= 0) & (index < count), x, np.nan)


@pytest.mark.parametrize("method", ["nearest", "linear", "pchip"])
@pytest.mark.parametrize("log", [False, True])
@pytest.mark.parametrize("outside", [("fill", "linear"), ("extend", "fill"), ("linear", "clamp")])
@pytest.mark.parametrize("axis", [0, 1])
def test_methods_agree_with_scipy(xp, rng, method, log, outside, axis):
    x = np.cumsum(rng.uniform(0.2, 1, (40, 9)), 1)
    x[::2] = x[::2, ::-1]
    x, values, x_new = padded(rng, x), rng.random(x.shape), rng.uniform(0.1, 7, (40, 24))
    scale = np.log if log else np.asarray
    expected = each_column(
        monotone_column, scale(x_new), scale(x), values, method=method, outside=outside
    )
    options = {"method": method, "log": log, "outside": outside, "fill": (-1, -2), "axis": axis}
    for copies in 1, 900:  # enough for a GPU to take whole columns to shared memory
        arrays = (np.moveaxis(np.tile(a, (copies, 1)), 1, axis).copy() for a in (x_new, x, values))
        found = xp.get(kw.interp_along(*map(xp.put, arrays), **options))
        np.testing.assert_allclose(
            np.moveaxis(found, axis, 1), np.tile(expected, (copies, 1)), 1e-9, 1e-12
        )


@pytest.mark.parametrize("crossing", ["first", "last"])
@pytest.mark.parametrize("method", ["linear", "nearest"])
@pytest.mark.parametrize(("nodes", "targets", "copies"), [(9, 12, 1), (9, 12, 4000), (300, 40, 1)])
@pytest.mark.parametrize("dtype", ["float32", "float64", "int16"])
def test_crossings_agree_with_a_search(xp, rng, crossing, method, nodes, targets, copies, dtype):
    # Whole steps give flat stretches, and targets that touch a node.
    x = np.cumsum(rng.integers(-1, 2, (10, nodes)), 1)
    x = (x if dtype == "int16" else padded(rng, x)).astype(dtype)
    values = rng.random(x.shape)
    x_new = rng.integers(-9, 9, (10, targets)) // (30 // nodes + 1) + rng.choice([0, 0.3], targets)
    expected = each_column(turning_column, x_new, x, values, crossing=crossing, method=method)
    arrays = [xp.put(np.tile(a, (copies, 1))) for a in (x_new, x, values)]
    found = kw.interp_along(*arrays, crossing=crossing, method=method, outside="clamp")
    assert_close(xp.get(found), np.tile(expected, (copies, 1)))
    filled = xp.get(kw.interp_along(*arrays, crossing=crossing, fill=(-1, -2)))[:10]
    assert np.array_equal(filled == -1, x_new < np.nanmin(x, 1, keepdims=True))
    assert np.array_equal(filled == -2, x_new > np.nanmax(x, 1, keepdims=True))


@pytest.mark.parametrize("method", ["nearest", "linear", "pchip"])
@pytest.mark.parametrize("log", [False, True])
def test_nodes_are_returned_beside_holes(xp, method, log):
    x = np.array([1e-200, 1e-3, 2, 1e200, 1e300], float)
    values = np.array([1, np.nan, 3, 4, np.inf])
    found = kw.interp_along(xp.put(x), xp.put(x), xp.put(values), method=method, log=log)
    np.testing.assert_array_equal(xp.get(found), values)


def test_pchip_ends_at_the_sea_floor(xp):
    depth, heat = np.array([0.0, 10, 30, 60, 100]), np.array([20, 19, 12, 11, np.nan])
    found = xp.get(kw.interp_along([5, 45, 80], depth, xp.put(heat), method="pchip"))
    assert_close(found, np.append(PchipInterpolator(depth[:4], heat[:4])([5, 45]), np.nan))


def test_a_tie_goes_to_the_higher_index():
    assert kw.interp_along(1, [[0, 2], [2, 0]], [5, 7], method="nearest").tolist() == [7, 7]


def test_log_reads_integers_and_any_ratio():
    assert_close(kw.interp_along([100], np.array([1000, 10]), [1, 3], log=True), np.array([2.0]))
    assert_close(kw.interp_along([1], [1e-300, 1e300], [1, 3], log=True), np.array([2.0]))
    unchecked = kw.interp_along([0, -1], [1, 2], [1, 3], log=True, outside="clamp", check=False)
    assert np.isnan(unchecked).all()


@pytest.mark.parametrize(
    ("x_new", "x", "options", "message"),
    [
        ([1], [2, 1, 0], {"log": True}, r"positive for log.* axis 0.* has 0 at index \(2,\)"),
        ([1], [2, -1, 3], {"log": True, "crossing": "last"}, "positive for log"),
        ([1, 0], [1, 2, 3], {"log": True}, r"x_new must be positive for log, but has 0 at"),
        ([1], [1, np.nan, 0], {"crossing": "first"}, "NaN only at the ends"),
        ([1], [1, np.inf, 0], {"crossing": "first"}, "must be finite"),
        ([1], [1, 2, 0], {"crossing": "first", "method": "pchip"}, "no meaning"),
        ([1], [1, 2, 0], {"crossing": "first", "outside": ("fill", "linear")}, "no meaning"),
        ([0, 4], [3, 2, 1], {"outside": ("clamp", "error")}, r"index \(1,\) is 4"),
        ([1], [1, 2, 3], {"method": "cubic"}, "method must be one of"),
        ([1], [1, 2, 3], {"fill": (1, 2, 3)}, r"\(below, above\)"),
    ],
)
def test_bad_input_names_its_cause(xp, x_new, x, options, message):
    arrays = (xp.put(np.array(a, float)) for a in (x_new, x, [1, 2, 3]))
    with pytest.raises(ValueError, match=message):
        kw.interp_along(*arrays, **options)


@pytest.mark.parametrize("lazy", [(0,), (1,), (2,), (0, 1, 2)])
@pytest.mark.parametrize("targets", [(), (5,), (5, 1), (6, 5, 8)])
@pytest.mark.parametrize("nodes", [(12,), (6, 12, 8)])
def test_dask_stays_lazy_and_keeps_its_chunks_small(rng, lazy, targets, nodes):
    da = pytest.importorskip("dask.array")
    x = np.cumsum(rng.random(nodes), -2 if len(nodes) > 1 else 0)
    arrays = [np.asarray(rng.uniform(0.1, 6, targets)), x, rng.random((6, 12, 8), "float32")]
    expected = kw.interp_along(*arrays, axis=1, log=True)
    given = [da.from_array(a, 4) if k in lazy else a for k, a in enumerate(arrays)]
    found = kw.interp_along(*given, axis=1, log=True)
    assert (found.shape, found.dtype) == (expected.shape, np.float32)
    assert 2 not in lazy or np.prod(found.chunksize) <= 4**3
    assert_same_bits(found.compute(), expected)
