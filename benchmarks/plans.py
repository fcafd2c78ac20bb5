"""One plan for a hundred fields, against locating the points anew for each."""

from collections.abc import Callable, Iterator
from functools import partial
from importlib import import_module
from typing import Any

import knotwork as kw
from benchmarks import tables
from benchmarks.measure import Result, check_to_rounding, compare, no_wait, wait_for_gpu

FIELDS = 100
# A global ocean model's surface and volume.
SHAPES = (180, 360), (20, 180, 360)


def _each(interpolate: Callable[[Any], Any], items: list[Any]) -> Any:
    for item in items:
        result = interpolate(item)
    return result


def on_device(library: str, count: int) -> Iterator[Result]:
    xp = import_module(library)
    wait = no_wait if library == "numpy" else wait_for_gpu
    for shape in SHAPES:
        grid, _, points = tables.inputs(shape, count, xp)
        fields = [xp.random.default_rng(seed).random(shape) for seed in range(FIELDS)]
        # Making these is not timed, but making the plan is.
        unplanned = [kw.Interpolator(grid, field, copy=False) for field in fields]

        def planned(grid: Any = grid, points: Any = points, fields: Any = fields) -> Any:
            return _each(kw.Plan(grid, points), fields)

        peers = {"unplanned": partial(_each, lambda f, points=points: f(points), unplanned)}
        name = f"{len(shape)}-d linear, per field"
        yield compare(name, planned, peers, 2, check=check_to_rounding, per_call=FIELDS, wait=wait)
