"""Stand-ins for the interpolation in ``scipy.ndimage`` and ``cupyx.scipy.ndimage``.

`map_coordinates` samples an array at fractional indices, and describes the boundary modes.
`affine_transform`, `shift`, `zoom` and `rotate` resample the whole array. `spline_filter` and
`spline_filter1d` compute B-spline coefficients, so that several such calls can share them.

They take NumPy, CuPy, PyTorch, JAX and Numba arrays, and work on the input's device. PyTorch can
differentiate them. The four transforms give a lazy result for a Dask array.
"""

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
