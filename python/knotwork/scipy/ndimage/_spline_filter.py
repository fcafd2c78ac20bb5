"""From values to B-spline coefficients."""

from typing import Any

import numpy as np

from knotwork import _arrays, _core
from knotwork._arrays import Array
from knotwork._holes import refuse_holes
from knotwork._warp import Boundary
from knotwork.scipy.ndimage._arguments import (
    asks_for_integers,
    boundary_of,
    degree_of,
    result_of,
    samples_of,
)

_EDGES = {Boundary.CLAMP: "reflect", Boundary.REFLECT: "reflect", Boundary.WRAP: "wrap"}


def spline_filter1d(
    input: Array, order: int = 3, axis: int = -1, output: Any = np.float64, mode: str = "mirror"
) -> Array:
    """Return the coefficients of the B-splines through each line along ``axis``."""
    call = "spline_filter1d"
    degree = degree_of(call, order)
    axes = [_arrays.to_int(axis, call, "axis")] if degree > 1 else []
    if any(abs(axis) >= 2**31 for axis in axes):
        raise np.exceptions.AxisError(axis, len(_arrays.shape_of(input)), call)
    return _filter(call, input, degree, axes, output, mode)


def spline_filter(
    input: Array, order: int = 3, output: Any = np.float64, mode: str = "mirror"
) -> Array:
    """Return the coefficients of the B-spline through ``input``, for ``prefilter=False``."""
    call = "spline_filter"
    return _filter(call, input, degree_of(call, order, least=2), [], output, mode)


def _filter(call: str, input: Array, degree: int, axes: list[int], output: Any, mode: str) -> Array:
    edge = _EDGES.get(boundary_of(call, mode), "mirror")
    input = samples_of(call, input, output)
    dtype, out = result_of(call, input, output, _arrays.shape_of(input))
    if degree > 1:
        linear = "the samples themselves, at order 1"
        refuse_holes(call, input, linear, to_integers=asks_for_integers(call, output))
    if out is None and _arrays.wants_gradient(input):
        from knotwork.torch import _ndimage

        return _ndimage.spline_filter(call, input, degree, edge, axes, dtype)
    return _core.spline_filter(input, degree, edge, axes, False, dtype, out)
