"""Compares each lazy call with the same in memory, using only what Dask's planner has."""

import dask.array as da
import numpy as np
import xarray as xr
from numpy.testing import assert_allclose

import knotwork as kw
from knotwork.scipy import ndimage
from knotwork.xarray import interp

rng = np.random.default_rng(0)
table, shuffled = rng.random((200, 2)), rng.permutation(200)
f = kw.Interpolator([[0, 1]] * 2, rng.random((2, 2, 3)))


def labelled(x, rows=range(200)):
    return xr.DataArray(x, {"y": rows}, ("y", "x"))


for call in [
    lambda x: kw.resize(x, (70, 3), method="cubic"),
    lambda x: kw.resize(x, (0, 3)),
    lambda x: kw.resize(kw.resize(x, (300, 2)), (5, 2), method="area"),
    lambda x: ndimage.zoom(x, 1.5),
    lambda x: ndimage.shift(x, 0.5, mode="grid-wrap"),
    lambda x: ndimage.rotate(x, 30, order=1),
    lambda x: ndimage.affine_transform(x, [[0.9, 0.1], [0, 1]]),
    f,
    f.hessian,
    lambda x: f(x[0]),
    lambda x: f((x[:, :1], [0.2, 0.7]), nu=(1, 0)),
    lambda x: f.value_and_gradient((x[:, 0], 0.5))[1],
    lambda x: interp(labelled(x), y=shuffled * 0.9).data,
    lambda x: interp(labelled(x), y=3.5, x=0.5).data,
    lambda x: interp(labelled(x, shuffled), y=[3.5, 90], method="cubic").data,
    lambda x: interp(labelled(x, range(200)[::-1]), y=[3.5, 90], method="nearest").data,
    lambda x: interp(labelled(x), y=("p", 200 * x[:, 0]), x=("p", x[:, 1])).data,
    lambda x: interp(labelled(x), y=200 * x[:, 0]).data,
    lambda x: interp(labelled(table), x=xr.DataArray(x[:, 0], dims="y")).data,
    lambda x: interp(labelled(x > 0.5), y=[-1, 3.5], method_non_numeric="ffill").data,
]:
    # Planning changes the keys of a rechunked array.
    found = call(da.from_array(table, (20, 2)).rechunk((8, 1)))
    expected = call(table)
    assert isinstance(found, da.Array)
    assert (found.shape, found.dtype) == (expected.shape, expected.dtype)
    assert_allclose((2 * found).compute(), 2 * expected, 0, 1e-12)
