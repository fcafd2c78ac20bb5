"""`kw.fit` on an open mesh, which is solved axis by axis where it can be."""

from functools import reduce

import numpy as np
import pytest
from fit_truth import Truth, even
from truth import assert_close, assert_same_bits, mesh, uneven

import knotwork as kw

GRADED = np.linspace(0, 1, 50) ** 2


def lines_of(*counts):
    return [np.linspace(0, 1, count) for count in counts]


def fit_mesh(xp, grid, lines, values, weights=None, **options):
    points = tuple(map(xp.put, np.ix_(*lines)))
    weights = None if weights is None else xp.put(weights)
    return kw.fit(grid, points, xp.put(values), weights=weights, **options)


@pytest.mark.parametrize(
    ("grid", "lines", "smooth", "options"),
    [
        (even(60, 55), lines_of(60, 55), 1e-3, {}),
        (even(60, 55), lines_of(60, 55), 1e-9, {}),
        (even(60, 55), lines_of(20, 30), 1, {}),
        (even(50, 50), lines_of(90, 80), 0, {}),
        (even(50, 60), lines_of(70, 80), [0, 1e-2], {}),
        ([GRADED, GRADED[::-1]], [GRADED[::-1], GRADED], 1e-4, {"period": [None, 1.05]}),
        ([kw.Uniform(1, 0, 45), *even(40)], lines_of(50, 70), 1e-3, {"period": 1}),
        (even(100, 90), lines_of(80, 90), 10, {"method": 1}),
        (even(12, 9, 10), lines_of(14, 9, 20), 1e-2, {}),
        (even(4, 14, 15), lines_of(9, 9, 9), 0.1, {"method": [3, 1, 3], "period": [1, None, None]}),
        (even(4, 3, 5, 4), lines_of(6, 4, 5, 5), 1e-2, {}),
        (even(6, 5, 6, 5, 3), lines_of(5, 5, 5, 5, 1), 1, {"method": 1}),
        # Some waves have little data and little penalty.
        (even(12, 9, 10), lines_of(12, 9, 10), 1e-6, {}),
        (
            even(12, 9, 10),
            [x * 0.6 for x in lines_of(14, 9, 10)],
            1e-3,
            {"period": [None, 1, None]},
        ),
        (even(20, 18, 16), lines_of(7, 20, 5), 1e-3, {"method": 1}),
        # Sparse and barely smoothed, so that another solver takes over.
        (even(60, 55), lines_of(20, 25), 1e-9, {}),
    ],
)
def test_it_solves_the_normal_equations(xp, rng, grid, lines, smooth, options):
    factors = [rng.uniform(0.5, 2, len(line)) for line in lines]
    factors[0][3] *= np.min(smooth) < 1e-6  # a row that is left out
    weights, at = reduce(np.multiply.outer, factors), rng.random((300, len(grid)))
    values = rng.random((*weights.shape, 2))
    f = fit_mesh(xp, grid, lines, values, weights, smooth=smooth, **options)
    truth = Truth(grid, mesh(*lines).reshape(-1, len(grid)), weights.ravel(), **options)
    assert_close(xp.get(f(xp.put(at))), truth.at(at, values.reshape(-1, 2), smooth), 1e-8)


@pytest.mark.parametrize("spoil", ["hole", "faint hole", "weight"])
@pytest.mark.parametrize("options", [{}, {"method": [1, 3], "period": [None, 1.2]}], ids=str)
def test_weights_that_are_no_product(xp, rng, spoil, options):
    lines, values = [rng.random(70), uneven(rng, 41)[::-1]], rng.random((70, 41, 2))
    weights, grid = rng.random((70, 1)) * np.ones(41), [kw.Uniform(0, 1, 55), GRADED[::-1]]
    if spoil == "weight":
        weights[25, 7] *= 1.001
    else:
        values[20:30, 5:9] = np.nan
        weights[20:30] *= 1e-6 if spoil == "faint hole" else 1
    options = {"smooth": 1e-5, **options}
    gridded = fit_mesh(xp, grid, lines, values, weights, **options)
    scattered = kw.fit(
        grid, xp.put(mesh(*lines)), xp.put(values), weights=xp.put(weights), **options
    )
    assert_close(*(xp.get(f.on_grid(None, None)) for f in (gridded, scattered)), 1e-8)


def test_cross_validation_agrees_with_that_of_the_points(xp, rng):
    lines, grid = lines_of(70, 64), even(60, 55)
    values = np.sin(5 * mesh(*lines)).prod(-1) + 0.1 * rng.normal(size=(70, 64))
    scattered = kw.fit(grid, xp.put(mesh(*lines)), xp.put(values))
    assert fit_mesh(xp, grid, lines, values).smooth == pytest.approx(scattered.smooth, 0.01)


def test_results_repeat(xp, rng, threads):
    values, fits = rng.random((300, 200)), []
    for count in 1, 3:
        threads(count)
        fits.append(fit_mesh(xp, even(300, 200), lines_of(300, 200), values, smooth=1e-3))
    assert_same_bits(*(xp.get(f.coefficients) for f in fits))


def test_a_grid_too_large_for_scattered_data(xp, rng):
    """Least squares gives back a spline from its own samples."""
    grid, lines = even(17, 17, 17, 17), lines_of(24, 24, 24, 24)
    spline = kw.Interpolator(grid, rng.random((17,) * 4), method="cubic")
    values, at = spline.on_grid(*lines), rng.random((300, 4))
    assert_close(xp.get(fit_mesh(xp, grid, lines, values, smooth=0)(xp.put(at))), spline(at), 1e-9)
    values[1, 2, 3, 4] = np.nan
    with pytest.raises(ValueError, match=r"only if the data have no holes.* fewer nodes"):
        fit_mesh(xp, grid, lines, values, smooth=0)


def test_a_large_grid_that_is_wider_than_its_mesh(xp, rng):
    """What has no penalty is kept."""
    lines, at = [0.8 * line for line in lines_of(17, 17, 17, 17)], rng.random((300, 4))
    f = fit_mesh(xp, even(17, 17, 17, 17), lines, (1 + mesh(*lines)).prod(-1), smooth=10)
    assert_close(xp.get(f(xp.put(at))), (1 + at).prod(-1), 1e-7)


def test_cross_validation_of_values_with_no_noise(xp):
    lines = lines_of(14, 14, 14)
    values = np.sin(4 * mesh(*lines).sum(-1))
    assert_close(xp.get(fit_mesh(xp, lines, lines, values).on_grid(None, None, None)), values, 1e-3)


@pytest.mark.parametrize(
    ("grid", "counts", "smooth", "message"),
    [
        (even(70, 70), (80, 1), 1e-3, "do not determine the fit.* add points"),
        (even(70, 70), (90, 70), 0, "do not determine the fit.* coarser grid"),
        (even(70, 70), (90, 1), [0, 1], "do not determine the fit"),
        (even(16, 16, 16, 16), (20, 20, 20, 17), 0, "do not determine the fit.* coarser grid"),
        (
            even(20_000, 2),
            (30_000, 2),
            1e-3,
            "axis 0 is smoothed so much more than axis 1.* own smooth",
        ),
        (even(10**4, 10**4), (9, 9), 1, "too large to solve.* unknowns.* fewer nodes"),
    ],
)
def test_errors_name_the_cause_and_the_remedy(xp, rng, grid, counts, smooth, message):
    with pytest.raises(ValueError, match=f"^fit: .*{message}"):
        fit_mesh(xp, grid, lines_of(*counts), rng.random(counts), smooth=smooth)
