"""Stand-ins for ``scipy.interpolate``, on the CPU or a GPU.

- Values on an N-d grid: `RegularGridInterpolator`, `interpn`.
- Curves through 1-d data: `CubicSpline`, `CubicHermiteSpline`, `PchipInterpolator`,
  `Akima1DInterpolator`, `make_interp_spline`.
- Functions with known coefficients: `PPoly`, `NdPPoly`, `BSpline`, `NdBSpline`.

Arrays may be NumPy's, CuPy's, PyTorch's, JAX's or Numba's. A result is of the same library as the
points or, if those are numbers or lists, as the object's own arrays. PyTorch can differentiate a
call of a `PPoly` or an `NdPPoly` in ``c`` and in the points, and of a cubic fit in the points.
Everything else raises ``TypeError`` for a tensor that requires a gradient.
"""

from knotwork.scipy.interpolate._bspline import BSpline, make_interp_spline
from knotwork.scipy.interpolate._cubic import (
    Akima1DInterpolator,
    CubicHermiteSpline,
    CubicSpline,
    PchipInterpolator,
)
from knotwork.scipy.interpolate._nd_bspline import NdBSpline
from knotwork.scipy.interpolate._nd_ppoly import NdPPoly
from knotwork.scipy.interpolate._ppoly import PPoly
from knotwork.scipy.interpolate._regular_grid import RegularGridInterpolator, interpn

__all__ = [
    "Akima1DInterpolator",
    "BSpline",
    "CubicHermiteSpline",
    "CubicSpline",
    "NdBSpline",
    "NdPPoly",
    "PPoly",
    "PchipInterpolator",
    "RegularGridInterpolator",
    "interpn",
    "make_interp_spline",
]

# Pickles name the public module, so that the private ones are free to move.
for _name in __all__:
    globals()[_name].__module__ = __name__
