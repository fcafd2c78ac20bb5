"""Where `knotwork.xarray.interp` goes beyond xarray, or refuses."""

import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

xr = pytest.importorskip("xarray")
pd = pytest.importorskip("pandas")

from knotwork.xarray import interp  # noqa: E402

NAN = np.nan
OCEAN = Path("/usr/share/ferret-vis/data/levitus_climatology.cdf")


def line(x, values):
    return xr.DataArray(values, {"x": x}, "x")


def assert_values(found, expected):
    np.testing.assert_array_equal(found.values, expected)


def test_a_node_beside_a_hole():
    assert_values(interp(line(range(4), [4, 7, NAN, 9]), x=range(4)), [4, 7, NAN, 9])


@pytest.mark.parametrize("method", ["linear", "nearest", "zero", "cubic", "pchip", "akima"])
def test_an_axis_of_length_one(method):
    table = xr.DataArray([[10, 20]], {"t": [5], "x": [0, 2]})
    assert_values(interp(table, t=[5, 6], method=method), [[10, 20], [NAN, NAN]])
    assert interp(table, t=5, x=0.5) == 12.5


@pytest.mark.parametrize("dtype", ["f8", "u1"])
def test_a_descending_axis(dtype):
    found = interp(line(np.array([60, 30, 0], dtype), [1, 2, 8]), x=[45, 10])
    np.testing.assert_array_max_ulp(found.values, np.array([1.5, 6]))


def test_the_end_of_a_float32_axis():
    data = line(np.float32([0.1, 0.4, 0.7]), [1, 2, 3])
    assert interp(data, x=0.7, kwargs={"bounds_error": True, "fill_value": 0}) == 3


@pytest.mark.parametrize("dtype", ["i8", "u8", "M8[ns]", "m8[ns]"])
def test_timestamps_keep_every_tick(dtype):
    start, end, between = (18 * 10**17 + np.array([0, 1000, 100])).astype(dtype)
    assert interp(line([start, end], [0, 10]), x=between) == 1
    if dtype[0] in "mM":
        assert interp(line([0, 10], np.array([start, end])), x=1).values == between


def test_dates_beyond_the_reach_of_nanoseconds():
    data = line(np.array(["3000-01-01", "3000-01-03"], "M8[s]"), [0, 8])
    assert interp(data, x="3000-01-01T12") == 2


@pytest.mark.parametrize(("scale", "offset"), [(1e-9, 0), (1, 1e8)])
def test_scale_and_offset(scale, offset):
    x, y = line(range(6), np.arange(6.0)), line(range(6), np.arange(6.0)).rename(x="y")
    found = interp(scale * (x**3 + y**2) + offset, x=2.5, y=1.5, method="cubic")
    assert found == pytest.approx(scale * 17.875 + offset, rel=1e-14, abs=0)


def test_missing_coordinates_and_targets():
    data = line([2, NAN, 0], [4, 99, 0])
    assert_values(interp(data, x=[1, NAN], kwargs={"fill_value": 7}), [2, NAN])
    assert np.isnan(interp(data, x=NAN))
    assert interp(data, x=[]).shape == (0,)


@pytest.mark.parametrize("order", [[0, 1, 2, 3], [3, 2, 1, 0], [2, 0, 3, 1]], ids=str)
@pytest.mark.parametrize(
    ("method", "expected"),
    [("linear", [25, 25, 15, 20]), ("nearest", [40, 40, 20, 20]), ("zero", [40, 40, 20, 20])],
)
def test_a_periodic_seam(order, method, expected):
    data = line([0, 90, 180, 270], [10, 20, 30, 40])[order]
    lon = [315, -45, 765 if method == "linear" else 840, 450]
    assert_values(interp(data, x=lon, method=method, period={"x": 360}), expected)
    plane = data.expand_dims(y=[0, 1])
    found = interp(plane, x=("p", lon), y=("p", [0, 1, 1, 0]), method=method, period={"x": 360})
    assert_values(found, expected)


def test_a_periodic_cubic_is_scipys(rng):
    from scipy.interpolate import CubicSpline

    values, lon = rng.random(8), rng.uniform(-720, 720, 50)
    spline = CubicSpline(np.arange(0, 361, 45), [*values, values[0]], bc_type="periodic")
    found = interp(line(np.arange(0, 360, 45), values), x=lon, method="cubic", period={"x": 360})
    np.testing.assert_allclose(found, spline(lon), atol=1e-13)


