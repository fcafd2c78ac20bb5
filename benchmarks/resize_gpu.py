"""Resizes on the GPU, against the time that their bytes take to move."""

import os
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from itertools import product
from typing import Any

import knotwork as kw
from benchmarks.measure import Contender, Result, compare, gpu_rates, wait_for_gpu

METHODS = ("linear", "cubic")
SECTOR_BYTES = 32

os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")


def noise(shape: Sequence[int], layout: str = "NCHW", dtype: str = "float32") -> Any:
    import torch

    x = torch.rand(*shape, device="cuda")
    x = (x * 255 if dtype == "uint8" else x).to(getattr(torch, dtype))
    return x.contiguous(memory_format=torch.channels_last) if layout == "NHWC" else x


def with_torch(
    x: Any,
    size: Sequence[int],
    cotangent: Any = None,
    compiler: Callable[[Any], Any] = lambda function: function,
    **options: Any,
) -> Contender:
    import torch

    interpolate = compiler(torch.nn.functional.interpolate)
    if cotangent is not None:
        x = x.detach().requires_grad_()
        y = interpolate(x, size, **options)
        return lambda: torch.autograd.grad(y, x, cotangent, retain_graph=True)[0]
    if x.dtype == torch.uint8:  # it has no kernel for bytes
        return lambda: interpolate(x.float(), size, **options).round_().clamp_(0, 255).byte()
    return partial(interpolate, x, size, **options)


def with_jax(x: Any, size: Sequence[int], cotangent: Any, method: str) -> Contender:
    import jax

    def forward(image: Any) -> Any:
        return jax.image.resize(image, (*x.shape[:2], *size), method)

    if cotangent is None:
        run, argument = jax.jit(forward), x
    else:
        transpose = jax.linear_transpose(forward, jax.ShapeDtypeStruct(x.shape, "float32"))
        run, argument = jax.jit(lambda y: transpose(y)[0]), cotangent
    return partial(run, jax.dlpack.from_dlpack(argument))


def case(
    group: str,
    x: Any,
    size: Sequence[int],
    method: str,
    limit: float,
    *,
    backward: bool = False,
    antialias: bool = False,
    corners: bool = False,
    jax: bool = False,
    compiler: Callable[[Any], Any] | None = None,
    cell: str = "",
) -> Result:
    import torch

    axes, input_size = tuple(range(2, x.ndim)), x.shape[2:]
    align = "corners" if corners else None
    # Our own defaults are PyTorch's antialiased filters.
    options = {"axes": axes, "method": method, "align": align}
    options |= {} if antialias else {"like": "torch", "antialias": False}
    forward = partial(kw.resize, x, size, **options)
    y = forward()
    adjoint = partial(kw.resize_adjoint, input_size=input_size, **options)
    ours, cotangent = (partial(adjoint, y), y) if backward else (forward, None)

    moved = x.nbytes + y.nbytes
    if not backward and not antialias and y.numel() < x.numel():
        # Some samples are skipped, so count the sectors that hold one that is not.
        is_read = adjoint(torch.rand_like(y) + 1).permute(0, 2, 3, 1) != 0
        sectors = is_read.reshape(-1, SECTOR_BYTES // x.element_size()).any(1)
        moved = SECTOR_BYTES * int(sectors.sum()) + y.nbytes

    peers = {}
    if method == "lanczos":
        with kw.strategy("portable"):
            expected = ours()
    else:
        mode = "nearest" if method == "nearest" else ("bi" if x.ndim == 4 else "tri") + method
        theirs = {"mode": mode, "antialias": antialias, "align_corners": corners or None}
        peers["PyTorch"] = with_torch(x, size, cotangent, **theirs)
        if compiler:
            peers["torch.compile"] = with_torch(x, size, cotangent, compiler, **theirs)
        # In float64, since PyTorch loses the phase in float32, and adds halves up as halves.
        expected = with_torch(x.double(), size, y.double() if backward else None, **theirs)()
        expected = expected.clamp(0, 255) if x.dtype == torch.uint8 else expected
    if jax and (antialias or method == "linear"):
        peers["JAX"] = with_jax(x, size, cotangent, method)

    tolerance = {torch.float32: 1e-5, torch.float16: 5e-3, torch.uint8: 0.51}[x.dtype]
    for name, run in {"knotwork": ours, **peers}.items():
        error = (torch.from_dlpack(run()) - expected).abs_().max()
        assert error <= (tolerance if name == "knotwork" else 0.05 + tolerance), (name, error)
    floor = moved / gpu_rates()[0]
    timing = {"floor": floor, "limit": limit, "wait": wait_for_gpu}
    return compare(group, ours, peers, None, cell=cell, check=None, **timing)


def up_2d(backward: bool) -> Iterator[Result]:
    for method, layout in product(METHODS, ("NCHW", "NHWC")):
        limit = 1.7 if backward and method == "cubic" else 1.5
        x = noise((16, 3, 1080, 1920), layout)
        yield case(method, x, (2160, 3840), method, limit, backward=backward, cell=layout)


def both_ways() -> Iterator[tuple[str, str, bool]]:
    for method, backward in product(METHODS, (False, True)):
        yield method + (", backward" if backward else ""), method, backward


def down_2d() -> Iterator[Result]:
    x = noise((32, 3, 1080, 1920))
    for name, method, backward in both_ways():
        yield case(name, x, (224, 224), method, 1.5, backward=backward, antialias=True, jax=True)


def features() -> Iterator[Result]:
    x = noise((16, 256, 64, 64))
    for name, method, backward in both_ways():
        limit = 1.7 if backward and method == "cubic" else 1.5
        yield case(name, x, (128, 128), method, limit, backward=backward, jax=True)


def features_half() -> Iterator[Result]:
    x = noise((16, 256, 64, 64), "NHWC", "float16")
    for name, method, backward in both_ways():
        yield case(name, x, (128, 128), method, 2, backward=backward)


def up_3d() -> Iterator[Result]:
    x = noise((2, 32, 64, 64, 64))
    for name, method, backward in both_ways():
        if method == "linear":
            yield case(name, x, (128,) * 3, method, 2, backward=backward, jax=True)


def cubek() -> Iterator[Result]:
    for shape, size in [
        ((1, 3, 2048, 2048), (4096, 4096)),
        ((4, 16, 512, 512), (1024, 1024)),
        ((1, 3, 2048, 2048), (1024, 1024)),
        ((8, 2, 2048, 1024), (512, 512)),
    ]:
        x, cell = noise(shape, "NHWC"), f"{shape} to {size}"
        for method in (*METHODS, "lanczos"):
            yield case(method, x, size, method, 2, corners=True, cell=cell)
        yield case("nearest", x, size, "nearest", 2, cell=cell)
        yield case("nearest, backward", x, size, "nearest", 2, backward=True, cell=cell)
    x = noise((1, 4, 2048, 2048), "NHWC")
    yield case("linear", x, (4096, 4096), "linear", 2, corners=True, cell="4 channels")


def in_bytes() -> Iterator[Result]:
    x = noise((32, 3, 1080, 1920), "NHWC", "uint8")
    for method in METHODS:
        yield case(method, x, (224, 224), method, 3, antialias=True)
