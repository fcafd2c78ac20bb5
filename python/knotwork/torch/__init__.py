"""Differentiable operators for PyTorch, on the CPU and on CUDA GPUs.

`interpolate`, `grid_sample` and `affine_grid` stand in for those of ``torch.nn.functional``, and
the first two have more modes. `slice` copies a strided selection, with negative steps too.

All take only tensors, have derivatives of any order, and work under ``torch.compile``,
``torch.export`` and ``torch.func``. In PyTorch's own modes they export to ONNX too. `patch` puts
them in the place of PyTorch's, for code that cannot be edited.
"""

from knotwork import _extras

_extras.require("torch", __name__)

from knotwork._torch import steps as _steps  # noqa: F401 (an exported program needs its operator)
from knotwork.torch._affine_grid import affine_grid
from knotwork.torch._grid_sample import grid_sample
from knotwork.torch._interpolate import interpolate
from knotwork.torch._patch import patch
from knotwork.torch._slice import slice

__all__ = ["affine_grid", "grid_sample", "interpolate", "patch", "slice"]
