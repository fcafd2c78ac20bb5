"""`kw.fit` against a direct solve of the same problem, and against SciPy."""

import copy
import pickle

import numpy as np
import pytest
from fit_truth import Truth, even
from scipy.interpolate import make_smoothing_spline
from truth import assert_close, assert_same_bits, uneven

import knotwork as kw


def cloud(rng, count, rank):
    """Noisy values, around a hole."""
    points = rng.random((count, rank))
    points = points[np.linalg.norm(points - 0.4, axis=1) > 0.12]
    return points, np.sin(5 * points).prod(1) + 0.1 * rng.normal(size=len(points))


def given(xp, points):
    return xp.put(points if points.shape[1] > 1 else points[:, 0])


GRADED = np.linspace(0, 1, 50) ** 2


@pytest.mark.parametrize(
    ("grid", "smooth", "options"),
    [
        (even(2), 0.1, {}),
        ([GRADED[::-1]], 1e-4, {}),
        (even(20), 1e-2, {"method": 1}),
        ([GRADED], 1e-3, {"period": 1.1}),
        (even(3), 1e-3, {"period": 1}),
        (even(4), 0, {}),
        ([kw.Uniform(1, 0, 9), GRADED[::7]], [1e-3, 1e-5], {}),
        (even(5, 3), 1e-3, {"period": [1, 1.5], "method": [3, 1]}),
        # From here on, they iterate.
        (even(60, 55), 1e-4, {}),
        (even(50, 70), [1e-2, 1e-6], {}),
        ([GRADED, GRADED[::-1]], 1e-4, {"period": [None, 1.05]}),
        (even(45, 40), 1e-4, {"period": 1}),
        (even(100, 90), 1e-1, {"method": 1}),
        (even(12, 9, 10), 1e-3, {}),
        (even(4, 14, 15), [1e-3, 1e-1, 1e-3], {"method": [3, 1, 3], "period": [1, None, None]}),
        (even(4, 3, 5, 4), 1e-2, {}),
        (even(6, 7, 6, 5, 4), 1, {"method": 1}),
    ],
)
def test_it_solves_the_normal_equations(xp, rng, grid, smooth, options):
    (points, values), at = cloud(rng, 2500, len(grid)), rng.random((300, len(grid)))
    weights = rng.random(len(points)) * (rng.random(len(points)) > 0.1)
    f = kw.fit(
        grid, given(xp, points), xp.put(values), weights=xp.put(weights), smooth=smooth, **options
    )
    expected = Truth(grid, points, weights, **options).at(at, values, smooth)
    assert_close(xp.get(f(given(xp, at))), expected, 1e-8)
    assert f.smooth == tuple(np.broadcast_to(smooth, len(grid)))


@pytest.mark.parametrize(
    ("count", "smooth"), [(60_000, 0), (20_000, [1e-5, 0]), (200, 1e-12)], ids=str
)
def test_little_or_no_smoothing(xp, rng, count, smooth):
    points, values, grid = rng.random((count, 2)), rng.random(count), even(50, 50)
    f = kw.fit(grid, xp.put(points), xp.put(values), smooth=smooth)
    assert_close(xp.get(f(xp.put(points))), Truth(grid, points).at(points, values, smooth), 1e-8)


@pytest.mark.parametrize("counts", [(8, 9), (52, 50)], ids=str)
def test_fields_with_their_own_holes(xp, rng, counts):
    points, values = cloud(rng, 1500, 2)
    fields = values[:, None] * [1, 2j, -1]
    fields[rng.random(fields.shape) < 0.2] = np.nan
    f = kw.fit(even(*counts), xp.put(points), xp.put(fields), smooth=1e-3)
    for found, own in zip(xp.get(f(xp.put(points))).T, fields.T, strict=True):
        truth, known = Truth(even(*counts), points, ~np.isnan(own)), np.nan_to_num(own)
        parts = truth.at(points, np.c_[known.real, known.imag], 1e-3)
        assert_close(found, parts @ [1, 1j], 1e-8)


def test_it_is_scipys_smoothing_spline(xp, rng):
    x, weights = uneven(rng, 80, 0, 30), rng.uniform(0.5, 2, 80)
    y = np.sin(x) + 0.3 * rng.normal(size=80)
    f = kw.fit([x], xp.put(x), xp.put(y), weights=xp.put(weights), smooth=0.7)
    assert_close(xp.get(f(xp.put(x))), make_smoothing_spline(x, y, weights, 0.7)(x), 1e-11)
    assert_close(
        xp.get(kw.fit([x], xp.put(x), xp.put(y))(xp.put(x))), make_smoothing_spline(x, y)(x), 1e-4
    )


def test_a_very_stiff_curve_keeps_a_line_and_an_offset(xp, rng):
    x = np.sort(rng.random(20_000))
    noise = rng.normal(size=len(x))
    f = kw.fit([x], xp.put(x), xp.put(1e6 + 3 * x + noise), smooth=1e9)
    assert_close(xp.get(f(xp.put(x))) - 1e6, np.polyval(np.polyfit(x, 3 * x + noise, 1), x), 1e-5)


