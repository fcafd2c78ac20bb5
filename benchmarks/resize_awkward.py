"""Sizes that no kernel was made for, through ``knotwork.torch``, against PyTorch."""

from collections.abc import Iterator
from functools import partial
from itertools import product
from typing import Any

import numpy as np

from benchmarks.measure import Result, compare, no_wait, wait_for_gpu

CROPS = 200
SIZES = {
    "no common factor": [((3, 1009, 1511), (1543, 2311)), ((3, 1543, 2311), (401, 607))],
    "odd widths": [((3, 720, 1279), (1440, 2557)), ((3, 1080, 1919), (224, 223))],
    "32x32": [((3, 32, 32), (64, 64)), ((3, 32, 32), (16, 16))],
}


def check(found: Any, theirs: Any, name: str) -> None:
    # PyTorch's float32 positions are this far off, and can take the other sample at a tie.
    assert ((found - theirs).abs() > 2e-3).float().mean() < 0.01, name


def on_device(device: str) -> Iterator[Result]:
    import torch
    from torch.nn.functional import interpolate as theirs

    from knotwork.torch import interpolate as ours

    torch.set_num_threads(1)
    timing = {"check": check, "wait": wait_for_gpu if device == "cuda" else no_wait}
    formats = {"NCHW": torch.contiguous_format, "NHWC": torch.channels_last}
    for group, pairs in SIZES.items():
        for (shape, size), layout, mode in product(
            pairs, formats, ("nearest", "bilinear", "bicubic")
        ):
            batch = 8 if device == "cuda" and group != "32x32" else 1
            x = torch.rand(batch, *shape, device=device).contiguous(memory_format=formats[layout])
            options = {"mode": mode, "antialias": mode != "nearest" and size[0] < shape[1]}
            calls = [partial(f, x, size, **options) for f in (ours, theirs)]
            cell = f"{shape} to {size}, {layout}, {mode}"
            yield compare(group, calls[0], {"PyTorch": calls[1]}, 1, cell=cell, **timing)

    photo, rng = torch.rand(1, 3, 600, 800, device=device), np.random.default_rng(0)
    sizes = iter(rng.permutation(list(product(range(150, 600), range(200, 800)))).tolist())

    def crop_all(interpolate: Any, mode: str, fresh: bool) -> Any:
        for _ in range(CROPS):
            height, width = next(sizes) if fresh else (333, 444)
            crop = photo[..., -height:, -width:]
            result = interpolate(crop, (224, 224), mode=mode, antialias=True)
        return result

    for mode in ("bilinear", "bicubic"):
        check(crop_all(ours, mode, False), crop_all(theirs, mode, False), mode)
        calls = [partial(crop_all, f, mode, True) for f in (ours, theirs)]
        timing |= {"check": None, "per_call": CROPS}
        yield compare("random crops", calls[0], {"PyTorch": calls[1]}, 1, cell=mode, **timing)
