"""`interp_along`, from model levels to pressure levels, and on long sorted columns."""

from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np

import knotwork as kw
from benchmarks.measure import Result, compare, gpu_rates, on_host, wait_for_gpu

ATMOSPHERES = ((137, 721, 1440), 37), ((60, 513, 1001), 23)
OTHER_METHODS = {"log": ({"log": True}, 1 / 2), "PCHIP": ({"method": "pchip"}, 1 / 5)}


def atmosphere(xp: Any, shape: tuple[int, ...], count: int, axis: int) -> tuple[Any, Any, Any]:
    """Return levels that all columns share, and each column's own levels and values."""
    rng = xp.random.default_rng(0)
    x = xp.cumsum(0.5 + rng.random(shape, "float32"), 0)
    arrays = (
        xp.ascontiguousarray(xp.moveaxis(a, 0, axis)) for a in (x, rng.random(shape, "float32"))
    )
    return xp.linspace(1, shape[0], count, dtype="float32"), *arrays


def on_gpu() -> Iterator[Result]:
    import cupy

    for shape, count in ATMOSPHERES:
        for axis in 0, -1:
            levels, x, values = atmosphere(cupy, shape, count, axis)
            ours = partial(kw.interp_along, levels, x, values, axis=axis, outside="clamp")
            found = ours()
            for column in (0, 0), (301, 702), (-1, -1):
                xp, fp, own = (
                    on_host(cupy.moveaxis(a, axis, -1)[column]) for a in (x, values, found)
                )
                np.testing.assert_allclose(own, np.interp(on_host(levels), xp, fp), 0, 1e-6)
            floor = (x.nbytes + values.nbytes + found.nbytes) / gpu_rates()[0]
            for checks, limit in (False, 1.5), (True, 2.2):
                yield compare(
                    f"check={checks}",
                    partial(ours, check=checks),
                    {},
                    None,
                    cell=f"{shape} to {count} levels, axis {axis}",
                    floor=floor,
                    limit=limit,
                    wait=wait_for_gpu,
                )
            linear = partial(ours, check=False)
            for group, (options, bar) in OTHER_METHODS.items():
                yield compare(
                    group,
                    partial(linear, **options),
                    {"linear": linear},
                    bar,
                    cell=f"{shape} to {count} levels, axis {axis}",
                    check=None,
                    wait=wait_for_gpu,
                )


def on_cpu() -> Iterator[Result]:
    import numba

    @numba.njit
    def by_rows(x_new: np.ndarray, x: np.ndarray, values: np.ndarray, out: np.ndarray) -> None:
        for i in range(len(x)):
            out[i] = np.interp(x_new[i], x[i], values[i])

    def with_numba(x_new: np.ndarray, x: np.ndarray, values: np.ndarray, axis: int) -> np.ndarray:
        shape = list(x.shape)
        shape[axis] = x_new.shape[-1]
        out = np.empty(shape, values.dtype)
        rows = [np.moveaxis(a, axis, -1).reshape(-1, a.shape[axis]) for a in (x, values, out)]
        by_rows(np.broadcast_to(x_new, rows[-1].shape), *rows)
        return out

    def case(group: str, cell: str, *arrays: np.ndarray, axis: int = -1) -> Result:
        return compare(
            group,
            partial(kw.interp_along, *arrays, axis=axis, outside="clamp"),
            {"np.interp in @njit": partial(with_numba, *arrays, axis)},
            1.5,
            cell=cell,
            check=lambda found, theirs, _: np.testing.assert_allclose(found, theirs, 0, 1e-6),
            rounds=3 if arrays[1].size > 10**7 else 7,
            least_calls=1,
        )

    for shape, count in ATMOSPHERES:
        for axis in 0, -1:
            cell = f"{shape} to {count} levels, axis {axis}"
            yield case("atmospheres", cell, *atmosphere(np, shape, count, axis), axis=axis)
    rng = np.random.default_rng(0)
    for columns, nodes, count in (200, 1000, 1000), (1, 10**6, 10**6), (3000, 150, 400):
        x, x_new = (np.sort(rng.random((columns, n))) for n in (nodes, count))
        yield case("sorted targets", f"{columns}x{nodes} to {count}", x_new, x, rng.random(x.shape))
