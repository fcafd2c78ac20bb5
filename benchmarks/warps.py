"""Spline filters and warps, beside SciPy, CuPy and PyTorch."""

from collections.abc import Iterator, Sequence
from functools import partial
from typing import Any

import numpy as np
from scipy.spatial.transform import Rotation

from benchmarks.measure import Contender, Result, compare, gpu_rates, no_wait, on_host, wait_for_gpu
from knotwork.scipy import ndimage

SLIGHT_TURN = Rotation.from_euler("xyz", [5, 7, 9], degrees=True).as_matrix()


def about_the_middle(side: int) -> tuple[np.ndarray, np.ndarray]:
    middle = np.full(3, (side - 1) / 2)
    return SLIGHT_TURN, middle - SLIGHT_TURN @ middle


def check_nearly_all(found: Any, theirs: Any, name: str) -> None:
    """Peers locate points in float32, which puts a few in the next cell or beyond the edge."""
    for ours, own in zip(found, theirs, strict=True) if type(found) is tuple else [(found, theirs)]:
        ours, own = (on_host(a.detach().cpu() if hasattr(a, "cpu") else a) for a in (ours, own))
        tolerance = 1 if own.dtype == np.uint8 else 2e-3 * np.abs(own).max()
        wrong = np.mean(~(np.abs(ours.astype(np.float32) - own) <= tolerance))
        assert wrong < 5e-4, f"{wrong:.2%} of the results differ from those of {name}"


def prefilter() -> Iterator[Result]:
    import cupy
    import cupyx.scipy.ndimage

    x = cupy.random.random((256,) * 3, cupy.float32)
    yield compare(
        "256³ float32, cubic",
        partial(ndimage.spline_filter, x, output=x.dtype),
        {"CuPy": partial(cupyx.scipy.ndimage.spline_filter, x, output=x.dtype)},
        None,
        floor=6 * x.nbytes / gpu_rates()[0],
        limit=2.5,
        check=check_nearly_all,
        wait=wait_for_gpu,
    )


def affine_on_gpu() -> Iterator[Result]:
    import cupy
    import cupyx.scipy.ndimage

    x = cupy.random.random((256,) * 3, cupy.float32)
    matrix, offset = about_the_middle(256)
    on_device = cupy.asarray(matrix)
    yield compare(
        "256³ float32, cubic",
        partial(ndimage.affine_transform, x, matrix, offset),
        {"CuPy": partial(cupyx.scipy.ndimage.affine_transform, x, on_device, offset.tolist())},
        4,
        floor=8 * x.nbytes / gpu_rates()[0],
        check=check_nearly_all,
        wait=wait_for_gpu,
    )


def affine_on_cpu() -> Iterator[Result]:
    import scipy.ndimage

    arguments = np.random.default_rng(0).random((128,) * 3, np.float32), *about_the_middle(128)
    yield compare(
        "128³ float32, cubic",
        partial(ndimage.affine_transform, *arguments),
        {"SciPy": partial(scipy.ndimage.affine_transform, *arguments)},
        10,
        check=lambda found, theirs, _: np.testing.assert_allclose(found, theirs, 0, 5e-6),
    )


def samplers(
    shape: Sequence[int], device: str, mode: str, backward: bool, **ours: Any
) -> tuple[Contender, dict[str, Contender]]:
    """Return our ``grid_sample`` and PyTorch's, on the grid of the slight turn."""
    import torch
    from torch.nn import functional

    import knotwork.torch

    rank = len(shape) - 2
    theta = torch.tensor(np.c_[SLIGHT_TURN[:rank, :rank], np.zeros(rank)], device=device)
    grid = functional.affine_grid(theta.float().expand(shape[0], -1, -1), shape, False)
    x, cotangent = torch.rand(shape, device=device), torch.rand(shape, device=device)
    inputs = x.requires_grad_(backward), grid.requires_grad_(backward)

    def contender(function: Any, **options: Any) -> Contender:
        forward = partial(function, *inputs, mode, align_corners=False, **options)
        if not backward:
            return forward
        return partial(torch.autograd.grad, forward(), inputs, cotangent, retain_graph=True)

    return contender(knotwork.torch.grid_sample, **ours), {
        "PyTorch": contender(functional.grid_sample)
    }


def grid_sample_on_gpu(backward: bool) -> Iterator[Result]:
    cases = [("both gradients", False, 1.5), ("both gradients, repeatable", True, 0.5)]
    for name, is_repeatable, bar in cases if backward else [("forward", None, 2)]:
        yield compare(
            f"256³ float32, linear, {name}",
            *samplers(
                (1, 1, 256, 256, 256), "cuda", "bilinear", backward, deterministic=is_repeatable
            ),
            bar,
            floor=(9 if backward else 5) * 4 * 256**3 / gpu_rates()[0],
            check=check_nearly_all,
            wait=wait_for_gpu,
        )


def others(device: str) -> Iterator[Result]:
    """Calls that have no bar of their own, and so must only be no slower than the peer."""
    import torch

    torch.set_num_threads(1)
    if device == "cuda":
        import cupy as xp
        from cupyx.scipy import ndimage as theirs

        peer, wait, side, batch = "CuPy", wait_for_gpu, 192, 32
    else:
        from scipy import ndimage as theirs

        xp, peer, wait, side, batch = np, "SciPy", no_wait, 48, 2
    timing = {"check": check_nearly_all, "wait": wait}

    rng = np.random.default_rng(0)
    volume = xp.asarray(rng.random((side,) * 3, np.float32))
    image = xp.asarray(rng.random((10 * side,) * 2))
    # These never overshoot a byte, where CuPy would differ from SciPy.
    colours = xp.asarray(rng.integers(80, 176, (6 * side, 10 * side, 3), np.uint8))
    points = xp.asarray(rng.uniform(0, side - 1, (3, side**3 // 4)).astype(np.float32))
    matrix, offset = about_the_middle(side)
    turn = xp.asarray(matrix), offset.tolist()
    for cell, name, x, arguments, options in [
        *((f"order {k}", "affine_transform", volume, turn, {"order": k}) for k in (0, 1, 2, 5)),
        *((f"order {k}", "map_coordinates", volume, [points], {"order": k}) for k in (1, 3)),
        ("volume", "zoom", volume, [1.5], {"mode": "nearest"}),
        ("volume", "shift", volume, [2.3], {}),
        ("volume", "rotate", volume, [20], {}),
        ("float64", "rotate", image, [20], {}),
        ("float64", "spline_filter", image, [5], {}),
        ("RGB", "rotate", colours, [20], {"order": 1}),
        ("RGB", "zoom", colours, [(1.5, 1.5, 1)], {"mode": "mirror"}),
    ]:
        ours, own = (partial(getattr(m, name), x, *arguments, **options) for m in (ndimage, theirs))
        yield compare("ndimage", ours, {peer: own}, 1, cell=f"{name}, {cell}", **timing)

    for backward in (False, True):
        for shape, mode in [
            *(((batch, 3, 512, 512), mode) for mode in ("nearest", "bilinear", "bicubic")),
            ((batch, 1, 512, 512), "bilinear"),
            ((batch, 128, 64, 64), "bilinear"),
            ((2, 3, side, side, side), "bilinear"),
        ]:
            group = f"grid_sample{', both gradients' * backward}"
            contenders = samplers(shape, device, mode, backward)
            yield compare(group, *contenders, 1, cell=f"{shape} {mode}", **timing)
