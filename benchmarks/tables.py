"""Linear lookup tables on uneven axes, and the fit of a cubic one."""

from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np

import knotwork as kw
from benchmarks.measure import Result, compare, gpu_rates, wait_for_gpu
from knotwork.scipy.interpolate import RegularGridInterpolator

TWO_D, FOUR_D, SIX_D = (512, 512), (20, 30, 40, 50), (10,) * 6


def inputs(shape: tuple[int, ...], count: int, xp: Any = np) -> tuple[list[Any], Any, Any]:
    """Return axes whose steps vary threefold, values, and points all over the grid."""
    rng = np.random.default_rng(0)
    grid = [np.cumsum(rng.uniform(0.5, 1.5, nodes)) for nodes in shape]
    points = rng.uniform([x[0] for x in grid], [x[-1] for x in grid], (count, len(shape)))
    return [xp.asarray(x) for x in grid], xp.asarray(rng.random(shape)), xp.asarray(points)


def _ours(grid: list[Any], values: Any) -> dict[str, Any]:
    return {
        "Interpolator": kw.Interpolator(grid, values),
        "RegularGridInterpolator": RegularGridInterpolator(grid, values, bounds_error=False),
    }


def on_gpu(shape: tuple[int, ...], count: int, bar: float) -> Iterator[Result]:
    import cupy
    from cupyx.scipy import interpolate

    grid, values, points = inputs(shape, count, cupy)
    peer = interpolate.RegularGridInterpolator(grid, values, bounds_error=False)
    floor = (values.nbytes + points.nbytes + 8 * count) / gpu_rates()[0]
    peers = {"CuPy": partial(peer, points)}
    for name, f in _ours(grid, values).items():
        yield compare(name, partial(f, points), peers, bar, floor=floor, wait=wait_for_gpu)


def on_cpu() -> Iterator[Result]:
    from interpn import interpn
    from scipy import interpolate

    for shape in (TWO_D, FOUR_D):
        grid, values, points = inputs(shape, 10**6)
        scipy = interpolate.RegularGridInterpolator(grid, values, bounds_error=False)
        columns = list(points.T.copy())
        rust = partial(interpn, columns, grid, values, grid_kind="rectilinear", max_threads=1)
        for peer, run, bar in (("SciPy", partial(scipy, points), 15), ("interpn", rust, 1.5)):
            for name, f in _ours(grid, values).items():
                group = f"{len(shape)}-d, against {peer}"
                yield compare(group, partial(f, points), {peer: run}, bar, cell=name)


def fit_on_cpu() -> Iterator[Result]:
    from scipy.interpolate import NdBSpline, make_interp_spline

    grid, values, points = inputs((64, 64, 64), 1000)

    def with_scipy() -> tuple[tuple[np.ndarray, ...], np.ndarray]:
        knots, c = [], values
        for axis, x in enumerate(grid):
            line = make_interp_spline(x, c, axis=axis)
            knots.append(line.t)
            c = np.moveaxis(line.c, 0, axis)
        return tuple(knots), c

    def check(ours: kw.Interpolator, theirs: Any, name: str) -> None:
        np.testing.assert_allclose(ours(points), NdBSpline(*theirs, 3)(points), 0, 1e-12, name)

    ours = partial(kw.Interpolator, grid, values, method="cubic")
    yield compare("64^3 cubic", ours, {"SciPy": with_scipy}, 10, check=check)
