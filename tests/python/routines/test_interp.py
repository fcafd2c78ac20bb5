"""`knotwork.numpy.interp` and `interp1d` where nodes repeat or values are missing."""

import numpy as np
import pytest
import scipy.interpolate as scipy
from truth import assert_close

import knotwork.numpy as knp
from knotwork.scipy.interpolate import interp1d

NODES, VALUES = np.array([-1.0, 0, 0, 0, 1, 2, 2, 3]), np.array([3.0, 1, 4, 1.5, 9, 2, 6, 5])


@pytest.mark.parametrize("count", [41, 4001])
@pytest.mark.parametrize("options", [{}, {"left": -7, "right": 7}], ids=str)
def test_a_repeated_node_is_a_jump(xp, count, options):
    at = np.linspace(-2, 3, count).round(6)
    found = knp.interp(xp.put(at), xp.put(NODES), xp.put(VALUES), **options)
    assert_close(xp.get(found), np.interp(at, NODES, VALUES, **options), 1e-14)


@pytest.mark.parametrize("count", [41, 4001])
@pytest.mark.parametrize("odd", [np.nan, np.inf])
def test_a_missing_value_spoils_only_its_own_cells(xp, count, odd):
    at, nodes, values = np.linspace(-1, 9, count).round(6), np.arange(8.0), VALUES.copy()
    values[[0, 4]] = odd
    found = knp.interp(xp.put(at), xp.put(nodes), xp.put(values))
    np.testing.assert_allclose(xp.get(found), np.interp(at, nodes, values), 1e-14)


@pytest.mark.parametrize("kind", ["linear", "nearest", "previous", "next"])
@pytest.mark.parametrize("fill", [np.nan, "extrapolate"])
def test_interp1d_sorts_and_takes_repeated_nodes(xp, kind, fill):
    at, order = np.linspace(-1, 3, 41).round(6), [7, 1, 2, 4, 0, 3, 5, 6]
    f = interp1d(xp.put(NODES[order]), xp.put(VALUES[order]), kind, fill_value=fill)
    expected = scipy.interp1d(NODES[order], VALUES[order], kind, fill_value=fill)(at)
    assert_close(xp.get(f(xp.put(at))), expected, 1e-14)


def test_interp1d_takes_new_data_and_has_no_slope_beyond_a_jump():
    f = interp1d([0, 1, 2, 2], [0, 1, 4, 5], fill_value="extrapolate")
    f.x, f.y = f.x + 1, 2 * f.y
    np.testing.assert_array_equal(f([0, 2.5, 4]), [-2, 5, np.nan])
    with pytest.raises(ValueError, match="read-only"):
        f.y[0] = 1


def test_scalars_times_and_a_jump_at_the_seam():
    assert type(knp.interp(1.5, [0, 1, 2], [0, 1, 4])) is np.float64
    days = np.datetime64("2020-01-01") + np.arange(8)
    assert knp.interp(np.datetime64("2020-01-02T12"), days, VALUES) == 2.5
    found = knp.interp([0, 45, 315, 360, 720], [0, 90, 360], [4, 10, 2], period=360)
    assert_close(found, np.array([2.0, 6, 5, 2, 2]), 1e-14)


@pytest.mark.parametrize("count", [41, 4001])
@pytest.mark.parametrize("options", [{}, {"left": -7}], ids=str)
def test_descending_nodes_give_the_same(xp, count, options):
    at, nodes = np.linspace(-1, 9, count), np.arange(8.0)
    found = knp.interp(xp.put(at), xp.put(nodes[::-1]), xp.put(VALUES[::-1]), **options)
    assert_close(xp.get(found), np.interp(at, nodes, VALUES, **options), 1e-14)


@pytest.mark.parametrize("count", [3, 4001])
@pytest.mark.parametrize("nodes", [[0, 2, 1], [0, np.nan, 2]], ids=str)
def test_nodes_out_of_order_are_refused(xp, nodes, count):
    with pytest.raises(ValueError, match=r"^interp: xp must be finite and ascend"):
        knp.interp(xp.put(np.ones(count)), xp.put(np.array(nodes, float)), xp.put(VALUES[:3]))
