"""Axes and values as real tables have them: short, logarithmic, timed, complex and with holes."""

import datetime
import pickle

import numpy as np
import pytest
from scipy.interpolate import RegularGridInterpolator
from truth import assert_close, assert_same_bits, mesh, scipy_spline, uneven

import knotwork as kw

METHODS = [0, 1, 2, 3, 4, 5, "pchip"]
T = 18 * 10**17


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("single", [[5], kw.Uniform(5, 5, 1)])
def test_an_axis_of_one_node(xp, each_kernel, method, single):
    def check():
        values = xp.put(np.array([[10.0, 20]]))
        f = kw.Interpolator([single, [0, 2]], values, method=[method, 1], fill=-1)
        assert xp.get(f([[5, 0.5], [5.1, 0.5]])).tolist() == [12.5, -1]
        assert xp.get(f.value_and_gradient([5, 0.5])[1]).tolist() == [0, 5]
        f = kw.Interpolator([single, [0, 2]], values, method=[method, 1], outside="extend")
        assert xp.get(f([np.inf, 4])) == 30

    each_kernel(check)


@pytest.mark.parametrize("place", range(3))
def test_an_axis_of_one_node_among_cubic_ones(xp, each_kernel, rng, place):
    grid, values, points = [uneven(rng, 6), uneven(rng, 7)], rng.random((6, 7)), rng.random((99, 2))
    expected = scipy_spline(grid, values, 3)(points)
    grid.insert(place, [2.0])
    f = kw.Interpolator(grid, xp.put(np.expand_dims(values, place)), method="cubic")

    def check():
        value, gradient = f.value_and_gradient(xp.put(np.insert(points, place, 2, axis=1)))
        assert_close(xp.get(value), expected)
        assert not xp.get(gradient)[:, place].any()

    each_kernel(check)


@pytest.mark.parametrize("degree", [1, 2, 3, 5])
@pytest.mark.parametrize("ends", [(0.01, 1e3), (1e3, 0.01)])
def test_a_log_axis_interpolates_in_the_logarithm(xp, each_kernel, rng, degree, ends):
    p, nodes = np.polynomial.Polynomial(rng.random(degree + 1)), np.geomspace(*ends, 11)
    x = np.exp(rng.uniform(-1, 7, 100))
    u = np.log(x)
    d1, d2, d3 = (p.deriv(n)(u) for n in (1, 2, 3))
    expected = [p(u), d1 / x, (d2 - d1) / x**2, (d3 - 3 * d2 + 2 * d1) / x**3]

    def check():
        grid = [kw.Uniform(*ends, 11, log=True)]
        f = kw.Interpolator(grid, xp.put(p(np.log(nodes))), method=degree, outside="extend")
        for nu, truth in enumerate(expected):
            assert_close(xp.get(f(xp.put(x), nu)), truth, 1e-10)

    each_kernel(check)


def test_the_nodes_of_a_log_axis_are_exact_beside_holes(xp, each_kernel, rng):
    values = np.where(np.arange(301) % 2, np.nan, rng.random(301))
    f = kw.Interpolator([kw.Uniform(3e-7, 11, 301, log=True)], xp.put(values), fill=-1)

    def check():
        np.testing.assert_equal(xp.get(f(xp.put(np.geomspace(3e-7, 11, 301)))), values)
        assert xp.get(f([0, -1, np.inf])).tolist() == [-1, -1, -1]

    each_kernel(check)


@pytest.mark.parametrize("dtype", ["int64", "uint64"])
def test_integer_timestamps_keep_every_tick(xp, each_kernel, dtype):
    axis, x = np.array([T + 1, T + 1001], dtype), np.array([T + 101, T + 1, T, T + 1002], dtype)

    def check():
        f = kw.Interpolator([xp.put(axis)], xp.put(np.array([0.0, 10])), fill=-1)
        assert xp.get(f(xp.put(x))).tolist() == [1, 0, -1, -1]
        assert xp.get(f(T + 101)) == 1
        assert xp.get(kw.Plan([axis], xp.put(x), fill=-1)([0, 10])).tolist() == [1, 0, -1, -1]
        assert xp.get(kw.interp_along(x, axis, xp.put(np.array([0.0, 10]))))[0] == 1

    each_kernel(check)
    f = kw.Interpolator([axis, [0, 1]], xp.put(np.array([[0.0, 0], [10, 10]])), outside="error")
    assert xp.get(f.on_grid(x[:2], 0.5)).tolist() == [1, 0]
    with pytest.raises(ValueError, match=r"index \(2,\) is outside"):
        f((xp.put(x), 0.5))


