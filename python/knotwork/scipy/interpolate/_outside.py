"""Points beyond a function's data."""

import numpy as np

from knotwork import _arrays
from knotwork._arrays import Array
from knotwork._core import first_outside
from knotwork._on_host import Place, reals_on_host


def has_ends(bbox: Array, count: int) -> bool:
    """Return whether a box is a sequence of that many items, each a number or None."""
    if isinstance(bbox, list | tuple):
        return len(bbox) == count and not any(isinstance(end, list | tuple) for end in bbox)
    return getattr(bbox, "shape", None) == (count,)


def clipped(x: Array, low: float, high: float, call: str) -> Array:
    """Return the points, with those beyond the ends moved to them."""
    x = _arrays.filled(x, call, "x")
    if first_outside(x, low, high, call) is None:
        return x
    moved = np.asarray(reals_on_host(x, call, "x").clip(low, high))
    return (
        Place.of(x, call, "x").put(moved) if _arrays.kind_of(x) else _arrays.without_device(moved)
    )
