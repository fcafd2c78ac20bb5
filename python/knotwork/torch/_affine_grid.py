"""PyTorch's argument conventions for ``affine_grid``."""

from collections.abc import Sequence

import torch
from torch import SymInt, Tensor
from torch.overrides import handle_torch_function, has_torch_function_unary

from knotwork._torch.affine_grid import AffineGrid, make_grid
from knotwork._torch.portable import is_leaving, portable
from knotwork.torch._arguments import check_tensor, to_switch


def _make(theta: Tensor, size: Sequence[int], corners: bool) -> Tensor:
    return make_grid(theta, AffineGrid(size, corners))


def _by_arithmetic(theta: Tensor, size: Sequence[int], corners: bool) -> Tensor:
    """PyTorch's own function would fix a size that is dynamic."""
    rank, wide = len(size), theta.to(torch.promote_types(theta.dtype, torch.float32))
    columns = wide[:, *[None] * rank]
    grid = columns[..., -1]
    for axis, count in enumerate(size):
        indices = torch.arange(count, device=theta.device).to(wide.dtype)
        last = indices[-1:]
        positions = (2 * indices - last) / (last.clamp(min=1) if corners else last + 1)
        grid = grid + positions[:, *[None] * (rank - axis)] * columns[..., rank - 1 - axis]
    return grid.to(theta.dtype)


_portable = portable(
    "affine_grid", "Tensor theta, SymInt[] size, bool corners", _make, _by_arithmetic
)


def affine_grid(theta: Tensor, size: Sequence[int], align_corners: bool | None = None) -> Tensor:
    """Return the grid of each matrix in ``theta``, as ``torch.nn.functional.affine_grid`` does.

    Parameters
    ----------
    theta : Tensor
        Floating, of shape (N, 2, 3) or (N, 3, 4). Each matrix maps an output's coordinates, ordered
        x, y, z and from -1 to 1, to the input's.
    size : sequence of int
        The shape of the output that `grid_sample` is to give: (N, C, H, W) or (N, C, D, H, W).
    align_corners : bool, optional
        Whether -1 and 1 are the centres of the outer pixels, and not their outer edges. None is
        False, with no warning. Give `grid_sample` the same.

    Returns
    -------
    Tensor
        Of shape (N, H, W, 2) or (N, D, H, W, 3). It is computed in float64 and has the dtype of
        ``theta``, under autocast too.

    Raises
    ------
    ValueError
        If ``theta`` is not floating or does not match ``size``, or a size is not positive.
    NotImplementedError
        If ``size`` does not have 4 or 5 entries.
    TypeError
        If ``theta`` is not a tensor.

    Examples
    --------
    >>> import torch
    >>> from knotwork.torch import affine_grid
    >>> theta = torch.tensor([[[1.0, 0, 0], [0, 1, 0.25]]])  # adds 0.25 to y
    >>> affine_grid(theta, (1, 1, 1, 2)).tolist()
    [[[[-0.5, 0.25], [0.5, 0.25]]]]
    """
    if has_torch_function_unary(theta):
        return handle_torch_function(affine_grid, (theta,), theta, size, align_corners)
    check_tensor(theta, "affine_grid", "theta")
    corners = to_switch(align_corners, "affine_grid", "align_corners")
    rank = len(size) - 2
    if rank not in (2, 3):
        raise NotImplementedError(f"affine_grid: size must have 4 or 5 entries, but is {size}")
    if not theta.is_floating_point():
        raise ValueError(f"affine_grid: theta must be floating, but has dtype {theta.dtype}")
    if theta.shape != (size[0], rank, rank + 1):
        raise ValueError(
            f"affine_grid: for size {tuple(size)}, theta must have shape "
            f"{(size[0], rank, rank + 1)}, but has {tuple(theta.shape)}"
        )
    if any(extent <= 0 for extent in size):
        raise ValueError(f"affine_grid: size must be positive, but is {size}")
    extents = [n if isinstance(n, (int, float, SymInt)) else n.item() for n in size[2:]]
    return (_portable if is_leaving() else _make)(theta, extents, corners)
