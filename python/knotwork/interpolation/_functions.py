"""The functions as Python calls them.

A grid is a tuple of axes, each ``(low, high, count)`` or a sorted 1-d array. A table may have one
more axis than its grid, for several functions. ``points`` is one point, or has shape (N, d).
"""

from collections.abc import Sequence
from typing import Any, TypeAlias

import numpy as np

from knotwork import _core
from knotwork._arrays import Array, filled, shape_of
from knotwork._holes import refuse_holes
from knotwork.interpolation._arguments import check_degree, extrap_options, outside_of, slopes_of

Grid: TypeAlias = Sequence[tuple[float, float, int] | Array]

_LINEAR, _NEAREST = extrap_options.LINEAR.value, extrap_options.NEAREST.value


def filter_cubic(grid: Grid, V: Array, C: Array = None, /) -> Array:
    """Return the coefficients of the natural cubic spline through ``V``, or write them to ``C``."""
    return _fit("filter_cubic", grid, V, C)


def prefilter(grid: Grid, V: Array, out: Array = None, k: int = 3) -> Array:
    """Return what `eval_spline` takes for this ``k``: `filter_cubic`'s result, or ``V`` itself."""
    check_degree("prefilter", k)
    return V if k == 1 else _fit("prefilter", grid, V, out)


def _fit(call: str, grid: Grid, V: Array, out: Array) -> Array:
    V = filled(V, call, "the values")
    refuse_holes(call, V, "eval_linear")
    result = _core.fit_bare(call, grid, V, out)
    return result if out is None else None


def eval_linear(
    grid: Grid, C: Array, points: Array, out: Array = None, option: extrap_options | None = None, /
) -> Array:
    """Interpolate the values ``C`` linearly. ``option`` may also stand in the place of ``out``."""
    return _evaluate("eval_linear", grid, C, points, 1, out, option)


def eval_cubic(
    grid: Grid, C: Array, points: Array, out: Array = None, option: extrap_options | None = None, /
) -> Array:
    """Like `eval_linear`, for the coefficients that `filter_cubic` gives."""
    return _evaluate("eval_cubic", grid, C, points, 3, out, option)


def _evaluate(
    call: str, grid: Grid, C: Array, points: Array, k: int, out: Array, option: Any
) -> Array:
    if option is None and type(out) is extrap_options:
        out, option = None, out
    if option is not None and type(option) is not extrap_options:
        raise TypeError(f"{call}: the option must be one of extrap_options, but is {option!r}")
    outside = _LINEAR if option is None else option._value_
    result = _core.evaluate_bare(call, grid, C, points, k, outside, None, out, False)
    return result if out is None else None


def eval_spline(
    grid: Grid,
    C: Array,
    points: Array,
    out: Array = None,
    k: int = 1,
    diff: str = "None",
    extrap_mode: str = "linear",
) -> Array:
    """Evaluate a linear (``k=1``) or cubic (``k=3``) spline, or its derivatives.

    ``diff`` spells a tuple with orders of 0 or 1 for each axis, such as ``"((0,0),(1,0),(0,1))"``.
    The result gets a last axis for its entries, and is a tuple if it has no other.
    ``extrap_mode`` is ``"linear"``, ``"nearest"`` or ``"constant"``.
    """
    call = "eval_spline"
    check_degree(call, k)
    slopes, outside = slopes_of(str(diff), len(grid)), outside_of(extrap_mode)
    result = _core.evaluate_bare(call, grid, C, points, int(k), outside, slopes, out, False)
    if out is not None:
        return None
    is_tuple = slopes and isinstance(result, np.ndarray) and result.ndim == 1
    return tuple(result.tolist()) if is_tuple else result


def mlinterp(grid: Grid, c: Array, u: Array) -> Array:
    """Interpolate the values ``c`` linearly at ``u``, and extrapolate linearly."""
    return _core.evaluate_bare("mlinterp", grid, c, u, 1, _LINEAR, None, None, False)


def interp(*args: Array) -> Array:
    """``interp(x_1, ..., x_d, values, query)`` interpolates linearly, and clamps to the grid.

    The query is d numbers, one point, an array (N, d), or d 1-d arrays to combine in every way.
    """
    rank = 1
    if len(args) != 3:
        rank = next((i for i, array in enumerate(args) if len(shape_of(array)) > 1), 0)
    query = args[rank + 1 :]
    if rank == 0 or len(query) not in (1, rank):
        raise TypeError(
            "interp: the arguments must be d axes, values with d axes, and 1 or d more, but have "
            f"shapes {[shape_of(array) for array in args]}"
        )
    is_crossed = len(query) == rank > 1
    is_whole = len(query) < rank or (rank == 1 and _is_rows(query[0]))
    points = query[0] if is_whole else query
    return _core.evaluate_bare(
        "interp", args[:rank], args[rank], points, 1, _NEAREST, None, None, is_crossed
    )


def _is_rows(query: Array) -> bool:
    """On one axis, every element of any other query is a point."""
    if isinstance(query, float | tuple):
        return isinstance(query, tuple) and len(query) == 1
    return shape_of(query)[1:] == (1,)
