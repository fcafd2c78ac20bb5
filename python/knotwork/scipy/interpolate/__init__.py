"""Stand-ins for ``scipy.interpolate``."""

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
