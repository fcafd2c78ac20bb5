"""PyTorch's argument conventions for ``interpolate``."""

import math
from collections.abc import Sequence
from itertools import product
from typing import Any, NoReturn

import numpy as np
import torch
from torch import Tensor, is_autocast_enabled
from torch.compiler import is_dynamo_compiling
from torch.nn import functional
from torch.onnx import is_in_onnx_export
from torch.overrides import handle_torch_function, has_torch_function_unary

from knotwork import _core
from knotwork._arrays import to_int
from knotwork._torch.internals import is_jit_tracing
from knotwork._torch.interpolate import Interpolate, options_for, resize
from knotwork._torch.portable import is_leaving, portable
from knotwork._torch.routes import shortcut
from knotwork.torch._arguments import check_tensor, to_switch

_HALVES = frozenset((torch.float16, torch.bfloat16))
_NEAREST_MODES = ("nearest", "nearest-exact")
_MODES_WITHOUT_OPTIONS = (*_NEAREST_MODES, "area", "inter-area")
_LINEAR_MODES = {1: "linear", 2: "bilinear", 3: "trilinear"}
# By mode and number of spatial axes.
METHODS = {
    (mode, spatial): method
    for spatial, linear in _LINEAR_MODES.items()
    for mode, method in [
        *zip(_MODES_WITHOUT_OPTIONS, _MODES_WITHOUT_OPTIONS, strict=True),
        (linear, "linear"),
        *((cubic, "cubic") for cubic in ("cubic", "bicubic", "tricubic")),
        ("lanczos", "lanczos"),
    ]
}
# Prebuilt for each valid combination of mode, rank, align_corners and antialias.
_OPTIONS = {
    (mode, spatial + 2, corners, antialias): options_for(
        spatial, None, method, bool(corners), antialias
    )
    for (mode, spatial), method in METHODS.items()
    for corners, antialias in product((None, False, True), (False, True))
    if method not in _MODES_WITHOUT_OPTIONS or (corners is None and not antialias)
}
_resize_if_direct = shortcut(_core.resize_if_direct)


def _refuse(mode: str, spatial: int) -> NoReturn:
    known = [name for name, count in METHODS if count == spatial]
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
    """Give a batch of one image whose channels are innermost the strides of channels-last.

    PyTorch's uint8 filters treat it as that format, whatever the stride of its batch axis.
    """
    is_one_photo = x.layout is torch.strided and x.ndim == 4 and x.shape[0] == 1
    if not is_one_photo or mode in _NEAREST_MODES:
        return x
    batch, channel, row, column = x.stride()
    if channel >= column or batch > row:
        return x
    return x[0].permute(1, 2, 0)[None].permute(0, 3, 1, 2)


def _inter_area(x: Tensor, size: Sequence[int], scale: list[float]) -> Tensor:
    """Resize by OpenCV's area rule, under which enlarging any axis changes every axis's filter.

    A factor over 1 counts as enlarging even if the length rounds down to what it was. Such an axis
    is made one sample longer, and then cropped.
    """
    if tuple(size) == x.shape[2:]:
        return resize(x, Interpolate(size, None, "inter-area"))
    grown = [
        max(m, n + 1) if f > 1 else m for m, n, f in zip(size, x.shape[2:], scale, strict=True)
    ]
    result = resize(x, Interpolate(grown, scale, "inter-area"))
    return result if grown == size else result[..., *map(slice, size)].clone()


def _resize(
    x: Tensor, size: Any, scale: Any, method: str, corners: bool, antialias: bool
) -> Tensor:
    if scale and method == "inter-area":
        return _inter_area(x, size, scale)
    return resize(x, Interpolate(size, scale, method, corners, antialias))


def _scales_exactly(x: Tensor, scale: Sequence[float] | None) -> bool:
    pairs = zip(x.shape[2:], scale or (), strict=False)
    return all(f.is_integer() or (type(n) is int and (n * f).is_integer()) for n, f in pairs)