def test_dates_as_an_axis(xp):
    axis = np.array([T, T + 1000], "datetime64[ns]")
    x = np.array([T + 100, "NaT"], "datetime64[ns]")
    f = kw.Interpolator([axis], xp.put(np.array([0.0, 10])))
    for g in (f, pickle.loads(pickle.dumps(f))):
        np.testing.assert_equal(xp.get(g(x)), [1, np.nan])
    assert xp.get(f(x[0], nu=1)) == 0.01
    np.testing.assert_equal(xp.get(kw.interp_along(x, axis, f.coefficients)), [1, np.nan])
    with pytest.raises(TypeError, match=r"axis of times must be times"):
        f(0.5)


def test_dates_in_other_units_and_forms(xp):
    months = np.array(["2024-01", "2024-02", "2024-03"], "datetime64[M]")
    values = xp.put(np.array([[0.0, 1], [31, 32], [60, 61]]))
    f = kw.Interpolator([months, [0, 1]], values)
    noon = np.datetime64("2024-02-10T12")
    for date in (noon, "2024-02-10T12:00", datetime.datetime(2024, 2, 10, 12), [noon]):
        assert xp.get(f((date, 0.25))) == pytest.approx(40.75, 1e-15)
    assert xp.get(f.on_grid([datetime.date(2024, 1, 3)], None))[0] == pytest.approx([2, 3], 1e-15)
    hours = np.array([0, 6, 12, 18], "timedelta64[h]")
    daily = kw.Interpolator([hours], xp.put(np.arange(4.0)), period=np.timedelta64(1, "D"))
    assert xp.get(daily(datetime.timedelta(hours=45))) == 1.5


@pytest.mark.parametrize("method", [0, 1, 3])
def test_complex_values_are_two_real_tables(xp, each_kernel, rng, method):
    grid, parts = [uneven(rng, 5), uneven(rng, 6)], rng.random((2, 5, 6))
    points, options = xp.put(rng.uniform(-0.2, 1, (50, 2))), {"method": method, "period": [2, None]}
    real, imaginary = (
        xp.get(kw.Interpolator(grid, xp.put(part), fill=fill, **options)(points))
        for part, fill in zip(parts, (3, 4), strict=True)
    )
    f = kw.Interpolator(grid, xp.put(parts[0] + 1j * parts[1]), fill=3 + 4j, **options)
    each_kernel(lambda: assert_close(xp.get(f(points)), real + 1j * imaginary))


@pytest.mark.parametrize("least", [True, 0, 0.5, 1])
@pytest.mark.parametrize("rank", [1, 2, 3, 5])
@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_skipna_renormalises_once(xp, each_kernel, rng, rank, least, dtype):
    grid, points = [uneven(rng, 5) for _ in range(rank)], rng.random((300, rank))
    values = rng.random((5,) * rank).astype(dtype)
    valid = rng.random(values.shape) < 0.6
    total, weight, lost = (
        RegularGridInterpolator(grid, table.astype(float))(points)
        for table in (values * valid, valid, ~valid)
    )
    enough = lost == 0 if least is not True and least == 1 else weight > (least == 0.5) * 0.5
    expected = total / np.where(enough, weight, np.nan)
    holed = np.where(valid, values, np.nan)
    f = kw.Interpolator(grid, xp.put(holed), skipna=least)

    def check():
        assert_close(xp.get(f(tuple(map(xp.put, points.T)))), expected, 99 * np.finfo(dtype).eps)
        nodes = np.moveaxis(mesh(*grid), -1, 0)
        np.testing.assert_equal(xp.get(f(tuple(map(xp.put, nodes)))), holed)

    each_kernel(check)


