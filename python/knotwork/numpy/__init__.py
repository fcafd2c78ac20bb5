"""A few NumPy routines that also take CuPy, PyTorch, JAX and Numba arrays, on their own device.

- Reductions: `sum`, `prod`, `mean`, `min`, `max`, `argmin` and `argmax`.
- Others: `interp`, `piecewise`, `polyval`, `sort_complex`, `trim_zeros`, `shape` and `who`.
- `polynomial` has parts of ``numpy.polynomial``.

Results come from the library of the input. None is differentiable, so a call that would compute
with a tensor that requires a gradient raises TypeError. So do most calls for masked elements.
"""

from knotwork.numpy import polynomial
from knotwork.numpy._inspection import shape, who
from knotwork.numpy._interp import interp
from knotwork.numpy._piecewise import piecewise
from knotwork.numpy._reductions import argmax, argmin, max, mean, min, prod, sum
from knotwork.numpy._routines import polyval, sort_complex, trim_zeros

__all__ = [
    "argmax",
    "argmin",
    "interp",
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
