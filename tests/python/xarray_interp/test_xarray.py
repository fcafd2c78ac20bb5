"""`knotwork.xarray.interp` gives what xarray's own `interp` does."""

import datetime

import numpy as np
import pytest
from truth import uneven

xr = pytest.importorskip("xarray")
pd = pytest.importorskip("pandas")

from knotwork.xarray import interp  # noqa: E402


def along(dims, data, **coords):
    return xr.DataArray(data, coords, dims, attrs={"role": "target"})


P, Q = np.array([0.1, 0.95, 0.5, 1.2, 0.33]), np.array([0.7, 0.2, -0.1, 0.4, 0.61])
ONE_AXIS = {
    "scalar": {"y": 0.3},
    "list": {"z": [0.9, 0.1, 1.5, 0.4]},
    "new dimension": {"x": along("p", P, p=list("abcde"), note=("p", Q))},
    "another's name": {"y": ("y2", P)},
    "2-d": {"y": along(("p", "q"), np.outer(P, Q))},
    "shared": {"z": along("x", np.linspace(-0.1, 0.9, 9))},
    "shared and new": {"z": along(("x", "p", "y"), np.linspace(0, 1.1, 144).reshape(9, 2, 8))},
}
SEVERAL_AXES = {
    "outer": {"x": P, "y": Q[:3]},
    "outer, apart": {"z": Q, "x": P[:2]},
    "scalars": {"x": 0.3, "y": 0.6, "z": 0.2},
    "pointwise": {"z": along("p", P), "x": along("p", Q)},
    "many points": {"x": ("p", np.linspace(0, 1, 99)), "y": ("p", np.linspace(1.1, 0, 99))},
    "curvilinear": {"x": along(("i", "j"), np.outer(P, Q)), "y": along("j", P)},
    "mixed": {"z": Q[:2], "y": along("p", P), "x": along("p", Q)},
    "mixed, between": {"y": along("p", P), "z": Q[:3], "x": along("p", Q)},
    "mixed, scalar": {"y": along("p", P), "x": along("p", Q), "z": 0.5},
    "shared": {"x": along("z", np.linspace(0, 1, 7)), "y": along(("p", "z"), np.eye(7)[:2] / 3)},
}
METHODS = ["linear", "nearest", "zero", "slinear", "quadratic", "cubic", "quintic", "pchip"]


@pytest.fixture
def field(rng):
    """Its axes ascend, descend and are shuffled."""
    coords = {
        "z": ("z", uneven(rng, 7), {"units": "m"}),
        "y": np.linspace(1, 0, 8),
        "x": rng.permutation(uneven(rng, 9)),
        "area": (("y", "x"), rng.random((8, 9)), {"units": "m2"}),
        "run": 3,
    }
    return xr.DataArray(rng.random((7, 8, 9)), coords, tuple("zyx"), "heat", {"units": "K"})


def assert_as_xarray(obj, *arguments, tolerance=1e-12, **keywords):
    found, expected = interp(obj, *arguments, **keywords), obj.interp(*arguments, **keywords)
    xr.testing.assert_allclose(found, expected, rtol=tolerance, atol=tolerance)
    assert isinstance(obj, xr.Dataset) or found.name == expected.name
    assert found.attrs == expected.attrs
    # xarray loses some indexes of a Dataset that has non-numeric variables.
    assert set(found.xindexes) == set(expected.xindexes) | set(obj.xindexes) & set(expected.dims)
    both = [x if isinstance(x, xr.Dataset) else x.to_dataset(name="it") for x in (found, expected)]
    for name, theirs in both[1].variables.items():
        assert (both[0][name].dtype, both[0][name].attrs) == (theirs.dtype, theirs.attrs), name
    return found


@pytest.mark.parametrize("method", [*METHODS, "akima", "makima"])
@pytest.mark.parametrize("case", ONE_AXIS)
def test_one_axis(field, case, method):
    assert_as_xarray(field, ONE_AXIS[case], method)


