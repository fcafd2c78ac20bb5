"""Interpolates one array that is in memory: a whole variable, or a block of one.

``dims`` names the axes of the values, with `Old` for each that is interpolated, and ``wanted``
those of the result.
"""

import math
from collections.abc import Hashable, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from knotwork._arrays import Array, without_device
from knotwork._grid import Uniform
from knotwork._interpolator import Interpolator
from knotwork.scipy.interpolate import Akima1DInterpolator, NdPPoly
from knotwork.xarray._axis import Axis, Names, Nodes, Old, aligned, beside, is_on_gpu, reach
from knotwork.xarray._options import CALL, Options


def float_type(dtype: np.dtype[Any]) -> np.dtype[Any]:
    return dtype.newbyteorder("=") if dtype.kind in "fc" else np.dtype(float)


def of_numbers(
    name: Hashable,
    options: Options,
    dims: Names,
    wanted: Names,
    values: Array,
    axes: Sequence[Axis],
) -> Array:
    dtype = float_type(values.dtype)
    if values.dtype.kind in "iu":
        values = values.astype(dtype)
    elif options.is_akima or (len(axes) > 1 and not options.is_local and options.method != "pchip"):
        _refuse_holes(name, dims, values, axes)
    result = _in_stages(options, dims, wanted, values, axes).astype(dtype, copy=False)
    for axis in (axis for axis in axes if axis.is_bounded):
        for fill, is_beyond, end in zip(
            options.fills, (np.less, np.greater), reach(axis.nodes), strict=True
        ):
            if options.is_akima or fill == fill:  # an Interpolator has left NaN there
                where = beside(result, is_beyond(aligned(axis.points, axis.dims, wanted), end))
                np.copyto(result, fill if fill.imag else fill.real, where=where)
    return result


def _refuse_holes(name: Hashable, dims: Names, values: Array, axes: Sequence[Axis]) -> None:
    """Raise for NaN or inf, which a fit would spread over its whole surface.

    A surface that is all NaN, as an ocean field is over land, is let through and gives NaN.
    """
    is_sound = np.isfinite(values)
    if is_sound.all():
        return
    along = tuple(dims.index(Old(axis.dim)) for axis in axes)
    is_sound = is_sound | np.isnan(values).all(along, keepdims=True)
    if not is_sound.all():
        raise ValueError(
            f"{CALL}: a spline fit needs finite values, but one of "
            f"{'the data' if name is None else repr(name)} along "
            f"{' and '.join(repr(axis.dim) for axis in axes)} is {values[~is_sound][0]}; "
            "fill it in first, or use the linear method with skipna"
        )


def of_times(
    name: Hashable,
    options: Options,
    dims: Names,
    wanted: Names,
    values: Array,
    axes: Sequence[Axis],
) -> Array:
    """Interpolate times as floats, counted from the middle of their range to limit rounding."""
    valid = values[~np.isnat(values)].astype(np.int64)
    # An even origin makes round-half-to-even give the same times in every block.
    middle = (int(valid.min()) + int(valid.max())) // 4 * 2 if valid.size else 0
    ticks = np.where(np.isnat(values), np.nan, values.astype(np.int64) - middle)
    options = replace(options, fills=(math.nan, math.nan))
    found = of_numbers(name, options, dims, wanted, ticks, axes)
    return _sum_or_nat(np.rint(found), middle).view(values.dtype.newbyteorder("="))


