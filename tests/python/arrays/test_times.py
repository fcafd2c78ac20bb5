"""Time zones, mixed units and overflow, in every call that takes times."""

import copy
import datetime
import pickle
import warnings

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import knotwork as kw
from knotwork.scipy.interpolate import RegularGridInterpolator

pd = pytest.importorskip("pandas")
xr = pytest.importorskip("xarray")

from knotwork.xarray import interp  # noqa: E402

pytestmark = pytest.mark.filterwarnings("error")

# The clocks go forward in between, so this day has 23 hours.
ZONED = pd.date_range("2024-03-10", periods=2, freq="D", tz="America/New_York")
NAIVE = ZONED.tz_localize(None)
NOON = pd.Timestamp("2024-03-10T12", tz="America/New_York")
HOURS = np.array([0.0, 23])
FAR, FINE = np.datetime64("2500-01-01"), np.datetime64("2000-01-01T00:00:00.000000001")


def reopened(thing):
    data = pickle.dumps(copy.deepcopy(thing))
    assert b"pandas" not in data
    return pickle.loads(data)


CALLS = {
    "Interpolator": lambda x, t: kw.Interpolator([x], HOURS)(t),
    "pickle": lambda x, t: reopened(kw.Interpolator([x], HOURS))(t),
    "on_grid": lambda x, t: kw.Interpolator([x], HOURS).on_grid(t),
    "Plan": lambda x, t: reopened(kw.Plan([x], t))(HOURS),
    "interp_along": lambda x, t: kw.interp_along(t, x, HOURS),
    "RegularGridInterpolator": lambda x, t: reopened(
        RegularGridInterpolator([x[::-1], [0, 1]], HOURS[::-1, None] + [0, 1], bounds_error=False)
    )((t, 0)),
    "interp": lambda x, t: interp(xr.DataArray(HOURS, {"t": x}, "t"), t=t).values,
}


@pytest.fixture(params=CALLS)
def call(request):
    return CALLS[request.param]


@pytest.mark.parametrize(
    "axis", [ZONED, ZONED.as_unit("ns"), list(ZONED), ZONED.to_pydatetime()], ids=type
)
def test_zoned_times_are_instants(call, axis):
    index = pd.DatetimeIndex([NOON])
    for noon in [
        NOON,
        NOON.to_pydatetime(),
        [NOON.tz_convert("Asia/Tokyo"), NOON.to_pydatetime()],
        index,
        pd.Series(index),
        "2024-03-10T16Z",
        "2024-03-10 12:00:00.000-04:00",
        np.array(["2024-03-10T21:30+0530", "2024-03-10T17+01"]),
        pd.Series(["2024-03-10T16:00Z"]),
    ]:
        assert_allclose(call(axis, noon), 11, 1e-15)
    assert_allclose(call(axis, "2024-03-10T21+05:30"), 10.5, 1e-15)
    assert_allclose(call(axis, [pd.NaT, NOON]), [np.nan, 11], 1e-15)
    assert np.isnan(call(axis, np.datetime64("NaT", "s")))


def test_zoned_and_naive_times_do_not_meet(call):
    naive = NOON.tz_localize(None)
    for axis, points in [
        (ZONED, [naive, naive.to_pydatetime(), naive.asm8, naive.date(), NAIVE, "2024-03-10T12"]),
        (NAIVE, [NOON, NOON.to_pydatetime(), ZONED, pd.Series(ZONED), "2024-03-10T12Z"]),
        (ZONED, [[NOON, naive], ["2024-03-10T12Z", "2024-03-10T12"]]),
        ([NOON, NAIVE[1]], [NOON]),
    ]:
        for point in points:
            with pytest.raises(TypeError, match="no time zone"):
                call(axis, point)


