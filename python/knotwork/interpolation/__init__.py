"""Stands in for EconForge's interpolation.py, on CPU and GPU arrays and inside ``@njit``.

- Grids: `UCGrid`, `CGrid`, `nodes`.
- Multilinear interpolation: `interp`, `mlinterp`, `eval_linear`.
- Natural cubic splines: `filter_cubic` or `prefilter` to fit, and `eval_cubic` to evaluate.
- Derivatives of either: `eval_spline`.
- Objects that keep a grid and its values: `LinearSpline`, `LinearSplines`, `CubicSpline`,
  `CubicSplines`.

The functions that fit or evaluate also work in Numba's ``@njit`` code, on real arrays on the CPU.
Only that needs Numba. In a ``prange`` loop or under ``nogil=True``, where Numba loses exceptions, a
bad argument gives NaN instead. Nothing here is differentiable by PyTorch.
"""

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
