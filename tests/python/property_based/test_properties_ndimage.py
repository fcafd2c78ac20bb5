"""The stand-ins for scipy.ndimage on messy input, against SciPy."""

import numpy as np
from properties import holds, magnitude, rounding, stand_in
from scipy import __version__ as scipy_version
from scipy import ndimage as scipy

from knotwork.scipy import ndimage as ours

MODES = "constant", "grid-constant", "nearest", "mirror", "reflect", "grid-wrap", "wrap"
# SciPy 1.17 starts the filter of these modes inexactly, which shows on short axes.
INEXACT_FILTERS = ("reflect", "nearest") if scipy_version.startswith("1.17.") else ()


def random_image(draw, least_rank=1):
    rank = draw.integer(least_rank, 3)
    return draw.values(tuple(draw.length(2, 60 // rank**2 + 4) for _ in range(rank)))


def error_of(image, order, cval=0, reach=0):
    """A prefilter magnifies errors along each axis, and a coordinate up to `reach` is rounded."""
    size, gain = magnitude(image, cval), (order + 1) ** image.ndim
    return rounding(image.dtype, size, gain) + rounding(float, size, gain * reach)


def warp_case(draw, name, image, arguments, *, reach=0, shape=None, avoids=(), **options):
    """`avoids` names the modes and orders in which SciPy differs, as its rounding shows."""
    order, mode, cval = draw.pick(0, 1, 1, 2, 3, 3, 4, 5), draw.pick(*MODES), draw.option(2.0)
    options |= {"order": draw.option(order), "mode": mode, "prefilter": draw.chance(0.8)}
    output = draw.out(shape, image.dtype) if shape and draw.chance(0.25) else None

    def call(module, image, arguments, output):
        return getattr(module, name)(image, *arguments, output=output, cval=cval, **options)

    is_inexact = mode in INEXACT_FILTERS and order > 1 and options["prefilter"]
    theirs = draw.if_tame(scipy, unless=order in avoids or mode in avoids or is_inexact)
    error = error_of(image, order, cval, reach)
    return stand_in(call, ours, theirs, (image, arguments, output), error)


@holds
def test_map_coordinates(draw):
    image, shape = random_image(draw), (*draw.shape(1), draw.integer(0, 70))
    points = draw.points([range(n) for n in image.shape], shape, beyond=draw.pick(1, 40))
    return warp_case(draw, "map_coordinates", image, [np.moveaxis(points, -1, 0)], shape=shape)


@holds
def test_affine_transform(draw):
    image = random_image(draw)
    rank, shape = image.ndim, tuple(draw.length(1, 20) for _ in image.shape)
    layout = draw.pick((rank,), (rank, rank), (rank, rank), (rank, rank + 1))
    matrix = draw.coordinates([-0.37, 0.83], layout, draw.pick("float32", "float64"), beyond=0.5)
    offset = draw.coordinates([0.123], draw.pick((), (rank,)), "float64", beyond=3)
    options = {"output_shape": draw.option(shape), "reach": 20 * rank * magnitude(matrix, offset)}
    return warp_case(draw, "affine_transform", image, [matrix, offset], shape=shape, **options)


@holds
def test_shift(draw):
    image = random_image(draw)
    amounts = draw.coordinates([0, 1], draw.pick((), (image.ndim,)), beyond=5)
    reach = magnitude(amounts)
    return warp_case(draw, "shift", image, [amounts], shape=image.shape, reach=reach)


@holds
def test_zoom(draw):
    image = random_image(draw)
    factors = draw.option([draw.pick(1, 2, draw.rng.uniform(0.2, 2.5)) for _ in image.shape])
    grid_mode = draw.chance(0.5)
    # SciPy ignores grid_mode for complex input.
    avoids = MODES if grid_mode and image.dtype.kind == "c" else (0, "constant", "wrap")
    options = {"grid_mode": grid_mode, "avoids": avoids}
    return warp_case(draw, "zoom", image, [draw.pick(factors, factors[0])], **options)


@holds
def test_rotate(draw):
    image = random_image(draw, least_rank=2)
    angle = draw.option(draw.pick(90, -180, *draw.rng.uniform(-400, 400, 4)))
    axes = draw.option(draw.rng.permutation(image.ndim)[:2].tolist())
    options = {"reshape": draw.chance(0.5), "reach": max(image.shape), "avoids": (0,)}
    return warp_case(draw, "rotate", image, [angle, axes], **options)


@holds
def test_spline_filters(draw):
    image, order, mode = random_image(draw), draw.integer(2, 5), draw.pick(*MODES)
    name = draw.pick("spline_filter", "spline_filter1d")
    options = [order] + [draw.integer(-1, image.ndim - 1)] * (name == "spline_filter1d")
    dtype = np.result_type(image, draw.pick("float32", "float64"))
    output, options = draw.pick(dtype, draw.out(image.shape, dtype)), draw.option(options)

    def call(module, image, output):
        return getattr(module, name)(image, *options, output=output, mode=mode)

    error = error_of(image.astype(dtype), order)
    theirs = draw.if_tame(scipy, unless=mode in INEXACT_FILTERS)
    return stand_in(call, ours, theirs, (image, output), error)