def test_a_period_of_time_also_wraps_labels():
    days = np.array(["2001-01-01", "2001-01-03"], "M8[s]")
    data = xr.Dataset({"v": line(days, [0, 8]), "name": line(days, ["a", "b"])})
    period = {"x": np.timedelta64(4, "D")}
    found = interp(data, x=["2000-12-31T12"], period=period, method_non_numeric="ffill")
    assert (found.v.item(), found.name.item()) == (2, "b")


def test_skipna_renormalises_once_over_all_axes():
    square = xr.DataArray([[1, NAN], [3, 8]], {"y": [0, 1], "x": [0, 1]})
    assert interp(square, x=0.5, y=0.5, skipna=True) == 4
    assert interp(square, x=0.5, y=0.5, skipna=0.7) == 4
    assert np.isnan(interp(square, x=0.5, y=0.5, skipna=0.8))
    cube = xr.concat([square, square * NAN], "z")
    cube[1, 0, 0] = 8
    for skipna in True, 0:
        assert interp(cube, z=[0.5], x=("p", [0.5]), y=("p", [0.5]), skipna=skipna) == 5


def test_a_hole_spoils_only_its_own_curve():
    rows = xr.DataArray(np.tile(np.arange(10.0), (2, 1)), dims=("row", "x"))
    rows[0, 9] = NAN
    for x in (0.5, xr.DataArray([0.5, 0.5], dims="row")):
        np.testing.assert_allclose(interp(rows, x=x, method="cubic"), [NAN, 0.5])
    assert_values(interp(rows, x=[0.5, 8.5], method="pchip"), [[0.5, NAN], [0.5, 8.5]])
    assert_values(interp(rows, row=[0.5], x=[0.5, 8.5], method="pchip"), [[0.5, NAN]])


@pytest.mark.parametrize("method", ["quadratic", "cubic"])
def test_a_hole_hides_no_other_seam(xp, method):
    def wrapped(last):
        rows = xr.DataArray(xp(np.array([[0, 1, 2, 3, last], [NAN] * 5])), dims=("row", "x"))
        return xp.numpy(interp(rows, x=[1], method=method, period={"x": 4}).data)

    np.testing.assert_allclose(wrapped(0), [[1], [NAN]])
    with pytest.raises(ValueError, match="must repeat its first"):
        wrapped(100)


@pytest.mark.parametrize("method", ["quadratic", "cubic", "quintic", "makima"])
@pytest.mark.parametrize("hole", [NAN, np.inf])
def test_a_spline_refuses_a_hole(xp, method, hole):
    values = np.ones((7, 8))
    values[2, 7] = hole
    table = xr.DataArray(xp(values), dims=("y", "x"), name="depth")
    lone = [{"x": 0.5}, {"x": ("y", np.ones(7))}]
    joint = [{"x": [0.5], "y": [1, 2]}, {"x": ("p", [0.5]), "y": ("p", [1])}]
    for targets in lone if method == "makima" else joint:
        with pytest.raises(ValueError, match=f"needs finite values, but one of 'depth' .* {hole}"):
            interp(table, targets, method)


@pytest.mark.parametrize("method", ["cubic", "pchip"])
def test_a_spline_with_no_data_gives_nan(xp, method):
    values = np.tile(np.arange(10.0), (2, 4, 1))
    values[0] = NAN
    table = xr.DataArray(xp(values), dims=("place", "y", "x"))
    for x in (0.5, ("place", [0.5, 0.5])):
        found = interp(table, x=x, y=[1.5, 9], method=method).data
        np.testing.assert_allclose(xp.numpy(found), [[NAN, NAN], [0.5, NAN]])


def test_categories_stay_as_xarray_leaves_them():
    columns = {
        "soil": pd.Categorical(["loam", "clay", "loam"], ["sand", "loam", "clay"], ordered=True),
        "class": pd.Categorical([7, 3, None]),
        "wet": pd.array([True, None, False]),
        "month": pd.period_range("2020-01", periods=3, freq="M").array,
    }
    data = xr.Dataset({name: ("x", column) for name, column in columns.items()}, {"x": [2, 1, 0]})
    for x, rule in ([0.2, 1.6], "nearest"), ([-1, 0.5, 2], "ffill"):
        found, expected = (
            f(data, x=x, method_non_numeric=rule) for f in (interp, type(data).interp)
        )
        for name in columns:
            pd.testing.assert_series_equal(found[name].to_series(), expected[name].to_series())
            assert found[name].dtype == expected[name].dtype
    assert_values(interp(data.soil, x=(("p", "q"), [[0.1, 1.1]])), [["loam", "clay"]])


