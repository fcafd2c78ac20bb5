"""Coordinates that have strayed from their tuple, and points that are lazy."""

import numpy as np
import pytest

import knotwork as kw
from knotwork.scipy import interpolate as ki

GRID = [[0.0, 1.0, 2.0, 3.0]] * 2
TABLE = np.add.outer(GRID[0], GRID[1])
HINT = r"coordinates go in one tuple, as in .*\(xs, ys\)\)"


@pytest.mark.parametrize("ys", [[1.0, 0.0], [0.5, 1.5], [1.0] * 50, 1.0])
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_a_second_coordinate_is_not_an_order(library, ys, dtype):
    f, ys = kw.Interpolator(GRID, library(TABLE)), library(np.array(ys, dtype))
    with pytest.raises(TypeError, match=f"Interpolator: nu takes integers.*{HINT}"):
        f(ys, ys)


def test_nor_in_other_calls():
    f, xs = kw.Interpolator(GRID, TABLE), np.array([1.0, 0.0])
    for call in (
        lambda: f(1.0, 1.0),
        lambda: f([1.0, 0.0], [1.0, 0.0]),
        lambda: f.value_and_gradient(xs, xs),
        lambda: f.hessian(xs, xs),
        lambda: kw.Plan(GRID, xs, xs),
        lambda: ki.NdPPoly(np.ones((1, 1, 3, 3)), GRID)(xs[None], xs),
        lambda: ki.RegularGridInterpolator(GRID, TABLE, "cubic")(xs, nu=xs),
        lambda: ki.RegularGridInterpolator(GRID, TABLE)(xs, xs),
        lambda: ki.interpn(GRID, TABLE, xs, xs),
    ):
        with pytest.raises(TypeError, match=HINT):
            call()
    assert f(xs, np.array([1, 0])) == 1


def test_nor_under_autograd_or_dask():
    torch, da = pytest.importorskip("torch"), pytest.importorskip("dask.array")
    f = kw.Interpolator(GRID, TABLE)
    for xs in torch.ones(3, requires_grad=True), da.ones(3):
        with pytest.raises(TypeError, match=HINT):
            f(xs, xs)


def test_a_plan_computes_each_dask_argument_once():
    da, computed = pytest.importorskip("dask.array"), []

    def lazy(array):
        def load(block):
            computed.append(block.shape)
            return block

        return da.from_array(np.asarray(array)).map_blocks(load, meta=np.empty(0))

    for points, count in (lazy([[0.5, 1.0]]), 1), ((lazy([0.5]), lazy([1.0])), 2):
        computed.clear()
        assert kw.Plan(GRID, points)(lazy(TABLE)).tolist() == [1.5]
        assert len(computed) == count + 1
