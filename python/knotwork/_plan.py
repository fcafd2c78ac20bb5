"""Interpolation to fixed points."""

import math
from typing import Any, Self

from knotwork import _arrays, _core, _pickling
from knotwork._arrays import Array
from knotwork._grid import Grid, Methods, Names, Periods, Space

_CALL = "Plan"


class Plan:
    """Locates ``points`` on a grid once, to interpolate any values there. Immutable, thread-safe.

    The grid, the points and the options are those of `Interpolator`, but for ``"pchip"``. The plan
    lives on the device of the points.
    """

    __slots__ = ("__weakref__", "_home", "_plan", "_points", "_space")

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
        self._locate(points, *_core.home_of(_as_tuple(points), _CALL, "points"))

    def _locate(self, points: Array, kind: Any, device: int) -> None:
        self._home = kind, device
        axes = self._space.axes(self._space.grid)
        self._plan = _core.Plan.make(axes, points, self._space.compiled, kind, device)
        self._points = _moved(points, device)  # for pickles

    def __call__(self, values: Array, out: Array | None = None) -> Array:
        """Return ``Interpolator(grid, values, ...)(points)``, fit included."""
        return self._plan.apply(values, out)

    def adjoint(self, cotangent: Array, deterministic: bool = True) -> Array:
        """Apply the transpose, from the shape of a result to that of the values.

        Points that get the fill value or NaN add nothing. If not ``deterministic``, a GPU may add
        in any order.
        """
        return self._plan.adjoint(cotangent, bool(deterministic))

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
        return _pickling.seal(
            grid=self._space.grid,
            options=self._space.options,
            points=_moved(self._points, _arrays.HOST),
            attributes=getattr(self, "__dict__", {}),
            kind=self._home[0].name,
            device=self._home[1],
        )

    def __setstate__(self, state: dict[str, Any]) -> None:
        _pickling.check_format(self, state)
        self._space = Space(_CALL, state["grid"], **state["options"])
        device = state["device"]
        self._locate(_moved(state["points"], device), _arrays.kind_named(state["kind"]), device)
        if state["attributes"]:
            vars(self).update(state["attributes"])


def _as_tuple(points: Array) -> tuple[Array, ...]:
    return points if isinstance(points, tuple) else (points,)


def _moved(points: Array, device: int) -> Array:
    kind = _arrays.NUMPY if device == _arrays.HOST else _arrays.kind_named("owned")
    copies = tuple(_core.move(item, kind, device) for item in _as_tuple(points))
    return copies if isinstance(points, tuple) else copies[0]
