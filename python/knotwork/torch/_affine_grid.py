"""``affine_grid``, and its operator ``knotwork::affine_grid``."""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor
from torch.compiler import is_dynamo_compiling
from torch.overrides import handle_torch_function, has_torch_function_unary

from knotwork import _core
from knotwork.torch._arguments import check_tensor, to_switch
from knotwork.torch._linear_op import register
from knotwork.torch._moments import moments


def affine_grid(theta: Tensor, size: Sequence[int], align_corners: bool | None = None) -> Tensor:
    """Return the grid of each matrix in ``theta``, as ``torch.nn.functional.affine_grid`` does.

    It is computed in float64 and has the dtype of ``theta``, under autocast too.
    """
    if has_torch_function_unary(theta):
        return handle_torch_function(affine_grid, (theta,), theta, size, align_corners)
    check_tensor(theta, "affine_grid", "theta")
    corners = to_switch(align_corners, "affine_grid", "align_corners")
    rank = len(size) - 2
    if rank not in (2, 3):
        raise NotImplementedError(f"affine_grid: size must have 4 or 5 entries, but is {size}")
    if not theta.is_floating_point():
        raise ValueError(f"affine_grid: theta must be floating, but has dtype {theta.dtype}")
    if theta.shape != (size[0], rank, rank + 1):
        raise ValueError(
            f"affine_grid: for size {tuple(size)}, theta must have shape "
            f"{(size[0], rank, rank + 1)}, but has {tuple(theta.shape)}"
        )
    if any(extent <= 0 for extent in size):
        raise ValueError(f"affine_grid: size must be positive, but is {size}")
    return _apply(theta, list(size[2:]), corners, False)


def _apply(x: Tensor, *arguments: Any) -> Tensor:
    return (_operator if is_dynamo_compiling() else _eager)(x, *arguments)


def _kernel(x: Tensor, size: Sequence[int], corners: bool, adjoint: bool) -> Tensor:
    if not adjoint:
        return _core.affine_grid(x, (len(x), *size, len(size)), corners)
    ends = [(n - 1) / max(n - corners, 1) for n in size]
    positions = [
        torch.linspace(-end, end, n, dtype=torch.float64, device=x.device)
        for n, end in zip(size, ends, strict=True)
    ]
    *sums, total = moments(x, 1, positions).to(x.dtype).unbind(-1)
    return torch.stack([*reversed(sums), total], -1)


def _fake(x: Tensor, size: Sequence[int], corners: bool, adjoint: bool) -> Tensor:
    rank = len(size)
    return x.new_empty((x.shape[0], rank, rank + 1) if adjoint else (x.shape[0], *size, rank))


_operator, _eager = register(
    "affine_grid",
    "SymInt[] size, bool corners, bool adjoint",
    function=_apply,
    kernel=_kernel,
    fake=_fake,
    transposed=lambda _, size, corners, adjoint: (size, corners, not adjoint),
    batched=lambda x, *arguments: _apply(x.flatten(0, 1), *arguments).unflatten(0, x.shape[:2]),
)
