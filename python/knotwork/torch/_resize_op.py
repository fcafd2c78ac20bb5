"""The operator ``knotwork::resize``: a resize of the spatial axes, or its transpose."""

from collections.abc import Sequence
from functools import lru_cache
from itertools import pairwise
from typing import Any

import torch
from torch import Tensor
from torch.compiler import is_dynamo_compiling

from knotwork import _core
from knotwork._arrays.torch_internals import is_jit_tracing, may_transform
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
    if is_jit_tracing():
        raise RuntimeError("interpolate: torch.jit.trace would fix the sizes; use torch.export")
    needs = _core.needs_of_tensors((x,))
    if needs != "dispatcher" and not may_transform():
        options = _options(x, size, scale, method, corners, antialias, adjoint)
        if needs == "autograd":
            return _record(x, (size, options, adjoint), (scale, method, corners, antialias))
        return _core.resize(x, size, options, adjoint, None, True)
    return _eager(x, size, scale, method, corners, antialias, adjoint)


def _forward(ctx: Any, x: Tensor, way: tuple[Any, ...], choices: tuple[Any, ...]) -> Tensor:
    size, options, adjoint = way
    ctx.way_back, ctx.choices = (tuple(x.shape[2:]), options, not adjoint), choices
    return _core.resize(x, size, options, adjoint, None, True)


def _backward(ctx: Any, cotangent: Tensor) -> tuple[Tensor | None, ...]:
    """Autograd's thread starts cold, so each line of Python costs several times its usual."""
    if not is_dynamo_compiling():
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
    axes = _SPATIAL_AXES[spatial]
    if method == "inter-area":
        return axes, scale, None, "area", None, None, None, None, 0.0, "opencv"
    tie, align = _TIES.get(method), "corners" if corners else None
    name = "nearest" if tie else method
    return axes, scale, None, name, tie, antialias, align, None, 0.0, "torch"


def _options(
    x: Tensor,
    size: Sequence[int],
    scale: Sequence[float] | None,
    method: str,
    corners: bool,
    antialias: bool,
    adjoint: bool,
) -> tuple[Any, ...]:
    options = options_for(len(size), scale and tuple(scale), method, corners, antialias)
    if not (scale and method == "inter-area"):
        return options
    # OpenCV would round the scaled sizes. A window keeps its spacing, at PyTorch's sizes.
    outputs = x.shape[2:] if adjoint else size
    window = [(0, count / factor) for count, factor in zip(outputs, scale, strict=True)]
    return options[0], None, window, *options[3:]


def _kernel(x: Tensor, size: Sequence[int], *arguments: Any) -> Tensor:
    return _core.resize(x, size, _options(x, size, *arguments), arguments[-1], None, True)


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
