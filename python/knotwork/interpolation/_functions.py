"""The functions as Python calls them. ``_overloads.py`` has their forms for ``@njit`` code."""

from collections.abc import Sequence
from typing import Any, TypeAlias

import numpy as np

from knotwork import _core
from knotwork._arrays import Array, filled, shape_of
from knotwork._holes import refuse_holes
from knotwork.interpolation._arguments import check_degree, extrap_options, outside_of, slopes_of

Grid: TypeAlias = Sequence[tuple[float, float, int] | Array]

_LINEAR, _NEAREST = extrap_options.LINEAR.value, extrap_options.NEAREST.value
_OPTIONS = {
    (degree, option.value): _core.OneShotOptions(degree, _core.Outside(option.value))
    for degree in (1, 3)
    for option in extrap_options
}


def filter_cubic(grid: Grid, V: Array, C: Array = None, /) -> Array:
    """Fit the natural cubic spline through values on a uniform grid, for `eval_cubic`.

    It also works in ``@njit`` code.

    Parameters
    ----------
    grid
        A tuple of d uniform axes ``(low, high, count)``, as from `UCGrid`.
    V
        Finite values of shape (count_1, ..., count_d), or with one more axis for several functions.
    C
        A floating array of the result's shape, to write to.

    Returns
    -------
    array or None
        The B-spline coefficients, in float64 or complex128, with two more entries than ``V`` along
        each axis of the grid. None if ``C`` is given.

    Raises
    ------
    ValueError
        If an axis is an array, the shapes disagree, or values on the CPU are not finite.
    TypeError
        If ``C`` is not a floating array, or ``V`` requires a gradient.

    Examples
    --------
    >>> from knotwork.interpolation import UCGrid, filter_cubic
    >>> filter_cubic(UCGrid((0, 2, 3)), [20, 30, 40]).round(9).tolist()
    [10.0, 20.0, 30.0, 40.0, 50.0]
    """
    return _fit("filter_cubic", grid, V, C)


def prefilter(grid: Grid, V: Array, out: Array = None, k: int = 3) -> Array:
    """Turn values on a grid into the coefficients that `eval_spline` takes for degree ``k``.

    It also works in ``@njit`` code.

    Parameters
    ----------
    grid
        A tuple of d axes, which for a cubic must be ``(low, high, count)``.
    V
        Values of shape (count_1, ..., count_d), or with one more axis for several functions.
    out
        A floating array to write a cubic's coefficients to. It is ignored if ``k`` is 1.
    k
        The degree, 1 or 3.

    Returns
    -------
    array or None
        ``V`` itself if ``k`` is 1. Otherwise what `filter_cubic` gives, or None with ``out``.

    Raises
    ------
    ValueError
        If ``k`` is not 1 or 3. For a cubic, also if an axis is an array, the shapes disagree, or
        values on the CPU are not finite.

    Examples
    --------
    >>> from knotwork.interpolation import UCGrid, eval_spline, prefilter
    >>> grid = UCGrid((0, 2, 3))
    >>> round(eval_spline(grid, prefilter(grid, [20, 30, 40], k=3), [0.5], k=3), 9)
    25.0
    """
    check_degree("prefilter", k)
    return V if k == 1 else _fit("prefilter", grid, V, out)


def _fit(call: str, grid: Grid, V: Array, out: Array) -> Array:
    V = filled(V, call, "the values")
    refuse_holes(call, V, "eval_linear")
    result = _core.fit_one_shot(call, grid, V, out)
    return result if out is None else None


