"""The grid and options that interpolators and plans share."""

import operator
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Self, TypeAlias

import numpy as np

from knotwork import _arrays, _core, _pickling
from knotwork._arrays import Array, dtypes, to_bool, units
from knotwork._arrays.containers import columns_of
from knotwork._choices import choose
from knotwork._holes import least_weight
from knotwork._times import Clock, as_array, as_times, in_utc, is_zoned, of_unknown_zone, read_times


@dataclass(frozen=True, slots=True)
class Uniform:
    """An axis whose nodes are ``numpy.linspace(first, last, count)``.

    In the grid of an `Interpolator` or a `Plan` it is faster than an array of the same nodes, since
    it needs no search.

    Parameters
    ----------
    first, last : float
        The end nodes, finite and distinct. ``last`` may be the smaller.
    count : int
        The number of nodes, both ends included.
    log : bool
        If True, the nodes are ``numpy.geomspace``'s and the ends must be positive. Interpolation is
        then in log x, while coordinates and derivatives stay in x.

    Raises
    ------
    TypeError
        If an end is not a real number, or ``count`` is not an integer.
    ValueError
        From the `Interpolator` or `Plan` that uses the axis, if the ends or the count are invalid.

    Examples
    --------
    >>> import knotwork as kw
    >>> print(kw.Interpolator([kw.Uniform(0, 10, 3)], [1, 2, 4])(7.5))
    3.0
    >>> print(kw.Interpolator([kw.Uniform(1, 100, 2, log=True)], [0, 2])(10).round(6))
    1.0
    """

    first: float
    last: float
    count: int
    log: bool = False

    def __post_init__(self) -> None:
        object.__setattr__(self, "first", _arrays.to_float(self.first, "Uniform", "first"))
        object.__setattr__(self, "last", _arrays.to_float(self.last, "Uniform", "last"))
        object.__setattr__(self, "log", to_bool(self.log, "Uniform", "log"))
        if not hasattr(self.count, "__index__"):
            raise TypeError(f"Uniform: count must be an integer, but is {self.count!r}")
        object.__setattr__(self, "count", operator.index(self.count))
        if self.count.bit_length() > 63:
            raise ValueError(f"Uniform: a count of {self.count} is too large")

    @property
    def nodes(self) -> np.ndarray[Any, Any]:
        """The nodes, as a new NumPy array."""
        return (np.geomspace if self.log else np.linspace)(self.first, self.last, self.count)

    def _fields(self) -> tuple[float, float, int, bool]:
        return self.first, self.last, self.count, self.log

    def __getstate__(self) -> dict[str, Any]:
        return _pickling.seal(fields=self._fields())

    def __setstate__(self, state: dict[str, Any]) -> None:
        _pickling.check_format(self, state, "fields")
        Uniform.__init__(self, *state["fields"])


@dataclass(frozen=True)
class TracedAxis:
    """Stands for nodes that are known only when a graph runs."""

    count: int
    kind: int | None
    """Their kind of dtype, if the graph holds them as bytes."""


Grid: TypeAlias = Sequence[Array | Uniform]
Methods: TypeAlias = str | int | Sequence[str | int]
Names: TypeAlias = str | Sequence[str]
Periods: TypeAlias = Any

OPTIONS = "method", "ends", "outside", "fill", "period", "skipna", "axis", "check"
"""In the order that a `GridSpec` takes them."""


def _is_many(setting: Any) -> bool:
    return isinstance(setting, list | tuple) or len(getattr(setting, "shape", ())) > 0


def _each(setting: Any) -> list[Any]:
    return list(setting) if _is_many(setting) else [setting]


def _has_wide_integers(axis: Any) -> bool:
    """Return whether float64 would round its nodes, as it would nanosecond timestamps."""
    if not (isinstance(axis, np.ndarray) and axis.dtype.kind in "iu" and axis.size):
        return False
    return max(abs(int(axis.flat[0])), abs(int(axis.flat[-1]))) >= 2**53


def needs_float64(axis: Uniform | str) -> bool:
    """Return whether float32 is too coarse for coordinates on this axis, or one of this dtype."""
    if isinstance(axis, str):
        return axis not in ("float32", "float16", "bfloat16")
    sizes = abs(axis.first), abs(axis.last)
    is_offset = max(sizes) > 64 * abs(axis.last - axis.first)
    return is_offset or any(size != 0 and not 1e-30 < size < 1e30 for size in sizes)


