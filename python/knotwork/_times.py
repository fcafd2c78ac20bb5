"""Dates and durations as coordinates.

Dates with a time zone are held as datetime64 in UTC, with a mark in the metadata of the dtype.
So they are plain NumPy data, and the mark stays on through views, copies and pickles.
"""

import contextlib
import datetime
import math
import re
from collections import defaultdict
from typing import Any, TypeAlias

import numpy as np

from knotwork import _arrays
from knotwork._arrays import Array
from knotwork._dask import is_lazy

_DURATIONS = (np.timedelta64, datetime.timedelta)
_TIMES = (np.datetime64, datetime.date, *_DURATIONS)
_DAY = np.timedelta64(1, "D")
_DAYS_PER_MONTH = 365.2425 / 12
_ISO = re.compile(
    r"(?P<date>[+-]?(\d{1,4}|\d+(-\d\d){1,2}))"
    r"((?P<time>[T ]\d\d(:\d\d){0,2})(?P<fraction>\.\d+)? ?"
    r"(?P<zone>Z|(?P<sign>[+-])(?P<hours>[01]\d|2[0-3]):?(?P<minutes>[0-5]\d)?)?)?"
)

Times: TypeAlias = np.ndarray[Any, Any]


def as_times(given: Array, call: str = "knotwork") -> Times | None:
    """Return what `read_times` does, or None unless ``given`` holds dates or durations."""
    first = given
    while isinstance(first, list | tuple) and first:
        first = first[0]
    kind = getattr(getattr(first, "dtype", None), "kind", None)
    if kind == "O" and first.size and not is_lazy(first):
        first = np.asarray(first).flat[0]
    return read_times(given, call) if kind in ("M", "m") or isinstance(first, _TIMES) else None


def read_times(given: Array, call: str) -> Times:
    """Return a datetime64 or timedelta64 copy of times or ISO text, with NaT where it is masked."""
    if isinstance(given, list | tuple):
        return _joined([read_times(item, call) for item in given], call)
    if given is None or given is np.ma.masked or (isinstance(given, float) and math.isnan(given)):
        return np.array("NaT", "M8[D]")
    if isinstance(given, str):
        return _from_text(given, call)
    if isinstance(given, datetime.date | datetime.timedelta):
        return _from_object(given, call)
    if getattr(getattr(given, "dtype", None), "tz", None):
        return in_utc(np.array(given, given.dtype.base))
    array = np.asanyarray(given.compute() if is_lazy(given) else given)
    if array.dtype.kind in "Mm":
        return np.array(
            array.filled(np.array("NaT", array.dtype).flat[0]) if np.ma.isMA(array) else array
        )
    if array.size and (array.dtype.kind not in "OUT" or array[()] is given):
        raise TypeError(
            f"{call}: coordinates on an axis of times must be times, but some have dtype "
            f"{array.dtype}"
        )
    return read_times(array.ravel().tolist(), call).reshape(array.shape)


def as_array(points: Array, call: str) -> Array:
    """Like ``numpy.asanyarray``, for points of which some coordinates are times.

    A list gives objects, since NumPy would force one unit on its items, and drop their masks.
    """
    if isinstance(points, list | tuple):
        return np.array(_listed(points), object)
    if getattr(getattr(points, "dtype", None), "kind", None) in ("M", "m"):
        return read_times(points, call)
    return np.asanyarray(points)


def is_zoned(times: Times) -> bool:
    return "zone" in (times.dtype.metadata or ())


def of_unknown_zone(axis: Any) -> Any:
    """Mark the dates of a pickle of format 1, which held zoned ones in UTC and did not say so."""
    if not (isinstance(axis, np.ndarray) and axis.dtype.kind == "M"):
        return axis
    return axis.view(np.dtype(axis.dtype.str, metadata={"unknown zone": True}))


def _listed(given: Any) -> Any:
    if isinstance(given, list | tuple) or getattr(given, "ndim", 0) > 0:
        return [_listed(item) for item in given]
    return math.nan if given is np.ma.masked else given


