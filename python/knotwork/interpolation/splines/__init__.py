"""Stands in for ``interpolation.splines``.

It has the grids, the functions that fit and evaluate splines, and the spline classes. All are also
in `knotwork.interpolation`, which gives an overview.
"""

from knotwork.interpolation._arguments import extrap_options
from knotwork.interpolation._cubic_splines import CubicSpline, CubicSplines
from knotwork.interpolation._functions import (
    eval_cubic,
    eval_linear,
    eval_spline,
    filter_cubic,
    prefilter,
)
from knotwork.interpolation._grids import CGrid, UCGrid, nodes
from knotwork.interpolation._linear_splines import LinearSpline, LinearSplines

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
    "nodes",
    "prefilter",
]

# Pickles name the public module, so that the private ones are free to move.
for _class in (CubicSpline, CubicSplines, LinearSpline, LinearSplines, extrap_options):
    _class.__module__ = __name__
