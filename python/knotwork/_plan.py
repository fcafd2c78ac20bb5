"""Interpolation to fixed points."""

import math
from typing import TYPE_CHECKING, Any, Self

from knotwork import _arrays, _core, _pickling
from knotwork._arrays import Array, GradientError, as_tuple, to_bool, units
from knotwork._autograd import is_parameter
from knotwork._grid import Grid, Methods, Names, Periods, Space
from knotwork._stray_points import points_last

if TYPE_CHECKING:
    from knotwork._autograd.plan import FollowingPlan, TrackedPlan

_CALL = "Plan"


class Plan:
    """Locates ``points`` on a grid once, to interpolate any values there. Immutable, thread-safe.

    The grid, the points and the options are those of `Interpolator`, but for ``"pchip"``. The plan
    lives on the device of the points. Results are differentiable by PyTorch, in the points too.
    If those require a gradient, every call uses the numbers that they have then.
    """

    __slots__ = ("__weakref__", "_plan", "_points", "_space", "_tracked")
    _plan: "_core.Plan | FollowingPlan"
    _tracked: "TrackedPlan | None"

    @points_last("Plan(grid, (xs, ys))")
    def __init__(
        self,
        grid: Grid,
        points: Array,
        *,
        method: Methods = "linear",
        ends: Names = "not-a-knot",
        outside: Names = "fill",
        fill: complex = math.nan,
        period: Periods = None,
        skipna: bool | float = False,
        axis: int = 0,
        check: bool = True,
    ) -> None:
        self._space = Space(_CALL, grid, method, ends, outside, fill, period, skipna, axis, check)
        self._tracked = None
        # A plan reads its points several times, and a lazy array would be computed at each.
        points = _arrays.filled_points(self._space.read_points(points), _CALL)
        if any(map(is_parameter, as_tuple(points))):
            from knotwork._autograd.plan import FollowingPlan

            self._plan = FollowingPlan(self._space, points)
        else:
            self._locate(points, *_core.home_of(as_tuple(points), _CALL, "points"))

    def _locate(self, points: Array, kind: Any, device: int) -> None:
        axes = self._space.axes(self._space.grid)
        self._plan = _core.Plan.make(axes, points, self._space.compiled, kind, device)
        self._points = _moved(points, device)  # for pickles and derivatives

    def _differentiable(self) -> "TrackedPlan | FollowingPlan":
        from knotwork._autograd.plan import TrackedPlan

        if not isinstance(self._plan, _core.Plan):
            return self._plan
        if self._tracked is None:
            self._tracked = TrackedPlan(self._space, self._plan, self._points, self._plan.device)
        return self._tracked

    def __call__(self, values: Array, out: Array | None = None) -> Array:
        """Return ``Interpolator(grid, values, ...)(points)``, fit included."""
        values = units.magnitude_of(values)
        try:
            return self._plan.apply(values, out)
        except GradientError:
            pass
        return self._differentiable().apply(values, out)

    def adjoint(self, cotangent: Array, deterministic: bool = True) -> Array:
        """Apply the transpose, from the shape of a result to that of the values.

        Points that get the fill value or NaN add nothing. If not ``deterministic``, a GPU may add
        in any order.
        """
        deterministic = to_bool(deterministic, _CALL, "deterministic")
        try:
            return self._plan.adjoint(cotangent, deterministic)
        except GradientError:
            pass
        return self._differentiable().adjoint(cotangent, deterministic)

    def to(self, device: object) -> Self:
        """Return a plan for the same points on ``"cpu"``, ``"cuda"`` or ``"cuda:N"``."""
        index = _arrays.parse_device(device, _CALL)
        other = object.__new__(type(self))
        other._restore(self.__getstate__(), _arrays.kind_on(index, self._plan.kind), index)
        return other

    @property
    def device(self) -> str:
        """``"cpu"`` or ``"cuda:N"``."""
        return _arrays.device_name(self._plan.device)

    def __repr__(self) -> str:
        return f"<Plan: {self._space}, {self.device}>"

    def __deepcopy__(self, memo: dict[int, Any]) -> Any:
        followed = None if isinstance(self._plan, _core.Plan) else self._plan.points
        twin, points = _pickling.deep_copy(self, memo, followed)
        if points is not None:
            from knotwork._autograd.plan import FollowingPlan

            twin._plan = FollowingPlan(twin._space, points)
        return twin

    def __getstate__(self) -> dict[str, Any]:
        plan = self._plan
        points = self._points if isinstance(plan, _core.Plan) else plan.constant_points()
        return _pickling.seal(
            grid=self._space.grid,
            options=self._space.options,
            points=_moved(points, _arrays.HOST),
            attributes=getattr(self, "__dict__", {}),
            kind=plan.kind.name,
            device=plan.device,
        )

    def __setstate__(self, state: dict[str, Any]) -> None:
        _pickling.check_format(self, state, "points", *_pickling.PLACEMENT)
        with _pickling.opening(self):
            _core.home_of(as_tuple(state["points"]), _CALL, "points")  # for its checks
        self._restore(state, *_pickling.placement(state))

    def _restore(self, state: dict[str, Any], kind: Any, device: int) -> None:
        self._space, self._tracked = Space.unpickled(_CALL, self, state), None
        self._locate(_moved(state["points"], device), kind, device)
        if state["attributes"]:
            vars(self).update(state["attributes"])


def _moved(points: Array, device: int) -> Array:
    kind = _arrays.NUMPY if device == _arrays.HOST else _arrays.kind_named("owned")
    moved = tuple(_core.move(item, kind, device) for item in as_tuple(points))
    return moved if isinstance(points, tuple) else moved[0]
