"""Parts of NumPy's ``polynomial`` and ``polyutils``. Coefficients run from the constant up."""

import operator
from collections.abc import Iterable

import numpy as np

from knotwork import _core
from knotwork._arrays import (
    Array,
    check_memory,
    dtypes,
    filled,
    shape_of,
    to_bool,
    to_float,
    unmasked,
)
from knotwork.numpy._routines import unwrapped

__all__ = ["as_series", "polycompanion", "polyval", "polyvander", "trimcoef", "trimseq"]


def polyval(x: Array, c: Array, tensor: bool = True) -> Array:
    """Evaluate polynomials whose coefficients run along the first axis of ``c``.

    The result has shape ``c.shape[1:] + x.shape``. Without ``tensor``, those two are broadcast.
    """
    c, x = _at_least_1d(c, "polyval", "c"), filled(x, "polyval", "x")
    dtype = dtypes.inexact(dtypes.held(c, "polyval", "c"))
    if shape_of(c)[0] == 0:
        raise ValueError("polyval: c must have at least one coefficient")
    if type(x) is complex:
        dtype = dtypes.common(dtype, "complex64")
    elif type(x) not in (bool, int, float):  # a Python number takes the coefficients' precision
        # NumPy starts from x * 0, which makes integers of bools.
        dtype = dtypes.common(dtype, dtypes.held(x, "polyval", "x").replace("bool", "int64"))
    return unwrapped(_core.polyval(c, x, dtype, True, to_bool(tensor, "polyval", "tensor")))


def polyvander(x: Array, deg: int) -> Array:
    """Return the powers of ``x`` from 0 to ``deg``, along a further last axis."""
    if not hasattr(deg, "__index__"):
        raise TypeError(f"polyvander: deg must be an integer, but is {deg!r}")
    if not 0 <= deg < 2**58:
        raise ValueError(f"polyvander: deg must be from 0 to 2^58, but is {deg}")
    x = _at_least_1d(x, "polyvander", "x")
    dtype = dtypes.inexact(dtypes.held(x, "polyvander", "x"))
    return _core.polyvander(x, operator.index(deg) + 1, dtype)


def polycompanion(c: Array) -> Array:
    """Return the companion matrix, whose eigenvalues are the roots."""
    (series,) = _as_series("polycompanion", [c], trim=True)
    return _core.polycompanion(series)


def as_series(alist: Iterable[Array], trim: bool = True) -> list[Array]:
    """Return 1-d copies in one floating or complex dtype, with no trailing zeros if ``trim``."""
    check_memory(alist, "as_series", "alist")
    return _as_series("as_series", alist, to_bool(trim, "as_series", "trim"))


def trimseq(seq: Array) -> Array:
    """Return the sequence without its trailing zeros, but with at least its first element."""
    length = _length("trimseq", unmasked(seq, "trimseq", "a series"), 0)
    return seq if length == len(seq) else seq[: max(length, 1)]


def trimcoef(c: Array, tol: float = 0) -> Array:
    """Return a copy without the trailing coefficients up to ``tol`` in size, or else ``[0]``."""
    if not (tol := to_float(tol, "trimcoef", "tol")) >= 0:
        raise ValueError(f"trimcoef: tol must not be negative, but is {tol}")
    (series,) = _as_series("trimcoef", [c], trim=False)
    dtype = dtypes.name_of(series.dtype)
    with np.errstate(over="ignore"):
        tol = float(np.array(tol, dtypes.common(dtype, "float16")).real)  # as precise as the series
    if length := _length("trimcoef", series, tol):
        return _core.cast(series[:length], dtype, "trimcoef")
    return _core.piecewise(series[:1], 1, [], [], 0, dtype)


def _at_least_1d(array: Array, call: str, what: str) -> Array:
    array = unmasked(array, call, what)
    if shape_of(array):
        return array
    return array.reshape(1) if hasattr(array, "reshape") and not np.isscalar(array) else [array]


def _length(call: str, series: Array, tolerance: float) -> int:
    if len(shape_of(series)) != 1:
        raise ValueError(f"{call}: a series must be 1-d, but has shape {shape_of(series)}")
    return _core.trim_zeros(series, None, False, True, tolerance, call)[0][1]


def _as_series(call: str, alist: Iterable[Array], trim: bool) -> list[Array]:
    is_array = hasattr(alist, "shape") and len(alist.shape) == 1
    # Indexing one element of a Numba array would bring it to the host.
    items: Array = unmasked(alist, call, "a series") if hasattr(alist, "shape") else alist
    parts = (items[k : k + 1] for k in range(len(items))) if is_array else items
    arrays = [_at_least_1d(part, call, "a series") for part in parts]
    names = [dtypes.held(array, call, "a series") for array in arrays]
    for array, name in zip(arrays, names, strict=True):
        if len(shape := shape_of(array)) != 1 or shape == (0,) or name == "bool":
            raise ValueError(
                f"{call}: a series must be 1-d, and neither empty nor bool, "
                f"but has shape {shape} and dtype {name}"
            )
    if trim:
        arrays = [trimseq(array) for array in arrays]
    floating = {dtypes.inexact(name) for name in names}
    return [_core.cast(array, dtypes.common(*floating), call) for array in arrays]
