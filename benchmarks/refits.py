"""Cubic fits on a GPU, against the prefilter of an image of the same shape."""

from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np

import knotwork as kw
from benchmarks.measure import Result, compare, wait_for_gpu
from knotwork.scipy import ndimage

LARGE = [((256,) * 3, "float32"), ((4096, 4096), "float64"), ((150, 411, 333), "float32")]
SMALL = [((181, 360), "float64"), ((50,) * 3, "float64"), ((12, 21, 17, 30), "float32")]
LONG = [((10**6,), "float64"), ((3_000_017,), "float32")]


def check_nodes(f: kw.Interpolator, values: Any) -> None:
    found = f.on_grid(*[None] * values.ndim)
    assert float(abs(found - values).max()) < (1e-5 if values.dtype == "float32" else 1e-9)


def refits() -> Iterator[Result]:
    import cupy

    rng = np.random.default_rng(0)
    for size, cases in {"large": LARGE, "small": SMALL, "long": LONG}.items():
        for shape, dtype in cases:
            values = cupy.random.default_rng(0).random(shape, dtype)
            peers = {"spline_filter": partial(ndimage.spline_filter, values, output=dtype)}
            grids = {
                "uniform": [kw.Uniform(0, 1, n) for n in shape],
                "uneven": [np.cumsum(rng.uniform(0.5, 1.5, n)) for n in shape],
            }
            for axes, grid in grids.items():
                for checks in (True, False):
                    f = kw.Interpolator(grid, values, method="cubic", check=checks)
                    check_nodes(f.with_values(values), values)
                    yield compare(
                        f"{size} tables" + ("" if checks else ", check=False"),
                        partial(f.with_values, values),
                        peers,
                        1 / 3,
                        cell=f"{shape} {dtype}, {axes}",
                        check=None,
                        wait=wait_for_gpu,
                    )


def new_tables() -> Iterator[Result]:
    import cupy

    for count, period in (10**6, None), (10**6, 2), (70_001, None), (10**7, None):
        values = cupy.random.default_rng(0).random(count)
        grid = [kw.Uniform(0, 2 - 2 / count, count)]
        make = partial(kw.Interpolator, grid, values, method="cubic", period=period)
        check_nodes(make(), values) if count <= 10**6 else None
        peers = {"with_values": partial(make().with_values, values)}
        cell = f"{count} nodes, period={period}"
        yield compare("Uniform", make, peers, 1 / 10, cell=cell, check=None, wait=wait_for_gpu)
