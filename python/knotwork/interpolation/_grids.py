"""Grids, which are plain tuples."""

import numbers
from typing import Any

import numpy as np

from knotwork import _arrays
from knotwork._arrays import Array
from knotwork.interpolation._functions import Grid


def UCGrid(*axes: tuple[float, float, int]) -> tuple[tuple[float, float, int], ...]:
    """Return a grid of axes ``(low, high, count)``, checked."""
    return tuple(uniform_axis("UCGrid", axis) for axis in axes)


def CGrid(*axes: tuple[float, float, int] | Array) -> tuple[Any, ...]:
    """Like `UCGrid`, but an axis may also be a 1-d array."""
    return tuple(uniform_axis("CGrid", a) if isinstance(a, tuple) else _uneven(a) for a in axes)


def nodes(grid: Grid) -> np.ndarray[Any, Any]:
    """Return a row for each node, on the host. The last axis runs fastest."""
    lines = [
        np.linspace(*axis)
        if isinstance(axis, tuple)
        else _arrays.to_numpy(axis, "nodes", "an axis")
        for axis in grid
    ]
    columns = np.meshgrid(*lines, indexing="ij", copy=False)
    return np.stack(columns, axis=-1, dtype=float).reshape(-1, len(lines))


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
