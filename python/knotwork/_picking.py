"""Nearest on what kernels cannot hold, such as text and dates, by way of its indices."""

from collections.abc import Callable
from typing import Any

import numpy as np

from knotwork import _arrays
from knotwork._arrays import Array
from knotwork._filters import Nearest

_NUMBERS = "?" + np.typecodes["AllInteger"] + "efdFD"


def needs_picking(x: Array, method: Any) -> bool:
    if not isinstance(x, np.ndarray) or x.dtype.char in _NUMBERS:
        return False
    methods = method if isinstance(method, list | tuple) else [method]
    return all(isinstance(own, Nearest) or own == "nearest" for own in methods)


def pick(call: str, x: Array, move: Callable[[Array], Array], fill: Any, out: Array) -> Array:
    """``move`` does the call to an array of indices, with a fill value of -1."""
    places = move(np.arange(x.size).reshape(x.shape))
    if out is not None and out.shape != places.shape:
        raise ValueError(f"{call}: out must have shape {places.shape}, but has {out.shape}")
    result = x.take(places, out=out)
    if (filled := places < 0).any():
        if _arrays.is_masked(fill) and not np.ma.isMaskedArray(result):
            raise TypeError(f"{call}: a masked fill for {x.dtype} needs a masked array")
        result[filled] = fill
    return result
