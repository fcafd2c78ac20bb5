"""Stand-ins for the interpolation in ``scipy.ndimage`` and ``cupyx.scipy.ndimage``."""

from knotwork.scipy.ndimage._spline_filter import spline_filter, spline_filter1d
from knotwork.scipy.ndimage._warps import affine_transform, map_coordinates, rotate, shift, zoom

__all__ = [
    "affine_transform",
    "map_coordinates",
    "rotate",
    "shift",
    "spline_filter",
    "spline_filter1d",
    "zoom",
]
