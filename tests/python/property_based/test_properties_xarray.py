"""xarray's interp on messy input, against xarray."""

import math
from functools import partial

import numpy as np
import pytest
from layouts import NUMBERS, REALS
from properties import Case, gain, holds, magnitude, rounding

xr = pytest.importorskip("xarray")
kx = pytest.importorskip("knotwork.xarray")
interp = kx.interp

DEGREES = {"linear": 1, "nearest": 0, "slinear": 1, "quadratic": 2, "cubic": 3, "pchip": 3}


@holds
def test_interp(draw):
    method = draw.pick("linear", "linear", *DEGREES)
    degree, dims = DEGREES[method], "xyz"[: draw.integer(1, 3)]
    coords = {dim: draw.nodes(draw.length(degree + 2, 8)) for dim in dims}
    lengths = {dim: len(x) for dim, x in coords.items()} | dict(
        zip("ab", draw.shape(2), strict=False)
    )
    order = draw.rng.permutation(list(lengths)).tolist()
    values = draw.values([lengths[dim] for dim in order], draw.dtype(NUMBERS[1:]))
    is_pointwise, fill = draw.chance(0.3), draw.option(draw.pick(np.nan, 2.5))
    shared = (draw.integer(0, 30),)
    dtype = draw.dtype([name for name in REALS if name != "float16"])  # which pandas cannot index
    targets = [
        draw.coordinates(x, shared if is_pointwise else draw.shape(1, 12), dtype)
        for x in coords.values()
    ]

    def call(function, values, targets, coords=coords):
        at = [xr.DataArray(x, dims="point") if is_pointwise else x for x in targets]
        data, at = xr.DataArray(values, coords, order), dict(zip(dims, at, strict=True))
        return function(data, at, method=method, kwargs={"fill_value": fill}).data

    widened = {dim: x.astype(float) for dim, x in coords.items()}
    gains = math.prod(gain(x, 0, degree, growth=0) for x in coords.values())
    # Over several dimensions xarray's splines are iterative, and its PCHIP takes no fill value.
    differs = method == "pchip" or (len(dims) > 1 and method not in ("linear", "nearest"))
    return Case(
        lambda *arrays: call(interp, *arrays),
        (values, targets),
        rounding(values.dtype if values.dtype.kind in "fc" else float, magnitude(values), gains),
        draw.if_tame(lambda *arrays: call(xr.DataArray.interp, *arrays, widened), unless=differs),
    )


@holds
def test_along_one_coordinate(draw):
    x = draw.pick(1, -1) * np.cumsum(draw.rng.uniform(0.1, 1, draw.integer(2, 8)))
    values = draw.values((len(x), 2), draw.dtype(("float32", "float64")))
    wanted = np.unique(draw.rng.uniform(x.min() - 1, x.max() + 1, 7))

    def call(function, values):
        return function(xr.DataArray(values, {"x": x}, ("x", "k"))).data

    like = xr.Dataset(coords={"x": wanted})
    ours = draw.pick(
        lambda data: kx.interp_along(data, "x", x=wanted), lambda data: kx.interp_like(data, like)
    )
    peer = draw.if_tame(partial(call, lambda data: data.interp_like(like)))
    error = rounding(values.dtype, magnitude(values), gain(x, wanted, 1).max(initial=1))
    return Case(partial(call, ours), (values,), error, peer)
