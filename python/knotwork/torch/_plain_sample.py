"""A short way through ``grid_sample``. The operator's Python takes longer than a small call."""

from typing import Any

import torch
from torch import Tensor

from knotwork import _core
from knotwork._arrays.torch_internals import may_transform
from knotwork._warp import Options
from knotwork.torch._operator import recorder
from knotwork.torch._warp_op import gradients


def sample_if_plain(
    x: Tensor, grid: Tensor, corners: bool, options: Options, deterministic: bool | None
) -> Tensor | None:
    """Return None if the operator has to convert, refuse or follow something."""
    if may_transform():
        return None
    result = _core.sample_plain_tensors(x, grid, corners, options)
    if result is None and _core.needs_of_tensors((x, grid)) == "autograd":
        return _record(x, grid, (corners, options, deterministic))
    return result


def _forward(ctx: Any, x: Tensor, grid: Tensor, how: tuple[Any, ...]) -> Tensor | None:
    ctx.save_for_backward(x, grid)
    ctx.how = how
    return _core.sample_plain_tensors(x, grid, how[0], how[1])


def _backward(ctx: Any, cotangent: Tensor) -> tuple[Tensor | None, ...]:
    corners, options, deterministic = ctx.how
    if deterministic is None:
        deterministic = torch.are_deterministic_algorithms_enabled()
    (x, grid), wanted = ctx.saved_tensors, ctx.needs_input_grad[:2]
    tensors = cotangent, x, grid
    if not may_transform() and (
        found := _core.sample_plain_tensors_back(*tensors, wanted, corners, options, deterministic)
    ):
        return *found, None
    scheme = "corners" if corners else "centers", (), *options[:6], deterministic
    of_x, of_grid = gradients(*tensors, wanted[0], wanted[1], *scheme)
    return of_x if wanted[0] else None, of_grid if wanted[1] else None, None


_record = recorder("grid_sample", _forward, _backward)
