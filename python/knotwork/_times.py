"""Dates and durations as coordinates."""

import datetime
from typing import Any

import numpy as np

from knotwork import _arrays
from knotwork._arrays import Array

_DATES = (np.datetime64, datetime.date)
_DURATIONS = (np.timedelta64, datetime.timedelta)


def as_times(given: Array) -> np.ndarray[Any, Any] | None:
    """Return a datetime64 or timedelta64 array, or None for anything else."""
    first = given[0] if isinstance(given, list | tuple) and given else given
    if isinstance(first, _DATES + _DURATIONS):
        return np.array(given, "datetime64" if isinstance(first, _DATES) else "timedelta64")
    is_time = getattr(getattr(first, "dtype", None), "kind", None) in ("M", "m")
    return np.array(given, getattr(first.dtype, "base", None)) if is_time else None


class Clock:
    """Measures times from one of them, in their unit, or in days if that is months or years.

    Subtracting before converting keeps every tick of a timestamp.
    """

    def __init__(self, times: np.ndarray[Any, Any], call: str) -> None:
        unit = np.datetime_data(times.dtype)[0]
        is_calendar = unit in ("Y", "M") and times.dtype.kind == "M"
        self._unit = np.ones((), f"timedelta64[{'D' if is_calendar else unit}]")
        valid = times[~np.isnat(times)]
        self._origin = valid[0] + 0 * self._unit if valid.size else np.zeros((), times.dtype)
        self._call = call

    def read(self, given: Array) -> Array:
        """Return floats, with NaN for NaT, that belong to no device."""
        times = as_times(given)
        if times is None and np.asarray(given).dtype.kind in "UO":
            times = np.asarray(given).astype(self._origin.dtype.kind + "8")
        if times is None or times.dtype.kind != self._origin.dtype.kind:
            raise TypeError(
                f"{self._call}: coordinates on an axis of {self._origin.dtype} must be times of "
                f"that kind, but have dtype {np.asarray(given).dtype}"
            )
        return _arrays.without_device((times - self._origin) / self._unit)

    def span(self, duration: object) -> float:
        if not isinstance(duration, _DURATIONS):
            raise TypeError(f"{self._call}: a period of time is a timedelta, not {duration!r}")
        return float(np.timedelta64(duration) / self._unit)
