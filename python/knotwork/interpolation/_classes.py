"""Splines as objects, on a uniform grid with ``orders`` nodes along each axis."""

import math
from typing import Any

import numpy as np

from knotwork import _arrays, _core, _pickling
from knotwork._arrays import Array
from knotwork._arrays.dtypes import name_of
from knotwork.interpolation._functions import eval_cubic, eval_linear, eval_spline
from knotwork.interpolation._grids import nodes, uniform_axis


class _Spline:
    _has_functions = False
    """Whether the values have a last axis over several functions."""

    def __init__(self, low: Any, high: Any, orders: Any) -> None:
        self._call = type(self).__name__
        low, high, orders = (
            _arrays.to_numpy(x, self._call, "a bound") for x in (low, high, orders)
        )
        if not low.shape == high.shape == orders.shape == (orders.size,):
            raise ValueError(
                f"{self._call}: the bounds and orders must have one length, but have shapes "
                f"{low.shape}, {high.shape} and {orders.shape}"
            )
        self.d, self.orders = len(orders), orders.astype(int)
        axes = zip(low, high, self.orders, strict=True)
        self._axes = tuple(uniform_axis(self._call, axis) for axis in axes)
        self._low: np.ndarray[Any, Any] = low.astype(float)
        self._high: np.ndarray[Any, Any] = high.astype(float)
        for fixed in self._low, self._high, self.orders:
            fixed.flags.writeable = False
        self._table: Array = None

    @property
    def grid(self) -> np.ndarray[Any, Any]:
        """A row for each node."""
        return nodes(self._axes)

    def _shaped(self, values: Array) -> Array:
        if _arrays.kind_of(values) in (None, _arrays.NUMPY):
            values = _arrays.to_numpy(values, self._call, "the values")
        given = _arrays.shape_of(values)
        shape = (*self.orders.tolist(), *(given[-1:] if self._has_functions else ()))
        if math.prod(given) != math.prod(shape):
            raise ValueError(f"{self._call}: values of shape {given} do not make up {shape}")
        return values if given == shape else values.reshape(shape)

    def _ready(self) -> Array:
        if self._table is None:
            raise ValueError(f"{self._call}: there are no values yet; call set_values")
        return self._table

    def __call__(self, s: Array) -> Array:
        """Interpolate at one point, or at each row of ``s``."""
        result = self.interpolate(s)
        return np.float64(result) if type(result) is float else result

    def interpolate(self, s: Array, /) -> Array:
        raise NotImplementedError

    def __getstate__(self) -> dict[str, Any]:
        own = ("_axes", "_call", "_high", "_low", "_table", "d", "orders")
        table = self._table
        kind, device = _core.home_of((0 if table is None else table,), self._call, "the values")
        return _pickling.seal(
            grid=(self._low, self._high, self.orders),
            table=None if table is None else _arrays.to_numpy(table),
            kind=kind.name,
            device=device,
            attributes={name: item for name, item in vars(self).items() if name not in own},
        )

    def __setstate__(self, state: dict[str, Any]) -> None:
        _pickling.check_format(self, state, "grid", "table", *_pickling.PLACEMENT)
        with _pickling.opening(self):
            _Spline.__init__(self, *state["grid"])
            vars(self).update(state["attributes"])
        if state["table"] is not None:
            self._table = _core.move(state["table"], *_pickling.placement(state))


class _Cubic(_Spline):
    dtype = np.dtype(float)

    def __init__(self, a: Any, b: Any, orders: Any, values: Array = None) -> None:
        super().__init__(a, b, orders)
        if values is not None:
            self.set_values(values)

    @property
    def a(self) -> np.ndarray[Any, Any]:
        """The lower bounds."""
        return self._low

    @property
    def b(self) -> np.ndarray[Any, Any]:
        """The upper bounds."""
        return self._high

    def set_values(self, values: Array) -> None:
        """Fit the values at the nodes, which may be flattened, and must be finite."""
        values = self._shaped(values)
        _core.check_finite(values, self._call, "values")
        self._table = _core.fit_bare(self._call, self._axes, values, None)

    def _finite(self, points: Array) -> Array:
        """Anything lazy is computed here, since it is read more than once."""
        if type(points) is not np.ndarray:
            points = _arrays.filled_points(points, self._call)
        _core.check_finite(points, self._call, "points")
        return points


class CubicSpline(_Cubic):
    """The natural cubic spline through ``values``, on a grid from ``a`` to ``b``."""

    def interpolate(self, points: Array, values: Array = None) -> Array:
        """Interpolate at finite points, into ``values`` if that is given."""
        result = eval_cubic(self._axes, self._ready(), self._finite(points), values)
        return result if values is None else values


class CubicSplines(_Cubic):
    """Like `CubicSpline`, for several functions along the last axis of ``values``."""

    _has_functions = True

    def interpolate(self, points: Array, diff: bool = False) -> Array:
        """Return values (N, p) or, with ``diff``, a list of those and the gradients (N, d, p)."""
        table, points = self._ready(), self._finite(points)
        values = eval_cubic(self._axes, table, points)
        if not _arrays.to_bool(diff, self._call, "diff"):
            return values
        slopes = eval_spline(
            self._axes, table, points, k=3, diff=str(np.eye(self.d, dtype=int).tolist())
        )
        return [values, slopes.swapaxes(-1, -2)]


class _Linear(_Spline):
    def __init__(self, smin: Any, smax: Any, orders: Any, values: Array, dtype: Any) -> None:
        super().__init__(smin, smax, orders)
        self.dtype = dtype
        if values is not None:
            self.set_values(values)

    @property
    def smin(self) -> np.ndarray[Any, Any]:
        """The lower bounds."""
        return self._low

    @property
    def smax(self) -> np.ndarray[Any, Any]:
        """The upper bounds."""
        return self._high

    @property
    def grid(self) -> np.ndarray[Any, Any]:
        """A column for each node."""
        return super().grid.T

    def set_values(self, values: Array) -> None:
        """Keep the values at the nodes, which may be flattened."""
        table = self._shaped(values)
        if type(values) is np.ndarray and values.dtype == self.dtype and values.flags.c_contiguous:
            self._table = values.reshape(table.shape)  # as in the original, it sees later writes
        else:
            self._table = _core.cast(table, name_of(self.dtype), self._call)

    def interpolate(self, s: Array) -> Array:
        """Interpolate at one point, or at each row of ``s``."""
        return eval_linear(self._axes, self._ready(), s)


class LinearSpline(_Linear):
    """The multilinear interpolant of ``values``, on a grid from ``smin`` to ``smax``."""

    def __init__(
        self, smin: Any, smax: Any, orders: Any, values: Array = None, dtype: Any = np.float64
    ) -> None:
        super().__init__(smin, smax, orders, values, dtype)

    values = property(_Spline._ready, _Linear.set_values, doc="The values at the nodes.")


class LinearSplines(_Linear):
    """Like `LinearSpline`, for several functions along the last axis of ``mvalues``."""

    _has_functions = True

    def __init__(
        self, smin: Any, smax: Any, orders: Any, mvalues: Array = None, dtype: Any = np.float64
    ) -> None:
        super().__init__(smin, smax, orders, mvalues, dtype)

    mvalues = property(_Spline._ready, _Linear.set_values, doc="The values at the nodes.")
