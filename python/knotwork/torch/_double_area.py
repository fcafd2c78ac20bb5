"""``"inter-area"`` in float64, where PyTorch follows OpenCV in rounding weights to float32.

The kernels keep their weights exact, which in float64 would show from the eighth digit on.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import pad

_SLIVER = 1e-3
"""A cell that overlaps a sample by no more than this leaves it out."""


class _Taps(NamedTuple):
    """The entries of a sparse matrix."""

    targets: np.ndarray[Any, Any]
    sources: np.ndarray[Any, Any]
    weights: np.ndarray[Any, Any]


def _shrinking(inputs: int, outputs: int, step: float) -> _Taps:
    low = np.arange(outputs)[:, None] * step
    sources = np.floor(low) + np.arange(min(int(step) + 2, inputs))
    overlaps = np.minimum(sources + 1, low + step) - np.maximum(sources, low)
    weights = (overlaps / np.minimum(step, inputs - low)).astype(np.float32)
    is_kept = (overlaps > _SLIVER) & (sources < inputs)
    return _Taps(is_kept.nonzero()[0], sources[is_kept].astype(int), weights[is_kept])


def _enlarging(inputs: int, outputs: int, factor: float) -> _Taps:
    targets = np.arange(outputs)
    first = np.floor(targets * (1 / factor)).astype(int)
    beyond = (targets + 1 - (first + 1) * factor).astype(np.float32)
    share = np.where((beyond > 0) & (first < inputs - 1), beyond % 1, np.float32(0))
    sources = np.minimum(np.stack([first, first + 1], 1), inputs - 1)
    weights = np.stack([1 - share, share], 1)
    is_kept = weights != 0
    return _Taps(is_kept.nonzero()[0], sources[is_kept], weights[is_kept])


def _along(x: Tensor, axis: int, count: int, taps: _Taps) -> Tensor:
    """Gather, since a scatter would add in any order on a GPU. Short rows read an added zero."""
    order = np.argsort(taps.targets, kind="stable")
    targets = taps.targets[order]
    places = np.arange(len(targets)) - np.searchsorted(targets, targets)
    sources = np.full((count, places.max(initial=0) + 1), x.shape[axis])
    weights = np.zeros(sources.shape)
    sources[targets, places], weights[targets, places] = taps.sources[order], taps.weights[order]
    gathered = pad(x.movedim(axis, -1), (0, 1))[..., torch.as_tensor(sources, device=x.device)]
    return (gathered * torch.as_tensor(weights, device=x.device)).sum(-1).movedim(-1, axis)


def resize(x: Tensor, size: Sequence[int], scale: Sequence[float] | None, adjoint: bool) -> Tensor:
    before, after = (size, x.shape[2:]) if adjoint else (x.shape[2:], size)
    factors = scale or [m / n for m, n in zip(after, before, strict=True)]
    for axis, (n, m, factor) in enumerate(zip(before, after, factors, strict=True), 2):
        taps = _enlarging(n, m, factor) if max(factors) > 1 else _shrinking(n, m, 1 / factor)
        if adjoint:
            taps = _Taps(taps.sources, taps.targets, taps.weights)
        x = _along(x, axis, n if adjoint else m, taps)
    return x
