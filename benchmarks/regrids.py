"""Conservative regridding of a global atmosphere to coarser cells."""

from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np

import knotwork as kw
from benchmarks.measure import Result, compare, gpu_rates, on_host, wait_for_gpu

# The shape of the values, and the target's step in degrees.
JOBS = ((137, 721, 1440), 1.5), ((60, 513, 1001), 1.0), ((500, 181, 360), 2.5)


def points(rows: int, columns: int) -> dict[str, np.ndarray]:
    """Return those of a weather model's grid, which has both poles."""
    return {"lat": np.linspace(-90, 90, rows), "lon": np.linspace(0, 360, columns, endpoint=False)}


def edges(rows: int, columns: int) -> list[np.ndarray]:
    latitudes = -90 + (np.arange(rows + 1) - 0.5) * 180 / (rows - 1)
    return [latitudes.clip(-90, 90), (np.arange(columns + 1) - 0.5) * 360 / columns]


def field(xp: Any, shape: tuple[int, ...], has_holes: bool) -> Any:
    """Return noise, of which a third is missing if it has holes."""
    values = xp.random.default_rng(0).random(shape, "float32")
    if has_holes:
        lat, lon = (xp.linspace(0, 20, count) for count in shape[1:])
        values[:, xp.sin(lat)[:, None] * xp.sin(lon) > 0.2] = np.nan
    return values


def cases() -> Iterator[tuple[str, str, tuple[int, ...], tuple[int, int], bool]]:
    for shape, step in JOBS:
        counts = round(180 / step) + 1, round(360 / step)
        for group, skipna in ("means", False), ("skipna", True):
            yield group, f"{shape} to {step} degrees", shape, counts, skipna


def on_gpu() -> Iterator[Result]:
    import cupy

    for group, cell, shape, counts, skipna in cases():
        values = field(cupy, shape, skipna)
        regrid = kw.Regrid(
            edges(*shape[1:]), edges(*counts), period=[None, 360], latitude=0, skipna=skipna, axis=1
        )
        found = regrid(values)
        expected = regrid(on_host(values[::40]).astype(float))
        np.testing.assert_allclose(on_host(found[::40]), expected, 0, 1e-6)
        yield compare(
            group,
            partial(regrid, values),
            {},
            None,
            cell=cell,
            floor=(values.nbytes + found.nbytes) / gpu_rates()[0],
            limit=1.6 if skipna else 1.3,
            wait=wait_for_gpu,
        )


def check(ours: Any, theirs: Any, name: str) -> None:
    """The peer's weights are approximate, and most so at the poles."""
    difference = abs(ours - theirs).sel(lat=slice(-60, 60))
    assert difference.mean() < 1e-3, name


def on_cpu() -> Iterator[Result]:
    import xarray as xr
    import xarray_regrid  # noqa: F401 (it adds the accessor)

    from knotwork.xarray import regrid

    for group, cell, shape, counts, skipna in cases():
        values = xr.DataArray(field(np, shape, skipna), points(*shape[1:]), ("level", "lat", "lon"))
        target = xr.Dataset(coords=points(*counts))
        peer = partial(values.regrid.conservative, target, latitude_coord="lat", skipna=skipna)
        yield compare(
            group,
            partial(regrid, values, target, skipna=skipna),
            {"xarray-regrid": peer},
            3,
            cell=cell,
            check=check,
            rounds=3,
            least_calls=1,
        )
