"""The NdPPoly table that CuPy published when it added the class, and a harder twin of it."""

from collections.abc import Iterator
from functools import partial
from itertools import product
from typing import Any

import numpy as np

from benchmarks.measure import Result, call_by_call, compare, gpu_rates, wait_for_gpu
from knotwork.scipy.interpolate import NdPPoly

RANKS = (1, 2, 3, 4)
COUNTS = (5, 10, 100, 1_000, 5_000, 10_000, 50_000, 100_000, 500_000)
MODES = (True, False, "periodic")
SPREADS = ("published points", "points inside")


def published_random(*shape: int) -> np.ndarray:
    return (np.random.RandomState(0).rand(*shape) * 10).astype(np.float32)


def polynomial(rank: int) -> tuple[np.ndarray, list[np.ndarray]]:
    axes = range(rank)
    c = published_random(*(i + 1 for i in axes), *(rank + i for i in axes))
    return c, [np.linspace(0, 1, rank + i + 1) ** (i + 1) for i in axes]


def points(rank: int, count: int, spread: str) -> list[np.ndarray]:
    """The published points have equal coordinates, and nine in ten are outside the grid."""
    if spread == "published points":
        return [published_random(count) for _ in range(rank)]
    return list(np.random.default_rng(0).random((rank, count), dtype=np.float32))


def contenders(peer: Any, place: Any, rank: int, count: int, mode: Any, spread: str) -> list[Any]:
    c, x = polynomial(rank)
    query = tuple(map(place, points(rank, count, spread)))
    return [partial(cls(place(c), tuple(map(place, x)), mode), query) for cls in (NdPPoly, peer)]


def on_gpu() -> Iterator[Result]:
    import cupy
    from cupyx.scipy.interpolate import NdPPoly as CuPyNdPPoly

    rate, launch = gpu_rates()
    for spread, rank, count, mode in product(SPREADS, RANKS, COUNTS, MODES):
        ours, peer = contenders(CuPyNdPPoly, cupy.asarray, rank, count, mode, spread)
        yield compare(
            f"{rank}-d, {spread}",
            ours,
            {"CuPy": peer},
            bar=25,
            cell=f"{count} points, extrapolate={mode}",
            floor=max(launch, count * (4 * rank + 8) / rate),
            wait=wait_for_gpu,
            timer=call_by_call,
        )


def on_cpu() -> Iterator[Result]:
    from scipy.interpolate import NdPPoly as SciPyNdPPoly

    for count, mode, spread, rank in product((500_000, 5), MODES, SPREADS, RANKS):
        ours, peer = contenders(SciPyNdPPoly, np.asarray, rank, count, mode, spread)
        if count == 5:
            group, bar = "5 points", 2
        else:
            group, bar = (
                f"500,000 {spread}" + ("" if mode else ", extrapolate=False"),
                15 if mode else 4,
            )
        cell = f"{rank}-d, {spread}, extrapolate={mode}"
        yield compare(group, ours, {"SciPy": peer}, bar, cell=cell, timer=call_by_call)
