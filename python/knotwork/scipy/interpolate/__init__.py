"""Stand-ins for ``scipy.interpolate``."""

from knotwork.scipy.interpolate._nd_ppoly import NdPPoly
from knotwork.scipy.interpolate._ppoly import PPoly

__all__ = ["NdPPoly", "PPoly"]

# Pickles name the public module, so that the private ones are free to move.
NdPPoly.__module__ = PPoly.__module__ = __name__
