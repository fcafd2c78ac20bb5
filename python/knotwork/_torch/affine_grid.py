"""The operator ``knotwork::affine_grid``: from matrices to their grids, or the transpose."""

from collections.abc import Sequence
from typing import NamedTuple

import torch
from torch import Tensor

from knotwork import _core
from knotwork._arrays import Dims
from knotwork._steps import framework_of
from knotwork._steps.moments import moments
from knotwork._torch.linear import linear_operator


class AffineGrid(NamedTuple):
    """A `LinearCall`. ``size`` is that of the grid's spatial axes."""

    size: Sequence[int]
    corners: bool
    adjoint: bool = False

    def apply(self, x: Tensor) -> Tensor:
        size, corners, adjoint = self
        if not adjoint:
            align = _core.Align.corners if corners else _core.Align.centers
            return _core.affine_grid(x, (len(x), *size, len(size)), align)
        ends = [(n - 1) / max(n - corners, 1) for n in size]
        positions = [
            torch.linspace(-end, end, n, dtype=torch.float64, device=x.device)
            for n, end in zip(size, ends, strict=True)
        ]
        wide = x.to(torch.promote_types(x.dtype, torch.float32))
        *sums, total = moments(framework_of(x), wide, 1, positions).to(x.dtype).unbind(-1)
        return torch.stack([*reversed(sums), total], -1)

    def transposed(self, shape: Dims) -> "AffineGrid":
        return AffineGrid(self.size, self.corners, not self.adjoint)


def _fake(x: Tensor, call: AffineGrid) -> Tensor:
    rank = len(call.size)
    return x.new_empty((x.shape[0], *((rank, rank + 1) if call.adjoint else (*call.size, rank))))


def _batched(x: Tensor, call: AffineGrid) -> Tensor:
    return make_grid(x.flatten(0, 1), call).unflatten(0, x.shape[:2])


make_grid = linear_operator(
    "affine_grid",
    AffineGrid,
    "SymInt[] size, bool corners, bool adjoint",
    fake=_fake,
    batched=_batched,
)
