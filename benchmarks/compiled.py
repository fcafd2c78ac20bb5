"""interpolation.py's functions, called point by point from a loop that Numba compiles."""

from collections.abc import Callable, Iterator
from functools import partial
from types import ModuleType
from typing import Any

import numpy as np

from benchmarks.measure import Result, compare

POINTS = 20_000
BAR = 1 / 1.5
NODES = {1: 1000, 2: 100, 3: 30, 4: 12}


def loop_over(function: Callable[..., float], rank: int, as_tuples: bool) -> Any:
    from numba import njit
    from numba.np.unsafe.ndarray import to_fixed_tuple

    point_of = njit((lambda row: to_fixed_tuple(row, rank)) if as_tuples else (lambda row: row))

    @njit
    def loop(grid: Any, table: np.ndarray, points: np.ndarray) -> np.ndarray:
        results = np.empty(len(points))
        for i in range(len(points)):
            results[i] = function(grid, table, point_of(points[i]))
        return results

    return loop


def interp_on_a_line(module: ModuleType) -> Any:
    from numba import njit

    interp = module.interp
    return njit(lambda grid, table, point: interp(grid[0], table, point[0]))


def on_cpu() -> Iterator[Result]:
    import interpolation
    from interpolation import splines

    from knotwork import interpolation as ours

    rng = np.random.default_rng(0)
    for rank, count in NODES.items():
        uniform, uneven = ((0.0, 1.0, count),) * rank, (np.linspace(0, 1, count) ** 2,) * rank
        values = rng.random((count,) * rank)
        coefficients = ours.filter_cubic(uniform, values)
        cases = {
            "eval_linear": (ours.eval_linear, splines.eval_linear, uniform, values),
            "eval_linear, uneven axes": (ours.eval_linear, splines.eval_linear, uneven, values),
            "eval_cubic": (ours.eval_cubic, splines.eval_cubic, uniform, coefficients),
        }
        if rank == 1:
            cases["interp"] = (*map(interp_on_a_line, (ours, interpolation)), uneven, values)
        inside = rng.random((POINTS, rank))
        clouds = {"random": inside, "sorted": np.sort(inside, 0), "a fifth outside": inside * 1.25}
        for group, (*functions, grid, table) in cases.items():
            for form in ("tuples", "rows"):
                own, theirs = (loop_over(f, rank, form == "tuples") for f in functions)
                for name, points in clouds.items():
                    yield compare(
                        f"{group}, per point",
                        partial(own, grid, table, points),
                        {"interpolation.py": partial(theirs, grid, table, points)},
                        BAR,
                        cell=f"{rank}-d, {name}, as {form}",
                        per_call=POINTS,
                    )
