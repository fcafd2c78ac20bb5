"""PyTorch's argument conventions for ``interpolate``."""

import math
from collections.abc import Sequence
from itertools import product
from typing import Any, NoReturn

import numpy as np
import torch
from torch import Tensor, is_autocast_enabled
from torch.compiler import is_dynamo_compiling
from torch.overrides import handle_torch_function, has_torch_function_unary

from knotwork import _core
from knotwork._arrays import to_int
from knotwork.torch._arguments import check_tensor, to_switch
from knotwork.torch._resize_op import options_for, resize

_HALVES = frozenset((torch.float16, torch.bfloat16))
_NEAREST_MODES = ("nearest", "nearest-exact")
_PLAIN_MODES = (*_NEAREST_MODES, "area", "inter-area")
_LINEAR_MODES = {1: "linear", 2: "bilinear", 3: "trilinear"}
# By mode and number of spatial axes.
_METHODS = {
    (mode, spatial): method
    for spatial, linear in _LINEAR_MODES.items()
    for mode, method in [
        *zip(_PLAIN_MODES, _PLAIN_MODES, strict=True),
        (linear, "linear"),
        *((cubic, "cubic") for cubic in ("cubic", "bicubic", "tricubic")),
        ("lanczos", "lanczos"),
    ]
}
# By mode, rank, align_corners and antialias, wherever those agree.
_OPTIONS = {
    (mode, spatial + 2, corners, antialias): options_for(
        spatial, None, method, bool(corners), antialias
    )
    for (mode, spatial), method in _METHODS.items()
    for corners, antialias in product((None, False, True), (False, True))
    if method not in _PLAIN_MODES or (corners is None and not antialias)
}


def _refuse(mode: str, spatial: int) -> NoReturn:
    known = [name for name, count in _METHODS if count == spatial]
    raise NotImplementedError(
        f"interpolate: for an input with {spatial + 2} axes, mode must be one of {known}, "
        f"but is {mode!r}"
        if known
        else f"interpolate: the input must have 3 to 5 axes, but has {spatial + 2}"
    )


def _per_axis(name: str, value: Any, count: int) -> Sequence[Any]:
    if isinstance(value, np.ndarray):
        value = value.tolist()
    if not isinstance(value, (tuple, list)):
        return (value,) * count
    if len(value) != count:
        raise ValueError(
            f"interpolate: {name} must have one entry for each of the input's {count} spatial "
            f"axes, but is {value}"
        )
    return value


def _photo_as_channels_last(x: Tensor, mode: str) -> Tensor:
    """PyTorch's uint8 filters see that format in a batch of one, whatever the batch's stride."""
    is_one_photo = x.layout is torch.strided and x.ndim == 4 and x.shape[0] == 1
    if not is_one_photo or mode in _NEAREST_MODES:
        return x
    batch, channel, row, column = x.stride()
    if channel >= column or batch > row:
        return x
    return x[0].permute(1, 2, 0)[None].permute(0, 3, 1, 2)


def _inter_area(x: Tensor, size: Sequence[int], scale: list[float]) -> Tensor:
    """A factor over 1 changes the filter on every axis, even if it leaves its own as long."""
    if tuple(size) == x.shape[2:]:
        return resize(x, size, None, "inter-area", False, False, False)
    grown = [
        max(m, n + 1) if f > 1 else m for m, n, f in zip(size, x.shape[2:], scale, strict=True)
    ]
    result = resize(x, grown, scale, "inter-area", False, False, False)
    return result if grown == size else result[..., *map(slice, size)].clone()


def interpolate(
    input: Tensor,
    size: int | Sequence[int] | None = None,
    scale_factor: float | Sequence[float] | None = None,
    mode: str = "nearest",
    align_corners: bool | None = None,
    recompute_scale_factor: bool | None = None,
    antialias: bool = False,
) -> Tensor:
    """Resize the spatial axes of a batch, as ``torch.nn.functional.interpolate`` does.

    Beyond PyTorch's modes there are ``"cubic"`` (or ``"bicubic"`` or ``"tricubic"``) and
    ``"lanczos"`` for 1 to 3 spatial axes, and ``antialias`` and ``"inter-area"`` work for as many.
    The backward is the exact transpose, and the same at every run.
    """
    if has_torch_function_unary(input):
        arguments = size, scale_factor, mode, align_corners, recompute_scale_factor, antialias
        return handle_torch_function(interpolate, (input,), input, *arguments)
    try:
        if (dtype := input.dtype) is torch.uint8:
            input = _photo_as_channels_last(input, mode)
        options = _OPTIONS.get((mode, input.ndim, align_corners, antialias))
    except (AttributeError, TypeError):  # the checks below say what is wrong
        options = None
    # The checks below would be a fifth of a small call.
    if (
        options
        and size is not None
        and scale_factor is None
        and (recompute_scale_factor is None or recompute_scale_factor is False)
        and not (is_dynamo_compiling() or (dtype in _HALVES and is_autocast_enabled()))
        and (result := _core.resize_plain_batch(input, size, options)) is not None
    ):
        return result
    check_tensor(input, "interpolate", "the input")
    corners = to_switch(align_corners, "interpolate", "align_corners")
    recomputes = to_switch(recompute_scale_factor, "interpolate", "recompute_scale_factor")
    antialias = to_switch(antialias, "interpolate", "antialias")
    spatial = input.ndim - 2
    method = _METHODS.get((mode, spatial)) or _refuse(mode, spatial)
    if (antialias or align_corners is not None) and method in _PLAIN_MODES:
        raise ValueError(
            f"interpolate: align_corners and antialias are for linear, cubic and Lanczos modes, "
            f"not {mode!r}"
        )
    if (size is None) == (scale_factor is None):
        raise ValueError("interpolate: give either size or scale_factor")

    scale = None
    if size is None:
        given = _per_axis("scale_factor", scale_factor, spatial)
        if any(isinstance(f, Tensor) and f.requires_grad for f in given):
            raise TypeError("interpolate: scale_factor requires a gradient, which it cannot have")
        factors = [float(f) for f in given]
        if not all(abs(f) < 2**63 for f in factors):
            raise ValueError(f"interpolate: scale_factor must be below 2^63, but is {factors}")
        # As in PyTorch, the product is rounded to a float first.
        size = [math.floor(n * f) for n, f in zip(input.shape[2:], factors, strict=True)]
        scale = None if recomputes else factors
    elif recomputes:
        raise ValueError("interpolate: recompute_scale_factor means nothing with a size")
    elif type(size) is not tuple or len(size) != spatial:
        size = _per_axis("size", size, spatial)
    for extent in size:
        if extent <= 0 and (extent < 0 or method != "area"):
            raise RuntimeError(f"interpolate: the output's size must be positive, but is {size}")
        if type(extent) is float or (type(extent) is int and extent >= 2**63):
            to_int(extent, "interpolate", "size")  # for its errors

    # On a GPU, autocast runs all of PyTorch's own modes but "area" in float32.
    if input.dtype in _HALVES and input.is_cuda and method != "area" and is_autocast_enabled():
        input = input.float()
    if scale and method == "inter-area":
        return _inter_area(input, size, scale)
    return resize(input, size, scale, method, corners, antialias, False)
