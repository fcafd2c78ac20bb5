"""One interpolated dimension, in plain numbers: its nodes and the points wanted along it."""

from collections.abc import Callable, Hashable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, Self, TypeAlias

import numpy as np

from knotwork._arrays import Array
from knotwork._dask import is_lazy
from knotwork.xarray._options import Rule

Nodes: TypeAlias = np.ndarray[Any, Any]
Names: TypeAlias = tuple[Hashable, ...]


@dataclass(frozen=True)
class Old:
    """Names a dimension before its interpolation, since points may lie along one of that name."""

    dim: Hashable


@dataclass(frozen=True)
class Axis:
    dim: Hashable
    nodes: Nodes
    """Strictly ascending."""
    points: Array
    """In float64, from NumPy, CuPy or Dask."""
    dims: Names
    """The dimensions of the points."""
    period: float | None = None
    extends: bool = False

    @property
    def is_bounded(self) -> bool:
        return self.period is None and not self.extends

    def cells(self, points: Nodes) -> Nodes:
        """Return the first of the two nodes that serve each point, inside the axis or not."""
        return np.searchsorted(self.nodes[1:-1], points, side="right")

    def span(self, is_tight: bool) -> slice:
        """Return a range of nodes that holds all that a linear or nearest method reads.

        Unless ``is_tight``, it may be the whole axis where a smaller range would save little.
        """
        if self.period or not isinstance(self.points, np.ndarray) or not self.points.size:
            return slice(None)
        if not is_tight:
            # Scanning all points would add a third to the time, so first try a sample of them.
            some = self._span_of(self.points.flat[:: self.points.size // 64 + 1])
            if 2 * (some.stop - some.start) > len(self.nodes):
                return slice(None)
        return self._span_of(self.points)

    def _span_of(self, points: Nodes) -> slice:
        first, last = self.cells(np.array([end.reduce(points, None) for end in (np.fmin, np.fmax)]))
        return slice(int(first), int(last) + 2)

    def snapped(self, rule: Rule) -> Self:
        """Move each point within the axis to a node."""
        snap = partial(_snap, self.nodes, self.period, rule)
        return replace(self, points=elementwise(snap, self.points))

    def matched(self, rule: Rule) -> Self:
        """Move each point to the node that the rule finds, however far, or else make it NaN."""
        low = self.nodes[0] if rule == "before" and not self.period else -np.inf
        high = self.nodes[-1] if rule == "after" and not self.period else np.inf
        points = elementwise(partial(_nan_outside, float(low), float(high)), self.points)
        return replace(self, points=points, extends=True).snapped(rule)


def reach(nodes: Nodes) -> tuple[float, float]:
    """Return the least and the greatest coordinate that `Interpolator` takes to be inside."""
    low, high = np.nextafter(nodes[[0, -1]], np.array([-np.inf, np.inf], nodes.dtype))
    return float(low), float(high)


def is_on_gpu(array: object) -> bool:
    return hasattr(array, "__cuda_array_interface__")


def beside(other: Array, array: Array) -> Array:
    """Return ``array`` on the GPU if ``other`` is, and otherwise on the host."""
    if is_on_gpu(other):
        return np.asarray(array, like=other)
    return array.get() if is_on_gpu(array) else array


def elementwise(function: Callable[[Array], Array], array: Array, dtype: type = float) -> Array:
    """Apply a function that gives ``dtype``, now or when Dask computes."""
    if not is_lazy(array):
        return function(array)
    return array.map_blocks(function, meta=np.empty((0,) * array.ndim, dtype))


def aligned(array: Array, dims: Names, wanted: Names) -> Array:
    """Return a view with the ``wanted`` dimensions, which have length 1 where they are new."""
    in_order = array.transpose([dims.index(dim) for dim in wanted if dim in dims])
    return in_order[(*(slice(None) if dim in dims else None for dim in wanted), ...)]


def _nan_outside(low: float, high: float, points: Array) -> Array:
    return np.where((points >= low) & (points <= high), points, np.nan)


def _snap(nodes: Nodes, period: float | None, rule: Rule, points: Array) -> Array:
    first = float(nodes[0])
    if period:
        is_within = (points >= first) & (points < first + period)
        points = np.where(is_within, points, first + (points - first) % period)
        nodes = np.append(nodes, first + period)
    middles = nodes[:-1] / 2 + nodes[1:] / 2
    borders = {"before": nodes[1:], "after": nodes[:-1]}.get(rule, middles).astype(float)
    side: Any = "left" if rule in ("after", "nearest-low") else "right"
    chosen = np.searchsorted(beside(points, borders), points.ravel(), side=side)
    snapped = beside(points, nodes.astype(float))[chosen].reshape(points.shape)
    return np.where((points >= first) & (points <= float(nodes[-1])), snapped, points)
