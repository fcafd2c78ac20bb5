"""Quantities: an axis keeps its unit, data drops its own, and nothing else may have one."""

import pickle

import numpy as np
import pytest

import knotwork as kw
from knotwork.scipy import interpolate, ndimage

X, VALUES = np.array([0.0, 5000, 10000]), np.array([0.0, 5, 10])
MODULES = {"pint": "pint", "astropy": "astropy.units", "unyt": "unyt"}


@pytest.fixture(scope="module", params=MODULES)
def u(request):
    module = pytest.importorskip(MODULES[request.param])
    return module.UnitRegistry() if request.param == "pint" else module


@pytest.mark.parametrize(
    "make",
    [
        lambda axis, values: kw.Interpolator([axis], values),
        lambda axis, values: pickle.loads(pickle.dumps(kw.Interpolator([axis], values))),
        lambda axis, values: kw.Interpolator([axis], values).on_grid,
        lambda axis, values: lambda x: kw.Plan([axis], x)(values),
        lambda axis, values: lambda x: kw.interp_along(x, axis, values),
        lambda axis, values: interpolate.RegularGridInterpolator([axis], values),
        lambda axis, values: pickle.loads(
            pickle.dumps(interpolate.RegularGridInterpolator([axis], values))
        ),
    ],
)
def test_points_must_have_the_unit_of_the_axis(u, make):
    f, at = make(X * u.m, VALUES * u.K), np.array([2500.0])
    assert f(at * u.m).tolist() == f(at).tolist() == [2.5]
    with pytest.raises(ValueError, match=r"unit of the axis, which has m\w*, but has k"):
        f(at / 1000 * u.km)
    with pytest.raises((TypeError, ValueError), match="unit"):
        make(X, VALUES)(at * u.km)


def test_each_axis_has_its_own_unit(u):
    f = kw.Interpolator([X * u.m, [0, 1] * u.s], np.outer(VALUES, [0, 1]))
    assert f((5000 * u.m, 0.5 * u.s)) == 2.5
    for points in (0.5 * u.s, 5000 * u.m), [5000, 0.5] * u.m, [5 * u.km, 0.5 * u.s]:
        with pytest.raises((TypeError, ValueError), match="unit"):
            f(points)


def test_a_period_must_have_the_unit_of_the_axis(u):
    assert kw.Interpolator([X * u.m], VALUES, period=15000 * u.m)(17500) == 2.5
    for axis in X * u.m, X:
        with pytest.raises((TypeError, ValueError), match=r"period .*unit"):
            kw.Interpolator([axis], VALUES, period=15 * u.km)


def test_data_gives_plain_numbers_in_its_unit(u):
    for use in (
        lambda data: kw.resize(data, 5),
        lambda data: ndimage.zoom(data, 2),
        lambda data: interpolate.CubicSpline(X, data)(X / 2),
    ):
        assert use(VALUES * u.km).tolist() == use(VALUES).tolist()


def test_other_quantities_are_refused(u):
    image = np.ones((3, 3))
    for attempt in (
        lambda: kw.Interpolator([X], VALUES * u.m, fill=1 * u.km),
        lambda: kw.Uniform(0 * u.m, 1 * u.km, 3),
        lambda: kw.resize([1 * u.m, 1 * u.km], 3),
        lambda: kw.resize(image, scale=2, fill=1 * u.m),
        lambda: ndimage.rotate(image, 90 * u.degree),
        lambda: interpolate.CubicSpline(X, VALUES)(5 * u.km),
        lambda: interpolate.CubicSpline(X, VALUES).integrate(0, 5 * u.km),
    ):
        with pytest.raises(TypeError, match="has the unit"):
            attempt()


def test_new_values_and_lazy_points(u):
    f = kw.Interpolator([X * u.m, [0, 1]], np.zeros((3, 2)))
    f = f.with_values(np.outer(VALUES, [0, 1]) * u.K)
    lazy = pytest.importorskip("dask.array").ones(2)
    assert f((5000 * u.m, lazy)).compute().tolist() == [5, 5]
    with pytest.raises(ValueError, match="unit of the axis"):
        f((5 * u.km, lazy))