def test_skipna_keeps_a_node_beside_infinity(xp, each_kernel):
    values = np.array([-0.0, np.inf, 2, np.nan, 4])
    f = kw.Interpolator([range(5)], xp.put(values), skipna=True)
    expected = np.array([-0.0, np.inf, 2, 2, 4])
    each_kernel(lambda: assert_same_bits(xp.get(f([0, 0.5, 2, 2.5, 3.5])), expected))


def test_a_pickle_keeps_the_options_of_a_table(xp, rng):
    values = rng.random((4, 5))
    values[1, 2] = np.nan
    grid = [kw.Uniform(1, 8, 4, log=True), [300, 200, 100, 50, 0]]
    f = kw.Interpolator(grid, xp.put(values), method=[0, 1], period=[None, 360], skipna=0.3, fill=7)
    points = xp.put(rng.uniform([0, -400], [9, 400], (200, 2)))
    assert_same_bits(xp.get(pickle.loads(pickle.dumps(f))(points)), xp.get(f(points)))


@pytest.mark.parametrize(
    ("axis", "options", "error", "message"),
    [
        ([0, 1, 2], {"period": 1.5}, ValueError, "axis 1: a period of 1.5 is shorter than the"),
        ([0, 1, 2], {"period": [None, 0]}, ValueError, "axis 1: a period must be positive"),
        ([0, 1, 2], {"period": [None, np.inf]}, ValueError, "axis 1: a period must be positive"),
        ([0, 1, 2], {"period": [3, 3, 3]}, ValueError, "period must be one value or one for"),
        ([0, 1, 2], {"period": "day"}, TypeError, "a period must be a number"),
        ([0, 1, 2], {"skipna": True, "method": [1, 2]}, ValueError, "axis 1 is neither"),
        ([0, 1, 2], {"skipna": 1.5}, ValueError, "from 0 to 1, but is 1.5"),
        ([0, 1, 2], {"method": 6}, ValueError, "method must be one of"),
        ([0, 1, 2], {"fill": 1j}, TypeError, "fill must be a real number"),
        ([0, 1, 2, 3], {}, ValueError, "does not match grid axis 1"),
        (kw.Uniform(0, 1, 3, log=True), {}, ValueError, "axis 1: .* log axis must be positive"),
        (kw.Uniform(1, 2, 3, log=True), {"period": 9}, ValueError, "cannot have a period"),
        (np.array([0, "NaT", 2], "datetime64[s]"), {}, ValueError, "axis 1: nodes must be finite"),
    ],
)
def test_bad_tables(xp, axis, options, error, message):
    with pytest.raises(error, match=message):
        kw.Interpolator([[0, 1], axis], xp.put(np.ones((2, 3))), **options)


def test_what_pchip_refuses(xp):
    with pytest.raises(ValueError, match=r"index \(1,\) is nan"):
        kw.Interpolator([range(3)], xp.put(np.array([1, np.nan, 2])), method="pchip")
    with pytest.raises(TypeError, match="pchip must hold real numbers"):
        kw.Interpolator([range(3)], xp.put(np.ones(3, complex)), method="pchip")
    with pytest.raises(ValueError, match="add up to at most 2, but these give 3"):
        kw.Interpolator([range(3)], xp.put(np.ones(3)), method="pchip")(1, nu=3)


@pytest.mark.parametrize(("dtype", "tolerance"), [("float64", 1e-6), ("float32", 1e-3)])
@pytest.mark.parametrize("step", [0.05, 0.1, 1 / 3, 0.4])
def test_a_closed_period_that_arange_rounded(xp, step, dtype, tolerance):
    x = np.arange(-180, 180 + step / 2, step).astype(dtype)
    values, points = np.sin(np.radians(x.astype("float32"))), np.linspace(-400, 400, 5001)
    f = kw.Interpolator([x], xp.put(values.astype(float)), method="cubic", period=360)
    assert_close(xp.get(f(xp.put(points))), np.sin(np.radians(points)), tolerance)


def test_rounding_neither_opens_nor_closes_a_seam(xp):
    x = np.linspace(0, 2 * np.pi, 33)
    f = kw.Interpolator([x], xp.put(np.sin(x)), method="cubic", period=np.float32(2 * np.pi))
    assert xp.get(f(0.1)) == pytest.approx(np.sin(0.1), abs=1e-5)
    coarse = kw.Interpolator(
        [np.arange(360, dtype="float16")], xp.put(np.arange(360.0)), period=360
    )
    assert xp.get(coarse(359.5)) == 179.5


