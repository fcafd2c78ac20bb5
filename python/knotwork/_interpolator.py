"""Splines through values on a grid."""

import math
import operator
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from knotwork import _arrays, _core, _pickling
from knotwork._arrays import Array

_CALL = "Interpolator"


@dataclass(frozen=True, slots=True)
class Uniform:
    """An axis whose nodes are ``numpy.linspace(first, last, count)``."""

    first: float
    last: float
    count: int

    def __post_init__(self) -> None:
        object.__setattr__(self, "first", float(self.first))
        object.__setattr__(self, "last", float(self.last))
        if not hasattr(self.count, "__index__"):
            raise TypeError(f"Uniform: count must be an integer, but is {self.count!r}")
        object.__setattr__(self, "count", operator.index(self.count))
        if self.count.bit_length() > 63:
            raise ValueError(f"Uniform: a count of {self.count} is too large")

    def __getstate__(self) -> dict[str, Any]:
        return _pickling.seal(fields=(self.first, self.last, self.count))

    def __setstate__(self, state: dict[str, Any]) -> None:
        _pickling.check_format(self, state)
        Uniform.__init__(self, *state["fields"])


def _choices(name: str, setting: object, choices: Any) -> list[Any]:
    """Translate one setting, or one per axis, into members of the enum ``choices``."""
    members = dict(choices.__members__)
    if choices is _core.Method:
        members |= {member.value: member for member in choices}
    chosen = list(setting) if isinstance(setting, list | tuple | np.ndarray) else [setting]
    for choice in chosen:
        if choice not in list(members):
            known = ", ".join(map(repr, members))
            raise ValueError(f"{_CALL}: {name} must be one of {known}, but is {choice!r}")
    return [members[choice] for choice in chosen]


def _host_axes(grid: Sequence[Array | Uniform]) -> list[Any]:
    return [axis if isinstance(axis, Uniform) else _arrays.to_numpy(axis) for axis in grid]


