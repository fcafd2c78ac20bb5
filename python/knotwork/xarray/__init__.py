"""Interpolation of xarray's DataArrays and Datasets.

``interp(obj, ...)`` stands in for ``obj.interp(...)``, on NumPy, CuPy or Dask data. It adds
periodic dimensions and the skipping of NaN, and does not need SciPy.
"""

from knotwork import _extras

_extras.require("xarray", __name__)

from knotwork.xarray._interp import interp

__all__ = ["interp"]