@pytest.mark.filterwarnings("ignore:The unit of the quantity is stripped")
@pytest.mark.parametrize("chunks", [None, 2])
@pytest.mark.parametrize("method", ["linear", "cubic"])
def test_data_with_units_gives_xarrays_result(rng, method, chunks):
    units = pytest.importorskip("pint").get_application_registry()
    data = line([0, 1, 3, 4], units.Quantity(rng.random(4), "K"))
    data.coords["height"] = "x", units.Quantity(rng.random(4), "m")
    found = interp(data.chunk(chunks) if chunks else data, x=[0.5, 2], method=method).compute()
    assert type(found.data) is np.ndarray
    xr.testing.assert_allclose(found, data.interp(x=[0.5, 2], method=method), rtol=1e-13, atol=0)


def test_a_target_with_units_needs_those_of_the_coordinate():
    quantity = pytest.importorskip("pint").get_application_registry().Quantity
    plain = line([0, 1000], [0, 1000])
    labelled = plain.assign_coords(x=plain.x.assign_attrs(units="metre"))
    unindexed = xr.Coordinates({"x": ("x", quantity(np.array([0, 1000]), "m"))}, indexes={})
    for form in (
        lambda q: q,
        lambda q: q[0],
        lambda q: xr.DataArray(q, dims="p"),
        lambda q: xr.DataArray(q, dims="p").chunk(),
    ):
        metres, kilometres = form(quantity([5.0], "m")), form(quantity([0.005], "km"))
        for data in labelled, plain.assign_coords(unindexed):
            assert interp(data, x=metres).values.item() == 5
            assert interp(data, x=2005, period={"x": quantity(2000, "m")}) == 5
            with pytest.raises(ValueError, match="target of 'x' is in kilometer, but the coord"):
                interp(data, x=kilometres)
            with pytest.raises(ValueError, match="period of 'x' is in kilometer"):
                interp(data, x=5, period={"x": quantity(2, "km")})
        with pytest.raises(ValueError, match="is in no units"):
            interp(plain, x=kilometres)


def test_labels_are_picked_for_every_kind_of_target():
    names = xr.DataArray([["a", "b"], ["c", "d"]], {"y": [0, 1], "x": [0, 1]})
    assert_values(interp(names, x=0.5), ["b", "d"])
    assert_values(interp(names, x=("p", [0.1, 7]), y=("p", [0.9, 0.2])), ["c", "b"])
    assert_values(interp(names, x=("y", [0.9, 0.1])), ["b", "c"])
    assert interp(names == "d", x=0.9, y=0.9).dtype == bool


@pytest.mark.parametrize(
    ("arguments", "error", "message"),
    [
        ({"y": 1}, ValueError, r"'y', which is not one of the dimensions \('x', 'k'\)"),
        ({"coords": {"x": 1}, "k": 1}, ValueError, "not both"),
        ({"x": [[1]]}, ValueError, "must be a DataArray"),
        ({"x": "2000-01-01"}, TypeError, "'x' does not hold dates"),
        ({"x": 1j}, TypeError, "real numbers, not complex128"),
        ({"x": slice(2)}, TypeError, "cannot be a slice"),
        ({"x": ("k", [1, 2, 3])}, ValueError, "'k' has length 3 in the target of 'x', but 2"),
        ({"x": xr.DataArray([1, 2], {"k": [6, 5]})}, ValueError, "labels along 'k' differ"),
        ({"x": 1, "method": "krogh"}, ValueError, "one of 'linear', .* but is 'krogh'"),
        ({"x": 1, "method": "polynomial"}, ValueError, "order.* but is None"),
        ({"x": 1, "method": "polynomial", "kwargs": {"order": 6}}, ValueError, "5, but is 6"),
        ({"x": 1, "method": "quintic"}, ValueError, "needs 6 nodes, but 'x' has 4"),
        ({"x": 1, "k": 5, "method": "akima"}, ValueError, "takes one dimension"),
        ({"x": 1, "method": "cubic", "skipna": True}, ValueError, "skipna needs a linear"),
        ({"x": 1, "skipna": 2}, ValueError, "up to 1, but is 2"),
        ({"x": 1, "method_non_numeric": "linear"}, ValueError, "method_non_numeric must be"),
        ({"x": 1, "kwargs": {"fill": 0}}, ValueError, "but is 'fill'"),
        ({"x": 1, "kwargs": {"fill_value": "edge"}}, TypeError, "must be a number"),
        ({"x": [1, 4], "kwargs": {"bounds_error": True}}, ValueError, "above the range 0 to 3"),
        ({"x": 1, "period": 4}, TypeError, "period must be a mapping"),
        ({"x": 1, "period": {"lon": 4}}, ValueError, "period names 'lon'"),
        ({"x": 1, "period": {"x": 0}}, ValueError, "positive"),
        ({"x": 1, "period": {"x": 2}}, ValueError, "period of 'x' is shorter"),
        ({"x": 1, "period": {"x": np.timedelta64(4, "D")}}, TypeError, "must be a number"),
    ],
)
def test_bad_arguments(arguments, error, message):
    with pytest.raises(error, match=message):
        interp(xr.DataArray(np.ones((4, 2)), {"x": range(4), "k": [5, 6]}), **arguments)


