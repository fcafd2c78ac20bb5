"""Interpolation on values that their owner may write to, and that kernels should not borrow."""

import math
from typing import Any

import numpy as np

from knotwork import _arrays, _core
from knotwork._arrays import Array, as_tuple, dtypes, shape_of
from knotwork._grid import Space

_FEW_VALUES = 1 << 15
"""So many are copied in about the time that it takes to set up a reading in place."""
_VALUES_PER_POINT = 8
"""Likewise, in the time that one point then takes."""
_ONE_WIDE_CELL = 0.0, 1e300, 2
"""Stands for an axis of one node, since a table that is read in place needs two."""


class StagedValues:
    """Stands in for a compiled interpolator that needs no fit.

    Each call copies the values to a dense table in double precision, except that a few points of a
    large linear table on the host read only their own cells.
    """

    def __init__(self, space: Space, values: Array, result_dtype: str) -> None:
        self._space, self._values, self._result_dtype = space, values, result_dtype
        self._wide_dtype = dtypes.common(result_dtype, "float64")
        self._axes = space.axes(space.grid)
        self._staged: tuple[Array, _core.Interpolator] | None = None
        self._blank: _core.Interpolator | None = None
        """Gives the fill or an error outside the grid, and else zeros."""
        if self._can_read_in_place():
            zero = np.zeros((), self._wide_dtype)
            self._blank = self._borrowing(np.broadcast_to(zero, shape_of(values)))
        else:
            self._stage()

    def _can_read_in_place(self) -> bool:
        return (
            self._space.options["method"] == ["linear"]
            and math.prod(shape_of(self._values)) > _FEW_VALUES
            and _arrays.is_on_host(self._values, self._space.call, "values")
            and dtypes.name_of(self._values.dtype) in dtypes.NUMBERS
            and all(np.asarray(axis).dtype == float for axis in self._axes)
        )

    def _borrowing(self, table: Array) -> _core.Interpolator:
        return _core.Interpolator.make(self._axes, table, None, self._space.compiled, copy=False)

    def _stage(self) -> _core.Interpolator:
        if self._staged:
            table, spline = self._staged
            _core.slice(self._values, (None, None, None), table, False)
            return spline
        table = _core.cast(self._values, self._wide_dtype, self._space.call)
        spline = self._borrowing(table)
        spline.result_dtype = self._result_dtype
        self._staged = table, spline
        return spline

    def evaluate(self, points: Array, nu: Any, out: None) -> Array:
        if self._blank and nu is None:
            count = max((math.prod(shape_of(x)) for x in as_tuple(points)), default=0)
            if count * _VALUES_PER_POINT < math.prod(shape_of(self._values)):
                return self._read_in_place(self._blank, points)
        return self._stage().evaluate(points, nu, out)

    def _read_in_place(self, blank: _core.Interpolator, points: Array) -> Array:
        call, rank = self._space.call, len(self._axes)
        # numpy.asarray would forbid a tensor ever to be resized.
        view = np.from_dlpack if _arrays.is_tensor(self._values) else np.asarray
        table = view(_arrays.detached(self._values))
        result = np.asarray(blank.evaluate(points, None, None)).copy()
        sums = result
        if table.ndim == rank or np.iscomplexobj(table):  # a last axis of real channels
            table, sums = (x[..., None].view(x.real.dtype) for x in (table, result))
        axes = [axis if len(axis) > 1 else _ONE_WIDE_CELL for axis in self._axes]
        nodes = [max(length, 2) for length in table.shape[:rank]]
        table = np.broadcast_to(table, (*nodes, *table.shape[rank:]))
        # Beyond the grid, this adds zero to the fill.
        rule = _core.Outside["linear" if self._space.options["outside"] == ["extend"] else "fill"]
        at = as_tuple(points) if rank == 1 else points
        for index in np.ndindex(table.shape[rank:-1]):
            part = (..., *index, slice(None))
            sums[part] += _core.evaluate_bare(
                call, axes, table[part], at, 1, rule.value, None, None, False
            )
        kind, _ = _core.home_of((*as_tuple(points), self._values), call, "points")
        return result if kind is _arrays.NUMPY else _core.move(result, kind, _arrays.HOST)
