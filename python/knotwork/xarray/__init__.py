"""Interpolation of xarray's DataArrays and Datasets."""

from knotwork import _extras

_extras.require("xarray", __name__)

from knotwork.xarray._interp import interp

__all__ = ["interp"]
