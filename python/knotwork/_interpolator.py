"""Splines through values on a grid."""

import math
from collections.abc import Callable, Sequence
from functools import partial
from sys import modules
from typing import TYPE_CHECKING, Any, Self

from knotwork import _arrays, _core, _pickling
from knotwork._arrays import Array, GradientError, to_bool, units
from knotwork._autograd import is_parameter
from knotwork._dask import has_lazy, refuse_out
from knotwork._grid import Grid, Methods, Names, Periods, Space, choose
from knotwork._stray_points import points_last

if TYPE_CHECKING:
    from knotwork._autograd.interpolator import FollowingSpline, TrackedSpline

_CALL = "Interpolator"


class Interpolator:
    """A tensor-product spline through ``values`` on a grid. Immutable and thread-safe.

    Parameters
    ----------
    grid
        A sequence of axes: `Uniform`, or strictly monotone 1-d arrays of numbers or times.
    values
        An array on the CPU or a GPU, where the fit and all evaluations then run.
    method
        A degree from 0 to 5; its name, ``"nearest"``, ``"linear"``, ``"quadratic"``, ``"cubic"``,
        ``"quartic"`` or ``"quintic"``; or ``"pchip"``, a cubic that is monotone between nodes.
    ends
        ``"not-a-knot"``, ``"natural"``, ``"flat"``, ``"mirror"`` or ``"reflect"``.
    outside
        What a point beyond the grid gives: ``"fill"``, ``"clamp"`` (the value at the edge),
        ``"linear"`` (the tangent there), ``"extend"`` (the last piece) or ``"error"``.
    fill
        The result, derivatives included, under ``outside="fill"``.
    period
        Makes an axis wrap, whatever its ``ends`` and ``outside``.
    skipna
        Whether nearest and linear axes drop corners that are NaN, and renormalise. A number is the
        least weight that must be left.
    axis
        The axis of ``values`` at which the grid starts. In results, the points take its place.
    copy
        If False, values that need neither a fit nor a change of dtype are borrowed.
    check
        If False, a fit does not look for NaN and inf, and so does not wait for the GPU.

    ``method``, ``ends``, ``outside`` and ``period`` take one value, or one per axis.

    Results are differentiable by PyTorch, in ``values`` and in the points. If ``values`` requires
    a gradient, every call uses the numbers that it has then, and gives a tensor.
    Dask points give lazy ones.
    """

    __slots__ = ("__weakref__", "_lent", "_space", "_spline", "_tracked")
    _space: Space
    _spline: "_core.Interpolator | FollowingSpline"
    _lent: Array
    """What the spline may have borrowed, or None."""
    _tracked: "TrackedSpline | None"
    """Kept from the first call whose points wanted a gradient."""

    def __init__(
        self,
        grid: Grid,
        values: Array,
        *,
        method: Methods = "linear",
        ends: Names = "not-a-knot",
        outside: Names = "fill",
        fill: complex = math.nan,
        period: Periods = None,
        skipna: bool | float = False,
        axis: int = 0,
        copy: bool = True,
        check: bool = True,
    ) -> None:
        space = Space(_CALL, grid, method, ends, outside, fill, period, skipna, axis, check)
        self._build(space, grid, values, None, copy)

    @classmethod
    def from_coefficients(
        cls,
        grid: Grid,
        coefficients: Array,
        *,
        method: Methods,
        ends: Names = "not-a-knot",
        outside: Names = "fill",
        fill: complex = math.nan,
        period: Periods = None,
        skipna: bool | float = False,
        axis: int = 0,
        copy: bool = True,
        check: bool = True,
    ) -> Self:
        """Make a spline from B-spline coefficients, as `coefficients` returns them."""
        self = object.__new__(cls)
        space = Space(_CALL, grid, method, ends, outside, fill, period, skipna, axis, check)
        self._build(space, grid, coefficients, _core.KnotRule.continued, copy)
        return self

    def _build(
        self, space: Space, grid: Grid, data: Array, knots: _core.KnotRule | None, copy: bool
    ) -> None:
        def make(array: Array, copy: bool) -> _core.Interpolator:
            return _core.Interpolator.make(space.axes(grid), array, knots, space.compiled, copy)

        self._space, self._lent, self._tracked = space, None, None
        data, copy = units.magnitude_of(data), to_bool(copy, _CALL, "copy")
        if is_parameter(data):
            self._spline = self._following(partial(make, copy=False), data, knots)
            return
        self._spline = make(data, copy)
        if not copy:
            self._lent = data.detach() if _arrays.is_tensor(data) else data

    def _following(
        self,
        make: Callable[[Array], _core.Interpolator],
        parameter: Array,
        knots: _core.KnotRule | None,
    ) -> "FollowingSpline":
        from knotwork._autograd.interpolator import FollowingSpline
        from knotwork._autograd.tensors import plain

        return FollowingSpline(self._space, make(plain(parameter)), parameter, knots)

    def _differentiable(self) -> "TrackedSpline | FollowingSpline":
        """Return the spline for a call whose points want a gradient."""
        from knotwork._autograd.interpolator import TrackedSpline

        if not isinstance(self._spline, _core.Interpolator):
            return self._spline
        tracked = self._tracked or TrackedSpline.of_constant(self._space, self._spline, self._lent)
        if self._lent is None:
            self._tracked = tracked
        return tracked

    def _constant(self) -> _core.Interpolator:
        spline = self._spline
        return spline if isinstance(spline, _core.Interpolator) else spline.constant()

    def _lazily(self, method: str, points: Array, **options: Any) -> Any:
        from knotwork._dask.points import evaluate

        rank, axis = len(self._space.grid), self._space.options["axis"]
        if self._space.units:
            points = units.points_in(self._space.units, rank, points, _CALL)
        return evaluate(self._around(self._constant()), method, points, rank, axis, **options)

    def _around(self, spline: "_core.Interpolator | FollowingSpline") -> Self:
        other = object.__new__(type(self))
        other._spline, other._space, other._lent, other._tracked = spline, self._space, None, None
        if hasattr(self, "__dict__"):  # a subclass
            vars(other).update(vars(self))
        return other

    def __call__(
        self, points: Array, nu: int | Sequence[int] | None = None, out: Array | None = None
    ) -> Array:
        """Evaluate at ``points``: shape (..., d), or a tuple of d arrays that broadcast.

        On a grid of one axis, every element is a point. ``nu`` is an order of derivative per axis.
        """
        # Asking first spares a small call a tenth of its time, twice.
        if "dask.array" in modules and has_lazy(points):
            refuse_out(_CALL, out)
            return self._lazily(
                "__call__", points, nu=_core.to_orders(nu, len(self._space.grid), _CALL)
            )
        if self._space.clocks or self._space.units:
            points = self._space.read_points(points)
        try:
            return self._spline.evaluate(points, nu, out)
        except GradientError:
            pass
        return self._differentiable().evaluate(points, nu, out)

    @points_last("f.value_and_gradient((xs, ys))")
    def value_and_gradient(self, points: Array) -> tuple[Array, Array]:
        """Return the values and their gradients, which have one more axis, of length d."""
        if has_lazy(points):
            return self._lazily("value_and_gradient", points)  # type: ignore[no-any-return]
        points = self._space.read_points(points)
        try:
            return self._spline.value_and_gradient(points)
        except GradientError:
            pass
        return self._differentiable().value_and_gradient(points)

    @points_last("f.hessian((xs, ys))")
    def hessian(self, points: Array) -> Array:
        """Return the second derivatives, on two more axes of length d."""
        if has_lazy(points):
            return self._lazily("hessian", points)
        points = self._space.read_points(points)
        try:
            return self._spline.hessian(points)
        except GradientError:
            pass
        return self._differentiable().hessian(points)

    def on_grid(self, *axes: Array | None, out: Array | None = None) -> Array:
        """Evaluate at every combination of the coordinates given for each axis.

        None stands for an axis's own nodes, and a single coordinate drops its axis.
        """
        lines = [self._space.read(*item) for item in enumerate(axes)]
        try:
            return self._spline.on_grid(lines, out)
        except GradientError:
            pass
        return self._differentiable().on_grid(lines, out)

    def with_values(self, values: Array) -> Self:
        """Fit new values, sharing this grid, its options and its factorisations."""
        make, values = self._spline.with_values, units.magnitude_of(values)
        is_followed = is_parameter(values)
        return self._around(self._following(make, values, None) if is_followed else make(values))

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
        return f"<Interpolator: {self._space}, {self._spline.result_dtype}, {self.device}>"

    def __deepcopy__(self, memo: dict[int, Any]) -> Any:
        spline = self._spline
        if isinstance(spline, _core.Interpolator):
            return _pickling.deep_copy(self, memo)[0]
        twin, parameter = _pickling.deep_copy(self, memo, spline.parameter)
        if parameter is not None:
            twin._space, twin._spline = self._space, spline.following(parameter)
        return twin

    def __getstate__(self) -> dict[str, Any]:
        spline = self._constant()
        return _pickling.seal(
            grid=self._space.grid,
            options=self._space.options,
            coefficients=spline.to(_arrays.NUMPY, _arrays.HOST).stored(_arrays.NUMPY),
            knots=spline.knots.name,
            result_dtype=spline.result_dtype,
            attributes=getattr(self, "__dict__", {}),
            kind=spline.kind.name,
            device=spline.device,
        )

    def __setstate__(self, state: dict[str, Any]) -> None:
        _pickling.check_format(self, state, "coefficients", "result_dtype", *_pickling.PLACEMENT)
        space = Space.unpickled(_CALL, self, state)
        if state["format"] == 1:
            state = state | {"knots": "continued"}
        _pickling.check_fields(self, state, "knots")
        knots = choose(_CALL, "the knots of a pickle", state["knots"], _core.KnotRule)
        axes, table = space.axes(space.grid), state["coefficients"]
        with _pickling.opening(self):
            on_host = _core.Interpolator.make(axes, table, knots, space.compiled, False)
        self._space, self._lent, self._tracked = space, None, None
        self._spline = on_host.to(*_pickling.placement(state))
        with _pickling.opening(self):
            self._spline.result_dtype = state["result_dtype"]
        if state["attributes"]:
            vars(self).update(state["attributes"])
