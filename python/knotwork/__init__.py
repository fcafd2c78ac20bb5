"""Fast interpolation on N-dimensional grids, on the CPU and on CUDA GPUs."""

from knotwork import _core
from knotwork import numpy as numpy
from knotwork import slicing as slicing
from knotwork._grid import Uniform
from knotwork._interp_along import interp_along
from knotwork._interpolator import Interpolator
from knotwork._plan import Plan
from knotwork._resize import Cubic, Lanczos, Nearest, Spline, resize, resize_adjoint
from knotwork._runtime import get_num_threads, set_num_threads, show_config, strategy

__all__ = [
    "Cubic",
    "Interpolator",
    "Lanczos",
    "Nearest",
    "Plan",
    "Spline",
    "Uniform",
    "get_num_threads",
    "interp_along",
    "resize",
    "resize_adjoint",
    "set_num_threads",
    "show_config",
    "strategy",
]
__version__: str = _core.version()

# Pickles name the public module, so that the private ones are free to move.
Interpolator.__module__ = Plan.__module__ = Uniform.__module__ = __name__
Nearest.__module__ = Cubic.__module__ = Lanczos.__module__ = Spline.__module__ = __name__