def test_a_list_of_several_units_is_right_or_refused(call):
    axis = np.array(["2000-01-01", "2500-01-01"], "M8[s]")
    for points in [FAR, FINE], [str(FAR), str(FINE)], [FINE.astype(FAR.dtype), FAR, FINE]:
        with pytest.raises(ValueError, match=r"datetime64\[ns\] cannot hold 2500-01-01"):
            call(axis, points)
    with pytest.raises(ValueError, match="cannot hold '2500"):
        call(axis, "2500-01-01T00:00:00.000000001")
    for points in [FAR, np.datetime64("NaT", "ns")], ["2500-01-01T00:00:00.000000000", "NaT"]:
        assert_allclose(call(axis, points), [23, np.nan], 1e-15)
    assert_allclose(call(axis, [FAR, FINE.astype("M8[us]")]), [23, 0], 1e-15)


def test_an_axis_of_several_units_is_refused():
    with pytest.raises(ValueError, match="cannot hold 2500-01-01"):
        kw.Interpolator([[FINE, FAR]], HOURS)


def test_times_that_cannot_be_compared():
    f = kw.Interpolator([np.array([0, 3], "m8[M]")], [0, 3])
    assert f(np.timedelta64(1, "M")) == pytest.approx(1, 1e-15)
    with warnings.catch_warnings(action="ignore"):  # NumPy 2.5 deprecates it
        unitless = np.timedelta64(1)
    for point in np.timedelta64(30, "D"), unitless, FAR, [np.timedelta64(1, "M"), 2]:
        with pytest.raises(TypeError, match=r"Interpolator: coordinates .* must be times"):
            f(point)
    with pytest.raises(ValueError, match="text must be a date like"):
        kw.Interpolator([NAIVE], HOURS)("20240310")
    with pytest.raises(ValueError, match="cannot hold"):
        kw.Interpolator([NAIVE - NAIVE[0]], HOURS)(datetime.timedelta.max)


def test_the_whole_reach_of_nanoseconds():
    first, last = pd.Timestamp.min, pd.Timestamp.max
    assert kw.Interpolator([[first, last]], [-1, 1])("1970-01-01") == pytest.approx(0, abs=1e-15)
    axis = np.array(["2000-01-01", "2000-01-03"], "M8[ns]")
    f = kw.Interpolator([axis], [0, 2], period=np.timedelta64(146_097, "D"))
    assert f("2400-01-02") == pytest.approx(1, 1e-10)


def test_masked_times_give_nan(call):
    masked = np.ma.array(NAIVE.values, mask=[1, 0])
    for points in masked, [np.ma.masked, NAIVE[1]]:
        assert_array_equal(call(NAIVE, points), [np.nan, 23])


def test_masked_times_within_lists_and_chunks():
    da = pytest.importorskip("dask.array")
    masked, f = np.ma.array(NAIVE.values, mask=[1, 0]), kw.Interpolator([NAIVE], HOURS)
    assert_array_equal(f([masked, masked]), [[np.nan, 23]] * 2)
    for function in f, f.on_grid:
        assert_array_equal(function(da.from_array(masked, 1)), [np.nan, 23])


def test_zoned_times_beside_lazy_points():
    da = pytest.importorskip("dask.array")
    f = kw.Interpolator([ZONED, [0, 1]], HOURS[:, None] + [0, 1])
    for times in ZONED, list(ZONED), [str(time) for time in ZONED]:
        assert_array_equal(f((times, da.ones(2, chunks=1))), [1, 24])
    with pytest.raises(TypeError, match="no time zone"):
        f((NAIVE, da.ones(2, chunks=1))).compute()


def test_results_keep_their_zone():
    data = xr.Dataset({"seen": ("t", ZONED.tz_convert("UTC"))}, {"t": ZONED})
    for target in [NOON], pd.DatetimeIndex([NOON]), ["2024-03-10T16Z"]:
        found = interp(data, t=target)
        assert found.indexes["t"].tolist() == list(found.seen.data) == [NOON]
        assert (str(found.t.dtype.tz), str(found.seen.dtype.tz)) == ("America/New_York", "UTC")
    assert interp(data, t=NOON).seen.item() == NOON
    assert interp(data, t=data.t).seen.equals(data.seen)


