"""The routines that are one call each."""

from collections.abc import Sequence

import numpy as np

from knotwork import _core
from knotwork._arrays import Array, dtypes, filled, shape_of, unmasked


def unwrapped(result: Array) -> Array:
    """Return a scalar in place of a NumPy array with no axes, as NumPy does."""
    return result[()] if type(result) is np.ndarray and result.ndim == 0 else result


def polyval(p: Array, x: Array) -> Array:
    """Evaluate a polynomial whose coefficients run from the highest power down."""
    p, x = unmasked(p, "polyval", "p"), filled(x, "polyval", "x")
    dtype = dtypes.held(x, "polyval", "x")
    own = dtypes.held(p, "polyval", "p")
    if shape_of(p)[:1] != (0,):
        dtype = dtypes.common(dtype, own)
    return unwrapped(_core.polyval(p, dtypes.typed(x), dtype, False, False))


def sort_complex(a: Array) -> Array:
    """Return a complex copy, sorted along the last axis by real and then imaginary part."""
    return _core.sort_complex(unmasked(a, "sort_complex", "the array"))


def trim_zeros(filt: Array, trim: str = "fb", axis: int | Sequence[int] | None = None) -> Array:
    """Return a view without the zeros at the front (``"f"``), the back (``"b"``) or both."""
    sides = trim.lower()
    if sides not in ("f", "b", "fb", "bf"):
        raise ValueError(f"trim_zeros: trim must be 'f', 'b' or 'fb', but is {trim!r}")
    numbers = unmasked(filt, "trim_zeros", "the array")
    box = _core.trim_zeros(numbers, axis, "f" in sides, "b" in sides, 0.0, "trim_zeros")
    ranges = tuple(slice(*bounds) for bounds in box)
    filt = getattr(filt, "iloc", filt)  # pandas would look for labels
    if len(ranges) <= 1:
        return filt[ranges[0]] if ranges else filt
    return filt[ranges] if hasattr(filt, "shape") else np.asarray(numbers)[ranges].tolist()