@pytest.mark.parametrize("method", [*METHODS, "akima", "makima"])
def test_an_empty_target(xp, field, method):
    found = interp(field.copy(data=xp.put(field.values)), y=np.empty(0), method=method)
    expected = field.interp(y=[0.5], method=method).isel(y=slice(0))  # xarray 2026.9 refuses none
    xr.testing.assert_identical(found.copy(data=xp.numpy(found.data)), expected)


@pytest.mark.parametrize("method", ["linear", "nearest", "pchip"])
@pytest.mark.parametrize("case", SEVERAL_AXES)
def test_several_axes(field, case, method):
    assert_as_xarray(field, SEVERAL_AXES[case], method)


@pytest.mark.parametrize("method", ["zero", "slinear", "quadratic", "cubic", "quintic"])
@pytest.mark.parametrize("case", SEVERAL_AXES)
def test_splines_of_several_axes_are_xarrays_of_one_at_a_time(field, case, method):
    """xarray's own N-d splines come from an iterative solver, and are not exact."""
    targets, expected = SEVERAL_AXES[case], field.drop_vars("area")
    kwargs = {"fill_value": "extrapolate"}  # a NaN from one step would spoil SciPy's next
    found = interp(expected, targets, method, kwargs=kwargs)
    for dim, target in targets.items():
        expected = expected.interp({dim: target}, method, kwargs=kwargs)
    expected = expected.transpose(*found.dims, transpose_coords=False)
    xr.testing.assert_allclose(found, expected, rtol=1e-11, atol=1e-11)
    assert found.dims == field.interp(targets).dims


@pytest.mark.parametrize("order", range(6))
def test_polynomial(field, order):
    assert_as_xarray(field, x=P, method="polynomial", kwargs={"order": order})


@pytest.mark.parametrize("method", ["linear", "nearest"])
@pytest.mark.parametrize("fill", ["extrapolate", None, -7, (-1, -2)], ids=str)
@pytest.mark.parametrize("targets", [{"x": P - 0.2}, {"y": Q, "z": P}], ids=["one", "outer"])
def test_fill_value(field, targets, fill, method):
    assert_as_xarray(field, targets, method, kwargs={"fill_value": fill})


@pytest.mark.parametrize("fill", [None, -7], ids=str)
@pytest.mark.parametrize("case", ["pointwise", "mixed", "mixed, between"])
def test_fill_value_of_pointwise_targets(field, case, fill):
    assert_as_xarray(field.drop_vars("area"), SEVERAL_AXES[case], kwargs={"fill_value": fill})


@pytest.mark.parametrize("method", ["zero", "cubic", "pchip", "akima"])
def test_splines_extrapolate(field, method):
    is_hermite = method in ("pchip", "akima")
    kwargs = {"extrapolate": True} if is_hermite else {"fill_value": "extrapolate"}
    assert assert_as_xarray(field, x=[-0.1, 1.1], method=method, kwargs=kwargs).notnull().all()


@pytest.mark.parametrize("step", [1, 0.1, -0.1])
def test_nearest_ties_even_where_rounding_decides_them(step):
    line = xr.DataArray(np.arange(200.0), {"x": np.arange(-50, 150) * step})
    halves = np.arange(-99, 298) * (step / 2)
    assert_as_xarray(line, x=halves, method="nearest", tolerance=0)
    plane = line * 1000 + line.rename(x="y")
    assert_as_xarray(plane, x=("p", halves), y=("p", halves[::-1]), method="nearest", tolerance=0)


@pytest.mark.parametrize("method", ["linear", "nearest", "cubic"])
@pytest.mark.parametrize("dtype", ["u1", "i2", "i8", ">i4", "f4", "c8", "c16"])
def test_dtypes(field, dtype, method):
    values = 100 * field * (1 + 2j if dtype[0] == "c" else 1)
    tolerance = 1e-4 if dtype in ("f4", "c8") else 1e-12  # of values near 100
    given = values.astype(dtype)
    found, expected = interp(given, x=P, method=method), given.interp(x=P, method=method)
    xr.testing.assert_allclose(found, expected, rtol=tolerance, atol=tolerance)
    # xarray 2026.9 widens them all.
    assert found.dtype == (dtype if given.dtype.kind in "fc" else float)


