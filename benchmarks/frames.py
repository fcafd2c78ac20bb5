"""Warps of video frames and of training batches, beside NPP, OpenCV and PyTorch."""

from collections.abc import Iterator
from functools import partial
from itertools import product
from typing import Any

import numpy as np

import knotwork as kw
from benchmarks import npp
from benchmarks.compilers import torch_compile
from benchmarks.measure import Result, compare, gpu_rates, wait_for_gpu
from benchmarks.warps import check_nearly_all

METHODS = {"nearest": "nearest", "linear": "linear", "cubic": kw.Cubic(-0.75)}


def turned(height: int, width: int, degrees: float, is_projective: bool) -> np.ndarray:
    """Return the matrix from (x, y) of the output to that of the input, about their middle."""
    cosine, sine = np.cos(np.radians(degrees)), np.sin(np.radians(degrees))
    tilt = np.divide([0.04, -0.03], [width, height]) * is_projective
    to_middle = np.array([[1, 0, (width - 1) / 2], [0, 1, (height - 1) / 2], [0, 0, 1]])
    matrix = (
        to_middle @ [[cosine, -sine, 0], [sine, cosine, 0], [*tilt, 1]] @ np.linalg.inv(to_middle)
    )
    return matrix[: 2 + is_projective]


def waves(xp: Any, shape: tuple[int, ...], dtype: str) -> Any:
    """Return smooth frames that fade to 0 at their edges, so that NPP's own cubic and edge pass."""
    count, y, x, channel = xp.ogrid[tuple(slice(n) for n in shape)]
    fade = xp.sin(np.pi * y / (shape[1] - 1)) * xp.sin(np.pi * x / (shape[2] - 1))
    return (fade * (128 + 120 * xp.sin(x / 230 + y / 310 + channel + count))).astype(dtype)


def check_frames(found: Any, theirs: Any, name: str) -> None:
    wrong = float((abs(found.astype(np.float32) - theirs) > 1).mean())
    assert wrong < 1e-3, f"{wrong:.2%} of the results differ from those of {name}"


def on_gpu() -> Iterator[Result]:
    import cupy

    jobs = ((16, 1080, 1920, 3), 15), ((5, 2160, 3839, 3), -33)
    for (shape, degrees), dtype in product(jobs, ("uint8", "float32")):
        frames = waves(cupy, shape, dtype)
        for method, is_projective in product(METHODS, (False, True)):
            matrix = turned(*shape[1:3], degrees, is_projective)
            yield compare(
                f"{dtype}, {method}",
                partial(kw.warp, frames, matrix=matrix, axes=(2, 1), method=METHODS[method]),
                npp.warps(frames, matrix, method),
                1.5 if (dtype, method) == ("uint8", "linear") else 1,
                cell=f"{shape[0]} of {shape[1]}p, {'projective' if is_projective else 'affine'}",
                floor=2 * frames.nbytes / gpu_rates()[0],
                check=check_frames,
                wait=wait_for_gpu,
            )


def on_cpu() -> Iterator[Result]:
    import cv2

    cv2.setNumThreads(1)
    flags = {"nearest": cv2.INTER_NEAREST, "linear": cv2.INTER_LINEAR, "cubic": cv2.INTER_CUBIC}
    rng = np.random.default_rng(0)
    jobs = [((1080, 1920), 15, "constant", METHODS), ((601, 803), -40, "mirror", ["linear"])]
    for (shape, degrees, edge, methods), channels, dtype in product(
        jobs, ((3,), ()), ("uint8", "float32")
    ):
        frame = (256 * rng.random(shape + channels)).astype(dtype)
        affine, homography = (turned(*shape, degrees, own) for own in (False, True))
        stored = (np.dstack([*np.indices(shape)[::-1], np.ones(shape)]) @ affine.T).astype(
            np.float32
        )
        border = {
            "borderMode": cv2.BORDER_CONSTANT if edge == "constant" else cv2.BORDER_REFLECT_101
        }
        for method in methods:
            inverse = {
                "dsize": shape[::-1],
                "flags": flags[method] | cv2.WARP_INVERSE_MAP,
                **border,
            }
            for cell, mapping, theirs in [
                ("affine", {"matrix": affine}, partial(cv2.warpAffine, frame, affine, **inverse)),
                (
                    "projective",
                    {"matrix": homography},
                    partial(cv2.warpPerspective, frame, homography, **inverse),
                ),
                (
                    "stored",
                    {"coordinates": stored.swapaxes(0, 1)},
                    partial(cv2.remap, frame, stored, None, flags[method], **border),
                ),
            ]:
                yield compare(
                    f"{'RGB' if channels else 'grey'} {dtype}",
                    partial(
                        kw.warp, frame, axes=(1, 0), method=METHODS[method], edge=edge, **mapping
                    ),
                    {"OpenCV": theirs},
                    1,
                    cell=f"{shape[0]}p, {method}, {cell}",
                    check=check_frames,
                    least_calls=1,
                )


def augment() -> Iterator[Result]:
    import torch
    from torch.nn import functional

    def with_torch(x: Any, theta: Any) -> Any:
        return functional.grid_sample(
            x, functional.affine_grid(theta, x.shape, True), align_corners=True
        )

    rng = np.random.default_rng(0)
    for shape in (64, 3, 512, 512), (250, 3, 224, 224), (24, 1, 1000, 1500):
        x, halves = torch.rand(shape, device="cuda"), (np.array(shape[:1:-1]) - 1) / 2
        matrices = np.stack(
            [turned(*shape[2:], degrees, False) for degrees in rng.uniform(-30, 30, shape[0])]
        )
        theta = np.dstack([matrices[..., :2] * halves / halves[:, None], np.zeros((shape[0], 2))])
        matrices, theta = (
            torch.tensor(own, dtype=torch.float32, device="cuda") for own in (matrices, theta)
        )
        yield compare(
            "a matrix for each image",
            partial(kw.warp, x, matrix=matrices, axes=(3, 2), edge="constant"),
            {"torch.compile": partial(torch_compile(with_torch), x, theta)},
            2,
            cell=str(shape),
            floor=2 * x.nbytes / gpu_rates()[0],
            check=check_nearly_all,
            wait=wait_for_gpu,
        )
