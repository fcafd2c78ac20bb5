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
        if x.dtype.kind in "SU" and not _arrays.is_masked(fill):
            fill = _as_text(call, fill, x.dtype)
        result[filled] = fill
    return result


def _as_text(call: str, fill: Any, dtype: np.dtype[Any]) -> Array:
    """The default of 0 is the empty string, as in ``np.zeros``."""
    text = np.asarray("" if type(fill) is int and fill == 0 else fill, dtype.type)
    if text.itemsize > dtype.itemsize:
        raise ValueError(f"{call}: fill is {fill!r}, which is too long for dtype {dtype}")
    return text
