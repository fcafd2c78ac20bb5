"""MXNet's slice family, with Python's index rule.

``begin``, ``end`` and ``step`` have one entry, or None, for each leading axis, and stand for
``x[begin[0]:end[0]:step[0], ...]``. Elements of any fixed size are moved bit for bit. With
``accumulate``, a result is added to ``out``.
"""

from collections.abc import Callable, Sequence
from typing import TypeAlias

import numpy as np

from knotwork import _core
from knotwork._arrays import (
    Array,
    dtypes,
    is_masked,
    is_packed,
    kind_of,
    refuse_gradient,
    shape_of,
    to_bool,
    unmasked,
)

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
    accumulate = to_bool(accumulate, "slice", "accumulate")
    if accumulate or not _goes_as_bytes("slice", x, out):
        _check_exactly_writable("slice", "out", out if accumulate else None)
        return _core.slice(x, bounds, out, accumulate)
    _check_shape("slice", "out", out, _core.sliced_shape(x.shape, bounds))
    return _in_bytes(lambda source, target: _core.slice(source, bounds, target, False), x, out)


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
        _check_exactly_writable("slice_assign", "x", x)
        if (kind_of(value) is None or is_packed(value)) and hasattr(x, "dtype"):
            value = dtypes.assignable(value, dtypes.name_of(x.dtype), "slice_assign")
        _core.slice_assign(x, value, bounds, False)
        return x

    shape = _core.sliced_shape(x.shape, bounds)
    refuse_gradient("slice_assign", "the value", value)
    value = unmasked(value, "slice_assign", f"a value for {x.dtype}")
    value = kind_of(x).converted(value, x)
    if getattr(value, "dtype", None) != x.dtype:
        raise TypeError(f"slice_assign: the value must be an array of dtype {x.dtype}")
    repeats = value.ndim == 0
    _check_shape("slice_assign", "the value", None if repeats else value, shape)
    return _in_bytes(lambda v, target: _core.slice_assign(target, v, bounds, repeats), value, x)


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
    accumulate = to_bool(accumulate, "slice_backward", "accumulate")
    # NumPy's zeros cost nothing until they are written to.
    has_free_zeros = out is None and type(cotangent) is np.ndarray and cotangent.dtype != object
    if accumulate or not (has_free_zeros or _goes_as_bytes("slice_backward", cotangent, out)):
        _check_exactly_writable("slice_backward", "out", out if accumulate else None)
        return _core.slice_backward(cotangent, shape, bounds, out, accumulate)
    shape = _core.sliced_shape(shape, (None, None, None))
    _check_shape("slice_backward", "the cotangent", cotangent, _core.sliced_shape(shape, bounds))
    _check_shape("slice_backward", "out", out, shape)
    if has_free_zeros:
        return slice_assign(np.zeros(shape, cotangent.dtype), cotangent, *bounds)

    def move(source: Array, target: Array) -> Array:
        return _core.slice_backward(source, (*shape, source.shape[-1]), bounds, target, False)

    return _in_bytes(move, cotangent, out)


def slice_like_backward(
    cotangent: Array, shape: Sequence[int], *, out: Array = None, accumulate: bool = False
) -> Array:
    """Return zeros of ``shape``, with ``cotangent`` in the first corner.

    This is the transpose of ``slice_like``, whose ``like`` and ``axes`` the two shapes imply.
    """
    bounds = _core.shaped_like(shape, shape_of(cotangent), None)
    return slice_backward(cotangent, shape, *bounds, out=out, accumulate=accumulate)


def _goes_as_bytes(call: str, source: Array, out: Array) -> bool:
    if not dtypes.is_opaque(source):
        return False
    wanted = getattr(out, "dtype", source.dtype)
    if wanted != source.dtype and getattr(source.dtype, "kind", "") in [*"SUMm"]:
        raise TypeError(f"{call}: out must have dtype {source.dtype}, but has {wanted}")
    if is_masked(out) and wanted == source.dtype:
        raise TypeError(f"{call}: out of dtype {wanted} must not have masked elements")
    return bool(wanted == source.dtype) and (out is None or kind_of(out) is not None)


def _in_bytes(move: Callable[[Array, Array], Array], source: Array, out: Array) -> Array:
    """Call ``move(source, out)`` on views that have a further axis over each element's bytes."""
    raw = kind_of(source).as_bytes(source)
    if out is None:
        return move(raw, None).view(source.dtype)[..., 0]
    target = kind_of(out).as_bytes(out)
    for begin, end in dtypes.byte_ranges(out.dtype):
        move(raw[..., begin:end], target[..., begin:end])
    return out


def _check_exactly_writable(call: str, what: str, array: Array) -> None:
    """Refuse to update part of an array that would be converted, and so changed, as a whole."""
    if not isinstance(array, np.ndarray):
        return
    if array.dtype.char in "gGO":
        raise TypeError(f"{call}: cannot update {what} in dtype {array.dtype}")
    if is_masked(array):
        raise TypeError(f"{call}: {what} must not have masked elements; pass its .data")


def _check_shape(call: str, what: str, array: Array, shape: tuple[int, ...]) -> None:
    if array is not None and shape_of(array) != shape:
        raise ValueError(f"{call}: {what} must have shape {shape}, but has {shape_of(array)}")
