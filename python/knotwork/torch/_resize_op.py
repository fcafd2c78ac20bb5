"""The operator ``knotwork::resize``: a resize of the spatial axes, or its transpose."""

from collections.abc import Sequence
from functools import lru_cache
from itertools import pairwise
from typing import Any

import torch
from torch import Tensor
from torch._C import _are_functorch_transforms_active, _is_tracing, _len_torch_dispatch_stack
from torch.autograd import forward_ad
from torch.compiler import is_dynamo_compiling

from knotwork import _core
from knotwork.torch._linear_op import register
from knotwork.torch._operator import recorder

_TIES = {"nearest": "floor", "nearest-exact": "up"}
_SPATIAL_AXES = {1: (2,), 2: (2, 3), 3: (2, 3, 4)}


def resize(
    x: Tensor,
    size: Sequence[int],
    scale: Sequence[float] | None,
    method: str,
    corners: bool,
    antialias: bool,
    adjoint: bool,
) -> Tensor:
    """Go through the dispatcher, which is slow, only if it may have something to do."""
    if is_dynamo_compiling():
        return _operator(x, size, scale, method, corners, antialias, adjoint)
    if _is_tracing():
        raise RuntimeError("interpolate: torch.jit.trace would fix the sizes; use torch.export")
    if not (forward_ad._current_level >= 0 or _len_torch_dispatch_stack()):
        options = options_for(len(size), scale and tuple(scale), method, corners, antialias)
        if (result := _core.resize_plain_tensor(x, size, options, adjoint)) is not None:
            return result
        if _core.needs_of_tensors((x,)) == "autograd" and not _are_functorch_transforms_active():
            return _record(x, (size, options, adjoint), (scale, method, corners, antialias))
    return _eager(x, size, scale, method, corners, antialias, adjoint)


def _forward(ctx: Any, x: Tensor, way: tuple[Any, ...], choices: tuple[Any, ...]) -> Tensor | None:
    _, options, adjoint = way
    ctx.way_back, ctx.choices = (tuple(x.shape[2:]), options, not adjoint), choices
    return _core.resize_plain_tensor(x, *way)


def _backward(ctx: Any, cotangent: Tensor) -> tuple[Tensor | None, ...]:
    """Autograd's thread starts cold, so each line of Python costs several times its usual."""
    if not (is_dynamo_compiling() or _len_torch_dispatch_stack() or _is_tracing()):
        gradient = _core.resize_plain_tensor(cotangent, *ctx.way_back)
        if gradient is not None:
            return gradient, None, None
    size, _, adjoint = ctx.way_back
    scale, method, corners, antialias = ctx.choices
    return resize(cotangent, size, scale, method, corners, antialias, adjoint), None, None


_record = recorder("plain_resize", _forward, _backward)


@lru_cache(256)
def options_for(
    spatial: int, scale: tuple[float, ...] | None, method: str, corners: bool, antialias: bool
) -> tuple[Any, ...]:
    tie, align = _TIES.get(method), "corners" if corners else None
    name = "nearest" if tie else method
    return _SPATIAL_AXES[spatial], scale, None, name, tie, antialias, align, None, 0.0, "torch"


def _kernel(x: Tensor, *arguments: Any) -> Tensor:
    size, scale, *choices, adjoint = arguments
    options = options_for(len(size), scale and tuple(scale), *choices)
    return _core.resize(x, size, options, adjoint, None, True)


def _memory_order(x: Tensor) -> Sequence[int]:
    """Return the axes from slowest to fastest, in the memory format that PyTorch sees in ``x``."""
    strides, channels_last = x.stride(), (0, *range(2, x.ndim), 1)
    if x.ndim > 3 and 0 < strides[1] < strides[-1]:
        pairs = pairwise(channels_last)
        if all(strides[slower] >= strides[faster] * x.shape[faster] for slower, faster in pairs):
            return channels_last
    return range(x.ndim)


def _fake(x: Tensor, size: Sequence[int], *_: Any) -> Tensor:
    shape = (*x.shape[:2], *size)
    return torch.empty_permuted(shape, [*_memory_order(x)], dtype=x.dtype, device=x.device)


def _transposed(shape: Sequence[int], size: Sequence[int], *arguments: Any) -> tuple[Any, ...]:
    *choices, adjoint = arguments
    return shape[2:], *choices, not adjoint


def _batched(x: Tensor, *arguments: Any) -> Tensor:
    return resize(x.flatten(0, 1), *arguments).unflatten(0, x.shape[:2])


_operator, _eager = register(
    "resize",
    "SymInt[] size, float[]? scale, str method, bool corners, bool antialias, bool adjoint",
    function=resize,
    kernel=_kernel,
    fake=_fake,
    transposed=_transposed,
    batched=_batched,
)
