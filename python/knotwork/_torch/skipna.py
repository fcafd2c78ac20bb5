"""A resize that leaves out NaNs, as autograd can follow it: a ratio of two that are linear."""

import math
from collections.abc import Callable

import torch
from torch import Tensor

from knotwork import _core


def resize_skipping_nan(
    x: Tensor, options: _core.ResizeOptions, resize: Callable[[Tensor, _core.ResizeOptions], Tensor]
) -> Tensor:
    fill = complex(options.fill).real
    is_missing = resize(x.detach(), options).isnan()
    wide = x.to(torch.promote_types(x.dtype, torch.float32))
    is_kept = ~wide.isnan()
    sums = resize(
        wide.where(is_kept, 0), options.replace(skipna=None, fill=0 if math.isnan(fill) else fill)
    )
    weights = resize(
        is_kept.to(wide.dtype), options.replace(skipna=None, fill=0 if math.isnan(fill) else 1)
    )
    return (sums / weights.masked_fill(is_missing, 1)).masked_fill(is_missing, math.nan).to(x.dtype)
