"""Interpolation to fixed points."""

import math
from typing import TYPE_CHECKING, Any, Self

from knotwork import _arrays, _core, _pickling
from knotwork._arrays import Array, GradientError, as_tuple
from knotwork._grid import Grid, Methods, Names, Periods, Space

if TYPE_CHECKING:
    from knotwork._autograd.plan import TrackedPlan

_CALL = "Plan"


class Plan:
    """Locates ``points`` on a grid once, to interpolate any values there. Immutable, thread-safe.

    The grid, the points and the options are those of `Interpolator`, but for ``"pchip"``. The plan
    lives on the device of the points. Results are differentiable by PyTorch, in the points too.
    """

    __slots__ = ("__weakref__", "_home", "_plan", "_points", "_space", "_tracked")
    _plan: "_core.Plan | TrackedPlan"
    _tracked: "TrackedPlan | None"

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
        points = self._space.read_points(points)
        if _arrays.wants_gradient(*as_tuple(points)):
            self._locate_tracked(points)
        else:
            self._locate(points, *_core.home_of(as_tuple(points), _CALL, "points"))

    def _locate(self, points: Array, kind: Any, device: int) -> _core.Plan:
        self._home, self._tracked = (kind, device), None
        axes = self._space.axes(self._space.grid)
        self._plan = plan = _core.Plan.make(axes, points, self._space.compiled, kind, device)
        self._points = _moved(points, device)  # for pickles and derivatives
        return plan

    def _locate_tracked(self, points: Array) -> None:
        from knotwork._autograd.plan import TrackedPlan
        from knotwork._autograd.tensors import plain

        items = tuple(plain(x) if _arrays.is_tensor(x) else x for x in as_tuple(points))
        kind, device = _core.home_of(items, _CALL, "points")
        plan = self._locate(items if isinstance(points, tuple) else items[0], kind, device)
        self._plan = self._tracked = TrackedPlan(self._space, plan, points, device)

    def _differentiable(self) -> "TrackedPlan":
        from knotwork._autograd.plan import TrackedPlan

        if isinstance(self._plan, TrackedPlan):
            return self._plan
        if self._tracked is None:
            self._tracked = TrackedPlan(self._space, self._plan, self._points, self._home[1])
        return self._tracked

    def __call__(self, values: Array, out: Array | None = None) -> Array:
        """Return ``Interpolator(grid, values, ...)(points)``, fit included."""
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
        try:
            return self._plan.adjoint(cotangent, bool(deterministic))
        except GradientError:
            pass
        return self._differentiable().adjoint(cotangent, bool(deterministic))

    def to(self, device: object) -> Self:
        """Return a plan for the same points on ``"cpu"``, ``"cuda"`` or ``"cuda:N"``."""
        index = _arrays.parse_device(device, _CALL)
        other = object.__new__(type(self))
        state = self.__getstate__()
        other.__setstate__(
            state | {"kind": _arrays.kind_on(index, self._home[0]).name, "device": index}
        )
        return other

    @property
    def device(self) -> str:
        """``"cpu"`` or ``"cuda:N"``."""
        return _arrays.device_name(self._home[1])

    def __repr__(self) -> str:
        return f"<Plan: {self._space}, {self.device}>"

    def __getstate__(self) -> dict[str, Any]:
        if self._tracked:
            self._tracked.refuse_gradient()
        return _pickling.seal(
            grid=self._space.grid,
            options=self._space.options,
            points=_moved(self._points, _arrays.HOST),
            attributes=getattr(self, "__dict__", {}),
            kind=self._home[0].name,
            device=self._home[1],
        )

    def __setstate__(self, state: dict[str, Any]) -> None:
        _pickling.check_format(self, state, "points", *_pickling.PLACEMENT)
        self._space = Space.unpickled(_CALL, self, state)
        device = state["device"]
        self._locate(_moved(state["points"], device), _arrays.kind_named(state["kind"]), device)
        if state["attributes"]:
            vars(self).update(state["attributes"])


def _moved(points: Array, device: int) -> Array:
    kind = _arrays.NUMPY if device == _arrays.HOST else _arrays.kind_named("owned")
    copies = tuple(_core.move(item, kind, device) for item in as_tuple(points))
    return copies if isinstance(points, tuple) else copies[0]