def _sum_or_nat(ticks: Array, origin: int) -> Array:
    """Return ``ticks + origin`` as int64, or NaT's code where that overflows or is NaN.

    High and low 32-bit words are added separately, since float64 holds each of those exactly.
    """
    half = 2**32
    with np.errstate(invalid="ignore", over="ignore"):
        high, low = np.divmod(ticks, half)
        carry, low = np.divmod(low + origin % half, half)
        high = high + carry + origin // half
        total = high.astype(np.int64) * half + low.astype(np.int64)
    return np.where((high >= -half // 2) & (high < half // 2), total, np.iinfo(np.int64).min)


def of_labels(
    dtype: np.dtype[Any],
    options: Options,
    dims: Names,
    wanted: Names,
    values: Array,
    axes: Sequence[Axis],
) -> Array:
    """Pick values of any dtype, by nearest interpolation of their flat indices."""
    positions = beside(values, np.arange(values.size, dtype=float)).reshape(values.shape)
    found = _in_stages(options, dims, wanted, positions, axes)
    is_gap = np.isnan(found.ravel())
    picked = values.ravel()[np.where(is_gap, 0, found.ravel()).astype(int)].astype(
        dtype, copy=False
    )
    if dtype.kind in "fO":
        picked[is_gap] = np.nan
    return picked.reshape(found.shape)


def is_outer(axis: Axis, axes: Sequence[Axis], dims: Names = ()) -> bool:
    """Return whether the points share no dimension with other points, nor any of ``dims``."""
    taken = {dim for other in axes if other is not axis for dim in other.dims}
    return taken.union(dims).isdisjoint(axis.dims)


def _in_stages(
    options: Options, dims: Names, wanted: Names, values: Array, axes: Sequence[Axis]
) -> Array:
    """Interpolate outer-product and pointwise axes in turn, if that gives the same result.

    The group that leaves the smaller intermediate array goes first.
    """
    outer = [axis for axis in axes if is_outer(axis, axes, dims)]
    pointwise = [axis for axis in axes if not is_outer(axis, axes, dims)]
    stages = [axes]
    if outer and pointwise and not options.skipna and options.method != "pchip":
        stages = sorted([outer, pointwise], key=_growth)
    for stage in stages:
        values, dims = _contract(options, dims, values, stage)
    return aligned(values, dims, wanted)


def _sizes(axes: Sequence[Axis]) -> dict[Any, int]:
    """Return the dimensions of the points."""
    return {dim: n for axis in axes for dim, n in zip(axis.dims, axis.points.shape, strict=True)}


def _growth(axes: Sequence[Axis]) -> float:
    return math.prod(_sizes(axes).values()) / math.prod(len(axis.nodes) for axis in axes)


def _contract(
    options: Options, dims: Names, values: Array, axes: Sequence[Axis]
) -> tuple[Array, Names]:
    """Return the result of one call to the library, and its dimensions."""
    if options.method != "pchip":  # whose result depends on the order of its axes
        axes = sorted(axes, key=lambda axis: dims.index(Old(axis.dim)))
    sizes = _sizes(axes)
    new = tuple(sizes)
    # Where points and values share a dimension, each point reads its own position along it.
    shared = {dim: np.arange(sizes[dim], dtype=float) for dim in dims if dim in sizes}
    on_grid = not shared and len(new) == sum(len(axis.dims) for axis in axes)
    grid_dims = (*(Old(axis.dim) for axis in axes), *shared)
    others = [dim for dim in dims if dim not in grid_dims]

    # With many scattered points, it pays to copy the values so that the other dimensions are last.
    gathers = not on_grid and bool(others) and not shared and _growth(axes) > 0.25
    start = 0 if gathers or options.is_akima else min(map(dims.index, grid_dims))
    values = aligned(values, dims, (*others[:start], *grid_dims, *others[start:]))
    shape = (*values.shape[:start], *sizes.values(), *values.shape[start + len(grid_dims) :])
    result_dims = (*others[:start], *new, *others[start:])
    if 0 in shape:
        return np.empty_like(values, shape=shape), result_dims

    grid: list[Any] = [*(axis.nodes for axis in axes), *shared.values()]
    points = [aligned(axis.points, axis.dims, new) for axis in axes]
    points += [aligned(line, (dim,), new) for dim, line in shared.items()]
    points = [item.ravel() if on_grid else item for item in points]
    points = [beside(values, x) if is_on_gpu(x) else without_device(x) for x in points]

    if options.is_akima and len(grid[0]) > 1:
        return _akima(options.method, grid, values)(tuple(points)).reshape(shape), result_dims
    if options.method == "nearest" and not on_grid:
        # A tie goes to the higher index, which on reversed axes is SciPy's lower coordinate.
        grid = [nodes[::-1] for nodes in grid]
        values = np.flip(values, tuple(range(start, start + len(grid))))
    elif not on_grid:
        grid = [_uniform_if_even(nodes) for nodes in grid]
    method = "nearest" if options.method == "zero" or options.is_akima else options.method
    make = partial(
        Interpolator,
        grid,
        method=[method] * len(axes) + ["nearest"] * len(shared),
        outside=["extend" if axis.extends else "fill" for axis in axes] + ["clamp"] * len(shared),
        fill=complex(math.nan, math.nan) if values.dtype.kind == "c" else math.nan,
        period=[axis.period for axis in axes] + [None] * len(shared),
        skipna=options.skipna,
        axis=start,
        copy=gathers,
    )
    checks = not options.is_local and (any(axis.period for axis in axes) or _is_huge(values))
    if checks and not (is_finite := np.isfinite(values)).all():
        # Check the period's seam and overflow with holed splines zeroed, since NaN would raise too.
        is_whole = is_finite.all(tuple(range(start, start + len(axes))), keepdims=True)
        make(np.where(is_whole, values, 0))
        checks = False
    f = make(values, check=checks)
    return (f.on_grid(*points) if on_grid else f(tuple(points))).reshape(shape), result_dims


def _is_huge(values: Array) -> bool:
    """Return whether a fit might overflow, as beside the least float64, a common no-data value."""
    if values.dtype != float or is_on_gpu(values):
        return False
    return bool(max(-np.fmin.reduce(values, None), np.fmax.reduce(values, None)) > 2.0**800)


def _uniform_if_even(nodes: Nodes) -> Nodes | Uniform:
    """Return evenly spaced float64 nodes as a `Uniform`, which needs no search.

    Narrower dtypes stay arrays: a point within one ulp of that dtype beyond an end is inside.
    """
    ends = float(nodes[0]), float(nodes[-1]), len(nodes)
    is_even = len(nodes) > 2 and nodes.dtype == float and (nodes == np.linspace(*ends)).all()
    return Uniform(*ends) if is_even else nodes


def _akima(method: Any, grid: list[Array], values: Array) -> NdPPoly:
    """Return Akima's cubic along the first axis, constant about each node of the others."""
    nodes, *shared = grid
    pieces = Akima1DInterpolator(nodes, values, method=method).c
    constant = pieces[(slice(None), *[None] * len(shared))]
    return NdPPoly(constant, [nodes, *(np.arange(len(line) + 1.0) for line in shared)])
