"""From values to B-spline coefficients."""

from typing import Any

import numpy as np

from knotwork import _arrays, _core
from knotwork._arrays import Array
from knotwork._core import Boundary, Edge
from knotwork._holes import refuse_holes
from knotwork._steps import framework_of, refuse_out, tracer_of
from knotwork._steps import warp as steps
from knotwork._torch import compilable
from knotwork.scipy.ndimage._arguments import (
    asks_for_integers,
    boundary_of,
    degree_of,
    result_of,
    samples_of,
)

_EDGES = {Boundary.clamp: Edge.reflect, Boundary.reflect: Edge.reflect, Boundary.wrap: Edge.wrap}


@compilable
def spline_filter1d(
    input: Array, order: int = 3, axis: int = -1, output: Any = np.float64, mode: str = "mirror"
) -> Array:
    """Return the coefficients of the B-splines through each line along ``axis``.
    Stands in for ``scipy.ndimage.spline_filter1d``.

    `spline_filter` does this along every axis. PyTorch can differentiate the result.

    Parameters
    ----------
    input
        The samples, real or complex.
    order
        The degree of the B-spline, from 0 to 5. Orders 0 and 1 only copy the samples.
    axis
        The axis to filter along.
    output
        The result's dtype, or an array to write to. None means the input's dtype.
    mode
        The boundary mode that the coefficients will be sampled with; see `map_coordinates`.

    Returns
    -------
    array
        Of the input's shape.

    Raises
    ------
    RuntimeError
        If ``order`` is out of range, ``mode`` is unknown, or ``output`` has the wrong shape.
    ValueError
        If a sample is NaN, inf or masked, which the filter would spread. On a GPU, this is raised
        only for integer output.
    numpy.exceptions.AxisError
        If ``axis`` is out of range.

    Examples
    --------
    A cubic weighs three coefficients by 1/6, 4/6 and 1/6, so (1 + 4 * 7 + 1) / 6 gives back the 5.

    >>> from knotwork.scipy.ndimage import spline_filter1d
    >>> spline_filter1d([[3, 5, 3], [2, 2, 2]]).round(9).tolist()
    [[1.0, 7.0, 1.0], [2.0, 2.0, 2.0]]
    """
    call = "spline_filter1d"
    degree = degree_of(call, order)
    axes = [_arrays.to_int(axis, call, "axis")] if degree > 1 else []
    if any(abs(axis) >= 2**31 for axis in axes):
        raise np.exceptions.AxisError(axis, len(_arrays.shape_of(input)), call)
    return _filter(call, input, degree, axes, output, mode)


@compilable
def spline_filter(
    input: Array, order: int = 3, output: Any = np.float64, mode: str = "mirror"
) -> Array:
    """Return the coefficients of the B-spline through ``input``, for ``prefilter=False``.
    Stands in for ``scipy.ndimage.spline_filter``.

    To sample one array many times, filter it once. Under ``"nearest"`` and ``"grid-constant"``
    that gives other values near the edges than ``prefilter=True``, which pads the array first.
    PyTorch can differentiate the result.

    Parameters
    ----------
    input
        The samples, real or complex.
    order
        The degree of the B-spline, from 2 to 5.
    output
        The result's dtype, or an array to write to. None means the input's dtype.
    mode
        The boundary mode that the coefficients will be sampled with; see `map_coordinates`.

    Returns
    -------
    array
        Of the input's shape.

    Raises
    ------
    RuntimeError
        If ``order`` is out of range, ``mode`` is unknown, or ``output`` has the wrong shape.
    ValueError
        If a sample is NaN, inf or masked, which the filter would spread. On a GPU, this is raised
        only for integer output.

    Examples
    --------
    >>> from knotwork.scipy.ndimage import map_coordinates, spline_filter
    >>> coefficients = spline_filter([3, 5, 3])
    >>> coefficients.round(9).tolist()
    [1.0, 7.0, 1.0]
    >>> map_coordinates(coefficients, [[0, 0.5, 1]], prefilter=False).round(9).tolist()
    [3.0, 4.0, 5.0]
    """
    call = "spline_filter"
    return _filter(call, input, degree_of(call, order, least=2), [], output, mode)


def _filter(call: str, input: Array, degree: int, axes: list[int], output: Any, mode: str) -> Array:
    edge = _EDGES.get(boundary_of(call, mode), Edge.mirror)
    options = _core.SplineFilterOptions(degree, edge, axes)
    input = samples_of(call, input, output)
    dtype, out = result_of(call, input, output, _arrays.shape_of(input))
    if degree > 1:
        linear = "the samples themselves, at order 1"
        refuse_holes(call, input, linear, to_integers=asks_for_integers(call, output))
    if framework := tracer_of(input):
        refuse_out(call, out)
        return steps.spline_filter(framework, call, input, options, dtype)
    if out is None and _arrays.wants_gradient(input):
        return steps.spline_filter(framework_of(input), call, input, options, dtype)
    return _core.spline_filter(input, options, dtype, out)
