"""RegularGridInterpolator and interpn beside SciPy's, on every kind of array."""

import copy
import pickle

import numpy as np
import pytest
import scipy.interpolate
from truth import assert_close, mesh, uneven

from knotwork.scipy.interpolate import RegularGridInterpolator, interpn

METHODS = ["linear", "nearest", "slinear", "cubic", "quintic", "pchip", "cubic_legacy"]


@pytest.mark.parametrize("fill", [-1.5, None])
@pytest.mark.parametrize("dtype", ["float64", "float32", "int32"])
@pytest.mark.parametrize("method", METHODS)
def test_every_method_matches_scipy(xp, rng, method, dtype, fill):
    grid = [uneven(rng, 6)[::-1], uneven(rng, 8)]
    values, points = (99 * rng.random((6, 8, 2))).astype(dtype), rng.uniform(-0.1, 1.1, (3, 9, 2))
    if method in ("linear", "nearest", "slinear"):  # SciPy raises under the others
        points[0, 0, 1] = np.nan
    # SciPy's default solver is approximate, and it forgets to cast integers on a descending axis.
    exact = f"{method}_legacy" if method in ("cubic", "quintic") else method
    floats = values.astype(float) if dtype == "int32" or exact != method else values
    if method == "slinear":
        exact, floats = "linear", values.astype(float)
    expected = scipy.interpolate.RegularGridInterpolator(grid, floats, exact, False, fill)(points)
    found = xp.get(interpn(grid, xp.put(values), xp.put(points), method, False, fill))
    assert found.dtype == expected.dtype
    assert_close(found, expected, 1e-6 if found.dtype == "float32" else 1e-11)


def test_every_library(library):
    f = RegularGridInterpolator([[2, 0], [0, 1]], library.put(np.array([[4.0, 8], [0, 4]])))
    assert f.grid[0].tolist() == [0, 2]
    assert library.get(f.values).tolist() == [[0, 4], [4, 8]]
    for g in (f, copy.copy(f), pickle.loads(pickle.dumps(f))):
        point = library.put(np.array([1, 0.5]))
        assert type(g(point)) is type(point)
        assert library.get(g(point)).tolist() == library.get(g([1, 0.5])).tolist() == [4]
    line = RegularGridInterpolator([[0, 1]], library.put(np.array([0.0, 2])))
    assert library.get(line(library.put(np.array([[0.5], [1]])))).tolist() == [1, 2]


@pytest.mark.parametrize("rank", [1, 2])
def test_every_form_of_xi_has_scipys_shape(xp, rank):
    grid, values = [[0, 1]] * rank, np.ones((2,) * rank + (3,))
    ours = RegularGridInterpolator(grid, xp.put(values))
    theirs = scipy.interpolate.RegularGridInterpolator(grid, values)
    rows = np.zeros((4, 5, rank))
    for xi in ([0.5] * rank, [0.5] * 2 * rank, rows.tolist(), ([0.5, 1],) * rank, (rows,) * rank):
        given = tuple(xp.put(np.array(a)) for a in xi) if isinstance(xi, tuple) else xi
        assert ours(given).shape == theirs(xi).shape


def test_ties_and_bounds_follow_scipy(xp):
    values = xp.put(np.array([1.0, 2, 3]))
    for axis, expected in (([0, 1, 2], [1, 2]), ([2, 1, 0], [3, 2])):
        assert xp.get(interpn([axis], values, [0.5, 1.5], "nearest")).tolist() == expected
    f = RegularGridInterpolator([np.array([0.1, 0.4, 0.7], "float32")], values)
    for x in (0.7, np.nan):
        with pytest.raises(ValueError, match=r"^RegularGridInterpolator: .* is outside the grid"):
            f([x])


def test_scipys_bugs_are_not_ours(xp):
    holed = xp.put(np.array([4, 7, np.nan, 9]))
    np.testing.assert_equal(xp.get(interpn([range(4)], holed, [0, 1, 2, 3])), xp.get(holed))
    x, y = np.moveaxis(mesh(range(6), range(6)), -1, 0)
    for scale, offset in ((1e-9, 0), (1, 1e8)):
        values = xp.put(scale * (x**3 + y**2) + offset)
        found = xp.get(interpn([range(6)] * 2, values, [2.5, 1.5], "cubic"))
        assert found == pytest.approx([scale * 17.875 + offset], rel=1e-14, abs=0)


def test_it_is_as_mutable_as_scipys(xp):
    values = xp.put(np.arange(4.0))
    f = RegularGridInterpolator([range(4)], values)
    values[1] = 5
    assert xp.get(f([1])) == 5
    f.values[1] = 7
    assert xp.get(f([1], "cubic")) == pytest.approx(7)
    f.values, f.method, f.bounds_error, f.fill_value = -values, "nearest", False, 3
    assert xp.get(f([1.2, 9])).tolist() == [-7, 3]
    f.grid = (np.arange(4.0) * 9,)
    assert xp.get(f([9])) == -7
    with pytest.raises(ValueError, match="read-only"):
        f.grid[0][0] = -1
    f.method = "cubic_legacy"
    assert xp.get(f([9])) == pytest.approx(-7)
    f.values[:] = 2
    assert xp.get(f([9])) == pytest.approx(2)


def test_a_copy_keeps_its_fit_to_itself():
    f = RegularGridInterpolator([range(4)], np.arange(4.0))
    twin = copy.copy(f)
    twin.method = "cubic"
    assert twin([1]) == pytest.approx(1)
    f.values[1] = 9
    assert f([1], "cubic") == pytest.approx(9)


@pytest.mark.parametrize("dtype", ["int64", "datetime64[ns]"])
def test_timestamps_keep_every_tick(xp, dtype):
    first, last, x = (18 * 10**17 + np.array([0, 1000, 100])).astype(dtype)
    assert xp.get(interpn([[last, first]], xp.put(np.array([10.0, 0])), [x])).tolist() == [1]
    values = xp.put(np.array([[0.0, 0], [10, 30]]))
    assert xp.get(interpn([[first, last], [0, 1]], values, (x, 0.5))) == 2