def _resize_in_torch(
    x: Tensor, size: Any, scale: Any, method: str, corners: bool, antialias: bool
) -> Tensor | None:
    spatial = x.ndim - 2
    mode = {"linear": _LINEAR_MODES[spatial], "cubic": "bicubic"}.get(method, method)
    is_filter = mode in ("bilinear", "bicubic") and spatial == 2
    if mode in ("lanczos", "inter-area") or ((antialias or mode == "bicubic") and not is_filter):
        return None
    if not (
        x.is_floating_point() or (x.dtype is torch.uint8 and (is_filter or mode in _NEAREST_MODES))
    ):
        return None
    if antialias and is_in_onnx_export() and (corners or not _scales_exactly(x, scale)):
        return None  # the exported node would sample other positions
    if mode == "area" and is_in_onnx_export() and not all(type(n) is int for n in x.shape[2:]):
        return None  # the exported node would pool by the example's lengths
    aligned = None if method in _MODES_WITHOUT_OPTIONS else corners
    return functional.interpolate(
        x, None if scale else size, scale, mode, aligned, antialias=antialias
    )


_portable = portable(
    "interpolate",
    "Tensor x, SymInt[] size, float[]? scale, str method, bool corners, bool antialias",
    _resize,
    _resize_in_torch,
)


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

    Results follow PyTorch's on the CPU, but positions are exact, so a nearest tie may differ. The
    backward pass is the exact transpose, and the same at every run.

    Parameters
    ----------
    input : Tensor
        Of shape (N, C, ...), with 1 to 3 spatial axes. Integers work in every mode.
    size : int or sequence of int, optional
        The new spatial shape. A single number stands for every spatial axis.
    scale_factor : float or sequence of float, optional
        In place of ``size``: n samples become ``floor(n * scale_factor)``.
    mode : str
        ``"linear"``, ``"bilinear"`` or ``"trilinear"``, for 1, 2 or 3 spatial axes. For any of
        those: ``"nearest"``, ``"nearest-exact"``, ``"cubic"`` (or ``"bicubic"`` or ``"tricubic"``),
        ``"lanczos"``, ``"area"`` (the mean of the samples touched) or ``"inter-area"`` (OpenCV's,
        which weighs them by their overlap).
    align_corners : bool, optional
        Whether the centres of the outer pixels coincide, and not their outer edges. None is False.
    recompute_scale_factor : bool, optional
        Whether outputs are spaced by the ratio of the sizes, and not by ``scale_factor`` itself.
    antialias : bool
        Whether shrinking widens the filter, so that every sample counts.

    Returns
    -------
    Tensor
        With the memory format and, outside autocast, the dtype of ``input``.

    Raises
    ------
    ValueError
        If not exactly one of ``size`` and ``scale_factor`` is given, or it has the wrong length; or
        a nearest or area mode is given ``align_corners`` or ``antialias``.
    NotImplementedError
        If ``input`` does not have 3 to 5 axes, or ``mode`` is not one for that many.
    RuntimeError
        If an output size is not positive, or under ``torch.jit.trace``.
    TypeError
        If ``input`` is not a tensor.

    Examples
    --------
    >>> import torch
    >>> from knotwork.torch import interpolate
    >>> interpolate(torch.tensor([[[0.0, 4.0]]]), scale_factor=2, mode="linear").tolist()
    [[[0.0, 1.0, 3.0, 4.0]]]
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
    # A fast path for the common call. The checks below would take 20% of the time on a small input.
    if (
        options is not None
        and size is not None
        and scale_factor is None
        and (recompute_scale_factor is None or recompute_scale_factor is False)
        and not (dtype in _HALVES and is_autocast_enabled())
        and (result := _resize_if_direct(input, size, options)) is not None
    ):
        return result
    check_tensor(input, "interpolate", "the input")
    corners = to_switch(align_corners, "interpolate", "align_corners")
    recomputes = to_switch(recompute_scale_factor, "interpolate", "recompute_scale_factor")
    antialias = to_switch(antialias, "interpolate", "antialias")
    spatial = input.ndim - 2
    method = METHODS.get((mode, spatial)) or _refuse(mode, spatial)
    if (antialias or align_corners is not None) and method in _MODES_WITHOUT_OPTIONS:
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
    if is_leaving():
        return _portable(input, size, scale, method, corners, antialias)
    if not is_dynamo_compiling() and is_jit_tracing():
        raise RuntimeError("interpolate: torch.jit.trace would fix the sizes; use torch.export")
    return _resize(input, size, scale, method, corners, antialias)
