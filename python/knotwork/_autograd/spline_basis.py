"""The B-splines of a grid, on tensors."""

from typing import Any

import torch
from torch import Tensor

from knotwork import _core
from knotwork._arrays import Array, Dims
from knotwork._autograd.sampling import Basis, Orders, Points, shape_of
from knotwork._autograd.tensors import TORCH
from knotwork._grid import Space


def working_dtype(dtype: Any) -> Any:
    """Return the dtype of the coefficients of such values."""
    if dtype.is_complex or dtype == torch.float32:
        return dtype
    return torch.float32 if dtype.itemsize <= 2 else torch.float64


def refuse_nonlinear(space: Space) -> None:
    if "pchip" in space.options["method"] or space.options["skipna"] is not False:
        raise TypeError(
            f"{space.call}: values requires a gradient, but pchip and skipna have one only in "
            f"the points; detach the values"
        )


class SplineBasis(Basis):
    """For tables of ``array_rank`` axes. None of its methods is itself differentiable."""

    def __init__(self, space: Space, device: int, array_rank: int) -> None:
        if device not in space.bases:
            axes, is_for_plan = space.axes(space.grid), space.call == "Plan"
            space.bases[device] = _core.SplineBasis.make(
                axes, space.compiled, TORCH, device, is_for_plan
            )
        self._core = space.bases[device]
        self._rank = len(space.grid)
        axis = space.options["axis"]
        self.leading = axis + array_rank if axis < 0 else axis

    def _result(self, array: Tensor, count: int, extents: Dims) -> Tensor:
        """Allocate an array like this one, with ``extents`` for ``count`` of its axes."""
        shape = (*array.shape[: self.leading], *extents, *array.shape[self.leading + count :])
        return array.new_empty(shape, dtype=working_dtype(array.dtype))

    def changes_shape(self, values: Tensor) -> bool:
        """Return whether these values differ from their coefficients."""
        return tuple(values.shape[self.leading :][: self._rank]) != self._core.extents

    def fit(self, values: Tensor) -> Tensor:
        out = self._result(values, self._rank, self._core.extents)
        self._core.fit(values, out)
        return out

    def fit_transposed(self, coefficients: Tensor) -> Tensor:
        out = self._result(coefficients, self._rank, self._core.node_counts)
        self._core.fit_transposed(coefficients, out)
        return out

    def sample(self, table: Tensor, points: Points, nu: Orders) -> Tensor:
        out = self._result(table, self._rank, shape_of(points))
        self._core.sample(table, points, nu, out, None)
        return out

    def gradient(self, table: Tensor, points: Points) -> Tensor:
        value = self._result(table, self._rank, shape_of(points))
        slopes = value.new_empty((self._rank, *value.shape))
        self._core.sample(table, points, None, value, slopes.movedim(0, -1))
        return slopes

    def splat(self, cotangent: Tensor, points: Points, nu: Orders) -> Tensor:
        out = self._result(cotangent, len(shape_of(points)), self._core.extents)
        self._core.splat(cotangent, points, nu, out)
        return out

    def _grid_shape(self, axes: list[Array]) -> Dims:
        pairs = zip(axes, self._core.node_counts, strict=True)
        return sum(((count,) if axis is None else axis.shape for axis, count in pairs), ())

    def on_grid(self, axes: list[Array], coefficients: Tensor) -> Tensor:
        out = self._result(coefficients, self._rank, self._grid_shape(axes))
        self._core.on_grid(coefficients, axes, out)
        return out

    def on_grid_transposed(self, axes: list[Array], cotangent: Tensor) -> Tensor:
        out = self._result(cotangent, len(self._grid_shape(axes)), self._core.extents)
        self._core.on_grid_transposed(cotangent, axes, out)
        return out