def test_big_endian_floats_keep_their_width(field):
    swapped = field.astype(">f4").assign_coords(z=field.z.astype(">f8"))
    found = interp(swapped, z=P.astype(">f8"))
    assert found.dtype == np.float32
    np.testing.assert_array_equal(found, interp(field.astype("f4"), z=P))


def test_a_dimension_with_no_coordinate_counts_from_zero(field):
    assert_as_xarray(field.drop_vars("x"), x=[0.5, 8, 9])


def test_dimensions_named_like_arguments():
    cube = xr.DataArray(np.arange(8.0).reshape(2, 2, 2), dims=("method", "period", "obj"))
    assert_as_xarray(cube, {"method": [0.5], "period": 0.25}, assume_sorted=True)
    assert interp(cube, obj=0.5)[0, 0] == 0.5


def test_the_grid_of_another_object(field):
    other = field.isel(x=[1, 3], y=[0, 2]).assign_coords(x=[0.25, 0.5]).drop_vars("area")
    assert_as_xarray(field, x=other.x, y=other.y)
    assert_as_xarray(field, z=field.z + 0.01)


def test_other_indexes_are_kept(field):
    stacked = assert_as_xarray(field.stack(cell=["y", "x"]), z=P)
    np.testing.assert_array_equal(stacked.sel(y=1.0), interp(field, z=P).sel(y=1.0))


@pytest.fixture
def dataset(field):
    variables = {
        "heat": field,
        "depth": field.isel(z=0, drop=True).astype("f4"),
        "profile": ("z", np.arange(7)),
        "name": ("z", list("abcdefg"), {"language": "en"}),
        "wet": (("z", "x"), field.values[:, 0] > 0.5),
        "visited": ("z", np.datetime64("2020-01-01", "s") + (np.arange(7) ** 4).astype("m8[s]")),
        "title": "a survey",
    }
    return xr.Dataset(variables, attrs={"source": "noise"})


@pytest.mark.parametrize("rule", ["nearest", "ffill", "pad", "bfill", "backfill"])
@pytest.mark.parametrize("z", [[0.2, 0, 1, 0.7], [-1, 0.5, 2]], ids=["inside", "outside"])
def test_datasets(dataset, z, rule):
    assert_as_xarray(dataset, z=z, method_non_numeric=rule)

    # Under pandas 2, xarray gives the last label to a target that is NaN.
    moving = dataset[[name for name in dataset if "z" in dataset[name].dims]]
    found = interp(moving, z=[np.nan, *z], method_non_numeric=rule)
    expected = moving.interp(z=z, method_non_numeric=rule)
    for name in moving:
        assert found[name].isel(z=0).isnull().all(), name
    xr.testing.assert_allclose(found.isel(z=slice(1, None)), expected, rtol=1e-12, atol=1e-12)


def test_a_dataset_at_points(dataset):
    numeric = dataset.drop_vars(["name", "wet", "depth"])
    assert_as_xarray(numeric, SEVERAL_AXES["pointwise"])
    assert_as_xarray(numeric, ONE_AXIS["shared"])


def test_the_result_shares_nothing_that_can_be_written(dataset):
    before = dataset.copy(deep=True)
    for variable in interp(dataset, y=dataset.y.values).variables.values():
        variable.attrs["touched"] = True
        if variable.dtype.kind in "if" and not isinstance(variable, xr.IndexVariable):
            variable.values[...] = 0
    interp(dataset.heat, y=0.5).z.attrs["touched"] = True
    xr.testing.assert_identical(dataset, before)


