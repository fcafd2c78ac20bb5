"""Interpolation of xarray's DataArrays and Datasets."""

from knotwork import _extras

_extras.require("xarray", __name__)

from knotwork.xarray._interp import interp  # noqa: E402

__all__ = ["interp"]
