"""Multilinear interpolants as objects."""

from typing import Any

import numpy as np

from knotwork import _core
from knotwork._arrays import Array
from knotwork._arrays.dtypes import name_of
from knotwork.interpolation._functions import eval_linear
from knotwork.interpolation._grid_spline import GridSpline


class _Linear(GridSpline):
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
        """The coordinates of the nodes, with a column for each, in the order of `nodes`."""
        return super().grid.T

    def set_values(self, values: Array) -> None:
        """Replace the values at the nodes.

        Parameters
        ----------
        values
            Of shape ``orders``, or flat in the order of `grid`. For `LinearSplines`, they have a
            last axis more, over the functions. A C-contiguous NumPy array of the object's ``dtype``
            is shared, so later writes to it show. Anything else is copied.

        Raises
        ------
        ValueError
            If the number of values does not fit the grid.

        Examples
        --------
        >>> from knotwork.interpolation import LinearSpline
        >>> f = LinearSpline([0], [2], [3])
        >>> f.set_values(10 * f.grid[0])
        >>> f([[0.5], [1.5]]).tolist()
        [5.0, 15.0]
        """
        table = self._shaped(values)
        if type(values) is np.ndarray and values.dtype == self.dtype and values.flags.c_contiguous:
            self._table = values.reshape(table.shape)  # a view, so later writes show
        else:
            self._table = _core.cast(table, name_of(self.dtype), self._call)

    def interpolate(self, s: Array) -> Array:
        """Interpolate at one point, or at each row of ``s``, as calling the object does.

        Parameters
        ----------
        s
            One point of d coordinates, or an array of shape (N, d).

        Returns
        -------
        float or array
            A number for one point or else shape (N,), with a last axis more for several functions.

        Raises
        ------
        ValueError
            If there are no values yet, or ``s`` has the wrong shape.

        Examples
        --------
        >>> from knotwork.interpolation import LinearSpline
        >>> LinearSpline([0], [2], [3], [0, 10, 40]).interpolate([[0.5], [1.5]]).tolist()
        [5.0, 25.0]
        """
        return eval_linear(self._axes, self._ready(), s)


class LinearSpline(_Linear):
    """The multilinear interpolant of ``values``, on a uniform grid from ``smin`` to ``smax``.

    Call it with points to interpolate. Beyond the grid, it extrapolates linearly.

    Parameters
    ----------
    smin, smax
        The lower and the upper bound of each of the d axes.
    orders
        The number of nodes along each axis, at least 2.
    values
        Of shape ``orders``, or flat in the order of `grid`. They may be left to `set_values`,
        which tells when they are shared.
    dtype
        The dtype in which the values are kept. Results are float64 or complex128 regardless.

    Raises
    ------
    ValueError
        If the bounds and ``orders`` are not sequences of one length, an axis does not ascend or has
        under 2 nodes, or the values do not fit the grid.
    TypeError
        If the values require a gradient, or are complex while ``dtype`` is real.

    Examples
    --------
    >>> from knotwork.interpolation import LinearSpline
    >>> f = LinearSpline([0, 0], [1, 2], [2, 3], [[0, 1, 2], [10, 11, 12]])  # 10 * x + y
    >>> f([[0.5, 0.5], [2, 1]]).tolist()
    [5.5, 21.0]
    """

    def __init__(
        self, smin: Any, smax: Any, orders: Any, values: Array = None, dtype: Any = np.float64
    ) -> None:
        super().__init__(smin, smax, orders, values, dtype)

    values = property(GridSpline._ready, _Linear.set_values, doc="The values at the nodes.")


class LinearSplines(_Linear):
    """Multilinear interpolants of several functions on one uniform grid, from ``smin`` to ``smax``.

    Call it with points to interpolate. Beyond the grid, it extrapolates linearly.

    Parameters
    ----------
    smin, smax
        The lower and the upper bound of each of the d axes.
    orders
        The number of nodes along each axis, at least 2.
    mvalues
        Values of p functions, of shape (*orders, p), or (number of nodes, p) in the order of
        `grid`. They may be left to `set_values`, which tells when they are shared.
    dtype
        The dtype in which the values are kept. Results are float64 or complex128 regardless.

    Raises
    ------
    ValueError
        If the bounds and ``orders`` are not sequences of one length, an axis does not ascend or has
        under 2 nodes, or the values do not fit the grid.
    TypeError
        If the values require a gradient, or are complex while ``dtype`` is real.

    Examples
    --------
    >>> from knotwork.interpolation import LinearSplines
    >>> f = LinearSplines([0], [2], [3], [[0, 0], [1, 10], [2, 20]])  # x and 10 * x
    >>> f([[0.5], [1.5]]).tolist()
    [[0.5, 5.0], [1.5, 15.0]]
    """

    _has_functions = True

    def __init__(
        self, smin: Any, smax: Any, orders: Any, mvalues: Array = None, dtype: Any = np.float64
    ) -> None:
        super().__init__(smin, smax, orders, mvalues, dtype)

    mvalues = property(GridSpline._ready, _Linear.set_values, doc="The values at the nodes.")
