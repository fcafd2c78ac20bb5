"""PyTorch's argument conventions for ``interpolate``."""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor

from knotwork.torch._resize_op import resize

# For each mode: the method, and the number of spatial axes if its name fixes that.
_MODES = {
    "nearest": ("nearest", None),
    "nearest-exact": ("nearest-exact", None),
    "area": ("area", None),
    "linear": ("linear", 1),
    "bilinear": ("linear", 2),
    "trilinear": ("linear", 3),
    "cubic": ("cubic", None),
    "bicubic": ("cubic", None),
    "tricubic": ("cubic", None),
    "lanczos": ("lanczos", None),
}
_FILTERS = ("linear", "cubic", "lanczos")


def _per_axis(name: str, value: Any, count: int) -> Sequence[Any]:
    if not isinstance(value, (list, tuple)):
        return [value] * count
    if len(value) != count:
        raise ValueError(
            f"interpolate: {name} must have one entry for each of the input's {count} spatial "
            f"axes, but is {value}"
        )
    return value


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
    ``"lanczos"`` for 1 to 3 spatial axes, and ``antialias`` works for as many. The backward is the
    exact transpose, and the same at every run.
    """
    if mode not in _MODES:
        raise NotImplementedError(f"interpolate: mode must be one of {[*_MODES]}, but is {mode!r}")
    method, needed = _MODES[mode]
    spatial = input.dim() - 2
    if not 1 <= spatial <= 3 or (needed or spatial) != spatial:
        raise NotImplementedError(
            f"interpolate: mode {mode!r} needs an input with {needed + 2 if needed else '3 to 5'} "
            f"axes, but it has {input.dim()}"
        )
    if method not in _FILTERS and (antialias or align_corners is not None):
        raise ValueError(
            f"interpolate: align_corners and antialias are for linear, cubic and Lanczos modes, "
            f"not {mode!r}"
        )
    if (size is None) == (scale_factor is None):
        raise ValueError("interpolate: give either size or scale_factor")

    scale = None
    if size is None:
        scale = [float(f) for f in _per_axis("scale_factor", scale_factor, spatial)]
        size = [torch.sym_int(input.shape[2 + k] * scale[k]) for k in range(spatial)]
    elif recompute_scale_factor:
        raise ValueError("interpolate: recompute_scale_factor means nothing with a size")
    size = _per_axis("size", size, spatial)
    if min(size) <= 0 and (method != "area" or min(size) < 0):
        raise RuntimeError(f"interpolate: the output's size must be positive, but is {size}")

    # On a GPU, autocast runs all of PyTorch's own modes but "area" in float32.
    if torch.is_autocast_enabled() and input.is_cuda and method != "area":
        input = input.float() if input.dtype in (torch.float16, torch.bfloat16) else input
    scale = None if recompute_scale_factor else scale
    return resize(input, size, scale, method, bool(align_corners), bool(antialias), False)
