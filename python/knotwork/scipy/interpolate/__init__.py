"""Stand-ins for ``scipy.interpolate``."""

from knotwork.scipy.interpolate._nd_ppoly import NdPPoly
from knotwork.scipy.interpolate._ppoly import PPoly
from knotwork.scipy.interpolate._regular_grid import RegularGridInterpolator, interpn

__all__ = ["NdPPoly", "PPoly", "RegularGridInterpolator", "interpn"]

# Pickles name the public module, so that the private ones are free to move.
NdPPoly.__module__ = PPoly.__module__ = RegularGridInterpolator.__module__ = __name__
