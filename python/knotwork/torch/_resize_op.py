"""The operator ``knotwork::resize``: a resize of the spatial axes, or its transpose.

Each is the other's backward, so derivatives of any order come from this one operator.
"""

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

_NAME = "knotwork::resize"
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
    has_tangents = forward_ad._current_level >= 0
    if not (has_tangents or _len_torch_dispatch_stack()):
        options = _options(len(size), scale and tuple(scale), method, corners, antialias)
        if (result := _core.resize_plain_tensor(x, size, options, adjoint)) is not None:
            return result
    call = _Transformable.apply if has_tangents or _are_functorch_transforms_active() else _operator
    return call(x, size, scale, method, corners, antialias, adjoint)


@lru_cache(256)
def _options(
    spatial: int, scale: tuple[float, ...] | None, method: str, corners: bool, antialias: bool
) -> tuple[Any, ...]:
    tie, align = _TIES.get(method), "corners" if corners else None
    name = "nearest" if tie else method
    return _SPATIAL_AXES[spatial], scale, None, name, tie, antialias, align, None, 0.0, "torch"


def _kernel(x: Tensor, *arguments: Any) -> Tensor:
    size, scale, *choices, adjoint = arguments
    options = _options(len(size), scale and tuple(scale), *choices)
    return _core.resize(x.detach(), size, options, adjoint, None, True)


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


def _remember(ctx: Any, inputs: tuple[Any, ...], output: Tensor) -> None:
    x, *ctx.arguments = inputs
    ctx.input_size = x.shape[2:]


def _backward(ctx: Any, cotangent: Tensor) -> tuple[Tensor | None, ...]:
    _, scale, method, corners, antialias, adjoint = ctx.arguments
    gradient = resize(cotangent, ctx.input_size, scale, method, corners, antialias, not adjoint)
    return gradient, *[None] * len(ctx.arguments)


def _batched(info: Any, axes: Sequence[Any], x: Tensor, *arguments: Any) -> tuple[Tensor, int]:
    x = x.movedim(axes[0], 0)
    return resize(x.flatten(0, 1), *arguments).unflatten(0, x.shape[:2]), 0


torch.library.define(
    _NAME,
    "(Tensor x, SymInt[] size, float[]? scale, str method, bool corners, bool antialias, "
    "bool adjoint) -> Tensor",
    tags=torch.Tag.pt2_compliant_tag,
)
torch.library.impl(_NAME, ("cpu", "cuda"), _kernel)
torch.library.register_fake(_NAME, _fake)
torch.library.register_autograd(_NAME, _backward, setup_context=_remember)
torch.library.register_vmap(_NAME, _batched)
_operator = torch.ops.knotwork.resize.default


class _Transformable(torch.autograd.Function):  # type: ignore[misc]
    """Adds forward mode and ``torch.func``, which a registered operator cannot have."""

    forward = staticmethod(lambda *arguments: _operator(*arguments))
    setup_context = staticmethod(_remember)
    backward = staticmethod(_backward)
    vmap = staticmethod(_batched)

    @staticmethod
    def jvp(ctx: Any, tangent: Tensor, *_: None) -> Tensor:
        return resize(tangent, *ctx.arguments)
