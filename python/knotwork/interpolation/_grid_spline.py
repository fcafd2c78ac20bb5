"""What the spline classes share: a uniform grid with ``orders`` nodes per axis, and pickling."""

import math
from typing import Any

import numpy as np

from knotwork import _arrays, _core, _pickling
from knotwork._arrays import Array
from knotwork.interpolation._grids import nodes, uniform_axis


class GridSpline:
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
        """The coordinates of the nodes, with a row for each, in the order of `nodes`."""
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
        """Return the values or coefficients, or raise if none have been set."""
        if self._table is None:
            raise ValueError(f"{self._call}: there are no values yet; call set_values")
        return self._table

    def __call__(self, s: Array) -> Array:
        """Interpolate at one point, or at each row of ``s``, and extrapolate linearly.

        Parameters
        ----------
        s
            One point of d coordinates, or an array of shape (N, d).

        Returns
        -------
        numpy.float64 or array
            A number for one point or else shape (N,), with a last axis more for several functions.

        Raises
        ------
        ValueError
            If there are no values yet, ``s`` has the wrong shape, or a cubic's point is not finite.

        Examples
        --------
        >>> from knotwork.interpolation import LinearSpline
        >>> f = LinearSpline([0], [2], [3], [0, 10, 40])
        >>> float(f([0.5])), f([[1.5], [3]]).tolist()
        (5.0, [25.0, 70.0])
        """
        result = self.interpolate(s)
        return np.float64(result) if type(result) is float else result

    def interpolate(self, s: Array, /) -> Array:
        raise NotImplementedError

    def __getstate__(self) -> dict[str, Any]:
        own = ("_axes", "_call", "_high", "_low", "_table", "d", "orders")
        table = self._table
        kind, device = _core.placement_of(
            (0 if table is None else table,), self._call, "the values"
        )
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
            GridSpline.__init__(self, *state["grid"])
            vars(self).update(state["attributes"])
        if state["table"] is not None:
            self._table = _core.move(state["table"], *_pickling.placement(state))
