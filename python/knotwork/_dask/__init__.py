"""Lazy results for Dask arrays. Only the submodules import Dask."""

import math
from sys import modules
from typing import Any

import numpy as np


def is_lazy(array: object) -> bool:
    return "dask.array" in modules and type(array).__module__.startswith("dask.array.")


def has_lazy(points: object) -> bool:
    return any(map(is_lazy, points)) if isinstance(points, tuple) else is_lazy(points)


def with_room_for_gaps(dtype: np.dtype[Any]) -> np.dtype[Any]:
    """Return a dtype that also holds NaN or NaT."""
    return dtype if dtype.kind in "fcmM" else np.dtype(float if dtype.kind in "biu" else object)


def refuse_out(call: str, out: object) -> None:
    if out is not None:
        raise TypeError(f"{call}: the result for a Dask array is lazy, and cannot go to an array")


def check_known(call: str, array: Any) -> None:
    if is_lazy(array) and math.isnan(array.size):
        raise ValueError(f"{call}: the Dask array's shape is unknown; call compute_chunk_sizes()")