DATES = {
    "text": "2000-01-02T12:30",
    "texts": ["2000-01-02", "2000-01-03 06:00", "2001-01-01"],
    "Timestamp": pd.Timestamp("2000-01-02 12:00"),
    "datetime": datetime.datetime(2000, 1, 2, 18),
    "index": pd.date_range("2000-01-01", periods=7, freq="9h"),
    "NaT": np.array(["NaT", "2000-01-02"], "M8[D]"),
    "DataArray": along("p", np.array(["2000-01-03T01", "2000-01-01T07"], "M8[ms]")),
}


@pytest.mark.parametrize("unit", ["s", "ms", "us"])
@pytest.mark.parametrize("case", DATES)
def test_dates(case, unit):
    """xarray 2026.9 gives NaN for a target in a finer unit than the coordinates'."""
    days = np.array(["2000-01-01", "2000-01-02", "2000-01-04", "2000-01-05"], "M8[ns]")
    line = xr.DataArray([0.0, 4, 5, 9], {"time": days})
    expected = assert_as_xarray(line, time=DATES[case])
    found = interp(line.assign_coords(time=days.astype(f"M8[{unit}]")), time=DATES[case])
    xr.testing.assert_allclose(found, expected, rtol=1e-12, atol=1e-12)
    assert found.time.dtype == expected.time.dtype


@pytest.mark.parametrize("method", ["linear", "nearest", "zero", "cubic"])
def test_durations(method):
    line = xr.DataArray([0.0, 4, 5, 9], {"lead": pd.to_timedelta([6, 3, 1, 0], "h")})
    assert_as_xarray(line, lead=pd.to_timedelta([30, 100, 400], "min"), method=method)


@pytest.mark.parametrize("calendar", ["360_day", "noleap", "julian"])
def test_cftime(calendar):
    pytest.importorskip("cftime")
    days = xr.date_range("2000-02-27", periods=5, calendar=calendar, use_cftime=True)
    line = xr.DataArray([0.0, 4, 5, 9, 7], {"time": days})
    for target in ("2000-03-01T06", ["2000-02-28T12", "2001-01-01"], days.shift(5, "h")):
        assert_as_xarray(line, time=target)
    week = {"time": datetime.timedelta(7)}
    assert interp(line, time=days[0] - datetime.timedelta(1.5), period=week) == 3.5
    with pytest.raises(TypeError, match=f"dates of the {calendar} calendar"):
        interp(line, time=np.datetime64("2000-03-01"))


def test_a_gpu_array_stays_there(cupy, field):
    on_gpu = field.copy(data=cupy.asarray(field.values))
    cases = [(t, m) for t in ONE_AXIS.values() for m in ("linear", "zero", "cubic", "akima")]
    cases += [(t, m) for t in SEVERAL_AXES.values() for m in ("linear", "nearest", "pchip")]
    for targets, method in cases:
        found = interp(on_gpu, targets, method, kwargs={"fill_value": -1})
        assert isinstance(found.data, cupy.ndarray)
        expected = interp(field, targets, method, kwargs={"fill_value": -1})
        xr.testing.assert_allclose(found.copy(data=found.data.get()), expected, 1e-12, 1e-12)


@pytest.mark.parametrize("method", ["linear", "nearest", "zero"])
def test_targets_on_the_device_of_the_data(xp, field, method):
    data = xr.Dataset({"heat": field.astype("f4"), "wet": field > 0.5})
    moved = data.copy(data={name: xp.put(item.values) for name, item in data.items()})
    found = interp(
        moved, x=along("p", xp.put(P)), y=along("p", xp.put(Q)), z=xp.put(Q), method=method
    )
    expected = interp(data, x=along("p", P), y=along("p", Q), z=Q, method=method)
    np.testing.assert_allclose(xp.numpy(found.heat.data), expected.heat, atol=1e-6)
    np.testing.assert_array_equal(xp.numpy(found.wet.data), expected.wet)
    np.testing.assert_allclose(found.area, expected.area, atol=1e-12)