def test_times_as_people_hold_them(xp):
    def dates(*texts):
        return np.array(texts, "datetime64")

    axis = np.array([datetime.datetime(2000, 1, day) for day in (1, 3)])
    f = kw.Interpolator([axis], xp.put(np.array([0.0, 2])))
    masked = np.ma.array(dates("2000-01-02", "2000-01-02"), mask=[0, 1])
    np.testing.assert_equal(xp.get(f(masked)), [1, np.nan])
    assert xp.get(f([dates("2000-01-02"), dates("2000-01-02T12")])).tolist() == [[1], [1.5]]
    assert xp.get(f([[np.datetime64("2000-01-02")]])).tolist() == [[1]]
    assert f([]).shape == (0,)
    plan = kw.Plan([axis], masked).to(f.device)
    np.testing.assert_equal(xp.get(plan(f.coefficients)), [1, np.nan])
    for axis_unit, unit in (("D", "ns"), ("ns", "D")):
        centuries = dates("1700-01-01", "2100-01-01").astype(f"datetime64[{axis_unit}]")
        g = kw.Interpolator([centuries], xp.put(np.array([0.0, 146_097])), outside="clamp")
        assert xp.get(g(np.datetime64("2099-12-31", unit))) == pytest.approx(146_096, 1e-14)
    assert xp.get(g("2500-01-01")) == 146_097


def test_the_times_of_pandas_keep_their_nanoseconds():
    pd = pytest.importorskip("pandas")
    f = kw.Interpolator(
        [[pd.Timestamp(T), pd.Timestamp(T + 1000)]], [0, 10], period=pd.Timedelta(1500)
    )
    assert f(pd.Timestamp(T + 100)) == 1
    np.testing.assert_equal(f(np.array([pd.Timestamp(T + 1250), pd.NaT])), [5, np.nan])


def test_a_period_of_months_is_refused():
    months = np.arange("2000-01", "2001-01", dtype="M8[M]")
    with pytest.raises(ValueError, match="Interpolator: months and years vary in length"):
        kw.Interpolator([months], np.arange(12), period=np.timedelta64(12, "M"))


def test_a_period_is_kept_as_a_plain_number():
    period = np.array(4.0)
    plan = kw.Plan([[0, 1, 2]], [3], period=period)
    period += 4
    assert plan.to("cpu")([0, 1, 2]) == plan([0, 1, 2]) == 1


def test_a_bfloat16_axis_keeps_its_reach():
    torch = pytest.importorskip("torch")
    grid = [torch.tensor([0.1, 0.4, 0.7], dtype=torch.bfloat16)]
    f = kw.Interpolator(grid, [1, 2, 3])
    assert f(0.7) == pickle.loads(pickle.dumps(f))(0.7) == kw.Plan(grid, 0.7)([1, 2, 3]) == 3
    assert "3 nodes" in repr(f)


def test_a_nearest_table_has_no_slope_even_at_a_hole(xp, each_kernel):
    f = kw.Interpolator([[0, 1]], xp.put(np.array([np.nan, np.inf])), method="nearest")
    each_kernel(lambda: np.testing.assert_equal(xp.get(f.value_and_gradient([0, 1])[1]), 0))


@pytest.mark.parametrize("method", [2, 3, 5])
def test_a_closing_node_must_repeat_the_first(xp, method):
    grid, options = [np.arange(7)], {"method": method, "period": 6}
    closed, gaping = (xp(np.array([0.0, 1, 2, 3, 2, 1, last])) for last in (1e-15, 100))
    expected = xp.numpy(kw.Interpolator(grid, closed, **options)(5.5))
    for call in (
        lambda: kw.Interpolator(grid, gaping, **options),
        lambda: kw.Plan(grid, xp([5.5]), **options)(gaping),
    ):
        with pytest.raises(ValueError, match="last values must repeat its first"):
            call()
    with pytest.raises(ValueError, match="last values must repeat its first"):
        kw.Interpolator(grid, xp(280 + np.arange(7, dtype=np.float16)), **options)
    assert xp.numpy(kw.Interpolator(grid, gaping, check=False, **options)(5.5)) == expected
