"""Least-squares and smoothing curves, against SciPy and against what defines them."""

import pickle

import numpy as np
import pytest
import scipy.interpolate as scipy
from truth import assert_close, assert_same_bits, uneven

import knotwork.scipy.interpolate as ours


@pytest.fixture
def noisy(rng):
    x = uneven(rng, 400)
    y = np.sin(6 * np.pi * x) + 0.2 * rng.normal(size=len(x))
    y[-1] = y[0]
    return x, y, rng.uniform(0.5, 1.5, len(x))


@pytest.mark.parametrize("k", range(1, 6))
@pytest.mark.parametrize("share", [0, 0.5, 1, 3, 100])
def test_it_chooses_fitpacks_knots(xp, noisy, k, share):
    (x, y, w), s = noisy, 17 * share
    (t, c, _), misfit, code, _ = ours.splrep(*map(xp.put, noisy), k=k, s=s, full_output=True)
    expected, their_misfit, their_code, _ = scipy.splrep(x, y, w, k=k, s=s, full_output=True)
    assert_close(xp.get(t), expected[0], 1e-15)
    assert_close(xp.get(c)[: -k - 1], expected[1][: -k - 1], 1e-8)
    assert (misfit, code) == (pytest.approx(their_misfit, abs=1e-8), their_code)
    spline = ours.make_splrep(xp.put(x), xp.put(y), k=k, s=s)
    assert_close(xp.get(spline(xp.put(x))), scipy.make_splrep(x, y, k=k, s=s)(x), 1e-8)


def test_it_chooses_fitpacks_knots_where_x_repeats():
    x, y = [0, 1, 2, 3, 5, 5, 7, 7, 8, 9], np.c_[[8, 6, 1, 3, 0, 2, 0, 5, 7, 7]]
    assert ours.splrep(x, y, s=20)[0].tolist() == scipy.splrep(x, y, s=20)[0].tolist()


def test_a_goal_below_the_scatter_at_one_x_is_refused(xp):
    x, y = np.array([0.0, 1, 2, 3, 3, 4, 5, 6]), np.array([0.0, 1, 0, 1, 5, 0, 1, 0])
    with pytest.raises(ValueError, match="s must be at least 32,"):
        ours.make_splrep(xp.put(x), xp.put(y), w=xp.put(np.full(8, 2.0)), s=20)


@pytest.mark.parametrize("k", range(1, 6))
def test_a_periodic_fit_meets_its_goal_and_joins_smoothly(xp, noisy, k):
    x, y, w = noisy
    tck = ours.splrep(*map(xp.put, noisy), k=k, s=20, per=True)
    assert_close(xp.get(tck[0]), scipy.splrep(x, y, w, k=k, s=20, per=True)[0], 1e-15)
    spline = ours.make_splrep(xp.put(x), xp.put(y), w=xp.put(w), k=k, s=20, bc_type="periodic")
    for own in tck, spline.tck:
        residuals = w * (xp.get(ours.splev(xp.put(x), own)) - y)
        assert (residuals[:-1] ** 2).sum() == pytest.approx(20, 1e-3)
        for order in range(k):
            first, last = xp.get(ours.splev(xp.put(x[[0, -1]]), own, order))
            assert first == pytest.approx(last, 1e-8)


@pytest.mark.parametrize("pin", [1, 1e12], ids=["even weights", "pinned points"])
def test_least_squares_with_many_points_in_a_cell(xp, rng, pin):
    x, y, w = np.sort(rng.random(5000)), rng.normal(size=(5000, 2)), rng.uniform(0.5, 2, 5000)
    t, w[[10, 3000]] = np.pad(np.linspace(0, 1, 6), 3, "edge"), pin
    found = ours.make_lsq_spline(xp.put(x), xp.put(y), t, w=xp.put(w))
    assert_close(xp.get(found.c), scipy.make_lsq_spline(x, y, t, w=w).c, 1e-11)


@pytest.mark.parametrize("lam", [None, 0, 1e-4])
def test_smoothing_splines(xp, noisy, lam):
    x, y = noisy[0][::4] * 30, noisy[1][::4]
    found = ours.make_smoothing_spline(xp.put(x), xp.put(y), lam=lam)
    expected = scipy.make_smoothing_spline(x, y, lam=lam)
    assert_close(xp.get(found(xp.put(x))), expected(x), 1e-4 if lam is None else 1e-10)


def test_roots_and_a_new_smoothing_factor(xp, noisy):
    f = ours.UnivariateSpline(*map(xp.put, noisy))
    f.set_smoothing_factor(18)
    expected = scipy.UnivariateSpline(*noisy, s=18)
    assert_close(f.roots(), expected.roots(), 1e-9)
    assert f.get_residual() == pytest.approx(expected.get_residual())


def test_a_goal_that_cannot_be_met_warns(noisy):
    with pytest.warns(RuntimeWarning, match="^make_splrep: .* more knots than nest"):
        assert len(ours.make_splrep(*noisy[:2], s=1, nest=12).t) == 12


def test_the_objects_pickle(xp, noisy):
    x, y = (xp.put(own[::20]) for own in noisy[:2])
    surface = ours.RectBivariateSpline(x, x, y[:, None] * y)
    curves = ours.interp1d(x, y, "next"), ours.UnivariateSpline(x, y), ours.BPoly(y[None, 1:], x)
    for f in (*curves, surface.partial_derivative(1, 0)):
        at = (x,) * (1 if f in curves else 2)
        assert_same_bits(xp.get(pickle.loads(pickle.dumps(f))(*at)), xp.get(f(*at)))


def test_each_name_of_scipys_is_here_or_says_what_to_use():
    with pytest.raises(ImportError, match=r"has no griddata; .* knotwork\.fit"):
        from knotwork.scipy.interpolate import griddata  # noqa: F401
    for name in set(scipy.__all__) - set(ours.__all__):
        if callable(getattr(scipy, name)):
            with pytest.raises(ImportError, match=f"has no {name}; import SciPy's own"):
                getattr(ours, name)
    assert not hasattr(ours, "__wrapped__")
