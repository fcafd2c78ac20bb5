"""Grids, which are plain tuples."""

import numbers
from typing import Any

import numpy as np

from knotwork import _arrays
from knotwork._arrays import Array
from knotwork.interpolation._functions import Grid


def UCGrid(*axes: tuple[float, float, int]) -> tuple[tuple[float, float, int], ...]:
    """Check and return a uniform Cartesian grid, whose nodes are evenly spaced along each axis.

    Parameters
    ----------
    *axes
        A tuple ``(low, high, count)`` for each axis. Both ends are nodes.

    Returns
    -------
    tuple
        The axes as ``(float, float, int)``. It is a plain tuple, which ``@njit`` code can use.

    Raises
    ------
    TypeError
        If an axis is not a tuple of two real numbers and an integer.
    ValueError
        If ``low`` is not below ``high``, or ``count`` is below 2 or reaches 2^31.

    Examples
    --------
    >>> from knotwork.interpolation import UCGrid
    >>> UCGrid((0, 1, 11), (-5, 5, 3))
    ((0.0, 1.0, 11), (-5.0, 5.0, 3))
    """
    return tuple(uniform_axis("UCGrid", axis) for axis in axes)


def CGrid(*axes: tuple[float, float, int] | Array) -> tuple[Any, ...]:
    """Check and return a Cartesian grid whose axes may be uneven, for linear interpolation.

    Parameters
    ----------
    *axes
        For each axis, a tuple ``(low, high, count)``, or a sorted 1-d array or list of nodes. Their
        order is not checked until the grid is used.

    Returns
    -------
    tuple
        The axes, with lists turned into NumPy arrays.

    Raises
    ------
    TypeError
        If a tuple is not two real numbers and an integer.
    ValueError
        If ``low`` is not below ``high``, an axis has under 2 nodes, or an array is not 1-d.

    Examples
    --------
    >>> from knotwork.interpolation import CGrid
    >>> even, uneven = CGrid((0, 1, 11), [1, 10, 100])
    >>> even, uneven.tolist()
    ((0.0, 1.0, 11), [1, 10, 100])
    """
    return tuple(uniform_axis("CGrid", a) if isinstance(a, tuple) else _uneven(a) for a in axes)


def nodes(grid: Grid) -> np.ndarray[Any, Any]:
    """List the coordinates of every node of a grid, to evaluate a function there.

    Parameters
    ----------
    grid
        A tuple of d axes, as from `UCGrid` or `CGrid`.

    Returns
    -------
    numpy.ndarray
        float64, with a row of d coordinates for each node. The last axis runs fastest, so values at
        these rows can be reshaped to (count_1, ..., count_d).

    Raises
    ------
    TypeError
        If an axis does not hold numbers, or its count is not an integer.
    ValueError
        If there is no axis, or one is neither ``(low, high, count)`` nor 1-d.

    Examples
    --------
    >>> from knotwork.interpolation import UCGrid, nodes
    >>> nodes(UCGrid((0, 1, 2), (10, 20, 2))).tolist()
    [[0.0, 10.0], [0.0, 20.0], [1.0, 10.0], [1.0, 20.0]]
    """
    lines = [_nodes_along(axis) for axis in grid]
    if not lines:
        raise ValueError("nodes: the grid must have at least one axis")
    columns = np.meshgrid(*lines, indexing="ij", copy=False)
    return np.stack(columns, axis=-1, dtype=float).reshape(-1, len(lines))


def _nodes_along(axis: Any) -> np.ndarray[Any, Any]:
    if isinstance(axis, tuple) and len(axis) == 3:
        return np.linspace(*axis)
    if isinstance(axis, tuple) or (line := _arrays.to_numpy(axis, "nodes", "an axis")).ndim != 1:
        raise ValueError(f"nodes: an axis must be (low, high, count) or 1-d, but is {axis!r}")
    return line


def uniform_axis(call: str, axis: Any) -> tuple[float, float, int]:
    if not (isinstance(axis, tuple) and len(axis) == 3 and isinstance(axis[2], numbers.Integral)):
        raise TypeError(f"{call}: an axis must be (low, high, count), but is {axis!r}")
    low, high = (_arrays.to_float(end, call, "an end of an axis") for end in axis[:2])
    count = int(axis[2])
    if not (low < high and 2 <= count < 2**31):
        raise ValueError(f"{call}: an axis needs low < high and 2 to 2^31 nodes, but is {axis}")
    return low, high, count


def _uneven(axis: Array) -> Array:
    _arrays.check_memory(axis, "CGrid", "an axis")
    if len(shape := _arrays.shape_of(axis)) != 1 or shape[0] < 2:
        raise ValueError(f"CGrid: an axis must be 1-d with 2 nodes or more, but has shape {shape}")
    return _arrays.to_numpy(axis, "CGrid", "an axis") if _arrays.kind_of(axis) is None else axis
