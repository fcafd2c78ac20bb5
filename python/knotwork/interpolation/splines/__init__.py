"""Stands in for ``interpolation.splines``."""

from knotwork.interpolation._arguments import extrap_options
from knotwork.interpolation._classes import CubicSpline, CubicSplines, LinearSpline, LinearSplines
from knotwork.interpolation._functions import (
    eval_cubic,
    eval_linear,
    eval_spline,
    filter_cubic,
    prefilter,
)
from knotwork.interpolation._grids import CGrid, UCGrid, nodes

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
