"""PyTorch's argument conventions for ``grid_sample``."""

import torch
from torch import Tensor
from torch.compiler import is_dynamo_compiling
from torch.overrides import handle_torch_function, has_torch_function_variadic

from knotwork._arrays import to_bool
from knotwork._holes import refuse_holes
from knotwork._warp import Boundary, Options
from knotwork.torch._plain_sample import sample_if_plain
from knotwork.torch._warp_op import warp

# The degree, whether it has a prefilter, and the parameter of Keys's cubic.
_MODES: dict[str, tuple[int, bool, float | None]] = {
    "nearest": (0, False, None),
    **dict.fromkeys(("linear", "bilinear", "trilinear"), (1, False, None)),
    **dict.fromkeys(("cubic", "bicubic", "tricubic"), (3, False, -0.75)),
    "spline": (3, True, None),
}
# Without align_corners, and with it.
_PADDINGS = {
    "zeros": (Boundary.CONSTANT.value, Boundary.CONSTANT.value),
    "border": (Boundary.CLAMP.value, Boundary.CLAMP.value),
    "reflection": (Boundary.REFLECT.value, Boundary.MIRROR.value),
}
_OPTIONS = {
    (mode, padding, bool(corners)): Options(*basis, boundary, 0.0, like_torch=True)
    for mode, basis in _MODES.items()
    for padding, boundaries in _PADDINGS.items()
    for corners, boundary in enumerate(boundaries)
}


def grid_sample(
    input: Tensor,
    grid: Tensor,
    mode: str = "bilinear",
    padding_mode: str = "zeros",
    align_corners: bool | None = None,
    *,
    normalized: bool = True,
    deterministic: bool | None = None,
) -> Tensor:
    """Sample a batch at the points of a grid, as ``torch.nn.functional.grid_sample`` does.

    Parameters
    ----------
    mode
        Beyond PyTorch's, ``"bicubic"`` (or ``"cubic"`` or ``"tricubic"``) works on volumes too, and
        ``"spline"`` is the cubic B-spline through the samples.
    normalized
        If False, the grid holds indices, still ordered x, y, z. ``align_corners`` then only says
        where ``"reflection"`` turns.
    deterministic
        Whether the backward pass gives the same bits at every run, which is slower on a GPU. None
        follows ``torch.use_deterministic_algorithms``.
    """
    if has_torch_function_variadic(input, grid):
        arguments = input, grid, mode, padding_mode, align_corners
        return handle_torch_function(
            grid_sample,
            (input, grid),
            *arguments,
            normalized=normalized,
            deterministic=deterministic,
        )
    if mode not in _MODES:
        raise ValueError(f"grid_sample: mode must be one of {list(_MODES)}, but is {mode!r}")
    if padding_mode not in _PADDINGS:
        raise ValueError(
            f"grid_sample: padding_mode must be one of {list(_PADDINGS)}, but is {padding_mode!r}"
        )
    # Asking first spares a small call three more.
    corners = align_corners is True
    if not (corners or align_corners is False or align_corners is None):
        corners = to_bool(align_corners, "grid_sample", "align_corners")
    if normalized is not True:
        normalized = to_bool(normalized, "grid_sample", "normalized")
    if deterministic is not None:
        deterministic = to_bool(deterministic, "grid_sample", "deterministic")
    if (
        mode == "spline"
        and isinstance(input, Tensor)
        and input.is_cpu
        and not is_dynamo_compiling()
    ):
        refuse_holes("grid_sample", input, "'bicubic'")
    if normalized and not is_dynamo_compiling():
        options = _OPTIONS[mode, padding_mode, corners]
        if (result := sample_if_plain(input, grid, corners, options, deterministic)) is not None:
            return result
    if not (isinstance(input, Tensor) and isinstance(grid, Tensor)):
        raise TypeError(
            f"grid_sample: the input and the grid must be tensors, but are a "
            f"{type(input).__name__} and a {type(grid).__name__}"
        )
    shape, points = input.shape, grid.shape
    if (
        len(shape) < 3
        or len(points) != len(shape)
        or points[-1] != len(shape) - 2
        or points[0] != shape[0]
    ):
        raise RuntimeError(
            f"grid_sample: an input (N, C, ...) with d more axes needs a grid (N, ..., d) with as "
            f"many axes, but they have shapes {tuple(shape)} and {tuple(points)}"
        )
    if input.device != grid.device:
        raise RuntimeError(
            f"grid_sample: the input is on {input.device}, but the grid is on {grid.device}"
        )
    if input.is_complex() or not (input.is_floating_point() or mode == "nearest"):
        raise RuntimeError(
            f"grid_sample: the input must be real, and floating unless mode is 'nearest', "
            f"but has dtype {input.dtype}"
        )

    dtype = input.dtype
    if dtype in (torch.float16, torch.bfloat16):
        # What autocast gives PyTorch's own function.
        if input.is_cuda and torch.is_autocast_enabled():
            dtype = torch.promote_types(dtype, grid.dtype)
        elif input.is_cpu and torch.is_autocast_enabled("cpu"):
            dtype = torch.float32
    kind = "indices" if not normalized else "corners" if corners else "centers"
    boundary = _PADDINGS[padding_mode][int(corners)]
    return warp(input, grid, (), dtype, kind, (), *_MODES[mode], boundary, 0.0, (), deterministic)
