"""Calls that read only part of their input: a spline's patch, and a batch of resized crops."""

from collections.abc import Iterator
from functools import partial
from itertools import product
from typing import Any

import numpy as np

import knotwork as kw
from benchmarks.measure import (
    Result,
    compare,
    gpu_rates,
    no_wait,
    on_host,
    time_in_turns,
    wait_for_gpu,
)
from benchmarks.warps import SLIGHT_TURN

MARGIN = 12
"""What a caller would leave around a patch, for a float32 cubic spline."""


def patches(device: str) -> Iterator[Result]:
    if device == "cuda":
        import cupy as xp
    else:
        xp = np
    wait = wait_for_gpu if device == "cuda" else no_wait
    for shape, side in ((300, 384, 384), 64), ((200, 512, 420), 96):
        volume, size = xp.asarray(np.random.default_rng(0).random(shape, np.float32)), (side,) * 3
        offset = np.divide(shape, 2) - SLIGHT_TURN @ np.divide(size, 2)
        corners = np.array(list(product((0, side - 1), repeat=3))) @ SLIGHT_TURN.T + offset
        first, last = corners.min(0).astype(int) - MARGIN, corners.max(0).astype(int) + 2 + MARGIN
        cropped = volume[tuple(map(slice, first, last))]
        window = np.stack([first + MARGIN + 0.3, last - MARGIN - 0.4], 1)
        warp, resize = (
            partial(kw.warp, size=size, method="spline"),
            partial(kw.resize, size=size, method="spline"),
        )
        for group, ours, by_hand in [
            (
                "turned",
                partial(warp, volume, matrix=np.c_[SLIGHT_TURN, offset]),
                partial(warp, cropped, matrix=np.c_[SLIGHT_TURN, offset - first]),
            ),
            (
                "window",
                partial(resize, volume, window=window),
                partial(resize, cropped, window=window - first[:, None]),
            ),
        ]:
            yield compare(
                group,
                ours,
                {"cropped first": by_hand},
                1 / 1.5,
                cell=f"{side}³ of {shape}",
                check=lambda found, own, _: np.testing.assert_allclose(
                    on_host(found), on_host(own), 0, 2e-6
                ),
                wait=wait,
            )


def random_crops(count: int, shape: tuple[int, int]) -> np.ndarray:
    """Return windows with 8% to all of the area, as in training on ImageNet. Half are flipped."""
    rng = np.random.default_rng(0)
    area, ratio = (
        rng.uniform(0.08, 1, count) * np.prod(shape),
        np.exp(rng.uniform(-0.29, 0.29, count)),
    )
    extents = np.minimum(np.sqrt(np.stack([area / ratio, area * ratio], 1)), shape)
    lows = rng.random((count, 2)) * (shape - extents)
    windows = np.stack([lows, lows + extents], -1)
    windows[::2, 1] = windows[::2, 1, ::-1].copy()
    return windows


def crop_to_floats(images: Any, side: int, window: Any) -> Any:
    import cupy

    out = cupy.empty((len(images), side, side, 3), cupy.float32)
    return kw.resize(images, side, axes=(1, 2), window=window, out=out)


def on_gpu() -> Iterator[Result]:
    import cupy

    for count, shape, side in (256, (375, 500), 224), (100, (720, 1281), 384):
        images, windows = (
            cupy.random.randint(0, 256, (count, *shape, 3), cupy.uint8),
            random_crops(count, shape),
        )
        ours = partial(crop_to_floats, images, side)
        for i in 0, count - 1:
            alone = kw.resize(images[i].get().astype(float), side, axes=(0, 1), window=windows[i])
            np.testing.assert_allclose(ours(windows)[i].get(), alone, 0, 1e-3)
        moved = 3 * np.abs(np.diff(windows)).prod(1).sum() + 12 * count * side**2
        places = {"host": windows, "GPU": cupy.asarray(windows)}
        times = time_in_turns(
            {name: partial(ours, own) for name, own in places.items()}, wait_for_gpu
        )
        for name, time in times.items():
            cell = f"{count} of {shape}, windows on the {name}"
            yield Result("RGB uint8 to float32", cell, time, {}, None, moved / gpu_rates()[0], 3)
