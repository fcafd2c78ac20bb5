"""PyTorch's argument conventions for ``grid_sample``."""

from itertools import product
from typing import Any

import torch
from torch import Tensor
from torch.compiler import is_dynamo_compiling
from torch.nn import functional
from torch.overrides import handle_torch_function, has_torch_function_variadic

from knotwork._arrays import to_bool
from knotwork._core import Boundary
from knotwork._holes import refuse_holes
from knotwork._torch.direct_sample import DirectSample
from knotwork._torch.grid_sample import Scheme, sample
from knotwork._torch.portable import is_leaving, portable

# The degree, whether it has a prefilter, and the parameter of Keys's cubic.
MODES: dict[str, tuple[int, bool, float | None]] = {
    "nearest": (0, False, None),
    **dict.fromkeys(("linear", "bilinear", "trilinear"), (1, False, None)),
    **dict.fromkeys(("cubic", "bicubic", "tricubic"), (3, False, -0.75)),
    "spline": (3, True, None),
}
# Without align_corners, and with it.
_PADDINGS = {
    "zeros": (Boundary.constant.value, Boundary.constant.value),
    "border": (Boundary.clamp.value, Boundary.clamp.value),
    "reflection": (Boundary.reflect.value, Boundary.mirror.value),
}


def _scheme(
    mode: str, padding: str, corners: bool, normalized: bool, deterministic: bool | None
) -> Scheme:
    degree, prefilter, keys = MODES[mode]
    return Scheme(
        align="indices" if not normalized else "corners" if corners else "centers",
        degree=degree,
        prefilter=prefilter,
        keys=keys,
        boundary=_PADDINGS[padding][int(corners)],
        deterministic=deterministic,
    )


_DIRECT = {
    (mode, padding, corners): DirectSample(_scheme(mode, padding, corners, True, None))
    for mode, padding, corners in product(MODES, _PADDINGS, (False, True))
}


def _sample(x: Tensor, grid: Tensor, dtype: Any, *options: Any) -> Tensor:
    return sample(x, grid, dtype, *_scheme(*options))


def _sample_in_torch(
    x: Tensor,
    grid: Tensor,
    dtype: Any,
    mode: str,
    padding: str,
    corners: bool,
    normalized: bool,
    _: Any,
) -> Tensor | None:
    degree, prefilter, _ = MODES[mode]
    is_known = x.ndim == 4 or (x.ndim == 5 and degree < 3)
    if prefilter or not (is_known and normalized and x.is_floating_point()):
        return None
    own, wide = (
        {0: "nearest", 1: "bilinear", 3: "bicubic"}[degree],
        torch.promote_types(x.dtype, grid.dtype),
    )
    return functional.grid_sample(x.to(wide), grid.to(wide), own, padding, corners).to(dtype)


_portable = portable(
    "grid_sample",
    "Tensor x, Tensor grid, ScalarType dtype, str mode, str padding, bool corners, "
    "bool normalized, bool? deterministic",
    _sample,
    _sample_in_torch,
)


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
    input : Tensor
        Of shape (N, C, ...), with d spatial axes, where d may also be 1 or over 3. It is floating,
        or under ``"nearest"`` may hold integers.
    grid : Tensor
        Of shape (N, ..., d), with as many axes as ``input``, and perhaps another dtype. Coordinates
        are ordered x, y, z, so the last axis of ``input`` first, and span it from -1 to 1.
    mode : str
        ``"nearest"``; ``"bilinear"`` (or ``"linear"`` or ``"trilinear"``); ``"bicubic"`` (or
        ``"cubic"`` or ``"tricubic"``), which works on volumes too; or ``"spline"``, the cubic
        B-spline through the samples.
    padding_mode : str
        What lies beyond the input: ``"zeros"``, ``"border"`` or ``"reflection"``.
    align_corners : bool, optional
        Whether -1 and 1 are the centres of the outer pixels, and not their outer edges. None is
        False, with no warning.
    normalized : bool
        If False, the grid holds indices, still ordered x, y, z. ``align_corners`` then only says
        where ``"reflection"`` turns.
    deterministic : bool, optional
        Whether the backward pass gives the same bits at every run, which is slower on a GPU. None
        follows ``torch.use_deterministic_algorithms``.

    Returns
    -------
    Tensor
        Of shape (N, C, ...), with the spatial shape of ``grid`` and, outside autocast, the dtype of
        ``input``. A NaN coordinate gives NaN, or 0 for integers.

    Raises
    ------
    ValueError
        If a mode is unknown, or ``"spline"`` meets NaN or inf in an input on the CPU.
    RuntimeError
        If the shapes or devices disagree, or the input's dtype does not suit the mode.
    TypeError
        If ``input`` or ``grid`` is not a tensor.

    Examples
    --------
    >>> import torch
    >>> from knotwork.torch import grid_sample
    >>> image = torch.tensor([[[[0.0, 10], [20, 30]]]])
    >>> points = torch.tensor([[[[0.5, 0], [1, 0.5]]]])  # (column, row)
    >>> grid_sample(image, points, normalized=False).tolist()
    [[[[5.0, 20.0]]]]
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
    if mode not in MODES:
        raise ValueError(f"grid_sample: mode must be one of {list(MODES)}, but is {mode!r}")
    if padding_mode not in _PADDINGS:
        raise ValueError(
            f"grid_sample: padding_mode must be one of {list(_PADDINGS)}, but is {padding_mode!r}"
        )
    # Plain bools and None skip `to_bool`, whose overhead is measurable on small inputs.
    corners = align_corners is True
    if not (corners or align_corners is False or align_corners is None):
        corners = to_bool(align_corners, "grid_sample", "align_corners")
    if normalized is not True:
        normalized = to_bool(normalized, "grid_sample", "normalized")
    if deterministic is not None:
        deterministic = to_bool(deterministic, "grid_sample", "deterministic")
    if normalized:
        result = _DIRECT[mode, padding_mode, corners].sample(input, grid, deterministic)
        if result is not None:
            return result
    if not (isinstance(input, Tensor) and isinstance(grid, Tensor)):
        raise TypeError(
            f"grid_sample: the input and the grid must be tensors, but are a "
            f"{type(input).__name__} and a {type(grid).__name__}"
        )
    if mode == "spline" and input.is_cpu and not is_dynamo_compiling():
        refuse_holes("grid_sample", input, "'bicubic'")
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
        # Match the dtype that PyTorch's grid_sample returns under autocast.
        if input.is_cuda and torch.is_autocast_enabled():
            dtype = torch.promote_types(dtype, grid.dtype)
        elif input.is_cpu and torch.is_autocast_enabled("cpu"):
            dtype = torch.float32
    sample = _portable if is_leaving() else _sample
    return sample(input, grid, dtype, mode, padding_mode, corners, normalized, deterministic)
