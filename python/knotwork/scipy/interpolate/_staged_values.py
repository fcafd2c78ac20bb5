"""Interpolation on shared values whose dtype or layout the kernels cannot read in place."""

import math
from typing import Any

import numpy as np

from knotwork import _arrays, _core
from knotwork._arrays import Array, as_tuple, dtypes, shape_of
from knotwork._grid import GridSpec

_FEW_VALUES = 1 << 15
"""Up to this size, copying the table is about as fast as preparing to read it in place."""
_VALUES_PER_POINT = 8
"""Reading one point in place takes about as long as copying this many values."""
_ONE_WIDE_CELL = 0.0, 1e300, 2
"""Stands for an axis of one node, since a table that is read in place needs two."""


def _as_numpy(values: Array) -> np.ndarray[Any, Any]:
    if not _arrays.is_tensor(values):
        return np.asarray(values)
    # numpy.asarray would forbid the tensor ever to be resized.
    return np.from_dlpack(values.detach().resolve_conj().resolve_neg())


class StagedValues:
    """Stands in for a compiled interpolator that needs no fit.

    Each call copies the values to a dense table in double precision, except that a few points of a
    large linear table on the host read only their own cells.
    """

    def __init__(self, spec: GridSpec, values: Array, result_dtype: str) -> None:
        self._spec, self._values, self._result_dtype = spec, values, result_dtype
        self._wide_dtype = dtypes.common(result_dtype, "float64")
        self._axes = spec.axes(spec.grid)
        self._staged: tuple[Array, _core.Interpolator] | None = None
        self._blank: _core.Interpolator | None = None
        """Interpolates a table of zeros, to apply the fill value or bounds error alone."""
        if self._can_read_in_place():
            zero = np.zeros((), self._wide_dtype)
            self._blank = self._borrowing(np.broadcast_to(zero, shape_of(values)))
        else:
            self._stage()

    def _can_read_in_place(self) -> bool:
        return (
            self._spec.options["method"] == ["linear"]
            and math.prod(shape_of(self._values)) > _FEW_VALUES
            and _arrays.is_on_host(self._values, self._spec.call, "values")
            and dtypes.name_of(self._values.dtype) in dtypes.NUMBERS
            and all(np.asarray(axis).dtype == float for axis in self._axes)
        )

    def _borrowing(self, table: Array) -> _core.Interpolator:
        return _core.Interpolator.make(self._axes, table, None, self._spec.compiled, copy=False)

    def _stage(self) -> _core.Interpolator:
        if self._staged:
            table, spline = self._staged
            _core.slice(self._values, (None, None, None), table, False)
            return spline
        table = _core.cast(self._values, self._wide_dtype, self._spec.call)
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
        call, rank = self._spec.call, len(self._axes)
        table = _as_numpy(self._values)
        result = np.asarray(blank.evaluate(points, None, None)).copy()
        sums = result
        if table.ndim == rank or np.iscomplexobj(
            table
        ):  # view as real, with a last axis of channels
            table, sums = (x[..., None].view(x.real.dtype) for x in (table, result))
        axes = [axis if len(axis) > 1 else _ONE_WIDE_CELL for axis in self._axes]
        nodes = [max(length, 2) for length in table.shape[:rank]]
        table = np.broadcast_to(table, (*nodes, *table.shape[rank:]))
        # Outside the grid, `result` already holds the fill value, and the rule "fill" adds 0 to it.
        rule = _core.Outside["linear" if self._spec.options["outside"] == ["extend"] else "fill"]
        at = as_tuple(points) if rank == 1 else points
        for index in np.ndindex(table.shape[rank:-1]):
            part = (..., *index, slice(None))
            sums[part] += _core.evaluate_one_shot(
                call, axes, table[part], at, _core.OneShotOptions(1, rule), None, None, False
            )
        kind, _ = _core.placement_of((*as_tuple(points), self._values), call, "points")
        return result if kind is _arrays.NUMPY else _core.move(result, kind, _arrays.HOST)
