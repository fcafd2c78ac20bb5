"""knotwork.xarray.regrid, and its agreement with CDO on real files."""

import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest
import regrid_truth as truth

xr = pytest.importorskip("xarray")
regrid = pytest.importorskip("knotwork.xarray").regrid

DATA = Path("/usr/share/ferret-vis/data")


def with_bounds(**edges):
    grid = xr.Dataset()
    for name, own in edges.items():
        unit = "degrees_north" if name.startswith("lat") else "degrees_east"
        grid.coords[name] = name, (own[1:] + own[:-1]) / 2, {"bounds": f"{name}_b", "units": unit}
        grid[f"{name}_b"] = (name, "ends"), np.stack([own[:-1], own[1:]], 1)
    return grid


@pytest.fixture
def weather(rng):
    grid = with_bounds(lat=np.r_[-90, -70, -20:91:10.0], lon=np.arange(-15, 346, 30.0))
    return (
        grid.assign(
            rain=(("lon", "time", "lat"), rng.random((12, 4, 13), "f"), {"units": "mm"}),
            zonal=("lat", rng.random(13)),
            names=("lon", list("abcdefghijkl")),
            count=("time", [1, 2, 3, 4]),
        )
        .assign_coords(time=xr.date_range("2020", periods=4), height=2.0, band=("lat", range(13)))
        .assign_attrs(title="t")
    )


TARGET = {"latitude": np.linspace(90, -90, 5), "longitude": np.linspace(-180, 180, 6)}


@pytest.mark.parametrize("chunks", [None, {"time": 1}, {"lon": 5, "lat": 7}])
def test_a_dataset_keeps_its_labels(weather, chunks):
    if chunks:
        pytest.importorskip("dask")
    target = with_bounds(**TARGET)
    found = regrid(weather.chunk(chunks) if chunks else weather, target)
    assert bool(found.rain.chunks) == bool(chunks)
    assert set(found.data_vars) == {"rain", "zonal", "count", "latitude_b", "longitude_b"}
    assert set(found.coords) == {"time", "height", "latitude", "longitude"}
    assert (found.rain.dims, found.rain.dtype) == (("longitude", "time", "latitude"), "f")
    assert (found.attrs, found.rain.attrs) == ({"title": "t"}, {"units": "mm"})
    xr.testing.assert_identical(found.latitude_b.drop_vars("height"), target.latitude_b)
    cells = [weather.lat_b, weather.lon_b], [*TARGET.values()]
    values = weather.rain.transpose("time", "lat", "lon").values
    expected = truth.regrid(*cells, values, [None, 360], 0, axis=1)
    np.testing.assert_allclose(found.rain.transpose("time", "latitude", ...), expected, rtol=1e-6)
    np.testing.assert_allclose(
        found.zonal, truth.regrid(cells[0][:1], cells[1][:1], weather.zonal.values, latitude=0)
    )


def test_cells_lie_between_the_points(rng):
    lon = np.roll(np.arange(0, 360, 0.3, "f"), 500)
    people = xr.DataArray(
        rng.random((19, 1200)), {"lat": np.linspace(90, -90, 19), "lon": lon}, name="n"
    )
    found = regrid(people, {"lat": [-45, 45], "lon": [-90, 30, 150]}, total=True)
    assert (found.name, found.shape) == ("n", (2, 3))
    assert found.sum().item() == pytest.approx(people.sum().item(), rel=1e-12)
    assert found.sel(lat=45).sum().item() == pytest.approx(
        (people[:9].sum() + people[9].sum() / 2).item()
    )


def test_bounds_across_the_seam(weather):
    wrapped = weather.assign(lon_b=weather.lon_b % 360)
    xr.testing.assert_allclose(*(regrid(own, with_bounds(**TARGET)) for own in (wrapped, weather)))


@pytest.mark.parametrize(
    ("target", "message"),
    [
        ({"lat": [0, 20, 10]}, "'lat' must strictly ascend"),
        ({"lat": [0, 95]}, "along 'lat', in the target: a latitude lies from -90 to 90"),
        ({"lon": [0, 180, 360]}, "along 'lon', in the target: cells must not overlap"),
        ({"lat": [5]}, "one point, so it needs bounds"),
        ({"lat": [0, 5], "depth": [1, 2]}, r"no numeric dimension for \['depth'\]"),
        (xr.Dataset(coords={"x": [1, 2]}), "none of the dimensions"),
    ],
)
def test_bad_input_names_its_cause(weather, target, message):
    with pytest.raises(ValueError, match=message):
        regrid(weather, target)


@pytest.mark.parametrize(
    ("file", "name"), [("levitus_climatology.cdf", "TEMP"), ("etopo60.cdf", "ROSE")]
)
@pytest.mark.parametrize(
    "edges",
    [
        {"lat": np.linspace(-90, 90, 37), "lon": np.linspace(-180, 180, 73)},
        {"lat": np.linspace(71.3, -33.1, 48), "lon": np.linspace(-31.7, 190.2, 131)},
    ],
)
def test_it_agrees_with_cdo(tmp_path, file, name, edges):
    if not (shutil.which("cdo") and (DATA / file).exists()):
        pytest.skip("needs Debian's cdo and ferret-datasets")
    with xr.open_dataset(DATA / file) as opened:
        source = opened[name].astype(float).drop_encoding()
    source = source[::6] if source.ndim == 3 else source
    target = with_bounds(**edges)
    source.to_netcdf(tmp_path / "in.nc")
    target.assign(blank=target.lat * target.lon).to_netcdf(tmp_path / "grid.nc")
    command = ["cdo", "-s", "-b", "F64", "remapcon,grid.nc", "in.nc", "out.nc"]
    subprocess.run(command, cwd=tmp_path, check=True)
    with xr.open_dataset(tmp_path / "out.nc") as theirs:
        scale = abs(source).max().item()
        np.testing.assert_allclose(
            regrid(source, target, skipna=True), theirs[name], rtol=0, atol=1e-10 * scale
        )


def test_coordinates_in_other_units_are_refused():
    def column(heights, unit):
        return xr.DataArray(np.ones(len(heights)), {"z": ("z", heights, {"units": unit})})

    with pytest.raises(ValueError, match="'z' is in 'm', but the target's is in 'km'"):
        regrid(column([500, 1500, 2500], "m"), column([1, 2], "km"))
