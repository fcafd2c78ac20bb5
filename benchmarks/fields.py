"""Tables as people have them, each against the plainest call on the same grid and points."""

from collections.abc import Iterator
from functools import partial
from importlib import import_module
from typing import Any

import numpy as np

import knotwork as kw
from benchmarks.measure import Contender, Result, compare, no_wait, on_host, wait_for_gpu

TABLES = ((96, 96, 96), "float32"), ((57, 70, 61), "float64"), ((300, 411), "float32")
CHECKED_POINTS = 2000


class Table:
    """Random values on the unit cube, and random points in it."""

    def __init__(self, library: str, shape: tuple[int, ...], dtype: str) -> None:
        self.xp, self.shape, self.dtype = import_module(library), shape, dtype
        self.rng = self.xp.random.default_rng(0)
        self.points = self.rng.random((4 * 10**6, len(shape)), dtype)

    def spline(self, *fields: int, axes: Any = None, method: str = "cubic") -> kw.Interpolator:
        grid = axes or [kw.Uniform(0, 1, n) for n in self.shape]
        return kw.Interpolator(
            grid, self.rng.random(self.shape + fields, self.dtype), method=method
        )

    def checked(self, call: Any, points: Any = None) -> Contender:
        """Check some of a call's results against the float64 reference."""
        points = self.points if points is None else points
        found = call(points)
        with kw.strategy("reference"):
            expected = call(points[:CHECKED_POINTS])
        pairs = zip(found, expected, strict=True) if type(found) is tuple else [(found, expected)]
        for ours, theirs in pairs:
            error = np.abs(on_host(ours[:CHECKED_POINTS]) - on_host(theirs)).max()
            assert error <= 50 * np.finfo(self.dtype).eps * np.abs(on_host(theirs)).max()
        return partial(call, points)

    def compare(
        self, group: str, ours: Contender, peers: dict[str, Contender], most: float, cell: str = ""
    ) -> Result:
        """`most` is the longest time allowed, as a multiple of the peer's."""
        timing = (
            {"wait": wait_for_gpu} if self.xp is not np else {"wait": no_wait, "least_calls": 1}
        )
        cell = f"{self.shape} {self.dtype}{cell}"
        return compare(group, ours, peers, 1 / most, cell=cell, check=None, **timing)


def _arrays_as_axes(table: Table) -> Iterator[Result]:
    makers = {
        "linspace": lambda n: np.linspace(0, 1, n),
        "arange": lambda n: np.arange(-0.3, 0.1 * n - 0.35, 0.1),
        "range": range,
    }
    for name, make in makers.items():
        axes = [make(n) for n in table.shape]
        first, last = (table.xp.asarray([x[i] for x in axes], table.dtype) for i in (0, -1))
        points = first + table.points * (last - first)
        uniform = table.spline(axes=[kw.Uniform(x[0], x[-1], len(x)) for x in axes])
        ours = table.checked(table.spline(axes=axes), points)
        peers = {"Uniform": partial(uniform, points)}
        yield table.compare("evenly spaced arrays", ours, peers, 1.1, f", {name}")


def _cases(table: Table) -> Iterator[Result]:
    yield from _arrays_as_axes(table)
    f = table.spline()
    one, sloped = table.checked(f), table.checked(f.value_and_gradient)
    for fields in 2, 3, 4:
        ours = table.checked(table.spline(fields))
        yield table.compare(f"{fields} fields", ours, {"one field": one}, fields)
    yield table.compare("hessian", table.checked(f.hessian), {"value_and_gradient": sloped}, 2.5)
    pchip = table.spline(method="pchip")
    yield table.compare("PCHIP", table.checked(pchip), {"cubic": one}, 5)
    ours = table.checked(pchip.value_and_gradient)
    yield table.compare("PCHIP with its gradient", ours, {"cubic": sloped}, 5)


def on_device(library: str) -> Iterator[Result]:
    for shape, dtype in TABLES:
        yield from _cases(Table(library, shape, dtype))


def four_axes_on_gpu() -> Iterator[Result]:
    import cupy
    from cupyx.scipy.ndimage import map_coordinates

    rng = cupy.random.default_rng(0)
    for shape in (10,) * 4, (20,) * 4, (30,) * 4, (11, 27, 14, 23):
        c = rng.random([n + 2 for n in shape])
        f = kw.Interpolator.from_coefficients([range(n) for n in shape], c, method="cubic")
        for count in 200_000, 2 * 10**6:
            points = rng.random((count, 4)) * (cupy.asarray(shape) - 1)
            indices = cupy.ascontiguousarray(points.T) + 1
            peers = {
                f"CuPy, mode={mode}": partial(
                    map_coordinates, c, indices, mode=mode, prefilter=False
                )
                for mode in ("constant", "nearest")
            }
            cell = f"{shape}, {count} points"
            yield compare("float64", partial(f, points), peers, 2, cell=cell, wait=wait_for_gpu)
