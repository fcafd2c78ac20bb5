"""Fast interpolation on N-dimensional grids, on the CPU and on CUDA GPUs."""

from knotwork import _core
from knotwork._interpolator import Interpolator, Uniform
from knotwork._runtime import get_num_threads, set_num_threads, show_config, strategy

__all__ = [
    "Interpolator",
    "Uniform",
    "get_num_threads",
    "set_num_threads",
    "show_config",
    "strategy",
]
__version__: str = _core.version()

# Pickles name the public module, so that the private ones are free to move.
Interpolator.__module__ = Uniform.__module__ = __name__