@pytest.mark.parametrize(
    ("counts", "excess"), [((14, 9), 1e-9), ((62, 30), 2e-3)], ids=["direct", "iterated"]
)
def test_cross_validation_finds_the_least_score(xp, rng, counts, excess):
    points, values = cloud(rng, 1200, 2)
    grid = [kw.Uniform(0, 10, counts[0]), kw.Uniform(0, 1, counts[1])]
    points *= [10, 1]
    smooth = np.array(kw.fit(grid, xp.put(points), xp.put(values)).smooth)
    assert smooth[0] / smooth[1] == pytest.approx(1e4)
    truth = Truth(grid, points)
    own, *others = (truth.cross_validation(values, factor * smooth) for factor in (1, 0.7, 1.4))
    assert own <= min(others) * (1 + excess)


@pytest.mark.parametrize("counts", [(30,), (12, 12)], ids=str)
def test_cross_validation_is_not_swayed_by_a_pinned_point(xp, rng, counts):
    points, values = cloud(rng, 600, len(counts))
    fits = [
        kw.fit(even(*counts), xp.put(points), xp.put(values), weights=xp.put(weights))
        for weights in (np.r_[pin, np.ones(len(values) - 1)] for pin in (1e4, 1e10))
    ]
    assert fits[1].smooth == pytest.approx(fits[0].smooth, 0.05)


@pytest.mark.parametrize("counts", [(30,), (60, 55)], ids=str)
@pytest.mark.parametrize("scale", [2.0**-560, 2.0**520])
def test_the_size_of_the_values_does_not_matter(xp, rng, counts, scale):
    points, values = map(xp.put, cloud(rng, 600, len(counts)))
    plain, scaled = (kw.fit(even(*counts), points, own * values) for own in (1, scale))
    assert_close(xp.get(scaled.coefficients) / scale, xp.get(plain.coefficients), 1e-12)


def test_results_repeat_and_keep_their_smoothing(xp, rng, threads):
    points, values = (xp.put(x.astype("f")) for x in cloud(rng, 40_000, 2))
    fits = []
    for count in 1, 3:
        threads(count)
        fits.append(kw.fit(even(60, 60), points, values, smooth=1e-3))
    assert_same_bits(*(xp.get(f.coefficients) for f in fits))
    f = fits[0]
    assert xp.get(f(points)).dtype == np.float32
    assert {g.smooth for g in (pickle.loads(pickle.dumps(f)), copy.deepcopy(f), f.to("cpu"))} == {
        (1e-3, 1e-3)
    }
    assert f.with_values(f.on_grid(None, None)).smooth is None


def test_log_and_time_axes_are_smoothed_in_their_own_measure(rng):
    days, sizes, values = rng.integers(0, 30, 200), rng.uniform(1, 100, 200), rng.random(200)
    start, nodes = np.datetime64("2024-01-01"), np.arange(0, 31, 5)
    f = kw.fit(
        [start + nodes, kw.Uniform(1, 100, 6, log=True)], (start + days, sizes), values, smooth=0.3
    )
    plain = np.c_[days, np.log(sizes)]
    expected = Truth([nodes, kw.Uniform(0, np.log(100), 6)], plain).at(plain, values, 0.3)
    assert_close(f((start + days, sizes)), expected, 1e-10)


LINE = np.linspace(0, 1, 50)
PLANE = np.random.default_rng(0).random((3000, 2))


@pytest.mark.parametrize(
    ("grid", "points", "options", "message"),
    [
        (even(5), 1.1 * LINE, {}, r"index \(45,\) is outside the grid.* widen the grid"),
        (even(5), LINE * np.nan, {}, "has the coordinate nan; leave"),
        (even(5), LINE, {"weights": LINE - 0.1}, "not negative, but the one at index"),
        (even(5), LINE, {"weights": LINE[1:]}, "weights must broadcast"),
        (even(5), LINE, {"weights": 0}, "no values to fit"),
        (even(5), LINE, {"smooth": -1}, "smooth must be finite and not negative"),
        (even(5), LINE, {"smooth": [1, 2]}, "one for each of the 1 axes"),
        (even(5), LINE, {"smooth": "gcv"}, "smooth must be 'auto'"),
        (even(5), LINE, {"method": "pchip"}, "linear or cubic"),
        (even(1), LINE, {}, "at least 2 nodes"),
        (even(5), 0 * LINE, {}, "do not determine the fit.* add points"),
        (even(70, 70), np.c_[LINE, LINE], {}, "do not determine the fit.* in line"),
        (even(5), LINE / 2, {"smooth": 0}, "do not determine the fit.* raise smooth"),
        (even(54, 54), PLANE, {"smooth": 0}, "do not determine the fit.* coarser grid"),
        (even(50, 50), PLANE, {"smooth": 0}, "determine.* coarser grid"),
        (even(70, 70), PLANE, {"smooth": 1e12}, "smooth is so large.* divide it"),
        (even(9, 9), 0.5 + PLANE[:12] / 500, {"smooth": 40}, "determine the fit"),
        (even(10**6, 10**6), PLANE, {}, "too large to solve.* fewer nodes.* open mesh"),
    ],
)
def test_errors_name_the_cause_and_the_remedy(xp, grid, points, options, message):
    options = {name: xp.put(x) if isinstance(x, np.ndarray) else x for name, x in options.items()}
    with pytest.raises(ValueError, match=f"^fit: .*{message}"):
        kw.fit(grid, xp.put(points), xp.put(np.sin(np.arange(len(points)))), **options)
