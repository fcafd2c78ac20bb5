"""A 1080p RGB frame on one thread, against each library that has the same filter."""

from collections.abc import Iterator
from functools import partial
from itertools import product
from statistics import geometric_mean
from typing import Any

import numpy as np

import knotwork as kw
from benchmarks.measure import Contender, Result, compare

SMALL, LARGE = (224, 224), (2160, 3840)


def with_torch(x: np.ndarray, size: tuple[int, int], method: str, antialias: bool) -> Contender:
    import torch
    from torch.nn.functional import interpolate

    torch.set_num_threads(1)
    batch = torch.from_numpy(x)[None].permute(0, 3, 1, 2)
    mode = "bi" + method
    return lambda: interpolate(batch, size, mode=mode, antialias=antialias)[0].permute(1, 2, 0)


def with_opencv(x: np.ndarray, size: tuple[int, int], method: str) -> Contender:
    import cv2

    cv2.setNumThreads(1)
    return partial(cv2.resize, x, size[::-1], interpolation=getattr(cv2, f"INTER_{method.upper()}"))


def with_pic_scale(x: np.ndarray, size: tuple[int, int], method: str) -> Contender:
    from pic_scale import Plan, Resampling
    from PIL import Image

    image = Image.fromarray(x)
    kernel = Resampling.BILINEAR if method == "linear" else Resampling.CATMULL_ROM
    return partial(Plan(image.size, size[::-1], kernel, "RGB", workers=1).resize, image)


def with_cykooz(x: np.ndarray, size: tuple[int, int], method: str) -> Contender:
    import cykooz_resizer as cr

    pixel = cr.PixelType.U8x3 if x.dtype == np.uint8 else cr.PixelType.F32x3
    kernel = cr.FilterType.bilinear if method == "linear" else cr.FilterType.catmull_rom
    options = cr.ResizeOptions(cr.ResizeAlg.convolution(kernel))
    options.thread_pool = cr.ResizerThreadPool(1)
    resizer, source = cr.Resizer(), cr.ImageData(x.shape[1], x.shape[0], pixel, x.tobytes())

    def run() -> Any:
        result = cr.ImageData(size[1], size[0], pixel)
        resizer.resize(source, result, options)
        return result

    return run


def check(found: np.ndarray, theirs: Any, name: str) -> None:
    if hasattr(theirs, "get_buffer"):
        theirs = np.frombuffer(theirs.get_buffer(), found.dtype).reshape(found.shape)
    tolerance = 2 if found.dtype == np.uint8 else 0.05  # the peers round bytes twice
    assert np.abs(found.astype(np.float32) - np.asarray(theirs)).max() <= tolerance, name


def cases() -> Iterator[Result]:
    # Mid-range, since the peers clip what overshoots between their passes.
    frame = np.random.default_rng(0).uniform(64, 192, (1080, 1920, 3))
    for dtype, size, method in product(("uint8", "float32"), (SMALL, LARGE), ("linear", "cubic")):
        x = frame.astype(dtype)
        group = f"{dtype} {method} to {size[0]}x{size[1]}"
        ours = partial(kw.resize, x, size, axes=(0, 1), method=method)
        peers = {
            "PyTorch": with_torch(x, size, method, size == SMALL or method == "cubic"),
            "cykooz": with_cykooz(x, size, method),
        }
        if dtype == "uint8" and size == SMALL:  # it enlarges with other filters
            peers["pic-scale"] = with_pic_scale(x, size, method)
        if size == LARGE and method == "linear":
            peers["OpenCV"] = with_opencv(x, size, method)
        yield compare(group, ours, peers, 1, check=check, cell="knotwork's filter")
        if dtype == "uint8" and size == SMALL and method == "cubic":
            like_torch, peers = (
                partial(ours, like="torch", antialias=True),
                {"PyTorch": peers["PyTorch"]},
            )
            yield compare(group, like_torch, peers, 1, check=check, cell="PyTorch's filter")
        if size == LARGE and method == "cubic":
            peers = {
                "PyTorch": with_torch(x, size, method, False),
                "OpenCV": with_opencv(x, size, method),
            }
            ours = partial(ours, like="opencv")
            yield compare(group, ours, peers, 1, check=check, cell="OpenCV's filter")


def on_cpu() -> Iterator[Result]:
    results = list(cases())
    yield from results
    # Where a case has two filters, the one with the smaller lead counts.
    worst = {r.group: r for r in sorted(results, key=lambda r: -r.ratio)}.values()
    peers = {"the fastest": geometric_mean(r.peers[r.peer] for r in worst)}
    yield Result("geometric mean", "", geometric_mean(r.ours for r in worst), peers, 1.3)
