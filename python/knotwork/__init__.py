"""Fast interpolation on N-dimensional grids, on the CPU and on CUDA GPUs.

- `Interpolator` fits a spline to values on a grid. `Uniform` is an evenly spaced axis for it.
- `fit` makes a smooth one from noisy or scattered data.
- `load` reads one that was saved. `get_include` finds the headers for its `view`.
- `Plan` interpolates many sets of values to the same points.
- `Regrid` moves values between the cells of two grids, and conserves their integral.
- `interp_along` interpolates columns that each have their own coordinates.
- `resize` and `warp` resample images, volumes, signals and labels, and `resize_adjoint` and
  `warp_adjoint` are their transposes. `Nearest`, `Cubic`, `Lanczos` and `Spline` tune filters.
- `get_num_threads`, `set_num_threads`, `strategy` and `show_config` concern how calls run.

`knotwork.scipy`, `knotwork.torch`, `knotwork.xarray`, `knotwork.numpy`, `knotwork.interpolation`
and `knotwork.slicing` stand in for parts of other libraries.

An array may be a list, or come from NumPy, CuPy, PyTorch, JAX or Numba; its "kind" is that library.
Work runs on the device that holds the data. Arrays on different devices are an error, except that
grid axes, numbers and lists may always be on the host.

Examples
--------
>>> import knotwork as kw
>>> kw.Interpolator([[0, 1, 2]], [0, 10, 40])([0.5, 1.5]).tolist()
[5.0, 25.0]
"""

from knotwork import _core
from knotwork import numpy as numpy
from knotwork import slicing as slicing
from knotwork._filters import Cubic, Lanczos, Nearest, Spline
from knotwork._fit import fit
from knotwork._grid import Uniform
from knotwork._interp_along import interp_along
from knotwork._interpolator import Interpolator, load
from knotwork._jax import register_tree as _register_tree
from knotwork._plan import Plan
from knotwork._regrid import Regrid
from knotwork._resize import resize, resize_adjoint
from knotwork._runtime import get_num_threads, set_num_threads, show_config, strategy
from knotwork._view import get_include
from knotwork._warp import warp, warp_adjoint

__all__ = [
    "Cubic",
    "Interpolator",
    "Lanczos",
    "Nearest",
    "Plan",
    "Regrid",
    "Spline",
    "Uniform",
    "fit",
    "get_include",
    "get_num_threads",
    "interp_along",
    "load",
    "resize",
    "resize_adjoint",
    "set_num_threads",
    "show_config",
    "strategy",
    "warp",
    "warp_adjoint",
]
__version__: str = _core.version()

_register_tree()

# Pickles name the public module, so that the private ones are free to move.
Interpolator.__module__ = Plan.__module__ = Regrid.__module__ = Uniform.__module__ = __name__
Nearest.__module__ = Cubic.__module__ = Lanczos.__module__ = Spline.__module__ = __name__