def eval_linear(
    grid: Grid, C: Array, points: Array, out: Array = None, option: extrap_options | None = None, /
) -> Array:
    """Interpolate values on a grid multilinearly.

    It also works in ``@njit`` code.

    Parameters
    ----------
    grid
        A tuple of d axes, each a tuple ``(low, high, count)`` or a sorted 1-d array of nodes.
    C
        Values of shape (count_1, ..., count_d), or with one more axis for several functions.
    points
        One point of d coordinates, or an array of shape (N, d).
    out
        A floating array of the result's shape, to write to.
    option
        What a point beyond the grid gives: one of `extrap_options`, by default ``LINEAR``, which
        continues the tangent. It may also be passed in the place of ``out``.

    Returns
    -------
    float, array or None
        float64 or complex128: a number for one point or else shape (N,), with a last axis more for
        several functions. None if ``out`` is given.

    Raises
    ------
    ValueError
        If an axis is not sorted, or the shapes disagree.
    TypeError
        If ``option`` is not one of `extrap_options`, ``out`` is not a floating array, or an array
        requires a gradient.

    Examples
    --------
    >>> from knotwork.interpolation import UCGrid, eval_linear, extrap_options
    >>> grid, values = UCGrid((0, 1, 2), (0, 2, 2)), [[0, 2], [10, 12]]  # 10 * x + y
    >>> eval_linear(grid, values, [[0.5, 1], [2, 0]]).tolist()
    [6.0, 20.0]
    >>> eval_linear(grid, values, [2, 0], extrap_options.NEAREST)
    10.0
    """
    return _evaluate("eval_linear", grid, C, points, 1, out, option)


def eval_cubic(
    grid: Grid, C: Array, points: Array, out: Array = None, option: extrap_options | None = None, /
) -> Array:
    """Evaluate a cubic spline on a uniform grid, from the coefficients that `filter_cubic` gives.

    It also works in ``@njit`` code.

    Parameters
    ----------
    grid
        A tuple of d uniform axes ``(low, high, count)``, as from `UCGrid`.
    C
        Coefficients of shape (count_1 + 2, ..., count_d + 2), or with one more axis for several
        functions.
    points
        One point of d coordinates, or an array of shape (N, d).
    out
        A floating array of the result's shape, to write to.
    option
        What a point beyond the grid gives: one of `extrap_options`, by default ``LINEAR``, which
        continues the tangent. It may also be passed in the place of ``out``.

    Returns
    -------
    float, array or None
        float64 or complex128: a number for one point or else shape (N,), with a last axis more for
        several functions. None if ``out`` is given.

    Raises
    ------
    ValueError
        If an axis is an array, or the shapes disagree, as they do if ``C`` is the values.
    TypeError
        If ``option`` is not one of `extrap_options`, ``out`` is not a floating array, or an array
        requires a gradient.

    Examples
    --------
    >>> from knotwork.interpolation import UCGrid, eval_cubic, filter_cubic
    >>> grid = UCGrid((0, 2, 3))
    >>> coefficients = filter_cubic(grid, [20, 30, 40])
    >>> eval_cubic(grid, coefficients, [[0.5], [3]]).round(9).tolist()
    [25.0, 50.0]
    """
    return _evaluate("eval_cubic", grid, C, points, 3, out, option)


def _evaluate(
    call: str, grid: Grid, C: Array, points: Array, k: int, out: Array, option: Any
) -> Array:
    if option is None and type(out) is extrap_options:
        out, option = None, out
    if option is not None and type(option) is not extrap_options:
        raise TypeError(f"{call}: the option must be one of extrap_options, but is {option!r}")
    outside = _LINEAR if option is None else option._value_
    result = _core.evaluate_one_shot(call, grid, C, points, _OPTIONS[k, outside], None, out, False)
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
    """Evaluate a linear or cubic spline on a grid, or its derivatives.

    It also works in ``@njit`` code, where each ``k``, ``diff`` and ``extrap_mode`` compiles anew.

    Parameters
    ----------
    grid
        A tuple of d axes, each ``(low, high, count)`` or, if ``k`` is 1, a sorted 1-d array.
    C
        The values if ``k`` is 1, and the coefficients from `prefilter` if it is 3. It may have one
        more axis than the grid, for several functions.
    points
        One point of d coordinates, or an array of shape (N, d).
    out
        A floating array of the result's shape, to write to.
    k
        The degree, 1 or 3.
    diff
        ``"None"`` for the values alone, or a string that spells a tuple of derivatives, each with
        an order of 0 or 1 for every axis. ``"((0,0),(1,0),(0,1))"`` is a 2-d value and gradient.
    extrap_mode
        Beyond the grid, ``"linear"`` continues the tangent, ``"nearest"`` gives the value at the
        edge, and ``"constant"`` gives 0.

    Returns
    -------
    float, tuple, array or None
        float64 or complex128, with an axis for each of these that there is: the N points, several
        functions, and the entries of ``diff``. With none it is a number. With only the last, a
        NumPy result becomes a tuple. None if ``out`` is given.

    Raises
    ------
    ValueError
        If ``k``, ``diff`` or ``extrap_mode`` is none of the above, an axis does not suit ``k``, or
        the shapes disagree.
    TypeError
        If ``out`` is not a floating array, or an array requires a gradient.

    Examples
    --------
    >>> from knotwork.interpolation import UCGrid, eval_spline
    >>> grid, values = UCGrid((0, 1, 2), (0, 2, 2)), [[0, 2], [10, 12]]  # 10 * x + y
    >>> eval_spline(grid, values, [0.5, 1], diff="((0,0),(1,0),(0,1))")
    (6.0, 10.0, 1.0)
    """
    call = "eval_spline"
    check_degree(call, k)
    slopes, outside = slopes_of(str(diff), len(grid)), outside_of(extrap_mode)
    result = _core.evaluate_one_shot(
        call, grid, C, points, _OPTIONS[int(k), outside], slopes, out, False
    )
    if out is not None:
        return None
    is_tuple = slopes and isinstance(result, np.ndarray) and result.ndim == 1
    return tuple(result.tolist()) if is_tuple else result


