"""What the autograd functions of this package share."""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor

# torch is not type-checked.
Function: Any = torch.autograd.Function


def one_by_one(
    function: Callable[..., Tensor], count: int, axes: tuple[Any, ...], *arguments: Any
) -> tuple[Tensor, int]:
    """A rule for `torch.vmap` that suits any function."""

    def item(index: int) -> Tensor:
        pairs = zip(arguments, axes, strict=True)
        return function(*(x.select(axis, index) if type(axis) is int else x for x, axis in pairs))

    return torch.stack([item(index) for index in range(count)]), 0
