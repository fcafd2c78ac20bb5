"""The gradient of an affine map, from that of the coordinates which it gives."""

from collections.abc import Sequence

import torch
from torch import Tensor


def moments(field: Tensor, first_axis: int, positions: Sequence[Tensor]) -> Tensor:
    """Sum ``field`` over the axes from ``first_axis`` that have ``positions``.

    A new last axis has the sum weighted by each axis's positions, and then the unweighted sum.
    """
    axes = range(first_axis, first_axis + len(positions))
    dtype = torch.promote_types(field.dtype, torch.float32)
    columns = []
    for axis, position in zip(axes, positions, strict=True):
        line = field
        # From the outermost, since summing across long rows is much the fastest.
        for other in axes:
            line = line if other == axis else line.sum(other, keepdim=True, dtype=dtype)
        line = line.flatten(axes[0], axes[-1]).movedim(first_axis, -1).to(position.dtype)
        columns.append((line * position).sum(-1))
    return torch.stack([*columns, line.sum(-1)], -1)