def mlinterp(grid: Grid, c: Array, u: Array) -> Array:
    """Interpolate values on a grid multilinearly, and extrapolate linearly beyond it.

    It also works in ``@njit`` code.

    Parameters
    ----------
    grid
        A tuple of d axes, each a tuple ``(low, high, count)`` or a sorted 1-d array of nodes.
    c
        Values of shape (count_1, ..., count_d), or with one more axis for several functions.
    u
        One point of d coordinates, or an array of shape (N, d).

    Returns
    -------
    float or array
        float64 or complex128: a number for one point or else shape (N,), with a last axis more for
        several functions.

    Raises
    ------
    ValueError
        If an axis is not sorted, or the shapes disagree.
    TypeError
        If an array requires a gradient.

    Examples
    --------
    >>> from knotwork.interpolation import mlinterp
    >>> mlinterp(([0, 1, 3],), [0, 10, 30], [[2], [4]]).tolist()
    [20.0, 40.0]
    """
    return _core.evaluate_one_shot("mlinterp", grid, c, u, _OPTIONS[1, _LINEAR], None, None, False)


def interp(*args: Array) -> Array:
    """``interp(x_1, ..., x_d, values, query)`` interpolates linearly, and clamps to the grid.

    It also works in ``@njit`` code, where at most two arrays of coordinates combine.

    Parameters
    ----------
    *args
        First the sorted nodes of each of the d axes, then the values at them, and then the query.
        That is d numbers; or one point, or an array of shape (N, d); or d 1-d arrays of
        coordinates, which are combined in every way. If d is 1, it may be an array of any shape.

    Returns
    -------
    float or array
        float64 or complex128: a number for one point, shape (N,) for N points, and an axis for each
        array of coordinates. A last axis of ``values`` over several functions stays last.

    Raises
    ------
    TypeError
        If the arguments do not follow that pattern, or an array requires a gradient.
    ValueError
        If an axis is not sorted, or the shapes disagree.

    Examples
    --------
    >>> from knotwork.interpolation import interp
    >>> interp([0, 1, 3], [0, 10, 30], [2, 4]).tolist()
    [20.0, 30.0]
    >>> interp([0, 1], [0, 2], [[0, 2], [10, 12]], [0.5, 1], [0, 1, 2]).tolist()  # 10 * x + y
    [[5.0, 6.0, 7.0], [10.0, 11.0, 12.0]]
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
    return _core.evaluate_one_shot(
        "interp", args[:rank], args[rank], points, _OPTIONS[1, _NEAREST], None, None, is_crossed
    )


def _is_rows(query: Array) -> bool:
    """Whether a query on one axis is ``(x,)`` or has shape (N, 1), not one point per element."""
    if isinstance(query, float | tuple):
        return isinstance(query, tuple) and len(query) == 1
    return shape_of(query)[1:] == (1,)
