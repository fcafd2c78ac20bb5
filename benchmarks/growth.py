"""Inputs whose cost could outgrow the job, each beside a plain input that is as much work."""

import os
import signal
import tempfile
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial
from importlib import import_module
from typing import Any

import numpy as np

import knotwork as kw
from benchmarks.measure import Contender, Result, compare, no_wait, time_in_turns, wait_for_gpu
from knotwork.scipy import interpolate, ndimage

LEVEL = 1 / 1.2
"""The bar for a time that should equal its peer's."""


def tenfold(
    group: str, make: Callable[[int], Contender], size: int, cell: str = "", **timing: Any
) -> Result:
    """Ten times the size may take twelve times as long."""
    times = time_in_turns({"small": make(size), "large": make(10 * size)}, least_calls=1, **timing)
    return Result(group, cell, times["large"], {"a tenth, ten times": 10 * times["small"]}, LEVEL)


def zero_background() -> Iterator[Result]:
    ball = (np.linalg.norm(np.indices((128,) * 3) - 64.0, axis=0) < 20).astype(np.float32)
    matrix = np.eye(3) + 0.1 * np.tri(3, k=-1)
    calls = {
        "affine_transform": partial(ndimage.affine_transform, matrix=matrix),
        "zoom": partial(ndimage.zoom, zoom=1.3),
        "fit": partial(kw.Interpolator, [kw.Uniform(0, 1, 128)] * 3, method="cubic"),
    }
    for name, call in calls.items():
        peers = {"on ones": partial(call, ball + 1)}
        yield compare("a ball on zeros", partial(call, ball), peers, LEVEL, cell=name, check=None)


def one_point_of_a_file() -> Result:
    with tempfile.TemporaryFile() as file:
        values = np.memmap(file, np.float32, "w+", shape=(10_000, 10_000))
    grid = [np.arange(10_000.0)] * 2
    ours, peers = partial(interpolate.interpn, grid, values, [5.5, 7.5]), {"a copy": values.copy}
    return compare("interpn at one point of 400 MB", ours, peers, 100, check=None, least_calls=1)


def thin_pchip(count: int) -> Contender:
    values = np.random.default_rng(0).random((count, 4))
    f = kw.Interpolator([np.arange(count), np.arange(4)], values, method="pchip")
    return partial(f.on_grid, [1.5, 2.5], np.linspace(0, 3, count))


def one_point_on_grid(count: int, **options: object) -> Contender:
    values = np.random.default_rng(0).random((count, 1000))
    f = kw.Interpolator([kw.Uniform(0, 1, n) for n in values.shape], values, **options)
    return partial(f.on_grid, [0.3], [0.7])


def shuffled_targets(chunks: int) -> Contender:
    import xarray as xr

    from knotwork.xarray import interp

    rng, count = np.random.default_rng(0), 100 * chunks
    data = xr.DataArray(rng.random(count), {"x": np.arange(count)}).chunk(100)
    targets = rng.uniform(0, count - 1, count)
    return lambda: interp(data, x=targets).compute(scheduler="synchronous")


def lazy_arguments() -> Iterator[Result]:
    import dask.array as da

    def slowly(chunk: np.ndarray) -> np.ndarray:
        time.sleep(0.02)
        return chunk

    lazy, grid = da.ones((9, 2), chunks=-1).map_blocks(slowly), [np.arange(9), np.arange(2)]
    calls = {
        "Plan": partial(kw.Plan, grid),
        "RegularGridInterpolator": partial(interpolate.RegularGridInterpolator, grid),
        "spline_filter": ndimage.spline_filter,
    }
    for name, call in calls.items():
        peers = {"computed first": lambda call=call: call(lazy.compute())}
        yield compare("a Dask argument", partial(call, lazy), peers, LEVEL, cell=name, check=None)


def interrupts() -> Iterator[Result]:
    rng, delay = np.random.default_rng(0), 0.2
    deep = kw.Interpolator([range(4)] * 10, rng.random((4,) * 10), method="pchip")
    calls = {
        "10-axis PCHIP hessian": partial(deep.hessian, rng.uniform(1, 2, (9, 10))),
        "roots of degree 5,000": interpolate.PPoly(rng.normal(size=(5001, 1)), [0, 1]).roots,
    }
    signal.signal(signal.SIGINT, signal.default_int_handler)  # background jobs ignore it
    for name, call in calls.items():
        start = time.perf_counter()
        threading.Timer(delay, os.kill, (os.getpid(), signal.SIGINT)).start()
        with suppress(KeyboardInterrupt):
            while True:
                call()
        waited = time.perf_counter() - start - delay
        yield Result("Ctrl-C, against a second", name, 1e6 * waited, {"a second": 1e6}, 1)


def of_tables(library: str, size: int) -> Iterator[Result]:
    """`size` counts points, or a table's values."""
    import torch

    xp = import_module(library)
    rng = xp.random.default_rng(0)

    def at_points(call: str, rank: int, *fields: int, method: str = "cubic") -> Any:
        f = kw.Interpolator(
            [kw.Uniform(0, 1, 24)] * rank, rng.random((24,) * rank + fields), method=method
        )
        return lambda count: partial(getattr(f, call), rng.random((count, rank)))

    def refit(count: int) -> Contender:
        values = rng.random((count // 100, 1000))
        f = kw.Interpolator([range(n) for n in values.shape], values, method="cubic")
        return partial(f.with_values, values)

    def columns(count: int) -> Contender:
        x = xp.cumsum(0.5 + rng.random((count // 10, 50)), -1)
        return partial(kw.interp_along, xp.linspace(2, 25, 20), x, x)

    def backward(count: int) -> Contender:
        values = torch.as_tensor(rng.random((24,) * 3)).requires_grad_()
        f = kw.Interpolator([kw.Uniform(0, 1, 24)] * 3, values, method="cubic")
        results = f(torch.as_tensor(rng.random((count, 3))))
        return partial(torch.autograd.grad, results, values, results.detach(), retain_graph=True)

    jobs = {
        "3 fields": at_points("__call__", 3, 3),
        "4 axes": at_points("__call__", 4),
        "hessian": at_points("hessian", 3),
        "PCHIP": at_points("value_and_gradient", 3, method="pchip"),
        "refit": refit,
        "interp_along": columns,
        "gradient in the values": backward,
    }
    for name, make in jobs.items():
        yield tenfold(
            "ten times the work", make, size, name, wait=no_wait if xp is np else wait_for_gpu
        )


def on_cpu() -> Iterator[Result]:
    yield from zero_background()
    yield one_point_of_a_file()
    yield tenfold("PCHIP on_grid from (n, 4) to (2, n)", thin_pchip, 2000)
    for name, options in {"PCHIP": {"method": "pchip"}, "skipna": {"skipna": True}}.items():
        ours, peer = (one_point_on_grid(count, **options) for count in (10_000, 10))
        group = "on_grid at one point of 10^7 values"
        yield compare(group, ours, {"of 10^4": peer}, LEVEL, cell=name, check=None)
    yield tenfold("interp on 300 chunks, shuffled", shuffled_targets, 30)
    yield from lazy_arguments()
    yield from interrupts()
