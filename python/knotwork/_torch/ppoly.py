"""`PPoly` and `NdPPoly`, differentiable in their coefficients and their points."""

from typing import Any

import torch
from torch import Tensor

from knotwork import _core
from knotwork._arrays import Array, Dims, shape_of
from knotwork._torch import sampling
from knotwork._torch.sampling import Basis, Orders, Points, Stencils
from knotwork._torch.tensors import TORCH, as_tensor, coordinates_of, plain


def _by_cell(c: Tensor, rank: int) -> Tensor:
    """Return the coefficients in the dtype and the layout that a constructor gives."""
    powers, pieces = tuple(range(rank)), tuple(range(rank, 2 * rank))
    dtype = torch.complex128 if c.is_complex() else torch.float64
    by_cell = c.movedim(pieces + powers, powers + pieces)
    return by_cell.to(dtype, memory_format=torch.contiguous_format).movedim(powers, pieces)


class _PowerBasis(Basis):
    def __init__(self, pieces: Any, shape: Dims, rule: _core.Extrapolate, leading: int) -> None:
        self._pieces, self._shape, self._rule, self.leading = pieces, shape, rule, leading

    def sample(self, table: Tensor, points: Points, nu: Orders) -> Tensor:
        values = self._pieces.value_shape
        shape = (*values[: self.leading], *sampling.shape_of(points), *values[self.leading :])
        out = table.new_empty(shape)
        self._pieces.sample(table, points, nu, self._rule, self.leading, out)
        return out

    def splat(self, cotangent: Tensor, points: Points, nu: Orders) -> Tensor:
        out = cotangent.new_empty(self._shape)
        self._pieces.splat(cotangent, points, nu, self._rule, self.leading, out)
        return out


def evaluate(
    core_type: Any, arrays: list[Array], points: Array, nu: Any, rule: _core.Extrapolate, axis: int
) -> Tensor:
    """Evaluate the polynomial whose coefficients and breakpoints are ``arrays``."""
    call, rank = core_type.__name__, len(arrays) - 1
    # The user may write to these before the backward pass. Autograd notices that only in a tensor
    # that it has saved, so the rest are copied.
    c = arrays[0]
    device = c.get_device() if isinstance(c, Tensor) else _core.placement_of((c,), call, "c")[1]
    c = _by_cell(as_tensor(c, device, call, "c"), rank)
    breakpoints = tuple(_core.move(x, TORCH, device, call, "x") for x in arrays[1:])
    pieces = core_type.make(plain(c), breakpoints, True)

    is_1d = core_type is _core.PPoly
    if is_1d:
        nu = int(nu) if isinstance(nu, float) and nu.is_integer() else nu  # as in SciPy
        coordinates: Points = (as_tensor(points, device, call, "x"),)
    else:
        is_flat = not isinstance(points, tuple) and len(shape_of(points)) <= 1
        if is_flat and rank > 1:
            raise ValueError(
                f"{call}: points must have shape (..., {rank}) with at least two axes, "
                f"but have shape {shape_of(points)}"
            )
        coordinates = coordinates_of(points, rank, is_flat, device, call)

    def result(_: Tensor, at: Points) -> Tensor:
        return pieces.evaluate(at[0], nu, rule, axis) if is_1d else pieces.evaluate(at, nu, rule)

    basis = _PowerBasis(pieces, tuple(c.shape), rule, axis)
    return Stencils(basis, _core.to_orders(nu, rank, call), result).sample(c, coordinates)