@pytest.mark.parametrize("kind", "Mm")
@pytest.mark.parametrize("method", ["linear", "cubic"])
def test_time_data_that_overflows_gives_nat(kind, method):
    ticks = [-(2**63) + 2**40 * n for n in (1, 2, 3, 4)]
    data = xr.DataArray(np.array(ticks).astype(f"{kind}8[ns]"), dims="x")
    x = [-2, -1, 0, 2**24 + 2**22, 1e30, np.inf]
    found = interp(data, x=x, method=method, kwargs={"fill_value": "extrapolate"}).values
    assert np.isnat(found[[0, 1, 4, 5]]).all()
    assert found[2] == data.values[0]
    if method == "linear":
        assert np.isnat(found[3])
        last = interp(data, x=2**24 - 2, kwargs={"fill_value": "extrapolate"})
        assert last.values.astype(int) == 2**63 - 2**40


def test_dates_extrapolated_beyond_2262():
    data = xr.DataArray(np.array(["2000", "2100"], "M8[ns]"), dims="x")
    found = interp(data, x=[2, 3], kwargs={"fill_value": "extrapolate"})
    assert_array_equal(found, np.array(["2200-01-02", "NaT"], "M8[ns]"))


@pytest.mark.parametrize("make", [kw.Interpolator, RegularGridInterpolator])
def test_rows_keep_the_unit_and_the_zone_of_each_time(make):
    days = np.array(["2400-01-01", "2600-01-01"], "M8[D]")
    ticks = FINE + np.array([0, 1], "m8[ns]")
    f = make([days, ticks], [[0.0, 10], [2, 12]])
    assert_allclose(f([[FAR, ticks[1]]]), [11], rtol=1e-5)
    assert_allclose(make([ZONED, [0, 1]], HOURS[:, None] + [0, 1])([[NOON, 0.5]]), [11.5])


def test_a_single_date_overflows_quietly():
    data = xr.DataArray(np.array(["2000", "2100"], "M8[ns]"), dims="x")
    assert np.isnat(interp(data, x=3, kwargs={"fill_value": "extrapolate"}).values)


def test_a_pickle_of_format_1_takes_dates_with_a_zone_or_without():
    in_utc = ZONED.tz_convert(None).to_numpy()
    for f in kw.Interpolator([in_utc], HOURS), RegularGridInterpolator([in_utc], HOURS):
        old = object.__new__(type(f))
        old.__setstate__(f.__getstate__() | {"format": 1})
        for each in old, pickle.loads(pickle.dumps(old)):
            assert each((ZONED[1:],)) == each((in_utc[1:],)) == 23


@pytest.mark.parametrize("hold", [list, lambda rows: pd.DataFrame(rows)], ids=["list", "frame"])
def test_integer_timestamps_keep_their_ticks_beside_floats(hold):
    ticks = 1_704_067_200_000_000_000 + 1000 * np.arange(5)
    grid, values = [ticks, [0, 1]], np.arange(5.0)[:, None] + [0, 20]
    rows = [[int(ticks[1]) + 100, 0.5], [int(ticks[3]) + 1, 0.25]]
    f, expected = kw.Interpolator(grid, values), [11.1, 8.001]
    assert_allclose(f(hold(rows)), expected, 1e-14)
    assert_allclose(f.value_and_gradient(hold(rows))[0], expected, 1e-14)
    assert_allclose(kw.Plan(grid, hold(rows))(values), expected, 1e-14)
    table = RegularGridInterpolator(grid, values)
    assert_allclose(table(hold(rows)), expected, 1e-14)
    assert_allclose(f(rows[0]), 11.1, 1e-14)
    assert (f(rows[0]).shape, table(rows[0]).shape) == ((), (1,))
