"""The stand-ins for torch.nn.functional on messy input, against PyTorch."""

import numpy as np
import pytest
from properties import Case, holds, magnitude, rounding, stand_in

torch = pytest.importorskip("torch")
theirs = torch.nn.functional
ours = pytest.importorskip("knotwork.torch")

FLOATS = "float16", "float32", "float64"


def tensor(array):
    """The same layout, if a tensor can have it."""
    array = np.array(array) if isinstance(array, list) else array
    is_on_host = isinstance(array, np.ndarray)
    if min(array.strides, default=0) < 0 or (is_on_host and not array.flags.behaved):
        array = array.astype(array.dtype.name, order="C")
    if not array.dtype.isnative:
        array = array.astype(array.dtype.name)
    return torch.from_numpy(array) if is_on_host else torch.from_dlpack(array)


def random_batch(draw, spatial, dtype):
    lengths = (draw.length(2, 40 // spatial) for _ in range(spatial))
    return draw.values((draw.pick(0, *[1, 2, 3] * 5), draw.integer(1, 5), *lengths), dtype)


@holds
def test_interpolate(draw):
    spatial = draw.pick(1, 2, 2, 2, 3)
    x = random_batch(draw, spatial, draw.dtype([*FLOATS, "uint8", "int32"]))
    linear = ["linear", "bilinear", "trilinear"][spatial - 1]
    mode = draw.pick("nearest", "nearest-exact", "area", linear, linear, "bicubic", "bicubic")
    options = {"size": draw.option([draw.length(2, 40 // spatial) for _ in range(spatial)])}
    if draw.chance(0.3):
        options = {"scale_factor": draw.option(draw.pick(0.5, 2, 4.0))}
    if mode in (linear, "bicubic"):
        options |= {"align_corners": draw.chance(0.5), "antialias": draw.chance(0.4)}

    is_patched = x.dtype != "int32" and draw.chance(0.2)

    def call(module, x):
        if is_patched and module is ours:
            with ours.patch():
                return theirs.interpolate(tensor(x), mode=mode, **options)
        return module.interpolate(tensor(x), mode=mode, **options)

    # PyTorch's positions can miss a tie, and it is wrong when it antialiases to one sample.
    is_inexact = "size" in options if mode.startswith("nearest") else 0.5 in options.values()
    # It is given floats here, and so does not round a cubic after each axis, as it does bytes.
    is_inexact |= mode == "bicubic" and x.dtype.kind in "iu"
    error = rounding(x.dtype, magnitude(x), 3**spatial)
    return stand_in(call, ours, draw.if_tame(theirs, unless=is_inexact), (x,), error)


@holds
def test_grid_sample(draw):
    spatial, dtype = draw.pick(1, 2, 2, 2, 3, 3), draw.dtype(FLOATS)
    x = random_batch(draw, spatial, dtype)
    shape = len(x), *(draw.integer(0, 30 // spatial) for _ in range(spatial)), spatial
    grid = draw.coordinates([-1, 1], shape, draw.pick(dtype, "float32"), beyond=draw.pick(0.2, 3))
    mode = draw.pick("nearest", "bilinear", "bilinear", "bicubic", "spline")
    padding, corners = draw.pick("zeros", "border", "reflection"), draw.chance(0.5)

    def call(module, x, grid):
        return module.grid_sample(tensor(x), tensor(grid), mode, padding, corners)

    # A coordinate is rounded in the grid's precision when it becomes an index.
    reach = max(x.shape[2:]) * (magnitude(grid, 1) if padding == "reflection" else 1)
    error = rounding(x.dtype, magnitude(x), 4**spatial) + rounding(grid.dtype, magnitude(x), reach)
    may_miss_a_tie = mode == "nearest" and grid.dtype != float
    return stand_in(call, ours, draw.if_tame(theirs, unless=may_miss_a_tie), (x, grid), error)


@holds
def test_affine_grid(draw):
    spatial, count, corners = draw.pick(2, 3), draw.integer(1, 3), draw.chance(0.5)
    theta = draw.values((count, spatial, spatial + 1), draw.dtype(FLOATS))
    size = draw.option([count, 2, *(draw.length(1, 12) for _ in range(spatial))])

    def call(module, theta):
        return module.affine_grid(tensor(theta), size, corners)

    return stand_in(call, ours, draw.if_tame(theirs), (theta,), rounding(float, magnitude(theta)))


@holds
def test_slice(draw):
    x = draw.values((*draw.shape(2, 20), draw.integer(0, 40)))
    begin, end = ([draw.pick(None, None, draw.integer(-9, 9)) for _ in x.shape] for _ in range(2))
    bounds = draw.option([begin, end, [draw.pick(1, 1, 2, -1, -3) for _ in x.shape]])
    return Case(
        lambda x: ours.slice(tensor(x), *bounds),
        (x,),
        peer=lambda x: x[tuple(map(slice, *bounds))],
        widens=False,
    )
