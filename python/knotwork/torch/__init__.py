"""Differentiable operators for PyTorch."""

from knotwork.torch._interpolate import interpolate
from knotwork.torch._slice import slice

__all__ = ["interpolate", "slice"]
