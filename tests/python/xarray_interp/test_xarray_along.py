"""`knotwork.xarray.interp_along` and `interp_like`."""

import numpy as np
import pytest

xr = pytest.importorskip("xarray")
kx = pytest.importorskip("knotwork.xarray")

LEVELS = [850.0, 500.0]


@pytest.fixture
def air(rng):
    dims = "time", "level", "site"
    pressure = np.linspace(1000, 200, 6)[:, None] + rng.uniform(-20, 20, (4, 6, 5))
    variables = {
        "heat": (dims, np.log(pressure).astype("float32"), {"units": "K"}),
        "turned": (dims[::-1], 2 * np.log(pressure).T),
        "pressure": (dims, pressure, {"units": "hPa"}),
        "ground": ("site", np.arange(5)),
        "kind": ("level", list("abcdef")),
    }
    return xr.Dataset(variables, {"level": np.arange(6), "site": list("vwxyz")}, {"title": "air"})


def check_levels(found, air):
    assert found.heat.dims == ("time", "pressure", "site")
    assert found.turned.dims == ("site", "pressure", "time")
    assert (found.heat.dtype, found.heat.units, found.pressure.units) == ("float32", "K", "hPa")
    assert found.attrs == air.attrs
    assert list(found.data_vars) == ["heat", "turned", "ground"]
    assert set(found.xindexes) == {"pressure", "site"}
    assert abs(found.heat - np.log(found.pressure)).max(skipna=False) < 1e-6
    assert abs(found.turned - 2 * np.log(found.pressure)).max(skipna=False) < 1e-13
    column = -np.log(air.pressure[1, :, 2].values)
    np.testing.assert_allclose(found.level[1, :, 2], np.interp(-np.log(LEVELS), column, range(6)))


def test_a_dataset_keeps_its_labels(air):
    check_levels(kx.interp_along(air, "level", log=True, pressure=LEVELS), air)


def test_a_cluster_computes_it_and_regrids_it(air):
    distributed = pytest.importorskip("dask.distributed")
    found = kx.interp_along(air.chunk(time=1, level=2), "level", log=True, pressure=LEVELS)
    assert found.heat.chunks[0] == (1,) * 4
    hourly = found.heat.assign_coords(time=np.arange(4))
    coarse = kx.regrid(hourly, {"time": [0.5, 2.5]})
    with distributed.Client(
        n_workers=2, threads_per_worker=1, processes=True, dashboard_address=None
    ):
        check_levels(found.compute(), air)
        np.testing.assert_allclose(coarse, hourly.coarsen(time=2).mean(), 1e-6)


def test_targets_may_differ_from_column_to_column(air):
    heat = air.set_coords("pressure").heat
    surface = xr.DataArray(np.linspace(300, 900, 5), {"site": air.site})
    for target in 700, surface, surface * xr.DataArray([1, 0.9], {"share": [10, 9]}):
        found = kx.interp_along(heat, "level", {"pressure": target}, log=True)
        assert "level" not in found.dims
        assert (found.pressure == target).all()
        assert abs(found - np.log(target)).max(skipna=False) < 1e-6


def test_data_stay_on_their_device(air, xp):
    heat = air.set_coords("pressure").heat
    placed = heat.copy(data=xp.put(heat.values))
    if not isinstance(placed.data, type(xp.put(heat.values))):
        pytest.skip("xarray does not hold these arrays")
    for targets in {"level": [0.5, 2]}, {"pressure": LEVELS}:
        found = kx.interp_along(placed, "level", targets)
        np.testing.assert_allclose(
            xp.get(found.data), kx.interp_along(heat, "level", targets), 1e-6
        )


@pytest.mark.parametrize(
    ("targets", "message"),
    [
        ({}, "one coordinate"),
        ({"ground": 1}, "not one of the coordinates along 'level'"),
        ({"pressure": np.ones((2, 2))}, "must be a DataArray"),
        ({"pressure": xr.DataArray(np.ones((2, 2)))}, "may bring one dimension"),
        ({"pressure": xr.DataArray([5e4], attrs={"units": "Pa"})}, "differ in unit"),
        ({"pressure": xr.DataArray(np.ones(5), {"site": list("zyxwv")})}, "do not line up"),
    ],
)
def test_bad_input_names_its_cause(air, targets, message):
    with pytest.raises(ValueError, match=message):
        kx.interp_along(air, "level", targets)


@pytest.mark.parametrize("method", ["linear", "cubic"])
def test_interp_like_agrees_with_xarray(air, method):
    days = np.datetime64("2024-01-01", "ns") + np.arange(4) * np.timedelta64(1, "D")
    data = air.turned.assign_coords(time=days)
    other = xr.Dataset(
        coords={"time": days[:2] + np.timedelta64(5, "h"), "site": ["z", "v"], "k": [1]}
    )
    xr.testing.assert_allclose(kx.interp_like(data, other, method), data.interp_like(other, method))
    with pytest.raises(ValueError, match="no labels along 'level'"):
        kx.interp_like(data, xr.DataArray([1], dims="level"))


def test_a_level_that_loses_its_bounds_does_not_name_them():
    data = xr.Dataset(
        {"p": ("lev", [3.0, 1]), "lev_b": (("lev", "ends"), [[0, 2], [2, 4]])},
        {"lev": ("lev", [1, 3], {"bounds": "lev_b", "units": "1"})},
    )
    assert kx.interp_along(data, "lev", p=[2]).lev.attrs == {"units": "1"}
    assert "bounds" in data.lev.attrs
