"""The integral of an `Interpolator`, and its inverse."""

import math
from collections.abc import Sequence
from numbers import Integral
from typing import Any, Self

import numpy as np

from knotwork import _arrays, _core
from knotwork._arrays import Array, units
from knotwork._dask import has_lazy
from knotwork._grid import OPTIONS, GridSpec, TracedAxis, Uniform, needs_float64, options_of_part
from knotwork._spline_holder import SplineHolder
from knotwork._steps import tracer_of
from knotwork._steps.grid import StepGrid, axes_of
from knotwork._steps.spline import StepSpline
from knotwork._torch import is_compiling

_CALL = "Interpolator"


class Calculus(SplineHolder):
    """Some of the public methods of an `Interpolator`."""

    __slots__ = ()

    def integrate(self, bounds: Sequence[Sequence[Any] | None]) -> Any:
        """Integrate exactly over a box, or over some of the axes.

        Beyond the grid, it integrates what a call gives there. So with the default ``outside`` and
        ``fill``, the result is NaN, and with ``fill=0`` a bound may be infinite.

        Parameters
        ----------
        bounds : sequence
            For each axis, a pair ``(low, high)``, or None to keep the axis. `bounds` gives the
            whole grid. If ``low > high``, the sign changes.

        Returns
        -------
        array or Interpolator
            With a pair for every axis, an array shaped like the values at one node. Otherwise an
            interpolator on the axes that are kept, with their methods and options.

        Raises
        ------
        ValueError
            If there is not one entry for each axis; a bound is NaN, or is refused by ``outside``;
            or the table has ``skipna``, or ``"pchip"`` on a grid of several axes.

        Examples
        --------
        >>> import knotwork as kw
        >>> f = kw.Interpolator([[0, 1], [0, 2]], [[0, 0], [0, 4]])  # 2xy
        >>> print(f.integrate(f.bounds).round(6))
        2.0
        >>> f.integrate([(0, 1), None])([0.5, 2]).round(6).tolist()  # y
        [0.5, 2.0]
        """
        if not (is_compiling() or isinstance(self._spec, GridSpec)):  # it has come out of a graph
            return self._settled().integrate(bounds)
        limits = self._limits(bounds)
        ends = [end for pair in limits for end in (pair if isinstance(pair, list) else [pair])]
        graph = self._compiled(ends) if is_compiling() else None
        found = graph.integrate(limits) if graph else self._call("integrate", ends, limits)
        kept = [a for a, pair in enumerate(limits) if pair is None]
        if not kept:
            return found
        fill = self._spec.options["fill"]
        if fill != 0 and not math.isnan(fill.real):  # beyond a kept axis, it fills the whole box
            fill *= math.prod([_width(pair) for pair in limits if pair is not None])
        options = options_of_part(self._spec.options, len(limits), kept, fill)
        grid, other = [self._spec.grid[a] for a in kept], self._around(None)
        if graph:
            other._make(grid, tuple(options[name] for name in OPTIONS), found, graph.knots, False)
        else:
            self._hand_on(other, GridSpec(_CALL, grid, **options), kept, found)
        return other

    def _limits(self, bounds: Any) -> list[Array]:
        rank = len(self._spec.grid)
        if not _is_sequence(bounds):
            raise TypeError(f"{_CALL}: bounds must be a (low, high) or None for each axis")
        if rank == 1 and len(bounds) == 2 and not _is_sequence(bounds[0]):
            bounds = [bounds]
        if len(bounds) != rank:
            raise ValueError(
                f"{_CALL}: integrate takes bounds for {rank} axes, but got {len(bounds)}"
            )
        for axis, pair in enumerate(bounds):
            if pair is not None and not (_is_sequence(pair) and len(pair) == 2):
                raise ValueError(
                    f"{_CALL}: bounds of axis {axis} must be (low, high) or None, not {pair!r}"
                )
        read = self._spec.read
        return [
            [read(axis, end) for end in pair]
            if isinstance(pair, list | tuple)
            else read(axis, pair)
            for axis, pair in enumerate(bounds)
        ]

    def _hand_on(self, other: Self, spec: GridSpec, kept: list[int], stored: Array) -> None:
        """Give ``other`` these coefficients, which are on this object's knots."""
        spline = self._spline.steps() if hasattr(self._spline, "steps") else self._spline
        knots = _core.KnotRule.fitted if spline.knots is None else spline.knots
        framework = tracer_of(stored) or getattr(spline, "framework", None)
        if framework is None:
            return other._build(spec, spec.grid, stored, knots, True)
        traced = [spline.axis(a).array for a in kept if isinstance(self._spec.grid[a], TracedAxis)]
        made = StepSpline.of_data(
            framework, StepGrid.of(spec), axes_of(spec, traced), stored, knots
        )
        return other._adopt(spec, made)

    def solve(self, target: Array, points: Sequence[Array | None] = (None,)) -> Array:
        """Find the least coordinate on one axis at which the spline equals ``target``.

        The table need not be monotone. PyTorch and JAX differentiate the result in the target, the
        other coordinates and the values, if there is one value at each node.

        Parameters
        ----------
        target : array or number
            The value to reach. It broadcasts with the coordinates.
        points : sequence
            A coordinate for each axis, and None for the one to find: ``(x, None, z)``. A grid of
            one axis needs none.

        Returns
        -------
        array
            Shaped like the result of a call, and NaN where there is no such coordinate within
            `bounds`. Its dtype holds both the values and that axis. An axis of times gives times.

        Raises
        ------
        ValueError
            Unless there is a coordinate for each axis, and exactly one is None.
        ValueError, TypeError
            For complex values, or for bad coordinates as in a call.

        Examples
        --------
        >>> import knotwork as kw
        >>> f = kw.Interpolator([[0, 1], [0, 1]], [[0, 1], [2, 3]])  # 2x + y
        >>> f.solve([1, 2, 9], (None, 0.5)).tolist()
        [0.25, 0.75, nan]
        """
        rank = len(self._spec.grid)
        unknown = (
            [a for a, x in enumerate(points) if x is None]
            if isinstance(points, list | tuple)
            else []
        )
        if len(unknown) != 1 or len(points) != rank:
            raise ValueError(
                f"{_CALL}: solve takes a tuple of {rank} coordinates, with None for the one to find"
            )
        return self._solve(tuple(target if x is None else x for x in points), unknown[0])

    def _solve(self, points: tuple[Array, ...], unknown: int) -> Array:
        """``points`` has the target in the place of the unknown coordinate."""
        if is_compiling() and (graph := self._compiled(points)) is not None:
            return graph.solve(points, unknown, None)
        if has_lazy(points):
            return self._lazily("_solve", points, unknown=unknown)
        spec = self._spec
        read = tuple(
            _without_unit(x) if a == unknown else spec.read(a, x) for a, x in enumerate(points)
        )
        found = self._call("solve", read, read, unknown, self._is_wide(unknown))
        if unknown in spec.clocks:
            return spec.clocks[unknown].times_at(_arrays.to_numpy(found, _CALL, "a time"))
        return found

    def _is_wide(self, axis: int) -> bool | None:
        """Return whether its coordinates need float64, or None if only the steps know its dtype."""
        if not hasattr(self._spline, "kind"):
            return None
        nodes = self._spec.plain_axes()[axis]
        return needs_float64(nodes if isinstance(nodes, Uniform) else nodes.dtype.name)


def _width(pair: Array) -> float:
    if not is_compiling() and (
        tracer_of(pair) or _arrays.wants_gradient(*pair if isinstance(pair, list) else [pair])
    ):
        raise TypeError(
            f"{_CALL}: to keep an axis, bounds must be constants unless fill is 0 or NaN"
        )
    low, high = pair if isinstance(pair, list) else _arrays.to_numpy(pair, _CALL, "bounds").tolist()
    if isinstance(low, Integral) and isinstance(high, Integral):  # float64 would round timestamps
        return float(int(high) - int(low))
    return float(high) - float(low)


def _without_unit(target: Array) -> Array:
    numbers, unit = units.split(target)
    if unit:
        raise ValueError(
            f"{_CALL}: the target is in {unit}, but values keep no unit; pass its magnitude"
        )
    return numbers if type(numbers) is np.ndarray else target


def _is_sequence(given: Any) -> bool:
    return isinstance(given, list | tuple) or len(getattr(given, "shape", ())) > 0