def in_utc(times: Times) -> Times:
    zoned: Times = times.view(np.dtype(times.dtype.str, metadata={"zone": "UTC"}))
    return zoned


def _from_text(text: str, call: str) -> Times:
    if text.strip().lower() in ("", "nat"):
        return np.array("NaT", "M8[D]")
    if not (match := _ISO.fullmatch(text.strip())):
        raise ValueError(f"{call}: text must be a date like '2024-01-31T12:00Z', but is {text!r}")
    whole = match["date"] + (match["time"] or "")
    local = np.array(whole + (match["fraction"] or "").rstrip("0").rstrip("."), "M8")
    if match["fraction"] and local.astype("M8[s]") != np.datetime64(whole):
        raise ValueError(f"{call}: {local.dtype} cannot hold {text!r}; give it fewer digits")
    if not match["sign"]:
        return in_utc(local) if match["zone"] else local
    minutes = 60 * int(match["hours"]) + int(match["minutes"] or 0)
    return in_utc(np.array(local - np.timedelta64(int(f"{match['sign']}{minutes}"), "m")))


def _from_object(time: Any, call: str) -> Times:
    offset = time.utcoffset() if getattr(time, "tzinfo", None) else None
    if hasattr(time, "asm8"):  # NumPy would drop the nanoseconds of pandas' times
        times = np.array(time.asm8)
    elif isinstance(time, datetime.timedelta):
        if abs(time // datetime.timedelta.resolution) >= 2**63:
            raise ValueError(f"{call}: timedelta64[us] cannot hold {time!r}")
        times = np.array(time, "m8[us]")
    elif offset is None:
        times = np.array(np.datetime64(time))
    else:
        times = np.array(np.datetime64(time.replace(tzinfo=None)) - np.timedelta64(offset))
    return times if offset is None else in_utc(times)


def _joined(parts: list[Times], call: str) -> Times:
    """Stack times in the finest of their units, which must reach all of them."""
    places = defaultdict(list)
    for place, part in enumerate(parts):
        places[part.dtype, is_zoned(part)].append(place)
    shape = (len(parts), *np.broadcast_shapes(*{part.shape for part in parts}))
    groups = [
        (own, times)
        for own in places.values()
        if not np.isnat(times := np.array([parts[i] for i in own]).view(parts[own[0]].dtype)).all()
    ]
    if not groups:
        return np.full(shape, "NaT", parts[0].dtype if parts else "M8[D]")
    if len(sorts := sorted({_sort_of(times) for _, times in groups})) > 1:
        raise TypeError(f"{call}: coordinates cannot mix {' and '.join(sorts)}")
    joined = np.full(shape, "NaT", np.result_type(*(times.dtype.str for _, times in groups)))
    for own, times in groups:
        with contextlib.suppress(OverflowError):  # NumPy before 2.5 wraps round instead
            joined[own] = times
        if (lost := times[(joined[own].astype(times.dtype) != times) & ~np.isnat(times)]).size:
            furthest = lost[abs(lost.astype(np.int64)).argmax()]
            raise ValueError(
                f"{call}: the times are in several units, and {joined.dtype} cannot hold "
                f"{furthest}; give them all in a coarser unit"
            )
    return in_utc(joined) if is_zoned(groups[0][1]) else joined


def _unit_of(times: Times) -> str:
    return np.datetime_data(times.dtype)[0]


def _is_calendar(times: Times) -> bool:
    return _unit_of(times) in ("Y", "M")


def in_fixed_unit(times: Times) -> Array:
    """Return them in the unit of their `Clock`. Durations in months become floating days."""
    if not _is_calendar(times):
        return times.astype(f"{times.dtype.kind}8[{_unit_of(times)}]")
    return times.astype("M8[D]") if times.dtype.kind == "M" else _split(times)[0]


def from_ticks(ticks: np.ndarray[Any, Any], dtype: str) -> Array:
    """The inverse of that, from the numbers alone."""
    fixed = in_fixed_unit(np.empty(0, dtype)).dtype
    if fixed.kind == "f":
        return np.rint(ticks / _DAYS_PER_MONTH).astype(np.int64).astype("m8[M]").astype(dtype)
    return ticks.astype(np.int64, casting="safe").view(fixed).astype(dtype)


def _sort_of(times: Times) -> str:
    """Times of two sorts cannot be compared without a guess."""
    if times.dtype.kind == "M":
        return "dates with a time zone" if is_zoned(times) else "dates with no time zone"
    if _is_calendar(times):
        return "durations in months or years"
    return "durations with no unit" if _unit_of(times) == "generic" else "durations"


def _split(times: Times) -> tuple[Array, Times]:
    """Whole days and the rest, since a difference of nanoseconds overflows after 292 years."""
    if _is_calendar(times) and times.dtype.kind == "m":
        return times / np.timedelta64(1, "M") * _DAYS_PER_MONTH, np.zeros((), "m8[D]")
    fixed = times.astype("M8[D]") if _is_calendar(times) else times
    with np.errstate(invalid="ignore"):  # NaT stays in the rest
        return np.divmod(fixed - np.zeros((), fixed.dtype), _DAY)


class Clock:
    """Measures times from one of them, in their unit, or in days if that is months or years.

    Subtracting before converting keeps every tick of a timestamp.
    """

    def __init__(self, times: Times, call: str) -> None:
        self._unit = _DAY if _is_calendar(times) else np.ones((), f"m8[{_unit_of(times)}]")
        valid = times[~np.isnat(times)]
        self._origin = _split(valid[:1].reshape(()) if valid.size else np.zeros((), times.dtype))
        self._dtype, self._sort, self._call = times.dtype, _sort_of(times), call

    def read(self, given: Array) -> Array:
        """Return floats, with NaN for NaT, in a form that goes to any device, as a list does."""
        times = read_times(given, self._call)
        takes_any = times.dtype.kind == "M" and "unknown zone" in (self._dtype.metadata or ())
        if (sort := _sort_of(times)) != self._sort and not takes_any:
            if not np.isnat(times).all():
                raise TypeError(
                    f"{self._call}: coordinates on an axis of {self._dtype} must be times like "
                    f"its own, which are {self._sort}, but are {sort}"
                )
            times = np.full(times.shape, "NaT", self._dtype)
        days, rest = (part - start for part, start in zip(_split(times), self._origin, strict=True))
        return _arrays.without_device(self._count(days, rest))

    def times_at(self, numbers: np.ndarray[Any, Any]) -> Times:
        """The inverse of `read`, to a microsecond or to this clock's unit if that is finer."""
        tick = min(self._unit, np.ones((), "m8[us]"))
        days, rest = np.divmod(numbers, _DAY / self._unit)
        with np.errstate(invalid="ignore"):  # NaN gives NaT
            since = np.rint(rest * (self._unit / tick)) * tick + self._origin[1]
            start = np.zeros((), f"{self._dtype.kind}8[D]")
            times: Times = np.asarray(start + (days + self._origin[0]) * _DAY + since)
        return in_utc(times) if is_zoned(np.empty(0, self._dtype)) else times

    def span(self, duration: object) -> float:
        if not isinstance(duration, _DURATIONS):
            raise TypeError(f"{self._call}: a period of time is a timedelta, not {duration!r}")
        length = read_times(duration, self._call)
        if _is_calendar(length):
            raise ValueError(
                f"{self._call}: months and years vary in length, so a period must be in days or "
                f"a finer unit, but is {duration!r}"
            )
        if _unit_of(length) == "generic":
            length = length.astype(self._unit.dtype)
        return float(self._count(*_split(length)))

    def _count(self, days: Array, rest: Times) -> Array:
        return days * (_DAY / self._unit) + rest / self._unit
