"""Quantities of Pint, astropy and unyt. Nothing is converted, so units that meet must be equal."""

from collections.abc import Mapping
from functools import cache

import numpy as np

from knotwork._arrays.kind import Array


@cache
def _attribute_with_numbers(wrapper: type) -> str | None:
    """Recognise xarray's objects, Pint's, and astropy's or unyt's, without importing them."""
    for numbers, companion in ("data", "dims"), ("magnitude", "units"), ("value", "to"):
        if all(hasattr(wrapper, name) for name in (numbers, companion, "__array__")):
            return numbers
    return None


def split(given: Array) -> tuple[Array, str | None]:
    """Return the numbers, and the name of any unit."""
    attribute = _attribute_with_numbers(type(given))  # type: ignore[arg-type]
    if attribute is None:
        return given, None
    if attribute == "data":
        return split(given.data)
    unit = str(given.units if hasattr(given, "units") else given.unit)
    return getattr(given, attribute), None if unit in ("", "dimensionless", "None") else unit


def magnitude_of(data: Array) -> Array:
    """Drop the unit of data, which results are then in."""
    if not _attribute_with_numbers(type(data)):  # type: ignore[arg-type]
        return data
    numbers, unit = split(data)
    # To find a unit, xarray may have read a file, which must not be read again.
    return numbers if unit or type(numbers) is np.ndarray else data


def magnitude_in(unit: str | None, given: Array, call: str, what: str) -> Array:
    """Read lengths along an axis that has ``unit``. Unitless numbers are taken to be in it."""
    numbers, own = split(given)
    if own and own != unit:
        raise ValueError(
            f"{call}: {what} must be in the unit of the axis, which has {unit or 'none'}, "
            f"but has {own}"
        )
    return numbers if own or type(numbers) is np.ndarray else given


def points_in(units: Mapping[int, str], rank: int, points: Array, call: str) -> Array:
    """Likewise for one array, or a tuple with one per axis. ``units`` is by axis."""
    if isinstance(points, tuple):
        return tuple(magnitude_in(units.get(a), x, call, "a point") for a, x in enumerate(points))
    for axis in range(rank):
        numbers = magnitude_in(units.get(axis), points, call, "a point")
    return numbers