class Interpolator:
    """A tensor-product spline through ``values`` on a grid. Immutable and thread-safe.

    Parameters
    ----------
    grid
        A sequence of axes: strictly monotone 1-d arrays, or `Uniform`.
    values
        An array on the CPU or a GPU, where the fit and all evaluations then run.
    method
        ``"linear"``, ``"cubic"`` or ``"quintic"``; or the degree, 1, 3 or 5.
    ends
        ``"not-a-knot"`` or ``"natural"``.
    outside
        What a point beyond the grid gives: ``"fill"``, ``"clamp"`` (the value at the edge),
        ``"linear"`` (the tangent there), ``"extend"`` (the last piece) or ``"error"``.
    fill
        The result, derivatives included, under ``outside="fill"``.
    axis
        The axis of ``values`` at which the grid starts. In results, the points take its place.
    copy
        If False, values that need neither a fit nor a change of dtype are borrowed.
    check
        If False, a fit does not look for NaN and inf, and so does not wait for the GPU.

    ``method``, ``ends`` and ``outside`` take one value, or one per axis.
    """

    __slots__ = ("__weakref__", "_grid", "_options", "_spline")
    _spline: _core.Interpolator
    _grid: list[Any]
    _options: dict[str, Any]

    def __init__(
        self,
        grid: Sequence[Array | Uniform],
        values: Array,
        *,
        method: str | int | Sequence[str | int] = "linear",
        ends: str | Sequence[str] = "not-a-knot",
        outside: str | Sequence[str] = "fill",
        fill: float = math.nan,
        axis: int = 0,
        copy: bool = True,
        check: bool = True,
    ) -> None:
        self._build(grid, values, False, method, ends, outside, fill, axis, copy, check)

    @classmethod
    def from_coefficients(
        cls,
        grid: Sequence[Array | Uniform],
        coefficients: Array,
        *,
        method: str | int | Sequence[str | int],
        ends: str | Sequence[str] = "not-a-knot",
        outside: str | Sequence[str] = "fill",
        fill: float = math.nan,
        axis: int = 0,
        copy: bool = True,
        check: bool = True,
    ) -> Self:
        """Make a spline from B-spline coefficients: n + degree - 1 along an axis of n nodes."""
        self = object.__new__(cls)
        self._build(grid, coefficients, True, method, ends, outside, fill, axis, copy, check)
        return self

    def _build(
        self,
        grid: Sequence[Array | Uniform],
        data: Array,
        is_fitted: bool,
        method: object,
        ends: object,
        outside: object,
        fill: float,
        axis: int,
        copy: bool,
        check: bool,
    ) -> None:
        if not hasattr(grid, "__len__"):
            raise TypeError(f"{_CALL}: grid must be a sequence of axes, but is {grid!r}")
        if not hasattr(fill, "__float__") or np.iscomplexobj(fill):
            raise TypeError(f"{_CALL}: fill must be a real number, but is {fill!r}")
        methods = _choices("method", method, _core.Method)
        all_ends = _choices("ends", ends, _core.Ends)
        outsides = _choices("outside", outside, _core.Outside)
        fill, check = float(fill), bool(check)
        # To the bindings a tuple is a uniform axis, so nodes given as a tuple become a list.
        nodes = [list(a) if isinstance(a, tuple) else a for a in grid]
        axes = [(a.first, a.last, a.count) if isinstance(a, Uniform) else a for a in nodes]
        self._spline = _core.Interpolator.make(
            axes, data, is_fitted, methods, all_ends, outsides, fill, axis, bool(copy), check
        )
        self._grid = _host_axes(nodes)
        self._options = {
            "method": [choice.name for choice in methods],
            "ends": [choice.name for choice in all_ends],
            "outside": [choice.name for choice in outsides],
            "fill": fill,
            "axis": int(axis),
            "check": check,
        }

    def _around(self, spline: _core.Interpolator) -> Self:
        other = object.__new__(type(self))
        other._spline, other._grid, other._options = spline, self._grid, self._options
        if hasattr(self, "__dict__"):  # a subclass
            vars(other).update(vars(self))
        return other

    def __call__(
        self, points: Array, nu: int | Sequence[int] | None = None, out: Array | None = None
    ) -> Array:
        """Evaluate at ``points``: shape (..., d), or a tuple of d arrays that broadcast.

        On a grid of one axis, every element is a point. ``nu`` is an order of derivative per axis.
        """
        return self._spline.evaluate(points, nu, out)

    def value_and_gradient(self, points: Array) -> tuple[Array, Array]:
        """Return the values and their gradients, which have one more axis, of length d."""
        return self._spline.value_and_gradient(points)

    def with_values(self, values: Array) -> Self:
        """Fit new values, sharing this grid, its options and its factorisations."""
        return self._around(self._spline.with_values(values))

    def to(self, device: object) -> Self:
        """Return a copy on ``"cpu"``, ``"cuda"`` or ``"cuda:N"``, not refitted."""
        index = _arrays.parse_device(device, _CALL)
        return self._around(self._spline.to(_arrays.kind_on(index, self._spline.kind), index))

    @property
    def coefficients(self) -> Array:
        """A copy of the B-spline coefficients, as `from_coefficients` takes them."""
        return self._spline.coefficients()

    @property
    def device(self) -> str:
        """``"cpu"`` or ``"cuda:N"``."""
        return _arrays.device_name(self._spline.device)

    def __repr__(self) -> str:
        nodes = "x".join(str(a.count if isinstance(a, Uniform) else len(a)) for a in self._grid)
        method = "/".join(self._options["method"])
        return (
            f"<Interpolator: {method}, {nodes} nodes, {self._spline.result_dtype}, {self.device}>"
        )

    def __getstate__(self) -> dict[str, Any]:
        return _pickling.seal(
            grid=self._grid,
            options=self._options,
            coefficients=self._spline.to(_arrays.NUMPY, _arrays.HOST).coefficients(),
            result_dtype=self._spline.result_dtype,
            attributes=getattr(self, "__dict__", {}),
            kind=self._spline.kind.name,
            device=self._spline.device,
        )

    def __setstate__(self, state: dict[str, Any]) -> None:
        _pickling.check_format(self, state)
        self._build(state["grid"], state["coefficients"], True, copy=False, **state["options"])
        self._spline = self._spline.to(_arrays.kind_named(state["kind"]), state["device"])
        self._spline.result_dtype = state["result_dtype"]
        if state["attributes"]:
            vars(self).update(state["attributes"])
