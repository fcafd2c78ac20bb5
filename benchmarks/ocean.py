"""`DataArray.interp` on the Levitus climatology, from Debian's package ferret-datasets."""

from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np

from benchmarks.measure import Result, compare

DATA = "/usr/share/ferret-vis/data/levitus_climatology.cdf"
BAR = 10


def load() -> Any:
    """Return 20x180x360 float32 temperatures, with NaN for land."""
    import xarray as xr

    with xr.open_dataset(DATA, engine="scipy") as file:
        return file.TEMP.rename(ZAXLEVITR="depth", YAXLEVITR="lat", XAXLEVITR="lon").load()


def cells() -> dict[tuple[str, str], dict[str, Any]]:
    """Return the arguments of each group and cell."""
    import xarray as xr

    def regrid(step: float) -> dict[str, Any]:
        return {"lat": np.arange(-89.4, 89.5, step), "lon": np.arange(20.6, 379.5, step)}

    def track(count: int) -> dict[str, Any]:
        """A float that drifts around the globe, and dives as it goes."""
        t = xr.DataArray(np.linspace(0, 1, count), dims="sample")
        return {
            "depth": 1000 + 990 * np.sin(900 * t),
            "lat": 60 * np.sin(9 * t),
            "lon": 21 + 358 * t,
        }

    def scattered(count: int) -> dict[str, Any]:
        """Observations in no order."""
        rng = np.random.default_rng(0)
        ranges = {"depth": (0, 2000), "lat": (-70, 70), "lon": (21, 379)}
        return {
            dim: xr.DataArray(rng.uniform(*r, count), dims="sample") for dim, r in ranges.items()
        }

    levels = {"depth": np.linspace(1, 4999, 50)}
    return {
        ("regrid", "to 1/2 degree"): regrid(0.5),
        ("regrid", "to 1/4 degree"): regrid(0.25),
        ("regrid", "to 1 degree and 50 depths"): regrid(1) | levels,
        ("to 50 depths", ""): levels,
        ("track", "10^5 points"): track(10**5),
        ("track", "10^6 points"): track(10**6),
        ("scattered", "10^5 points"): scattered(10**5),
        ("scattered", "10^6 points"): scattered(10**6),
        ("nearest, 10^5 scattered", ""): scattered(10**5) | {"method": "nearest"},
        ("nearest, to 1/2 degree", ""): regrid(0.5) | {"method": "nearest"},
    }


def check(ours: Any, theirs: Any, name: str) -> None:
    """xarray loses some points that lie on a node beside land, and some versions give float64."""
    import xarray as xr

    lost = theirs.isnull() & ours.notnull()
    assert lost.mean() < 1e-4, name
    assert (ours.dtype, ours.attrs) == (np.float32, theirs.attrs), name
    xr.testing.assert_allclose(ours.where(~lost), theirs, rtol=0, atol=1e-5)


def on_cpu() -> Iterator[Result]:
    from knotwork.xarray import interp

    temperature = load()
    for (group, cell), arguments in cells().items():
        ours = partial(interp, temperature, **arguments)
        peers = {"xarray": partial(temperature.interp, **arguments)}
        yield compare(group, ours, peers, BAR, cell=cell, check=check)
