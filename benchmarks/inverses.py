"""`solve` along one axis of a monotone table, against a call of that table at as many points."""

from collections.abc import Iterator
from functools import partial
from importlib import import_module

import numpy as np

import knotwork as kw
from benchmarks.measure import Result, compare, on_host, wait_for_gpu

MOST_CALLS = 12


def on_device(library: str, count: int) -> Iterator[Result]:
    xp = import_module(library)
    for nodes, dtype, axis, is_even in (
        (256, "float64", 1, True),
        (256, "float32", 1, True),
        (256, "float64", 0, True),
        (61, "float64", 1, False),
        (1000, "float32", 0, False),
    ):
        x = np.linspace(0, 1, nodes) ** (1 if is_even else 1.5)
        values = np.exp(x[:, None] + 2 * x) + np.sin(3 * x[:, None] * x) / 4
        f = kw.Interpolator([x, x], xp.asarray(values, dtype), method="cubic")
        points = tuple(xp.random.default_rng(0).random((2, count), dtype))
        solve = partial(f.solve, f(points), [None if a == axis else points[a] for a in (0, 1)])
        np.testing.assert_allclose(
            on_host(solve()), on_host(points[axis]), 0, 50 * np.finfo(dtype).eps
        )
        yield compare(
            "solve",
            solve,
            {"a call": partial(f, points)},
            1 / MOST_CALLS,
            cell=f"{nodes} x {nodes} {'even' if is_even else 'uneven'}, {dtype}, axis {axis}",
            check=None,
            **({"wait": wait_for_gpu} if library == "cupy" else {}),
        )
