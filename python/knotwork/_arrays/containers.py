"""Finds the numbers in whatever NumPy can read, with the masks that ``numpy.asarray`` drops."""

from collections.abc import Sequence
from functools import cache
from itertools import chain
from typing import Any

import numpy as np

from knotwork import _arrays
from knotwork._arrays import units
from knotwork._arrays.kind import Array, ArrayTypeError, ArrayValueError, GradientError

_MOST_AXES = 64
_PLAIN = frozenset((float, int, np.float64, np.ndarray))
_LISTS = frozenset((list, tuple))
_items = chain.from_iterable


def is_masked(array: Array) -> bool:
    """Return whether this is a masked array with a masked element."""
    return hasattr(array, "filled") and bool(np.ma.is_masked(array))


@cache
def _is_nested(item_type: type) -> bool:
    is_flat = issubclass(item_type, str | bytes | memoryview | range)
    return issubclass(item_type, Sequence) and not is_flat


@cache
def _is_container(item_type: type) -> bool:
    is_plain = item_type is np.ndarray or issubclass(item_type, np.generic)
    return hasattr(item_type, "__array__") and not is_plain


def holds_containers(given: Any) -> bool:
    """Return whether these are nested lists, with more in them than numbers and plain arrays."""
    if not _is_nested(type(given)):  # type: ignore[arg-type]
        return False
    # Level by level, which takes less time than NumPy then does to read them.
    lists = [given]
    for _ in range(_MOST_AXES):
        types = set(map(type, _items(lists)))
        if types <= _PLAIN:
            break
        if not types <= _LISTS and any(map(_is_container, types)):
            return True
        nested = set(filter(_is_nested, types))
        items = _items(lists)
        lists = [*items] if nested == types else [x for x in items if type(x) in nested]
    return False


def unpack(given: Array) -> np.ndarray[Any, Any]:
    """Return an array, which may be a masked one. Whatever is lazy is computed, once."""
    array = _read(given)
    if array.dtype != object:
        return array
    # What is under a mask need not be a number.
    numbers: np.ndarray[Any, Any] = _read([np.ma.filled(array, 0).tolist()])[0, ...]
    return np.ma.MaskedArray(numbers, np.ma.getmask(array)) if is_masked(array) else numbers


def _read(given: Array) -> np.ndarray[Any, Any]:
    if holds_containers(given):
        return _stack([_read(item) if _needs_reading(item) else item for item in given])
    if not _is_container(type(given)):  # type: ignore[arg-type]
        return _rectangular(given)
    bare, unit = units.split(given)
    if not unit and hasattr(bare, "__dask_graph__"):
        bare, unit = units.split(bare.compute())
    if unit:
        raise ArrayTypeError(f"has the unit {unit}, which would be lost; give plain numbers")
    # NumPy would read a dual tensor without complaint, and crash on one whose memory is gone.
    if _arrays.is_tensor(bare) and (objection := _arrays.kind_of(bare).objection(bare)):
        raise GradientError(objection)
    array: np.ndarray[Any, Any] = np.asanyarray(bare)
    return array


def _needs_reading(item: Any) -> bool:
    return _is_container(type(item)) or holds_containers(item)  # type: ignore[arg-type]


def _stack(parts: list[Any]) -> np.ndarray[Any, Any]:
    data = _rectangular([np.asarray(part) if hasattr(part, "filled") else part for part in parts])
    if not any(map(is_masked, parts)):
        return data
    mask = np.zeros(data.shape, bool)
    for index, part in enumerate(parts):
        mask[index] = np.ma.getmask(part)
    return np.ma.MaskedArray(data, mask)


def _rectangular(items: Any) -> np.ndarray[Any, Any]:
    try:
        return np.asarray(items)
    except ValueError as error:
        raise ArrayValueError(f"is not a rectangular array ({error})") from None
