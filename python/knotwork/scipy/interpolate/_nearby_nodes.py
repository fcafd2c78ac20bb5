"""Cuts a large table down to what one call at a few points reads, before anything converts it."""

import math
from collections.abc import Sequence
from contextlib import suppress

import numpy as np

from knotwork._arrays import NUMPY, Array, is_packed, kind_of

_FEW_VALUES = 1 << 15
"""Up to this size, converting the whole table is about as fast as cutting it down."""


def nearby_nodes(grid: Sequence[Array], values: Array, xi: Array) -> tuple[Sequence[Array], Array]:
    """Return the grid and values cut down to the ends of each axis and the nodes near the points.

    Input that is small, unusual or invalid comes back unchanged, for the interpolator to check.
    """
    if type(values) not in (np.ndarray, np.memmap) or values.size <= _FEW_VALUES:
        return grid, values
    axes, columns = [*map(_plain, grid)], _columns(xi, len(grid))
    kept = []
    for axis, column, count in zip(axes, columns, values.shape, strict=False):
        if axis is None or column is None or axis.shape != (count,) or column.size > count:
            return grid, values
        descends = axis[-1] < axis[0]
        rising = axis[::-1] if descends else axis
        if not np.all(rising[1:] > rising[:-1]):
            return grid, values
        # Keep two nodes on each side: a point on a node may use either cell, and
        # searchsorted may round a large integer into the next cell.
        around = np.searchsorted(rising, column.ravel())[:, None] + np.arange(-2, 2)
        nodes = np.unique(np.r_[0, 1, around.ravel(), count - 2, count - 1].clip(0, count - 1))
        kept.append(count - 1 - nodes[::-1] if descends else nodes)
    if len(kept) != len(grid) or 4 * math.prod(map(len, kept)) > math.prod(
        values.shape[: len(kept)]
    ):
        return grid, values
    nearby = [np.asarray(axis)[nodes] for axis, nodes in zip(grid, kept, strict=True)]
    return nearby, np.asarray(values[np.ix_(*kept)])


def _plain(given: Array) -> Array | None:
    """Return a real NumPy array, or None for other input, such as masked or lazy arrays."""
    if kind_of(given) not in (None, NUMPY) or is_packed(given):
        return None
    with suppress(ValueError):
        return array if (array := np.asarray(given)).dtype.kind in "fiu" else None
    return None


def _columns(xi: Array, rank: int) -> list[Array | None]:
    if isinstance(xi, tuple) and len(xi) > 1:
        return [*map(_plain, xi)]
    rows = _plain(xi)
    if rows is None or not rank or rows.size % rank or (rows.ndim > 1 and rows.shape[-1] != rank):
        return []
    return [*rows.reshape(-1, rank).T]