def options_of_part(
    options: Mapping[str, Any], rank: int, kept: Sequence[int], fill: complex
) -> dict[str, Any]:
    """Return those of a grid that has only some of the axes."""
    part = {**options, "fill": fill}
    for name in "method", "ends", "outside", "period":
        each = _each(options[name])
        part[name] = each if len(each) == 1 else [each[a] for a in kept]
    if options["axis"] < 0:
        part["axis"] += rank - len(kept)
    if "axis_units" in options:
        units = options["axis_units"]
        part["axis_units"] = {k: units[a] for k, a in enumerate(kept) if a in units}
    return part


def to_fill(call: str, fill: Any) -> complex:
    if _is_many(fill):
        raise TypeError(f"{call}: fill must be a number, but is {fill!r}")
    return _arrays.to_number(fill, call, "fill")


class GridSpec:
    """A grid and its options, checked, with the means to read times and units as numbers.

    ``grid`` and ``options`` are plain data on the host, from which a pickle rebuilds the rest.
    """

    def __init__(
        self,
        call: str,
        grid: Grid,
        method: Methods,
        ends: Names,
        outside: Names,
        fill: complex,
        period: Periods,
        skipna: bool | float,
        axis: int,
        check: bool,
        like_scipy: bool = False,
        axis_units: Mapping[int, str] | None = None,
    ) -> None:
        if not hasattr(grid, "__len__"):
            raise TypeError(f"{call}: grid must be a sequence of axes, but is {grid!r}")
        self.call = call
        self.clocks: dict[int, Clock] = {}
        self.units = dict(axis_units or {})
        # What steps have made of this grid, and whether PyTorch has compiled it.
        self.step_grid: Any = None
        self.constant_axes: list[Any] | None = None
        self.is_compiled = False
        self.grid = [self._keep(index, axis) for index, axis in enumerate(grid)]
        self.splits_rows = len(self.grid) > 1 and any(map(_has_wide_integers, self.grid))
        self.reads_points = bool(self.clocks or self.units or self.splits_rows)

        weight = least_weight(call, skipna)
        if not hasattr(axis, "__index__"):
            raise TypeError(f"{call}: axis takes integers, not {axis!r}")
        is_switch = isinstance(skipna, bool | np.bool_)
        methods = [choose(call, "method", choice, _core.Method) for choice in _each(method)]
        all_ends = [choose(call, "ends", choice, _core.Ends) for choice in _each(ends)]
        outsides = [choose(call, "outside", choice, _core.Outside) for choice in _each(outside)]
        self.options: dict[str, Any] = {
            "method": [member.name for member in methods],
            "ends": [member.name for member in all_ends],
            "outside": [member.name for member in outsides],
            "fill": to_fill(call, fill),
            "period": self._keep_periods(_each(period)),
            "skipna": bool(skipna) if is_switch else float(skipna),
            "axis": max(-(2**30), min(operator.index(axis), 2**30)),
            "check": to_bool(check, call, "check"),
        }
        if self.units:
            self.options["axis_units"] = self.units
        self.compiled: _core.InterpolatorOptions = _core.InterpolatorOptions(
            methods,
            all_ends,
            outsides,
            self.options["fill"],
            self.period_lengths(),
            weight,
            self.options["axis"],
            self.options["check"],
            like_scipy,
        )

    @classmethod
    def unpickled(cls, call: str, owner: object, state: dict[str, Any]) -> Self:
        _pickling.check_fields(owner, state, "grid", "options")
        _pickling.check_fields(owner, state["options"], *OPTIONS)
        with _pickling.opening(owner):
            grid = [*map(of_unknown_zone, state["grid"])] if state["format"] == 1 else state["grid"]
            return cls(call, grid, **state["options"])

    def _keep(self, index: int, axis: Any) -> Any:
        if isinstance(axis, Uniform | TracedAxis) or (
            isinstance(axis, dict) and "bfloat16" in axis
        ):
            return axis
        if (times := as_times(axis, self.call)) is not None:
            self.clocks[index] = Clock(times, self.call)
            return times
        what = f"grid axis {index}"
        bare, unit = units.split(axis)
        if unit:
            self.units[index] = unit
        axis = _arrays.filled(bare, self.call, what)
        nodes = _arrays.to_numpy(axis, self.call, what)
        if not nodes.ndim:
            raise ValueError(
                f"{self.call}: {what} must be 1-d, but has shape (); a grid of one axis is [nodes]"
            )
        # NumPy has no bfloat16, so tag it: a point within one ulp of it beyond an end is inside.
        return {"bfloat16": nodes} if dtypes.held(axis, self.call, what) == "bfloat16" else nodes

    def _keep_periods(self, periods: list[Any]) -> list[Any]:
        """Copy periods that are array elements to NumPy scalars.

        A view would change with its array, and a pickle of it would need that array's library.
        """
        if self.units:
            each = enumerate(self._per_axis(periods))
            periods = [self._magnitude(index, period, "a period") for index, period in each]
        return [
            _arrays.to_numpy(period, self.call, "period")[()] if _arrays.kind_of(period) else period
            for period in periods
        ]

    def _per_axis(self, settings: list[Any]) -> list[Any]:
        return settings * len(self.grid) if len(settings) == 1 else settings

    def _magnitude(self, index: int, lengths: Array, what: str) -> Array:
        return units.magnitude_in(self.units.get(index), lengths, self.call, what)

    def period_of(self, index: int) -> Any:
        return self._per_axis(self.options["period"])[index]

    def period_lengths(self) -> list[float]:
        lengths = []
        for index, period in enumerate(self._per_axis(self.options["period"])):
            if period is None:
                lengths.append(0.0)
                continue
            if index in self.clocks:
                period = self.clocks[index].span(period)
            if not hasattr(period, "__float__") or isinstance(period, np.timedelta64):
                raise TypeError(f"{self.call}: a period must be a number, but is {period!r}")
            if not period > 0:
                raise ValueError(
                    f"{self.call}: grid axis {index}: a period must be positive, but is {period}"
                )
            lengths.append(float(period))
        return lengths

    def axes(self, given: Grid) -> list[Any]:
        """Return the grid as the bindings take it. Tensors and GPU arrays are passed as given."""
        axes: list[Any] = []
        for index, (axis, kept) in enumerate(zip(given, self.grid, strict=True)):
            if isinstance(axis, Uniform):
                axes.append(_core.Uniform(*axis._fields()))
            elif isinstance(kept, dict):
                owned = _core.move(kept["bfloat16"], _arrays.kind_named("owned"), _arrays.HOST)
                axes.append(_core.cast(owned, "bfloat16", self.call))
            else:
                has_device = _arrays.kind_of(axis) not in (None, _arrays.NUMPY)
                axes.append(axis if has_device else self.read(index, kept))
        return axes

    def read(self, index: int, coordinates: Array) -> Array:
        if self.units:
            coordinates = self._magnitude(index, coordinates, "a point")
        clock = self.clocks.get(index)
        return clock.read(coordinates) if clock and coordinates is not None else coordinates

    def read_points(self, points: Array) -> Array:
        """Turn any times and quantities into numbers."""
        if self.units:
            points = units.points_in(self.units, len(self.grid), points, self.call)
        if self.splits_rows:
            points = columns_of(points, len(self.grid))
        if not self.clocks:
            return points
        if len(self.grid) == 1 and not isinstance(points, tuple):
            return self.read(0, points)
        if not isinstance(points, tuple):
            points = tuple(np.moveaxis(np.atleast_1d(as_array(points, self.call)), -1, 0))
        return tuple(self.read(index, item) for index, item in enumerate(points))

    def plain_axes(self) -> list[Any]:
        return [axis["bfloat16"] if isinstance(axis, dict) else axis for axis in self.grid]

    def bounds(self) -> tuple[tuple[Any, Any], ...]:
        found: list[Any] = []
        for index, axis in enumerate(self.plain_axes()):
            ends = (axis.first, axis.last) if isinstance(axis, Uniform) else axis[[0, -1]]
            if isinstance(axis, Uniform) and axis.count == 1:
                ends = ends[:1]
            low, high = min(ends), max(ends)
            period = self.period_of(index)
            if index in self.clocks:
                high = high if period is None else low + read_times(period, self.call)
                # A scalar of NumPy's would lose the time zone.
                ends = np.array([low, high])
                found.append(
                    tuple(in_utc(ends)[k, ...] if is_zoned(axis) else ends[k] for k in (0, 1))
                )
            else:
                low, high = np.asarray(low).item(), np.asarray(high).item()
                found.append((low, high if period is None else low + float(period)))
        return tuple(found)

    def __str__(self) -> str:
        axes = self.plain_axes()
        nodes = "x".join(
            str(a.count if isinstance(a, Uniform | TracedAxis) else len(a)) for a in axes
        )
        return f"{'/'.join(self.options['method'])}, {nodes} nodes"
