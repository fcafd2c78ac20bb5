"""A few NumPy routines, for every supported kind of array."""

from knotwork.numpy import polynomial
from knotwork.numpy._inspection import shape, who
from knotwork.numpy._piecewise import piecewise
from knotwork.numpy._reductions import argmax, argmin, max, mean, min, prod, sum
from knotwork.numpy._routines import polyval, sort_complex, trim_zeros

__all__ = [
    "argmax",
    "argmin",
    "max",
    "mean",
    "min",
    "piecewise",
    "polynomial",
    "polyval",
    "prod",
    "shape",
    "sort_complex",
    "sum",
    "trim_zeros",
    "who",
]
