"""`integrate`, and the facts of a grid."""

import pickle
from datetime import UTC, datetime

import numpy as np
import pytest
from scipy.integrate import quad
from scipy.interpolate import PchipInterpolator, RectBivariateSpline
from truth import assert_close, uneven

import knotwork as kw


@pytest.mark.parametrize("method", [*range(6), "pchip"])
@pytest.mark.parametrize(
    "options",
    [*({"outside": rule} for rule in ("clamp", "linear", "extend")), {"fill": 2}, {"period": 1.3}],
    ids=str,
)
def test_a_curve_under_each_rule(xp, rng, method, options):
    rough, log = np.r_[1, np.linspace(1.01, 2, 7)], kw.Uniform(2, 1, 8, log=True)
    for axis in [kw.Uniform(1, 2, 8), uneven(rng, 8, 1, 2)[::-1], rough, log][
        : 4 - ("period" in options)
    ]:
        f = kw.Interpolator([axis], xp.put(rng.random(8)), method=method, **options)
        host, nodes = f.to("cpu"), np.sort(getattr(axis, "nodes", axis))
        closed = np.r_[nodes, 2.3]
        middles = np.sqrt(nodes[1:] * nodes[:-1]) if axis is log else (closed[1:] + closed[:-1]) / 2
        breaks = np.r_[nodes, middles]
        breaks = (
            np.concatenate([breaks + 1.3 * k for k in (-1, 0, 1, 2)])
            if "period" in options
            else breaks
        )
        for low, high in (
            (1.2, 1.23),
            (1.9, 0.8),
            (0.9, 3.7 if "period" in options else 2.1),
            (1.5, 1.5),
        ):
            inside = sorted(x for x in breaks if min(low, high) < x < max(low, high))
            expected = quad(host, low, high, points=inside or None, limit=200)[0]
            assert xp.get(f.integrate([(low, high)])) == pytest.approx(
                expected, rel=1e-11, abs=1e-13
            )


def test_scipys_integrals(xp, each_kernel, rng):
    x, y, values = uneven(rng, 9), uneven(rng, 14), rng.random((9, 14))
    f = kw.Interpolator([x, y], xp.put(values), method=[3, 5])
    expected = np.array(RectBivariateSpline(x, y, values, ky=5).integral(0.1, 0.83, 0.4, 1))
    each_kernel(lambda: assert_close(xp.get(f.integrate([(0.1, 0.83), (0.4, 1)])), expected))
    pchip = kw.Interpolator([y], xp.put(values), method="pchip", axis=1)
    expected = PchipInterpolator(y, values, axis=1).integrate(0.9, 0.2)
    assert_close(xp.get(pchip.integrate((0.9, 0.2))), expected)


@pytest.mark.parametrize("axis", [1, -4])
@pytest.mark.parametrize("dtype", ["float64", "complex128"])
def test_axes_may_go_one_at_a_time(xp, rng, axis, dtype):
    grid = [np.r_[0, np.linspace(0.01, 1, 6)][::-1], kw.Uniform(0, 1, 5), uneven(rng, 6)]
    values = rng.random((2, 7, 5, 6, 3)) * (1 + 2j if dtype == "complex128" else 1)
    options = {"method": [3, 1, 2], "period": [None, 1.25, None], "fill": 3, "axis": axis}
    f, box = kw.Interpolator(grid, xp.put(values), **options), [(0.2, 1.4), (-1, 2), (0.7, -0.1)]
    whole = xp.get(f.integrate(box))
    assert (whole.shape, whole.dtype) == ((2, 3), dtype)
    for gone in range(3):
        part = f.integrate([pair if a == gone else None for a, pair in enumerate(box)])
        rest = box[:gone] + box[gone + 1 :]
        assert_close(xp.get(pickle.loads(pickle.dumps(part)).integrate(rest)), whole)
    assert_close(xp.get(f.integrate([None] * 3)((0.3, 0.4, 0.5))), xp.get(f((0.3, 0.4, 0.5))))


