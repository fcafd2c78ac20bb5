"""MXNet's slice family, with Python's index rule.

``begin``, ``end`` and ``step`` have one entry, or None, for each leading axis, and stand for
``x[begin[0]:end[0]:step[0], ...]``. Elements of any fixed size are moved bit for bit. With
``accumulate``, a result is added to ``out``.
"""

from collections.abc import Sequence
from typing import TypeAlias

import numpy as np

from knotwork import _core
from knotwork._arrays import Array, dtypes, kind_of, shape_of

__all__ = [
    "slice",
    "slice_assign",
    "slice_axis",
    "slice_backward",
    "slice_like",
    "slice_like_backward",
]

_Entries: TypeAlias = Sequence[int | None]


def slice(
    x: Array,
    begin: _Entries,
    end: _Entries,
    step: _Entries | None = None,
    *,
    out: Array = None,
    accumulate: bool = False,
) -> Array:
    """Return a dense copy of the selection."""
    bounds = begin, end, step
    if not _goes_as_bytes("slice", x, out, accumulate):
        return _core.slice(x, bounds, out, bool(accumulate))
    _check_shape("slice", "out", out, _core.sliced_shape(x.shape, bounds))
    return _from_bytes(_core.slice(_as_bytes(x), bounds, _as_bytes(out), False), x, out)


def slice_axis(
    x: Array, axis: int, begin: int, end: int | None, *, out: Array = None, accumulate: bool = False
) -> Array:
    """Return ``begin:end`` along one axis. The range is not clamped, and must not be empty."""
    bounds = _core.along_axis(shape_of(x), axis, begin, end)
    return slice(x, *bounds, out=out, accumulate=accumulate)


def slice_like(
    x: Array,
    like: Array,
    axes: Sequence[int] | None = None,
    *,
    out: Array = None,
    accumulate: bool = False,
) -> Array:
    """Return ``0:like.shape[a]`` along each of ``axes``, or along every axis if there are none."""
    bounds = _core.shaped_like(shape_of(x), shape_of(like), axes)
    return slice(x, *bounds, out=out, accumulate=accumulate)


def slice_assign(
    x: Array, value: Array, begin: _Entries, end: _Entries, step: _Entries | None = None
) -> Array:
    """Overwrite the selection, and return ``x``.

    ``value`` is a scalar or has the selection's shape. It may overlap ``x``.
    """
    bounds = begin, end, step
    if not dtypes.is_opaque(x):
        if kind_of(value) is None and hasattr(x, "dtype"):
            value = dtypes.assignable(value, dtypes.name_of(x.dtype))
        _core.slice_assign(x, value, bounds, False)
        return x

    shape = _core.sliced_shape(x.shape, bounds)
    value = kind_of(x).converted(value, x)
    if getattr(value, "dtype", None) != x.dtype:
        raise TypeError(f"slice_assign: the value must be an array of dtype {x.dtype}")
    _check_shape("slice_assign", "the value", value if value.ndim else None, shape)
    _core.slice_assign(_as_bytes(x), _as_bytes(value), bounds, value.ndim == 0)
    return x


def slice_backward(
    cotangent: Array,
    shape: Sequence[int],
    begin: _Entries,
    end: _Entries,
    step: _Entries | None = None,
    *,
    out: Array = None,
    accumulate: bool = False,
) -> Array:
    """Return the transpose of ``slice``: zeros of ``shape``, with ``cotangent`` selected."""
    bounds = begin, end, step
    # NumPy's zeros cost nothing until they are written to.
    has_free_zeros = type(cotangent) is np.ndarray and out is None and not accumulate
    if not (has_free_zeros or _goes_as_bytes("slice_backward", cotangent, out, accumulate)):
        return _core.slice_backward(cotangent, shape, bounds, out, bool(accumulate))
    _check_shape("slice_backward", "the cotangent", cotangent, _core.sliced_shape(shape, bounds))
    if has_free_zeros:
        return slice_assign(np.zeros(shape, cotangent.dtype), cotangent, *bounds)
    _check_shape("slice_backward", "out", out, tuple(shape))
    raw = _as_bytes(cotangent)
    result = _core.slice_backward(raw, (*shape, raw.shape[-1]), bounds, _as_bytes(out), False)
    return _from_bytes(result, cotangent, out)


def slice_like_backward(
    cotangent: Array, shape: Sequence[int], *, out: Array = None, accumulate: bool = False
) -> Array:
    """Return zeros of ``shape``, with ``cotangent`` in the first corner.

    This is the transpose of ``slice_like``, whose ``like`` and ``axes`` the two shapes imply.
    """
    bounds = _core.shaped_like(shape, shape_of(cotangent), None)
    return slice_backward(cotangent, shape, *bounds, out=out, accumulate=accumulate)


def _goes_as_bytes(call: str, source: Array, out: Array, accumulate: bool) -> bool:
    if out is None:
        return not accumulate and dtypes.is_opaque(source)
    if accumulate and isinstance(out, np.ndarray) and out.dtype.char in "gG":
        raise TypeError(f"{call}: cannot accumulate in {out.dtype}")
    return not accumulate and dtypes.is_opaque(source) and getattr(out, "dtype", "") == source.dtype


def _check_shape(call: str, what: str, array: Array, shape: tuple[int, ...]) -> None:
    if array is not None and shape_of(array) != shape:
        raise ValueError(f"{call}: {what} must have shape {shape}, but has {shape_of(array)}")


def _as_bytes(array: Array) -> Array:
    return None if array is None else kind_of(array).as_bytes(array)


def _from_bytes(result: Array, like: Array, out: Array) -> Array:
    return result.view(like.dtype)[..., 0] if out is None else out
