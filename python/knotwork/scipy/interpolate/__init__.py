"""Stand-ins for ``scipy.interpolate``, on the CPU or a GPU.

- Values on an N-d grid: `RegularGridInterpolator`, `interpn`.
- Curves through 1-d data: `CubicSpline`, `CubicHermiteSpline`, `PchipInterpolator`,
  `Akima1DInterpolator`, `make_interp_spline`, `interp1d`, `pchip_interpolate`.
- Curves near noisy data: `make_lsq_spline`, `make_smoothing_spline`, `make_splrep`.
- FITPACK's interface: `splrep`, `splev`, `splder`, `splantider`, `splint`, the three
  `UnivariateSpline` classes, `RectBivariateSpline`.
- Functions with known coefficients: `PPoly`, `NdPPoly`, `BPoly`, `BSpline`, `NdBSpline`.

Arrays may be NumPy's, CuPy's, PyTorch's, JAX's or Numba's. A result is of the same library as the
points or, if those are numbers or lists, as the object's own arrays. PyTorch can differentiate a
call of a `PPoly` or an `NdPPoly` in ``c`` and in the points, and of a cubic fit in the points.
Everything else raises ``TypeError`` for a tensor that requires a gradient.
"""

from typing import NoReturn

from knotwork.scipy.interpolate._absent import missing
from knotwork.scipy.interpolate._bpoly import BPoly
from knotwork.scipy.interpolate._bspline import BSpline, make_interp_spline
from knotwork.scipy.interpolate._cubic import (
    Akima1DInterpolator,
    CubicHermiteSpline,
    CubicSpline,
    PchipInterpolator,
    pchip_interpolate,
)
from knotwork.scipy.interpolate._interp1d import interp1d
from knotwork.scipy.interpolate._nd_bspline import NdBSpline
from knotwork.scipy.interpolate._nd_ppoly import NdPPoly
from knotwork.scipy.interpolate._ppoly import PPoly
from knotwork.scipy.interpolate._rect_spline import RectBivariateSpline
from knotwork.scipy.interpolate._regular_grid import RegularGridInterpolator, interpn
from knotwork.scipy.interpolate._smoothing import (
    make_lsq_spline,
    make_smoothing_spline,
    make_splrep,
)
from knotwork.scipy.interpolate._tck import splantider, splder, splev, splint, splrep
from knotwork.scipy.interpolate._univariate_spline import (
    InterpolatedUnivariateSpline,
    LSQUnivariateSpline,
    UnivariateSpline,
)

__all__ = [
    "Akima1DInterpolator",
    "BPoly",
    "BSpline",
    "CubicHermiteSpline",
    "CubicSpline",
    "InterpolatedUnivariateSpline",
    "LSQUnivariateSpline",
    "NdBSpline",
    "NdPPoly",
    "PPoly",
    "PchipInterpolator",
    "RectBivariateSpline",
    "RegularGridInterpolator",
    "UnivariateSpline",
    "interp1d",
    "interpn",
    "make_interp_spline",
    "make_lsq_spline",
    "make_smoothing_spline",
    "make_splrep",
    "pchip_interpolate",
    "splantider",
    "splder",
    "splev",
    "splint",
    "splrep",
]

# Pickles name the public module, so that the private ones are free to move.
for _name in __all__:
    globals()[_name].__module__ = __name__


def __getattr__(name: str) -> NoReturn:
    raise missing(__name__, name)