def test_a_long_float32_axis_is_summed_accurately(xp, rng):
    values = rng.random((300_001, 2), np.float32)
    found = xp.get(
        kw.Interpolator([kw.Uniform(0, 3, len(values))], xp.put(values)).integrate((0, 3))
    )
    assert found.dtype == np.float32
    assert_close(found, np.trapezoid(values.astype(float), dx=1e-5, axis=0), 1e-6)


def test_beyond_the_grid_and_around_holes(xp):
    def integral(values, pair, **options):
        return float(
            kw.Interpolator([[0, 1, 2]], xp.put(np.array(values)), **options).integrate(pair)
        )

    assert np.isnan(integral([1.0, 2, 3], (0, 2.1)))
    assert integral([1.0, 2, 3], (-np.inf, np.inf), fill=0) == 4
    assert integral([1.0, 2, 3], (5, 6), fill=0) == 0
    assert integral([1.0, 2, np.nan], (0, 1)) == 1.5
    assert integral(np.uint8([200, 200, 100]), (0, 2), method="nearest") == 350
    assert integral([1.0, 2, 3], (0, 3e15), period=3) == pytest.approx(6e15, rel=1e-14)
    log = kw.Interpolator([kw.Uniform(1, 2, 2, log=True)], [5, 5], outside="clamp")
    assert log.integrate((-1, 3)) == pytest.approx(20, rel=1e-14)


def test_times_are_integrated_in_their_unit():
    hours = np.array(["2024-01-01T00", "2024-01-02T00"], "M8[h]")
    f = kw.Interpolator([[0, 1], hours], [[1, 3], [1, 3]])
    assert f.integrate(f.bounds) == pytest.approx(48)
    assert f.integrate([(0, 1), None])("2024-01-01T12") == pytest.approx(2)
    stamps = [2**60 + 1, 2**60 + 5]
    assert kw.Interpolator([stamps], [1, 3]).integrate([stamps]) == pytest.approx(8)
    assert kw.Interpolator([stamps, [0, 1]], np.eye(2), fill=3).integrate([stamps, None])(7) == 12
    zoned = kw.Interpolator([[datetime(2024, 1, 1, hour, tzinfo=UTC) for hour in (0, 2)]], [1, 3])
    assert zoned.integrate(zoned.bounds) == pytest.approx(4 * 3600e6)


def test_an_interpolator_tells_its_grid():
    depths, log = np.array([5, 2, 1]), kw.Uniform(100, 1, 3, log=True)
    f = kw.Interpolator(
        [depths, log, [0, 90.0]], np.ones((3, 3, 2)), method=[2, 1, 1], period=[None, None, 360]
    )
    f.grid[0][0] = 9
    assert (f.grid[0].tolist(), f.grid[1], log.nodes.tolist()) == ([5, 2, 1], log, [100, 10, 1])
    assert f.bounds == ((1, 5), (1, 100), (0, 360))
    assert f.method == ("quadratic", "linear", "linear")
    assert f.integrate([(1, 2), None, None]).method == "linear"
    assert f.integrate(f.bounds) == pytest.approx(4 * 99 * 360, rel=1e-14)


@pytest.mark.parametrize(
    ("options", "bounds", "message"),
    [
        ({}, [(0, 1)], "bounds for 2 axes, but got 1"),
        ({}, (0, 1), r"axis 0 must be \(low, high\)"),
        ({}, [None, (1, np.nan)], "axis 1 must be numbers, but one is nan"),
        ({"outside": "clamp"}, [(0, np.inf), None], "axis 0 must be finite"),
        ({"outside": "extend"}, [None, (0, 2)], "axis 1 must be positive"),
        ({"outside": "error"}, [(0, 2), None], "outside the grid"),
        ({"skipna": True}, [(0, 1), None], "skipna, a table is not a piecewise polynomial"),
        ({"method": "pchip"}, [(0, 1), None], "pchip on a grid of several axes"),
    ],
)
def test_errors_name_the_cause(options, bounds, message):
    with pytest.raises(ValueError, match=message):
        kw.Interpolator([[0, 1], kw.Uniform(1, 2, 2, True)], np.eye(2), **options).integrate(bounds)
