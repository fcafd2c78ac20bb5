"""Natural cubic splines as objects."""

from typing import Any

import numpy as np

from knotwork import _arrays, _core
from knotwork._arrays import Array
from knotwork.interpolation._functions import eval_cubic, eval_spline
from knotwork.interpolation._grid_spline import GridSpline


class _Cubic(GridSpline):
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
        """Fit the spline to new values, in place.

        Parameters
        ----------
        values
            Finite values of shape ``orders``, or flat in the order of `grid`. For `CubicSplines`,
            they have a last axis more, over the functions.

        Raises
        ------
        ValueError
            If the values are not finite, or their number does not fit the grid.

        Examples
        --------
        >>> from knotwork.interpolation import CubicSpline
        >>> f = CubicSpline([0], [2], [3])
        >>> f.set_values(10 * f.grid[:, 0])
        >>> f([[0.5], [1.5]]).round(9).tolist()
        [5.0, 15.0]
        """
        values = self._shaped(values)
        _core.check_finite(values, self._call, "values")
        self._table = _core.fit_one_shot(self._call, self._axes, values, None)

    def _finite(self, points: Array) -> Array:
        """Check the points and return them. Lazy ones are computed here, so only once."""
        if type(points) is not np.ndarray:
            points = _arrays.filled_points(points, self._call)
        _core.check_finite(points, self._call, "points")
        return points


class CubicSpline(_Cubic):
    """The natural cubic spline through ``values``, on a uniform grid from ``a`` to ``b``.

    Call it with points to interpolate. Beyond the grid, it continues the tangent.

    Parameters
    ----------
    a, b
        The lower and the upper bound of each of the d axes.
    orders
        The number of nodes along each axis, at least 2.
    values
        Finite values of shape ``orders``, or flat in the order of `grid`. They may be left to
        `set_values`.

    Raises
    ------
    ValueError
        If the bounds and ``orders`` are not sequences of one length, an axis does not ascend or has
        under 2 nodes, or the values are not finite or do not fit the grid.
    TypeError
        If the values require a gradient.

    Examples
    --------
    >>> from knotwork.interpolation import CubicSpline
    >>> f = CubicSpline([0, 0], [1, 2], [2, 3], [[0, 1, 2], [10, 11, 12]])  # 10 * x + y
    >>> f([[0.5, 0.5], [2, 1]]).round(9).tolist()
    [5.5, 21.0]
    """

    def interpolate(self, points: Array, values: Array = None) -> Array:
        """Interpolate at points, optionally into an array.

        Parameters
        ----------
        points
            One point of d finite coordinates, or an array of shape (N, d).
        values
            A floating array of shape (N,), to write to.

        Returns
        -------
        float or array
            A number for one point, or else shape (N,). It is ``values`` if that is given.

        Raises
        ------
        ValueError
            If the spline has no values yet, a point is not finite, or a shape is wrong.
        TypeError
            If ``values`` is not a floating array.

        Examples
        --------
        >>> import numpy as np
        >>> from knotwork.interpolation import CubicSpline
        >>> f = CubicSpline([0], [2], [3], [0, 10, 20])
        >>> f.interpolate([[0.5], [1.5]], np.empty(2)).round(9).tolist()
        [5.0, 15.0]
        """
        result = eval_cubic(self._axes, self._ready(), self._finite(points), values)
        return result if values is None else values


class CubicSplines(_Cubic):
    """Natural cubic splines through several functions on one uniform grid, from ``a`` to ``b``.

    Call it with points to interpolate, or use `interpolate` for gradients too. Beyond the grid, it
    continues the tangents.

    Parameters
    ----------
    a, b
        The lower and the upper bound of each of the d axes.
    orders
        The number of nodes along each axis, at least 2.
    values
        Finite values of p functions, of shape (*orders, p), or (number of nodes, p) in the order of
        `grid`. They may be left to `set_values`.

    Raises
    ------
    ValueError
        If the bounds and ``orders`` are not sequences of one length, an axis does not ascend or has
        under 2 nodes, or the values are not finite or do not fit the grid.
    TypeError
        If the values require a gradient.

    Examples
    --------
    >>> from knotwork.interpolation import CubicSplines
    >>> f = CubicSplines([0], [2], [3], [[0, 0], [1, 10], [2, 20]])  # x and 10 * x
    >>> f([[0.5], [1.5]]).round(9).tolist()
    [[0.5, 5.0], [1.5, 15.0]]
    """

    _has_functions = True

    def interpolate(self, points: Array, diff: bool = False) -> Array:
        """Interpolate the p functions at points, optionally with their gradients.

        Parameters
        ----------
        points
            One point of d finite coordinates, or an array of shape (N, d).
        diff
            Whether to give the gradients too.

        Returns
        -------
        array or list
            Values of shape (N, p) or, with ``diff``, a list of those and the gradients, of shape
            (N, d, p). For one point, there is no axis N.

        Raises
        ------
        ValueError
            If there are no values yet, or ``points`` is not finite or has the wrong shape.

        Examples
        --------
        >>> from knotwork.interpolation import CubicSplines
        >>> f = CubicSplines([0], [2], [3], [[0, 0], [1, 10], [2, 20]])  # x and 10 * x
        >>> values, gradients = f.interpolate([0.5], diff=True)
        >>> values.round(9).tolist(), gradients.round(9).tolist()
        ([0.5, 5.0], [[1.0, 10.0]])
        """
        table, points = self._ready(), self._finite(points)
        values = eval_cubic(self._axes, table, points)
        if not _arrays.to_bool(diff, self._call, "diff"):
            return values
        slopes = eval_spline(
            self._axes, table, points, k=3, diff=str(np.eye(self.d, dtype=int).tolist())
        )
        return [values, slopes.swapaxes(-1, -2)]