def test_bad_objects():
    for obj, error, message in [
        (np.ones(3), TypeError, "not a ndarray"),
        (line([0, 1, 1], [1, 2, 3]), ValueError, "1 is repeated"),
        (line([-np.inf, -2, -1, 0, 2], [1, 2, 3, 4, 5]), ValueError, "'x' must be finite"),
        (line([], []), ValueError, "length 0"),
        (line(["a", "b"], [1, 2]), TypeError, "numbers or times"),
        (line(np.array([0, 9], "M8[s]"), [1, 2]), TypeError, "must be times"),
    ]:
        with pytest.raises(error, match=message):
            interp(obj, x=0.5)


@pytest.mark.skipif(not OCEAN.exists(), reason="needs the package ferret-datasets")
def test_the_ocean_from_its_file_keeps_every_valid_node():
    with xr.open_dataset(OCEAN, engine="scipy") as file:
        ocean = file.rename(YAXLEVITR="lat", XAXLEVITR="lon")
        finer = {"lat": np.arange(-89.5, 90, 0.5), "lon": np.arange(-179.5, 180, 0.5)}
        found = interp(ocean, finer, period={"lon": 360}).TEMP
        assert (found.dtype, found.attrs) == (np.float32, ocean.TEMP.attrs)
        assert_values(found[:, ::2, ::2], np.roll(ocean.TEMP.values, 200, axis=2))


def run(code):
    return subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=False)


def test_optional_packages_are_imported_only_when_used():
    done = run("""
import sys, knotwork
assert not {"xarray", "pandas", "dask", "cftime", "scipy"} & set(sys.modules)
sys.modules.update(dask=None, scipy=None, cftime=None)
import knotwork.xarray, xarray
for method in ("linear", "cubic", "akima"):
    print(knotwork.xarray.interp(xarray.DataArray([0, 2, 4, 6]), dim_0=1, method=method).item())
""")
    assert [float(word) for word in done.stdout.split()] == pytest.approx([2, 2, 2]), done.stderr


def test_without_xarray_the_error_names_the_extra():
    done = run("import sys; sys.modules['xarray'] = None; import knotwork.xarray")
    assert "pip install 'knotwork[xarray]'" in done.stderr


@pytest.mark.parametrize("dtype", [float, int])
def test_a_mask_within_a_quantity_is_a_hole(dtype):
    quantity = pytest.importorskip("pint").get_application_registry().Quantity
    values = np.ma.masked_equal(np.array([1, 3, -999, 5, 4], dtype), -999)
    data = xr.DataArray(quantity(values, "K"), {"x": ("x", range(5), {"units": "m"})}, "x")
    points = np.ma.array([0.5, 1.5, 3.5, 3.5], mask=[0, 0, 1, 0])
    found = interp(data, x=quantity(points, "m"))
    np.testing.assert_equal(found.data, [2, NAN, NAN, 4.5])


def test_a_no_data_value_that_overflows_a_spline_is_refused():
    values = np.ones((2, 99))
    values[:, 5] = NAN, np.finfo(float).min
    with pytest.raises(ValueError, match="overflows float64"):
        interp(xr.DataArray(values, dims=("y", "x")), x=[90.5], method="cubic")
