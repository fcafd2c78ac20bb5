"""Reductions. An index is counted in C order over the reduced axes."""

from collections.abc import Sequence
from typing import Any, TypeAlias

from knotwork import _core
from knotwork._arrays import Array, dtypes, to_bool, unmasked
from knotwork.numpy._routines import unwrapped

_Axes: TypeAlias = int | Sequence[int] | None


def _reduce(name: str, a: Array, axis: _Axes, dtype: Any, out: Array, keepdims: bool) -> Array:
    dtype = None if dtype is None else dtypes.name_of(dtype)
    a = dtypes.typed(unmasked(a, name, "the array"))
    result = _core.reduce(name, a, axis, dtype, out, to_bool(keepdims, name, "keepdims"))
    return unwrapped(result) if out is None else result


def sum(
    a: Array, axis: _Axes = None, dtype: Any = None, out: Array = None, keepdims: bool = False
) -> Array:
    """Return the sum, which for integers and bool is 64 bits wide."""
    return _reduce("sum", a, axis, dtype, out, keepdims)


def prod(
    a: Array, axis: _Axes = None, dtype: Any = None, out: Array = None, keepdims: bool = False
) -> Array:
    """Return the product, which for integers and bool is 64 bits wide."""
    return _reduce("prod", a, axis, dtype, out, keepdims)


def mean(
    a: Array, axis: _Axes = None, dtype: Any = None, out: Array = None, keepdims: bool = False
) -> Array:
    """Return the mean, which for integers and bool is float64."""
    return _reduce("mean", a, axis, dtype, out, keepdims)


def min(a: Array, axis: _Axes = None, out: Array = None, keepdims: bool = False) -> Array:
    """Return the smallest element, or NaN if there is one."""
    return _reduce("min", a, axis, None, out, keepdims)


def max(a: Array, axis: _Axes = None, out: Array = None, keepdims: bool = False) -> Array:
    """Return the largest element, or NaN if there is one."""
    return _reduce("max", a, axis, None, out, keepdims)


def argmin(a: Array, axis: _Axes = None, out: Array = None, *, keepdims: bool = False) -> Array:
    """Return the index of the first NaN, or else of the first smallest element."""
    return _reduce("argmin", a, axis, None, out, keepdims)


def argmax(a: Array, axis: _Axes = None, out: Array = None, *, keepdims: bool = False) -> Array:
    """Return the index of the first NaN, or else of the first largest element."""
    return _reduce("argmax", a, axis, None, out, keepdims)
