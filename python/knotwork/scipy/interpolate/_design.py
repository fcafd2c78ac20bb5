"""The matrices from a B-spline's coefficients to its values at some points."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from knotwork import _core
from knotwork._on_host import HostArray


def design_matrix(
    call: str,
    points: HostArray,
    knots: Sequence[HostArray],
    degrees: Sequence[int],
    extrapolate: Any,
) -> Any:
    """For a row of coordinates at each point."""
    from scipy.sparse import csr_array

    weights, columns = np.ones((len(points), 1)), np.zeros((len(points), 1), np.int64)
    counts = [len(t) - k - 1 for t, k in zip(knots, degrees, strict=True)]
    for x, t, k, count in zip(points.T, knots, degrees, counts, strict=True):
        own, first = _taps(call, x, t, k, extrapolate)
        shape = len(points), weights.shape[1] * (k + 1)
        weights = (weights[:, :, None] * own[:, None]).reshape(shape)
        columns = (count * columns[:, :, None] + (first + np.arange(k + 1))[:, None]).reshape(shape)
    starts = np.arange(len(points) + 1) * weights.shape[1]
    return csr_array((weights.ravel(), columns.ravel(), starts), (len(points), math.prod(counts)))


def _taps(
    call: str, x: HostArray, t: HostArray, k: int, extrapolate: Any
) -> tuple[HostArray, HostArray]:
    """Return the B-splines that are not zero at each point, and the index of the first."""
    if not 0 <= k < min(len(t) - k - 1, 72):
        raise ValueError(f"{call}: {len(t)} knots do not suit degree {k}")
    if not (np.isfinite(t).all() and (t[1:] >= t[:-1]).all() and t[k] < t[-k - 1]):
        raise ValueError(
            f"{call}: t must be finite and increasing, with a domain that is not empty"
        )
    # No two of a point's B-splines have the same index modulo k + 1, so k + 1 sums tell them apart.
    count = len(t) - k - 1
    sums = _core.BSpline.make(np.eye(k + 1)[np.arange(count) % (k + 1)], (t,), False, k, 0)
    low, high = t[k], t[count]
    if not np.isfinite(x).all() or not (extrapolate or ((x >= low) & (x <= high)).all()):
        raise ValueError(
            f"{call}: the points must be finite, and without extrapolate within [{low}, {high}]"
        )
    x = low + (x - low) % (high - low) if extrapolate == "periodic" else x
    first = (np.searchsorted(t, x, "right") - 1).clip(k, count - 1)[:, None] - k
    found = sums.evaluate(x, 0, _core.Extrapolate.extend, 0)
    return np.take_along_axis(found, (first + np.arange(k + 1)) % (k + 1), 1), first
