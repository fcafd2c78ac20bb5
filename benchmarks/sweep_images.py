"""Resizes and warps."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import cache, partial
from itertools import product
from typing import Any

import numpy as np

from benchmarks.measure import Result, no_wait, time_in_turns, wait_for_gpu
from benchmarks.sweep import Sweep
from knotwork.scipy import ndimage

FILTERS = {
    "nearest": {"mode": "nearest-exact"},
    "linear": {"mode": "linear"},
    "cubic": {"mode": "bicubic"},
    "antialiased": {"mode": "bilinear", "antialias": True},
    "area": {"mode": "area"},
}
SIDES = {1: 1_000_003, 2: 1009, 3: 101, 4: 31, 5: 17, 6: 11}
"""About a million samples."""


def channels_last(x: Any) -> Any:
    return x.movedim(1, -1).contiguous().movedim(-1, 1)


LAYOUTS = {
    "channels first": lambda x: x,
    "channels last": channels_last,
    "transposed": lambda x: x.mT.contiguous().mT,
    "unaligned": lambda x: x.new_empty(x.numel() + 1)[1:].view_as(x).copy_(x),
}


def backward_of(function: Callable[..., Any], *inputs: Any, **options: Any) -> Callable[[], Any]:
    import torch

    leaves = [x.detach().requires_grad_() for x in inputs]
    result = function(*leaves, **options)
    cotangent = torch.ones_like(result)
    return partial(torch.autograd.grad, result, leaves, cotangent, retain_graph=True)


@cache
def least_backward(device: str) -> float:
    """Return the microseconds that autograd takes for a step in Python that negates one number."""
    import torch

    class Negation(torch.autograd.Function):
        forward = backward = staticmethod(lambda _, x: x.neg())

    run = backward_of(Negation.apply, torch.ones(1, device=device))
    return time_in_turns({"": run}, wait_for_gpu if device == "cuda" else no_wait)[""]


def against_torch(
    sweep: Sweep, name: str, group: str, cell: str, *inputs: Any, **options: Any
) -> Iterator[Result]:
    """Race a function of ``knotwork.torch``, and its backward pass."""
    import knotwork.torch

    functions = getattr(knotwork.torch, name), getattr(sweep.torch.nn.functional, name)
    yield sweep.against("PyTorch", group, cell, *functions, *inputs, **options)
    if inputs[0].dtype == sweep.torch.float32:
        ours, theirs = (backward_of(f, *inputs, **options) for f in functions)
        result = sweep.race(f"{group}, backward", cell, ours, PyTorch=theirs)
        yield replace(result, floor=least_backward(sweep.device))


def resizes(device: str) -> Iterator[Result]:
    sweep = Sweep(device)
    batch = 16 if sweep.on_gpu else 1

    def cases(
        group: str, shape: tuple[int, ...], size: tuple[int, ...], layout: str, dtype: str = "f4"
    ) -> Iterator[Result]:
        x = LAYOUTS[layout](sweep.tensor(sweep.random(*shape, dtype=dtype)))
        for name, options in FILTERS.items():
            if name == "linear":
                options = {"mode": ("linear", "bilinear", "trilinear")[len(size) - 1]}
            if name == "area" and sweep.on_gpu and shape[-1] * size[-1] >= 2**31:
                continue  # PyTorch's indices overflow, and it reads out of bounds
            try:
                sweep.torch.nn.functional.interpolate(x, size, **options)
            except (RuntimeError, ValueError):
                continue  # PyTorch lacks this filter for this rank, dtype or ratio
            cell = f"{shape} to {size}, {layout}, {dtype}, {name}"
            yield from against_torch(sweep, "interpolate", group, cell, x, size=size, **options)

    for size in (331, 499), (97, 149):
        for channels, layout in product(range(1, 6), ("channels first", "channels last")):
            yield from cases("1 to 5 channels", (batch, channels, 211, 307), size, layout)
        for layout in "transposed", "unaligned":
            yield from cases("layouts", (batch, 3, 211, 307), size, layout)
        for dtype, layout in product(("u1", "f2", "f8"), ("channels first", "channels last")):
            yield from cases("dtypes", (batch, 3, 211, 307), size, layout, dtype)
        yield from cases("dtypes", (batch, 4, 211, 307), size, "channels last", "u1")
    for shape, size in [((4000, 4000), (7, 7)), ((7, 7), (4000, 4000)), ((4000, 7), (7, 4000))]:
        yield from cases("extreme ratios", (1, 1, *shape), size, "channels first")
    for shape, size in [
        ((1, 1, 1_000_003), (2_000_006,)),
        ((batch, 31, 4001), (1009,)),
        ((batch, 2, 4001), (1009,)),
        ((batch, 2, 31, 37, 41), (47, 53, 59)),
        ((batch, 2, 47, 53, 59), (13, 17, 19)),
    ]:
        yield from cases("signals and volumes", shape, size, "channels first")
    for (side, new), layout in product(
        [(7, 1), (7, 14), (28, 14)], ("channels first", "channels last")
    ):
        yield from cases("feature maps", (4 * batch, 257, side, side), (new, new), layout)


def warps(device: str) -> Iterator[Result]:
    sweep = Sweep(device)

    def case(group: str, cell: str, name: str, *arguments: Any, **options: Any) -> Result:
        functions = getattr(ndimage, name), getattr(sweep.ndimage, name)
        return sweep.against(sweep.peer, group, cell, *functions, *arguments, **options)

    for rank, order in product(SIDES, range(6)):
        samples = min(1, 100 / (order + 1) ** rank) * (1 if sweep.on_gpu else 0.1)
        side, cell = max(round(SIDES[rank] * samples ** (1 / rank)), 3), f"{rank}-d, order {order}"
        if sweep.on_gpu:
            side = min(side, 4001)  # CuPy misplaces points on a longer axis, and cannot filter it
        x, options = sweep.random(*[side] * rank, dtype="f4"), {"order": order, "mode": "mirror"}
        matrix = sweep.xp.asarray(0.93 * np.eye(rank) + 0.031 * np.eye(rank)[::-1])
        points = sweep.random(rank, x.size, dtype="f4") * (side - 1)
        yield case("affine_transform", cell, "affine_transform", x, matrix, 0.21, **options)
        yield case("map_coordinates", cell, "map_coordinates", x, points, **options)
        yield case("shift", cell, "shift", x, 0.3, **options)

    batch, side = (16, 307) if sweep.on_gpu else (1, 211)
    modes = "nearest", "bilinear", "bicubic"
    for channels, layout, mode in product(range(1, 6), LAYOUTS, modes):
        if channels == 3 or layout.startswith("channels"):
            x = LAYOUTS[layout](sweep.tensor(sweep.random(batch, channels, 211, side, dtype="f4")))
            theta = x.new_tensor([[0.9, 0.2, 0.01], [-0.2, 0.9, 0.02]]).expand(batch, 2, 3)
            grid = sweep.torch.nn.functional.affine_grid(theta, x.shape, False)
            cell, options = f"{channels} {layout}, {mode}", {"mode": mode, "align_corners": False}
            yield from against_torch(sweep, "grid_sample", "grid_sample", cell, x, grid, **options)
