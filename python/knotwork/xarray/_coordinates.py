"""Reads coordinates and targets, which may be times, text or out of order, as numbers."""

from collections.abc import Callable, Hashable
from functools import partial
from typing import Any, TypeAlias

import numpy as np
import xarray as xr

from knotwork import _arrays
from knotwork._arrays import Array
from knotwork._arrays.containers import holds_containers
from knotwork._dask import is_lazy
from knotwork._times import Clock, as_times, is_zoned, read_times
from knotwork.xarray._axis import Axis, Nodes, elementwise, is_on_gpu, reach
from knotwork.xarray._data import (
    Variable,
    data_of,
    in_zone,
    is_chunked,
    is_quantity,
    magnitude,
    on_host,
    quantity_in,
)
from knotwork.xarray._options import CALL, Options

Order: TypeAlias = slice | Nodes
Reader: TypeAlias = Callable[[Array], Array]


def read_target(call: str, dim: Hashable, given: Any, source: Variable) -> Variable:
    """Return the coordinate that takes the place of ``source``."""
    if isinstance(given, xr.Dataset | slice):
        raise TypeError(f"{call}: the target of {dim!r} cannot be a {type(given).__name__}")
    if isinstance(given, xr.DataArray | xr.Variable):
        target = given.variable if isinstance(given, xr.DataArray) else given
    elif isinstance(given, tuple) and len(given) > 1 and isinstance(given[0], str | tuple | list):
        target = xr.Variable(given[0], _as_data(call, dim, given[1], source), *given[2:])
    else:
        data = _as_data(call, dim, given, source)
        if data.ndim > 1:
            raise ValueError(
                f"{call}: the target of {dim!r} has shape {data.shape}, so it must be a "
                "DataArray, which names its dimensions"
            )
        target = xr.Variable((dim,) * data.ndim, data, source.attrs)

    _check_units(call, f"the target of {dim!r}", data := target.data, source)
    if target.dims == (dim,) and (is_lazy(data) or is_on_gpu(data) or is_quantity(data)):
        # It becomes an index, and those are plain arrays in the host's memory.
        target = target.copy(data=on_host(target))
    if _is_text(target):
        target = xr.Variable(target.dims, _parse(call, dim, on_host(target), source), target.attrs)
    return target


def read_axis(
    dim: Hashable, source: Variable, target: Variable, period: Any, options: Options
) -> tuple[Axis, Order]:
    """Return the axis, and the indexer that puts data in the order of its nodes."""
    if not source.size:
        raise ValueError(f"{CALL}: cannot interpolate along {dim!r}, which has length 0")
    period = period.data if isinstance(period, xr.DataArray | xr.Variable) else period
    _check_units(CALL, f"the period of {dim!r}", period, source)
    labels = on_host(source)
    read, period = _ruler(dim, labels, target, magnitude(period))
    nodes = labels if labels.dtype.kind == "f" and labels.itemsize == 4 else read(labels)
    order = _order(dim, nodes, labels)
    nodes = nodes[order]

    if period is None and 1 < len(nodes) < options.least_nodes:
        raise ValueError(
            f"{CALL}: a {options.method} spline needs {options.least_nodes} nodes, "
            f"but {dim!r} has {len(nodes)}"
        )
    ends = f"{labels[order][0]} to {labels[order][-1]}"
    if np.isinf(nodes[0]) or np.isinf(nodes[-1]):
        raise ValueError(f"{CALL}: the coordinates of {dim!r} must be finite, but run from {ends}")
    if period and nodes[-1] - nodes[0] > 1.001 * period:  # Interpolator judges the close calls
        raise ValueError(f"{CALL}: the period of {dim!r} is shorter than its range, {ends}")
    points = elementwise(read, data_of(target))
    if period is None and options.bounds_error:
        points = elementwise(partial(_refuse_outside, dim, ends, *reach(nodes)), points)
    return Axis(dim, nodes, points, target.dims, period), order


def _along(dim: Hashable, call: str = CALL) -> str:
    return f"{call}, along {dim!r}"


def _as_data(call: str, dim: Hashable, given: Any, source: Variable) -> Array:
    """Make an array of a target, and keep its mask, its units and its time zone."""
    if _arrays.is_tensor(given):
        _arrays.refuse_gradient(call, f"the target of {dim!r}", given)
    if is_lazy(given) or is_on_gpu(given) or is_quantity(given):
        return given
    if (times := as_times(given, _along(dim, call))) is None:
        if holds_containers(given):
            given = _arrays.unpacked(given, call, f"the target of {dim!r}")
        return np.asanyarray(given)
    if is_zoned(times):
        return in_zone(_zone_of(given, source.dtype), False, times)
    # xarray chooses the unit of Python's and pandas' times.
    return objects if (objects := np.asanyarray(given)).dtype == object else times


def _zone_of(*holders: Any) -> Any:
    return next((holder.tz for holder in holders if getattr(holder, "tz", None)), "UTC")


