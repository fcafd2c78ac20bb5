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


@pytest.mark.parametrize("cells", [[0], [0, 1], [11, 0]])
def test_a_few_bounds_across_the_seam(weather, cells):
    wrapped, target = weather.assign(lon_b=weather.lon_b % 360), with_bounds(**TARGET)
    xr.testing.assert_allclose(*(regrid(own.isel(lon=cells), target) for own in (wrapped, weather)))


def test_one_cell_of_descending_longitudes(weather):
    one, target = weather.isel(lon=[3]), with_bounds(**TARGET)
    flipped = one.assign(lon_b=one.lon_b.copy(data=one.lon_b.values[:, ::-1]))
    for own in flipped, flipped.assign(lon_b=("edge", flipped.lon_b.values[0])):
        xr.testing.assert_allclose(regrid(own, target), regrid(one, target))


def test_stale_bounds_are_refused(weather):
    target = with_bounds(**TARGET)
    with pytest.raises(ValueError, match="'lon' = 180 is outside its bounds"):
        regrid(weather.assign_coords(lon=weather.lon + 180), target)
    with pytest.raises(ValueError, match="'lon_b' leaves a gap beside every cell"):
        regrid(weather, weather[["lon_b"]].coarsen(lon=2).mean())
    with pytest.raises(ValueError, match="'lat_b' must have two bounds for each 'lat'"):
        regrid(weather.assign(lat_b=weather.lat_b.expand_dims(run=3)), target)


def gaussian(count):
    return np.degrees(np.arcsin(np.polynomial.legendre.leggauss(count)[0]))


@pytest.mark.parametrize(
    ("lat", "covered"),
    [
        (gaussian(8), 180),
        (gaussian(64)[::-1], 180),
        (np.arange(-89.0, 90), 180),
        (np.arange(-88.5, 89), 178),
        (np.array([0, 30, 60]), 90),
    ],
)
def test_only_a_global_grid_reaches_the_poles(lat, covered):
    amounts = xr.DataArray(np.ones(180), {"lat": np.arange(-89.5, 90)})
    assert regrid(amounts, {"lat": lat}, total=True).sum() == pytest.approx(covered)


@pytest.mark.parametrize("unit", ["°N", "decimal degrees", "arc_deg"])
def test_degrees_by_any_spelling(unit):
    bands = xr.DataArray([1.0, 3], {"lat": ("lat", [22.5, 67.5], {"units": unit})})
    found = regrid(bands, {"lat": [-45, 45]})
    assert found[1] == pytest.approx(3 - 2 * np.sqrt(0.5))


def test_points_that_were_once_float32_spread_no_holes():
    lon, values = (np.arange(3600) + 0.5) / 10, np.where(np.arange(3600) % 7, 1, np.nan)
    found = regrid(xr.DataArray(values, {"lon": lon}), {"lon": lon.astype("f").astype(float)})
    np.testing.assert_allclose(found, values)


def test_it_takes_the_targets_other_coordinates_but_not_its_times():
    def field(x, days):
        time = "time", days, {"units": "days since 2000-01-01"}
        return xr.DataArray(np.ones((len(days), len(x))), {"time": time, "x": x})

    target = field([1, 3], [5, 6, 7]).assign_coords(east=("x", [10, 30]))
    found = regrid(field([0.5, 1.5, 2.5, 3.5], [0, 1]), target)
    assert (found.time.values.tolist(), found.east.values.tolist()) == ([0, 1], [10, 30])


@pytest.mark.parametrize(
    ("target", "message"),
    [
        ({"lat": [0, 20, 10]}, "'lat' must strictly ascend"),
        ({"lat": [0, 95]}, "along 'lat', in the target: a latitude lies from -90 to 90"),
        ({"lon": [0, 180, 360]}, "the last 'lon' repeats the first"),
        ({"lon": [0, 150, 300, 450]}, "along 'lon', in the target: cells must not overlap"),
        ({"lon": np.r_[0:101, 260:360]}, "'lon' jumps from 100 to 260"),
        ({"lat": np.r_[-60:-29, 30:61]}, "'lat' jumps from -30 to 30"),
        ({"lon": [5, 15, 345, 355]}, "roll a region that crosses the seam"),
        ({"lon": xr.Variable("lon", [1.0, 2], {"units": "radian"})}, "must be in degrees"),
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
