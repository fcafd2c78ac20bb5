"""One plan for a hundred fields, against a call for each that locates the points anew."""

from collections.abc import Callable, Iterator
from importlib import import_module
from typing import Any

import knotwork as kw
from benchmarks import tables
from benchmarks.measure import Result, check_to_rounding, no_wait, time_in_turns, wait_for_gpu

FIELDS = 100
# The surface and the volume of a global ocean model.
SHAPES = (180, 360), (20, 180, 360)


def _for_each(interpolate: Callable[[Any], Any], items: list[Any]) -> Any:
    """Return the last result. All are kept until then, as they are in a single call."""
    results = [interpolate(item) for item in items]
    return results[-1]


def _cases(xp: Any, shape: tuple[int, ...], count: int) -> Iterator[Result]:
    grid, _, points = tables.inputs(shape, count, xp)
    stack = xp.random.default_rng(0).random((FIELDS, *shape))
    fields, interleaved = list(stack), xp.moveaxis(stack, 0, -1).copy()
    interpolators = [kw.Interpolator(grid, field, copy=False) for field in fields]
    plan, leading = kw.Plan(grid, points), kw.Plan(grid, points, axis=1)
    contenders = {
        "fields last": lambda: plan(interleaved)[:, -1],
        "fields first": lambda: leading(stack)[-1],
        "a call for each": lambda: _for_each(plan, fields),
        "unplanned": lambda: _for_each(lambda f: f(points), interpolators),
    }
    for name, run in contenders.items():
        check_to_rounding(run(), interpolators[-1](points), name)
    times = time_in_turns(contenders, wait_for_gpu if xp.__name__ == "cupy" else no_wait)
    peers = {"unplanned": times.pop("unplanned") / FIELDS}
    for (name, time), bar in zip(times.items(), (2, 2, 1), strict=True):
        yield Result(f"{name}, per field", f"{len(shape)}-d", time / FIELDS, peers, bar)


def on_device(library: str, count: int) -> Iterator[Result]:
    for shape in SHAPES:
        yield from _cases(import_module(library), shape, count)
