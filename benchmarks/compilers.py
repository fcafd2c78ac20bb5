"""The headline GPU jobs, against what ``torch.compile`` and ``jax.jit`` make of them."""

import os
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from itertools import product
from typing import Any

import knotwork as kw
from benchmarks import resize_gpu, tables, warps
from benchmarks.measure import Result, compare, wait_for_gpu

FRAME, LARGE, SMALL = (3, 1080, 1920), (2160, 3840), (224, 224)
VOLUME = (1, 1, 256, 256, 256)
POINTS = 10**7

os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")
# Each graph has a kernel or two, and a pool of workers would still be starting during the timing.
os.environ.setdefault("TORCHINDUCTOR_COMPILE_THREADS", "1")


def torch_compile(function: Callable[..., Any]) -> Callable[..., Any]:
    """Compile for the exact shapes, and fail rather than fall back on eager mode."""
    import torch

    def call(*arguments: Any, **options: Any) -> Any:
        return function(*arguments, **options)

    torch.compiler.reset()  # every job shares `call`, and PyTorch limits its recompilations
    return torch.compile(call, fullgraph=True, dynamic=False)


def resize(
    group: str,
    batch: int,
    size: tuple[int, int],
    method: str,
    layout: str = "NCHW",
    **options: bool,
) -> Result:
    from torch._functorch import config

    x = resize_gpu.noise((batch, *FRAME), layout)
    # One backward pass is run many times, so it may not overwrite what the forward pass saved.
    with config.patch(donated_buffer=False):
        result = resize_gpu.case(
            group, x, size, method, 1, compiler=torch_compile, cell=layout, **options
        )
    return replace(result, bar=1, limit=None)


def grid_sample() -> Result:
    ours, peers = warps.samplers(VOLUME, "cuda", "bilinear", backward=False)
    eager = peers["PyTorch"]
    peers["torch.compile"] = partial(torch_compile(eager.func), *eager.args, **eager.keywords)
    group = "grid_sample of a volume"
    return compare(group, ours, peers, 1, check=warps.check_nearly_all, wait=wait_for_gpu)


def table() -> Result:
    import cupy
    import jax
    from jax.scipy.interpolate import RegularGridInterpolator

    grid, values, points = tables.inputs(tables.TWO_D, POINTS, cupy)
    ours = partial(kw.Interpolator(grid, values), points)
    with jax.enable_x64(True):
        *axes, their_values, their_points = map(jax.dlpack.from_dlpack, (*grid, values, points))
        peer = RegularGridInterpolator(axes, their_values)
        jitted, latest = jax.jit(lambda query: peer(query)), []

        def theirs() -> Any:
            latest[:] = [jitted(their_points)]
            return latest[0]

        def wait() -> None:
            jax.block_until_ready(latest)  # JAX may return before it has queued its kernels
            wait_for_gpu()

        return compare("2-d linear table", ours, {"jax.jit": theirs}, 1, wait=wait)


def on_gpu() -> Iterator[Result]:
    for method, layout in product(("linear", "nearest"), ("NCHW", "NHWC")):
        yield resize(f"1080p to 4K, {method}", 16, LARGE, method, layout)
    yield resize("1080p to 4K, linear, backward", 16, LARGE, "linear", backward=True)
    yield resize("1080p to 224x224, linear", 32, SMALL, "linear", antialias=True)
    yield grid_sample()
    yield table()