def _check_units(call: str, what: str, given: Any, source: Variable) -> None:
    """A coordinate has its units in its data, or else, as an index must, in its attributes."""
    if (given := quantity_in(given)) is None:
        return
    own = quantity_in(source.data)
    units = source.attrs.get("units", "") if own is None else own.units
    try:
        is_same = type(given)(1, units).units == given.units
    except (AttributeError, TypeError, ValueError):  # Pint does not know them
        is_same = False
    if not is_same:
        raise ValueError(
            f"{call}: {what} is in {given.units}, but the coordinate is in {units or 'no units'}; "
            "convert it, or pass its magnitude"
        )


def _is_text(target: Variable) -> bool:
    if target.dtype.kind == "O" and target.size and not is_chunked(target):
        return isinstance(target.values.flat[0], str)
    return target.dtype.kind in "UST"


def _calendar(labels: Nodes) -> str | None:
    """Return the calendar of cftime dates, or None for other labels."""
    return getattr(labels.flat[0], "calendar", None) if labels.size else None


def _parse(call: str, dim: Hashable, text: Nodes, source: Variable) -> Array:
    if calendar := _calendar(labels := on_host(source)):
        date_range = partial(xr.date_range, periods=1, calendar=calendar, use_cftime=True)
        return np.reshape([date_range(item)[0] for item in text.astype(str).flat], text.shape)
    if (dates := as_times(labels, _along(dim, call))) is None or dates.dtype.kind != "M":
        raise TypeError(f"{call}: the target of {dim!r} is text, but {dim!r} does not hold dates")
    times = read_times(text.astype(str) if text.dtype.kind == "S" else text, _along(dim, call))
    years = times.astype("M8[Y]")
    is_far = (years < np.datetime64("1678")) | (years > np.datetime64("2261"))
    held = times if is_far.any() else times.astype("M8[ns]")  # xarray's unit, where it reaches
    return in_zone(_zone_of(source.dtype), False, held) if is_zoned(times) else held


def _ruler(
    dim: Hashable, labels: Nodes, target: Variable, period: Any
) -> tuple[Reader, float | None]:
    """Return a function from coordinates to float64, and the period in the same unit."""
    call = _along(dim)
    if labels.dtype.kind in "iuf":
        if target.dtype.kind not in "iufb":
            raise TypeError(f"{call}: the target must hold real numbers, not {target.dtype}")
        if not (period is None or hasattr(period, "__float__")) or as_times(period) is not None:
            raise TypeError(f"{call}: the period must be a number, but is {period!r}")
        if period is not None:
            period = _arrays.to_float(period, CALL, f"the period of {dim!r}")
        is_exact = labels.dtype.kind == "f" or max(-int(labels.min()), int(labels.max())) < 2**53
        read = _as_floats if is_exact else partial(_count_from, int(labels[0]))
    else:
        origin = labels[0] if _calendar(labels) else None
        if (times := as_times(_since(call, origin, labels), call)) is None:
            raise TypeError(f"{call}: coordinates must be numbers or times, not {labels.dtype}")
        clock = Clock(times, call)
        read = partial(_read_times, call, origin, clock)
        period = period if period is None else clock.span(period)
    if period is not None and not 0 < period < np.inf:
        raise ValueError(f"{call}: the period must be positive and finite")
    return read, period if period is None else float(period)


def _as_floats(numbers: Array) -> Array:
    return numbers.astype(float, copy=False)


def _count_from(origin: int, numbers: Array) -> Array:
    """Return ``numbers - origin`` in float64, for integers too large for it to hold exactly.

    High and low words are subtracted separately, since it does hold each of those.
    """
    half = 2**31
    high, low = map(_as_floats, np.divmod(numbers, np.uint32(half)))
    return ((high - origin // half) * half + (low - origin % half))[...]


def _since(call: str, origin: Any, dates: Nodes) -> Nodes:
    """Turn cftime's dates into durations, if ``origin`` is one."""
    if origin is None:
        return dates
    if dates.size and _calendar(dates) != origin.calendar:
        raise TypeError(
            f"{call}: the target must hold dates of the {origin.calendar} calendar, "
            f"but holds {dates.flat[0]!r}"
        )
    return np.array(dates.astype(object) - origin, "m8[us]")


def _read_times(call: str, origin: Any, clock: Clock, times: Nodes) -> Nodes:
    return np.asarray(clock.read(_since(call, origin, times)))


def _order(dim: Hashable, nodes: Nodes, labels: Nodes) -> Order:
    """Sort the nodes, and leave out those that are NaN."""
    if (nodes[:-1] < nodes[1:]).all():
        return slice(None)
    if (nodes[:-1] > nodes[1:]).all():
        return slice(None, None, -1)
    order = np.argsort(nodes)[: np.count_nonzero(~np.isnan(nodes))]
    if not order.size:
        raise ValueError(f"{CALL}: every coordinate of {dim!r} is missing")
    if (repeats := order[1:][np.diff(nodes[order]) == 0]).size:
        raise ValueError(
            f"{CALL}: the coordinates of {dim!r} must differ, but {labels[repeats[0]]} is "
            "repeated; see drop_duplicates"
        )
    return order


def _refuse_outside(dim: Hashable, ends: str, low: float, high: float, points: Array) -> Array:
    for side, is_outside in (("below", points < low), ("above", points > high)):
        if is_outside.any():
            raise ValueError(
                f"{CALL}: bounds_error is set, and the target of {dim!r} goes {side} "
                f"the range {ends}"
            )
    return points
