"""Differentiable operators for PyTorch."""

from knotwork import _extras

_extras.require("torch", __name__)

from knotwork.torch._affine_grid import affine_grid
from knotwork.torch._grid_sample import grid_sample
from knotwork.torch._interpolate import interpolate
from knotwork.torch._slice import slice

__all__ = ["affine_grid", "grid_sample", "interpolate", "slice"]
