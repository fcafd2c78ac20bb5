"""The B-splines of a grid, on tensors."""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor

from knotwork import _core
from knotwork._arrays import Array, Dims
from knotwork._grid import GridSpec
from knotwork._torch.sampling import Basis, Orders, Points, shape_of
from knotwork._torch.tensors import TORCH


def working_dtype(dtype: Any) -> Any:
    """Return the dtype of the coefficients of such values."""
    if dtype.is_complex or dtype == torch.float32:
        return dtype
    return torch.float32 if dtype.itemsize <= 2 else torch.float64


def refuse_nonlinear(spec: GridSpec) -> None:
    if "pchip" in spec.options["method"] or spec.options["skipna"] is not False:
        raise TypeError(
            f"{spec.call}: values requires a gradient, but pchip and skipna have one only in "
            f"the points; detach the values"
        )


class SplineBasis(Basis):
    """For tables of ``array_rank`` axes. None of its methods is itself differentiable."""

    def __init__(self, spec: GridSpec, device: int, array_rank: int, knots: _core.KnotRule) -> None:
        if (device, knots) not in spec.bases:
            axes, is_for_plan = spec.axes(spec.grid), spec.call == "Plan"
            spec.bases[device, knots] = _core.LinearMaps.make(
                axes, spec.compiled, knots, TORCH, device, is_for_plan
            )
        self._core = spec.bases[device, knots]
        self.needs_fit = self._core.needs_fit
        self._rank = len(spec.grid)
        axis = spec.options["axis"]
        self.leading = axis + array_rank if axis < 0 else axis

    def _shape(self, array: Tensor, count: int, extents: Dims) -> Dims:
        """Return this array's shape, with ``extents`` for ``count`` of its axes."""
        return (*array.shape[: self.leading], *extents, *array.shape[self.leading + count :])

    def _result(self, array: Tensor, count: int, extents: Dims) -> Tensor:
        return array.new_empty(self._shape(array, count, extents), dtype=working_dtype(array.dtype))

    def _precise(self, array: Tensor) -> Tensor:
        """Widen what goes through a fit, or its transpose, that magnifies rounding errors."""
        is_widened = self._core.needs_float64
        return array.to(torch.promote_types(array.dtype, torch.float64)) if is_widened else array

    def _map(self, apply: Callable[[Tensor, Tensor], None], table: Tensor, extents: Dims) -> Tensor:
        table = self._precise(table)
        out = self._result(table, self._rank, extents)
        apply(table, out)
        return out

    def fit(self, values: Tensor) -> Tensor:
        return self._map(self._core.fit, values, self._core.coefficient_counts)

    def fit_transposed(self, coefficients: Tensor) -> Tensor:
        return self._map(self._core.fit_transposed, coefficients, self._core.node_counts)

    def continued(self, coefficients: Tensor) -> Tensor:
        """Return the coefficients that users see."""
        return self._map(self._core.continue_knots, coefficients, self._core.continued_counts)

    def continued_transposed(self, continued: Tensor) -> Tensor:
        return self._map(
            self._core.continue_knots_transposed, continued, self._core.coefficient_counts
        )

    def sample(self, table: Tensor, points: Points, nu: Orders) -> Tensor:
        return self._core.sample(
            table, points, nu, self._shape(table, self._rank, shape_of(points))
        )

    def gradient(self, table: Tensor, points: Points) -> Tensor:
        value = self._result(table, self._rank, shape_of(points))
        slopes = value.new_empty((self._rank, *value.shape))
        self._core.value_and_gradient(table, points, value, slopes.movedim(0, -1))
        return slopes

    def splat(self, cotangent: Tensor, points: Points, nu: Orders) -> Tensor:
        shape = self._shape(cotangent, max(x.ndim for x in points), self._core.coefficient_counts)
        return self._core.splat(self._precise(cotangent), points, nu, shape)

    def _grid_shape(self, axes: list[Array]) -> Dims:
        pairs = zip(axes, self._core.node_counts, strict=True)
        return sum(((count,) if axis is None else axis.shape for axis, count in pairs), ())

    def on_grid(self, axes: list[Array], coefficients: Tensor) -> Tensor:
        out = self._result(coefficients, self._rank, self._grid_shape(axes))
        self._core.on_grid(coefficients, axes, out)
        return out

    def on_grid_transposed(self, axes: list[Array], cotangent: Tensor) -> Tensor:
        cotangent = self._precise(cotangent)
        out = self._result(cotangent, len(self._grid_shape(axes)), self._core.coefficient_counts)
        self._core.on_grid_transposed(cotangent, axes, out)
        return out
