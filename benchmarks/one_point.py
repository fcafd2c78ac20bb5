"""The whole cost of one call from Python."""

from collections.abc import Iterator
from functools import partial

import numpy as np

import knotwork as kw
from benchmarks.measure import Result, compare


def on_cpu() -> Iterator[Result]:
    from scipy.interpolate import RegularGridInterpolator

    rng = np.random.default_rng(0)
    grid = [np.cumsum(rng.uniform(0.5, 1.5, 512)) for _ in range(2)]
    values = rng.random((512, 512))
    ours, peer = kw.Interpolator(grid, values), RegularGridInterpolator(grid, values)
    point = [100.25, 317.5]
    for form in (np.array, tuple, list):
        query = form(point)
        peers = {"SciPy": partial(peer, query)}
        yield compare(f"2-d linear, as {form.__name__}", partial(ours, query), peers, 20)
