"""Finds the numbers in whatever NumPy can read, with the masks that ``numpy.asarray`` drops."""

from collections.abc import Sequence
from contextlib import suppress
from functools import cache
from itertools import chain
from typing import Any

import numpy as np

from knotwork import _arrays
from knotwork._arrays import units
from knotwork._arrays.kind import Array, ArrayTypeError, ArrayValueError, GradientError

_MOST_AXES = 64
_NUMBERS_AND_NDARRAYS = frozenset((float, int, np.float64, np.ndarray))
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
    is_numpy = item_type is np.ndarray or issubclass(item_type, np.generic)
    return hasattr(item_type, "__array__") and not is_numpy


def holds_containers(given: Any) -> bool:
    """Return whether these are nested lists, with more in them than numbers and ndarrays."""
    if not _is_nested(type(given)):  # type: ignore[arg-type]
        return False
    # Scanning the types a level at a time costs less than NumPy's later reading of the lists.
    lists = [given]
    for _ in range(_MOST_AXES):
        types = set(map(type, _items(lists)))
        if types <= _NUMBERS_AND_NDARRAYS:
            break
        if not types <= _LISTS and any(map(_is_container, types)):
            return True
        nested = set(filter(_is_nested, types))
        items = _items(lists)
        lists = [*items] if nested == types else [x for x in items if type(x) in nested]
    return False


def columns_of(rows: Any, count: int, least_axes: int = 1) -> Any:
    """Split a list or a DataFrame of points into a tuple of columns, each with its own dtype.

    As one array, a column of floats would round the integers in another. Anything else, and what
    has not ``count`` columns, comes back as it is.
    """
    if hasattr(rows, "iloc") and rows.shape[1:] == (count,):
        return tuple(rows.iloc[:, index] for index in range(count))
    if not isinstance(rows, list) or holds_containers(rows):
        return rows
    with suppress(ValueError):  # the call reports a ragged list
        table = np.array(rows, object, ndmin=least_axes)
        if table.shape[-1] == count and table.size:
            return tuple(table[..., index].tolist() for index in range(count))
    return rows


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
    numbers, unit = units.split(given)
    if not unit and hasattr(numbers, "__dask_graph__"):
        numbers, unit = units.split(numbers.compute())
    if unit:
        raise ArrayTypeError(f"has the unit {unit}, which would be lost; give plain numbers")
    # NumPy would read a dual tensor without complaint, and crash on one whose memory is gone.
    if _arrays.is_tensor(numbers) and (objection := _arrays.kind_of(numbers).objection(numbers)):
        raise GradientError(objection)
    array: np.ndarray[Any, Any] = np.asanyarray(numbers)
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
