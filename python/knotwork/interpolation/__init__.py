"""Stands in for EconForge's interpolation.py, on CPU and GPU arrays and inside ``@njit``."""

from importlib.util import find_spec as _find_spec

from knotwork.interpolation import splines as splines
from knotwork.interpolation._functions import interp, mlinterp
from knotwork.interpolation.splines import (
    CGrid,
    CubicSpline,
    CubicSplines,
    LinearSpline,
    LinearSplines,
    UCGrid,
    eval_cubic,
    eval_linear,
    eval_spline,
    extrap_options,
    filter_cubic,
    nodes,
    prefilter,
)
from knotwork.interpolation.splines.eval_cubic_numba import (
    vec_eval_cubic_spline_1,
    vec_eval_cubic_spline_2,
    vec_eval_cubic_spline_3,
    vec_eval_cubic_spline_4,
)

__all__ = [
    "CGrid",
    "CubicSpline",
    "CubicSplines",
    "LinearSpline",
    "LinearSplines",
    "UCGrid",
    "eval_cubic",
    "eval_linear",
    "eval_spline",
    "extrap_options",
    "filter_cubic",
    "interp",
    "mlinterp",
    "nodes",
    "prefilter",
    "vec_eval_cubic_spline_1",
    "vec_eval_cubic_spline_2",
    "vec_eval_cubic_spline_3",
    "vec_eval_cubic_spline_4",
]

if _find_spec("numba"):
    from knotwork.interpolation import _overloads as _overloads
