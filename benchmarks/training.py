"""One step of training a table: a refit, a call at scattered points, and the values' gradient."""

from collections.abc import Iterator
from functools import partial
from typing import Any

import knotwork as kw
from benchmarks.measure import Result, compare, no_wait, wait_for_gpu

STEPS = ((64, 64, 64), 2 * 10**6), ((57, 70, 61), 6 * 10**6), ((500, 333), 4 * 10**6)


def _cases(device: str, shape: tuple[int, ...], count: int) -> Iterator[Result]:
    import torch
    from torch.nn.functional import grid_sample

    torch.manual_seed(0)
    values = torch.rand(shape, device=device, requires_grad=True)
    points = 2 * torch.rand(count, len(shape), device=device) - 1
    cotangent = torch.rand(count, device=device) - 0.5
    grid = points.flip(-1).reshape(*[1] * len(shape), count, len(shape))

    def step(f: kw.Interpolator) -> Any:
        return torch.autograd.grad(f.with_values(values)(points), values, cotangent)[0]

    def with_torch() -> Any:
        results = grid_sample(values[None, None], grid, align_corners=True).view(-1)
        return torch.autograd.grad(results, values, cotangent)[0]

    timing = {"wait": wait_for_gpu} if device == "cuda" else {"wait": no_wait, "least_calls": 1}
    for method, bar in ("linear", 1), ("cubic", 1 / 4):
        f = kw.Interpolator([kw.Uniform(-1, 1, n) for n in shape], values.detach(), method=method)
        gradient = step(f)
        assert torch.equal(gradient, step(f))
        if method == "linear":
            torch.testing.assert_close(gradient, with_torch(), rtol=0, atol=1e-3)
        # A linear map and its transpose give the same inner product.
        products = (
            (gradient * values.detach()).double().sum(),
            (f(points) * cotangent).double().sum(),
        )
        torch.testing.assert_close(*products, rtol=0, atol=1e-2)
        peers = {"PyTorch, linear": with_torch}
        yield compare(method, partial(step, f), peers, bar, cell=f"{shape}", check=None, **timing)


def on_device(device: str) -> Iterator[Result]:
    import torch

    torch.set_num_threads(1)
    for shape, count in STEPS:
        yield from _cases(device, shape, count)
