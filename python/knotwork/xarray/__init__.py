"""Interpolation of xarray's DataArrays and Datasets.

``interp(obj, ...)`` stands in for ``obj.interp(...)``, on NumPy, CuPy or Dask data. It adds
periodic dimensions and the skipping of NaN, and does not need SciPy. `regrid` moves data to other
cells, and conserves its integral. `interp_along` moves columns to new levels.
"""

from knotwork import _extras

_extras.require("xarray", __name__)

from knotwork.xarray._along import interp_along
from knotwork.xarray._interp import interp, interp_like
from knotwork.xarray._regrid import regrid

__all__ = ["interp", "interp_along", "interp_like", "regrid"]
