"""Dates and durations as coordinates."""

import datetime
from typing import Any, TypeAlias

import numpy as np

from knotwork import _arrays
from knotwork._arrays import Array

_DATES = (np.datetime64, datetime.date)
_DURATIONS = (np.timedelta64, datetime.timedelta)
_DAY = np.timedelta64(1, "D")

Times: TypeAlias = np.ndarray[Any, Any]


def as_times(given: Array) -> Times | None:
    """Return a datetime64 or timedelta64 copy, with NaT where it is masked, or else None."""
    first = given
    while isinstance(first, list | tuple) and first:
        first = first[0]
    if isinstance(first, np.ndarray) and first.dtype == object and first.size:
        first = first.flat[0]
    kind = getattr(getattr(first, "dtype", None), "kind", None)
    kind = "M" if isinstance(first, _DATES) else "m" if isinstance(first, _DURATIONS) else kind
    if kind not in ("M", "m"):
        return None
    times = np.array(_from_pandas(given) if hasattr(first, "asm8") else given, f"{kind}8")
    if np.ma.is_masked(given):
        times[given.mask] = "NaT"
    return times


def _from_pandas(given: Any) -> Any:
    """NumPy reads a Timestamp or a Timedelta as the standard library's, without nanoseconds."""
    if isinstance(given, np.ndarray) and given.dtype == object:
        given = given.tolist()
    if isinstance(given, list | tuple):
        return [_from_pandas(item) for item in given]
    return getattr(given, "asm8", given)


def _split(times: Times) -> tuple[Times, Times]:
    """Whole days and the rest, since a difference of nanoseconds overflows after 292 years."""
    days = times.astype(f"{times.dtype.kind}8[D]")
    return days, (days if _is_calendar(times) else times) - days


def _is_calendar(times: Times) -> bool:
    return np.datetime_data(times.dtype)[0] in ("Y", "M")


class Clock:
    """Measures times from one of them, in their unit, or in days if that is months or years.

    Subtracting before converting keeps every tick of a timestamp.
    """

    def __init__(self, times: Times, call: str) -> None:
        unit = np.datetime_data(times.dtype)[0]
        self._unit = _DAY if _is_calendar(times) else np.ones((), f"m8[{unit}]")
        valid = times[~np.isnat(times)]
        self._origin = _split(valid[:1].reshape(()) if valid.size else np.zeros((), times.dtype))
        self._dtype, self._call = times.dtype, call

    def read(self, given: Array) -> Array:
        """Return floats, with NaN for NaT, that belong to no device."""
        times = as_times(given)
        if times is None and (np.size(given) == 0 or np.asarray(given).dtype.kind == "U"):
            times = np.array(given, f"{self._dtype.kind}8" if np.size(given) else self._dtype)
        if times is None or times.dtype.kind != self._dtype.kind:
            raise TypeError(
                f"{self._call}: coordinates on an axis of {self._dtype} must be times of "
                f"that kind, but have dtype {np.asarray(given).dtype}"
            )
        days, rest = (part - start for part, start in zip(_split(times), self._origin, strict=True))
        return _arrays.without_device(days / _DAY * (_DAY / self._unit) + rest / self._unit)

    def span(self, duration: object) -> float:
        if not isinstance(duration, _DURATIONS):
            raise TypeError(f"{self._call}: a period of time is a timedelta, not {duration!r}")
        length = np.asarray(_from_pandas(duration), "m8")
        if _is_calendar(length):
            raise ValueError(
                f"{self._call}: months and years vary in length, so a period must be in days or "
                f"a finer unit, but is {duration!r}"
            )
        return float(length / self._unit)
