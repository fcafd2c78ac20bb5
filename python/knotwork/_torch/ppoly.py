"""`PPoly` and `NdPPoly`, differentiable in their coefficients and their points."""

from typing import Any

import torch
from torch import Tensor

from knotwork import _core
from knotwork._arrays import Array
from knotwork._steps import framework_of
from knotwork._steps.points import HeldPoints, operands_of
from knotwork._steps.step import Result
from knotwork._steps.tables import SamplePieces
from knotwork._torch.tensors import TORCH, as_tensor


def _by_cell(c: Tensor, rank: int) -> Tensor:
    """Return the coefficients in the dtype and the layout that a constructor gives."""
    powers, pieces = tuple(range(rank)), tuple(range(rank, 2 * rank))
    dtype = torch.complex128 if c.is_complex() else torch.float64
    by_cell = c.movedim(pieces + powers, powers + pieces)
    return by_cell.to(dtype, memory_format=torch.contiguous_format).movedim(powers, pieces)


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
    framework = framework_of(c)
    if core_type is _core.PPoly:
        nu = int(nu) if isinstance(nu, float) and nu.is_integer() else nu  # as in SciPy
        points = (points,)
    elif not isinstance(points, tuple):
        rows = framework.asarray(points, call, "points")
        is_flat = rows.ndim <= 1
        if (is_flat and rank > 1) or (not is_flat and rows.shape[-1] != rank):
            raise ValueError(
                f"{call}: points must have shape (..., {rank}) with at least two axes, "
                f"but have shape {tuple(rows.shape)}"
            )
        points = rows if rank > 1 else (rows if is_flat else rows[..., 0],)
    held = HeldPoints.of(framework, points, rank, call)
    step = SamplePieces(
        call=call,
        options={"extrapolate": rule.value},
        rank=rank,
        leading=axis,
        nu=_core.to_orders(nu, rank, call),
        **held.fields(),
    )
    values = c.shape[2 * rank :]
    shape = *values[:axis], *held.shape(framework, rank), *values[axis:]
    operands = [c, *operands_of(framework, held, ()), *breakpoints]
    return framework.apply(step, operands, Result.like(c)._replace(shape=shape))
