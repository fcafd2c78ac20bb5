"""The operator ``knotwork::resize``: a resize of the spatial axes, or its transpose."""

from collections.abc import Sequence
from functools import lru_cache
from itertools import pairwise
from typing import NamedTuple

import torch
from torch import Tensor

from knotwork import _core
from knotwork._arrays import Dims
from knotwork._core import Align, Filter, FilterKind, Like, ResizeOptions, Tie, Window
from knotwork._torch.linear import linear_operator

_TIES = {"nearest": Tie.floor, "nearest-exact": Tie.up}


@lru_cache(256)
def options_for(
    spatial: int, scale: tuple[float, ...] | None, method: str, corners: bool, antialias: bool
) -> ResizeOptions:
    axes = range(2, 2 + spatial)
    if method == "inter-area":
        return ResizeOptions(axes, scale or (), method=Filter(FilterKind.area), like=Like.opencv)
    tie = _TIES.get(method)
    return ResizeOptions(
        axes,
        scale or (),
        method=Filter(FilterKind.nearest, tie) if tie else Filter(FilterKind[method]),
        antialias=antialias,
        align=Align.corners if corners else None,
        like=Like.torch,
    )


class Interpolate(NamedTuple):
    """A `LinearCall`. ``size`` is that of the result, for the adjoint too."""

    size: Sequence[int]
    scale: Sequence[float] | None
    method: str
    corners: bool = False
    antialias: bool = False
    adjoint: bool = False

    def apply(self, x: Tensor) -> Tensor:
        size, scale, method, corners, antialias, adjoint = self
        options = options_for(len(size), scale and tuple(scale), method, corners, antialias)
        if scale and method == "inter-area":
            # OpenCV would round the scaled sizes. A window keeps its spacing, at PyTorch's sizes.
            outputs = x.shape[2:] if adjoint else size
            window = [Window(0, n / factor) for n, factor in zip(outputs, scale, strict=True)]
            options = options.replace(scale=(), window=window)
        return _core.resize("interpolate", x, size, options, adjoint, None, True)

    def transposed(self, shape: Dims) -> "Interpolate":
        _, scale, method, corners, antialias, adjoint = self
        return Interpolate(shape[2:], scale, method, corners, antialias, not adjoint)


def _memory_order(x: Tensor) -> Sequence[int]:
    """Return the axes from slowest to fastest, in the memory format that PyTorch sees in ``x``."""
    strides, channels_last = x.stride(), (0, *range(2, x.ndim), 1)
    if x.ndim > 3 and 0 < strides[1] < strides[-1]:
        pairs = pairwise(channels_last)
        if all(strides[slower] >= strides[faster] * x.shape[faster] for slower, faster in pairs):
            return channels_last
    return range(x.ndim)


def _fake(x: Tensor, call: Interpolate) -> Tensor:
    shape = (*x.shape[:2], *call.size)
    return torch.empty_permuted(shape, [*_memory_order(x)], dtype=x.dtype, device=x.device)


def _batched(x: Tensor, call: Interpolate) -> Tensor:
    return resize(x.flatten(0, 1), call).unflatten(0, x.shape[:2])


resize = linear_operator(
    "resize",
    Interpolate,
    "SymInt[] size, float[]? scale, str method, bool corners, bool antialias, bool adjoint",
    fake=_fake,
    batched=_batched,
    caller="interpolate",
)
