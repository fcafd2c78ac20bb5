"""One sound call of everything public that takes an array, a number or a switch.

test_containers.py and test_switches.py replace each argument in turn. They also fail if a public
parameter of those kinds has no call here.
"""

import copy
import inspect
from functools import partial as call

import numpy as np
import pytest
from public_names import public_functions

import knotwork as kw
from knotwork import numpy as knp
from knotwork import slicing
from knotwork.numpy import polynomial
from knotwork.scipy import interpolate as ki
from knotwork.scipy import ndimage as kn

torch = pytest.importorskip("torch")
xr = pytest.importorskip("xarray")
kip = pytest.importorskip("knotwork.interpolation")
kt = pytest.importorskip("knotwork.torch")
kx = pytest.importorskip("knotwork.xarray")

X, Y = np.array([0.0, 1, 2, 4, 5]), np.array([0.0, 1.5, 3, 4])
LINE = np.array([3.0, 1, 4, 1.5, 9])
TABLE = LINE[:, None] * np.array([2.0, 7, 1, 8]) + Y
AT = np.array([0.5, 1.25, 2.5, 3.5])
ROWS = np.array([[0.5, 0.25], [1.5, 2], [2.25, 1], [3.5, 3]])
KNOTS = np.array([0.0, 0, 1, 2, 4, 5, 5])
POWERS = TABLE[:3].copy()
CELLS = np.arange(48.0).reshape(2, 2, 4, 3)
BOX = np.zeros(2), np.array([5.0, 4]), np.array([5, 4])
EVEN = (0.0, 5.0, 5), (0.0, 4.0, 4)
CUBIC = np.arange(42.0).reshape(7, 6) ** 2 / 9
TABLES = np.stack([TABLE, -TABLE], -1)
BATCH = torch.tensor(TABLE)[None, None]


def blank(*shape):
    return np.ones(shape)


def native():
    f, plan = kw.Interpolator([X, Y], TABLE), kw.Plan([X, Y], ROWS)
    regrid = kw.Regrid([X, Y], [AT, AT])
    options = {"fill": 2.5, "period": [None, 4.5], "skipna": False, "check": True}
    sizing = {"antialias": True, "edge": "constant", "fill": 2.5}
    warping = {"antialias": False, "labels": False, "fill": 2.5}
    mappings = [
        {"matrix": POWERS[:2, :3] / 9, "displacement": TABLES / 50},
        {"coordinates": abs(TABLES) / 20},
    ]
    return [
        call(kw.Uniform, 0.5, 4.5, 5, log=False),
        call(kw.Interpolator, [X, Y], TABLE, copy=True, **options),
        call(kw.Interpolator, [X, Y], TABLE, method="cubic"),
        call(
            kw.Interpolator.from_coefficients,
            [X, Y],
            CUBIC[:5, :5],
            method=1,
            copy=False,
            **options,
        ),
        call(f.__call__, ROWS, out=blank(4)),
        call(f.__call__, (AT, 1.5)),
        call(f.value_and_gradient, ROWS),
        call(f.hessian, ROWS),
        call(f.on_grid, AT, Y, out=blank(4, 4)),
        call(f.integrate, [AT[:2], AT[1:3]]),
        call(f.solve, 5 * AT, (None, AT)),
        call(f.with_values, TABLE),
        call(kw.fit, [X], AT, AT**2, weights=AT, smooth=0.5, period=5.5, fill=2.5),
        call(kw.Regrid, [X, Y], [AT, AT], period=[None, 4.5], total=False, skipna=False),
        call(regrid.__call__, TABLE[1:, 1:], out=blank(3, 3)),
        call(regrid.adjoint, TABLE[2:, 1:]),
        call(kw.Plan, [X, Y], ROWS, **options),
        call(plan.__call__, TABLE, out=blank(4)),
        call(plan.adjoint, AT, deterministic=True),
        call(kw.interp_along, AT - 1, X, LINE, fill=2.5, log=False, check=True),
        call(kw.resize, TABLE, (7, 6), out=blank(7, 6), **sizing),
        call(kw.resize, TABLE, (7, 6), method="spline"),
        call(kw.resize, TABLE, (3, 2), method="nearest"),
        call(kw.resize, TABLE, (3, 2), labels=False, skipna=False),
        call(kw.resize, TABLES, 3, axes=1, window=ROWS[[0, 1, 1, 2, 3], None]),
        call(kw.resize_adjoint, TABLES, 4, axes=1, window=ROWS[[0, 1, 1, 2, 3], None]),
        *(call(kw.warp, TABLE, out=blank(5, 4), **mapping, **warping) for mapping in mappings),
        call(kw.warp, TABLE, **mappings[0], method="spline"),
        *(
            call(kw.warp_adjoint, TABLE, (3, 2), out=blank(3, 2), **mapping, **warping)
            for mapping in mappings
        ),
        call(kw.resize_adjoint, TABLE, (3, 2), out=blank(3, 2), **sizing),
        call(kw.resize_adjoint, TABLE, (3, 2), method="spline"),
    ]


def scipy_interpolate():
    p, nd = ki.PPoly(POWERS - 9, X), ki.NdPPoly(CELLS, (X, Y))
    b = ki.BSpline(KNOTS, LINE, 1)
    knots = KNOTS, np.array([0.0, 0, 1.5, 3, 4, 4])
    surface, table = ki.NdBSpline(knots, TABLE, 1), ki.RegularGridInterpolator((X, Y), TABLE)
    bernstein = type("BPoly", (), {"c": POWERS, "x": X, "axis": 0, "extrapolate": True})()
    extends, lenient = {"extrapolate": True}, {"bounds_error": False, "fill_value": 2.5}
    return [
        *(call(make, POWERS, X, **extends) for make in (ki.PPoly, ki.PPoly.construct_fast)),
        call(ki.PPoly.from_spline, (KNOTS, LINE, 1), **extends),
        call(ki.PPoly.from_bernstein_basis, bernstein, **extends),
        *(call(f.__call__, AT, **extends) for f in (p, b)),
        *(call(f.integrate, 0.5, 3.5, **extends) for f in (p, b)),
        call(p.extend, POWERS, X[1:] + 5),
        call(p.solve, 30.5, discontinuity=True, **extends),
        call(p.roots, discontinuity=True, **extends),
        *(call(new, CELLS, (X, Y), **extends) for new in (ki.NdPPoly, ki.NdPPoly.construct_fast)),
        *(call(f.__call__, ROWS, **extends) for f in (nd, surface)),
        call(nd.integrate, [(0.5, 1.5), (1.5, 2.5)], **extends),
        call(nd.integrate_1d, 0.5, 1.5, 0, **extends),
        call(ki.CubicHermiteSpline, X, LINE, -LINE, **extends),
        call(ki.CubicSpline, X, TABLE, bc_type=((1, Y), "natural"), **extends),
        call(ki.PchipInterpolator, X, TABLE, **extends),
        call(ki.Akima1DInterpolator, X, TABLE, **extends),
        *(call(new, KNOTS, TABLE, 1, **extends) for new in (ki.BSpline, ki.BSpline.construct_fast)),
        call(ki.BSpline.basis_element, X, **extends),
        call(b.insert_knot, 2.5),
        call(ki.make_interp_spline, X, TABLE, 1, KNOTS, check_finite=True),
        call(ki.make_interp_spline, X, TABLE, bc_type=([(1, Y)], "natural")),
        call(ki.NdBSpline, knots, TABLE, 1, **extends),
        call(ki.RegularGridInterpolator, (X[::-1], Y), TABLE, **lenient),
        call(ki.RegularGridInterpolator, (X, Y), TABLE, "cubic"),
        call(table.__call__, ROWS),
        call(table.__call__, (AT, AT)),
        call(ki.interpn, (X, Y), TABLE, ROWS + 1.5, **lenient),
        call(ki.interpn, (X, Y), TABLE, ROWS, "splinef2d"),
    ]


def scipy_fitting():
    x = np.linspace(0, 5, 9)
    y, w, inner, tck = np.cos(x), 1 + x / 9, np.array([1.5, 3]), (KNOTS, LINE, 1)
    curve, surface = ki.UnivariateSpline(x, y, s=0.01), ki.RectBivariateSpline(X, Y, TABLE)
    p, extends, checks = ki.BPoly(POWERS, X), {"extrapolate": True}, {"check_finite": True}
    switches = {"copy": True, "bounds_error": False, "assume_sorted": False}
    return [
        call(ki.interp1d, X, LINE, fill_value=2.5, **switches),
        call(ki.interp1d, X, LINE, "cubic"),
        *(call(ki.interp1d(X, LINE, kind).__call__, AT) for kind in ("linear", "next")),
        call(ki.pchip_interpolate, X, TABLE, AT),
        call(knp.interp, AT * 2 - 1.5, X, LINE, left=2.5, right=1.5),
        call(knp.interp, AT, X, LINE, period=6.5),
        *(call(new, POWERS, X, **extends) for new in (ki.BPoly, ki.BPoly.construct_fast)),
        call(ki.BPoly.from_power_basis, ki.PPoly(POWERS, X), **extends),
        call(ki.BPoly.from_derivatives, X, TABLE, **extends),
        call(p.__call__, AT, **extends),
        call(p.integrate, 0.5, 3.5, **extends),
        call(p.extend, POWERS, X[1:] + 5),
        call(ki.BSpline.design_matrix, AT, KNOTS, 1, **extends),
        call(ki.NdBSpline.design_matrix, ROWS, (KNOTS, KNOTS), 1, **extends),
        call(ki.make_lsq_spline, x, y, KNOTS, 1, w, **checks),
        call(ki.make_smoothing_spline, x, y, w, 0.5),
        call(ki.make_splrep, x, y, w=w, xb=-0.5, xe=5.5, s=0.5),
        call(ki.make_splrep, x, y, k=1, s=0.5, t=KNOTS),
        call(ki.splrep, x, y, w, -0.5, 5.5, s=0.5, full_output=False, per=False),
        call(ki.splrep, x, y, t=inner),
        call(ki.splev, AT, tck),
        *(call(derive, tck) for derive in (ki.splder, ki.splantider)),
        call(ki.splint, 0.5, 3.5, tck, full_output=False),
        call(ki.UnivariateSpline, x, y, w, [-0.5, 5.5], s=0.5, **checks),
        call(ki.InterpolatedUnivariateSpline, x, y, w, [-0.5, 5.5], **checks),
        call(ki.LSQUnivariateSpline, x, y, inner, w, [-0.5, 5.5], **checks),
        call(curve.__call__, AT),
        call(curve.set_smoothing_factor, 0.5),
        call(curve.integral, 0.5, 3.5),
        call(curve.derivatives, 0.5),
        call(ki.RectBivariateSpline, X, Y, TABLE, [-0.5, 5.5, -0.5, 4.5], s=0.0),
        call(surface.__call__, AT, AT, grid=True),
        call(surface.ev, AT, AT),
        call(surface.integral, 0.5, 3.5, 1.5, 2.5),
    ]


def scipy_ndimage():
    matrix, offset = np.array([[0.9, 0.1], [-0.2, 1.1]]), np.array([0.25, -0.5])
    warps = [
        call(kn.map_coordinates, TABLE, ROWS.T + 1, output=blank(4)),
        call(kn.affine_transform, TABLE, matrix, offset, output=blank(5, 4)),
        call(kn.shift, TABLE, offset, output=blank(5, 4)),
        call(kn.zoom, TABLE, np.array([2, 1.5]), output=blank(10, 6), grid_mode=False),
        call(kn.rotate, TABLE, 20.5, reshape=False, output=blank(5, 4)),
    ]
    return [
        *(call(warp, order=order, cval=2.5, prefilter=True) for warp in warps for order in (1, 3)),
        call(kn.spline_filter, TABLE, output=blank(5, 4)),
        call(kn.spline_filter1d, TABLE, output=blank(5, 4)),
    ]


def torch_functional():
    grid, theta = torch.tensor(ROWS / 4)[None, None], torch.tensor(POWERS[:2, :3])[None]
    corners = {"align_corners": False}
    switches = {"recompute_scale_factor": False, "antialias": False, **corners}
    return [
        call(kt.interpolate, BATCH, scale_factor=2, mode="bilinear", **switches),
        call(kt.grid_sample, BATCH, grid, normalized=True, deterministic=True, **corners),
        call(kt.affine_grid, theta, (1, 1, 2, 3), **corners),
        call(kt.slice, BATCH[0, 0], [0], [4]),
    ]


def interpolation_py():
    def older(rank):
        table = np.arange(5.0**rank).reshape((5,) * rank)
        evaluate = getattr(kip, f"vec_eval_cubic_spline_{rank}")
        points = np.tile(AT[:, None], rank)
        return call(evaluate, [0.0] * rank, [4.0] * rank, np.full(rank, 3), table, points, blank(4))

    classes = {
        kip.CubicSpline: TABLE,
        kip.CubicSplines: TABLES,
        kip.LinearSpline: TABLE,
        kip.LinearSplines: TABLES,
    }
    splines = {new(*BOX, values): values for new, values in classes.items()}
    single, several, *linear = splines
    return [
        call(kip.CGrid, X, (0.0, 4.0, 4)),
        call(kip.UCGrid, *EVEN),
        call(kip.nodes, (X, Y)),
        *(call(new, *BOX, values) for new, values in classes.items()),
        *(call(f.set_values, values) for f, values in splines.items()),
        call(single.__call__, ROWS),
        call(single.interpolate, ROWS, blank(4)),
        call(several.interpolate, ROWS, diff=True),
        *(call(f.interpolate, ROWS) for f in linear),
        call(kip.eval_linear, (X, Y), TABLE, ROWS, blank(4)),
        call(kip.eval_cubic, EVEN, CUBIC, ROWS, blank(4)),
        call(kip.eval_spline, (X, Y), TABLE, ROWS, blank(4)),
        *(call(fit, EVEN, TABLE, blank(7, 6)) for fit in (kip.filter_cubic, kip.prefilter)),
        call(kip.interp, X, Y, TABLE, ROWS),
        call(kip.mlinterp, (X, Y), TABLE, ROWS),
        *map(older, (1, 2, 3, 4)),
    ]


def xarray_interp():
    data = xr.DataArray(TABLE, {"x": X, "y": Y})
    options = {"assume_sorted": False, "period": {"y": 4.5}, "skipna": False}
    return [
        call(kx.interp, data, {"x": AT - 1}, kwargs={"fill_value": 2.5}),
        call(kx.interp, data, y=AT, **options),
        call(
            kx.interp_like,
            data,
            xr.Dataset(coords={"y": AT}),
            kwargs={"fill_value": 2.5},
            **options,
        ),
        call(kx.interp_along, data, "y", {"y": AT - 1}, log=False, fill=2.5),
        call(kx.interp_along, data, "y", y=AT),
        call(kx.regrid, data, {"y": AT}, skipna=False, total=False),
    ]


def slices():
    def adding(*shape):
        return {"out": blank(*shape), "accumulate": True}

    return [
        call(slicing.slice, TABLE, [1], [4], **adding(3, 4)),
        call(slicing.slice, TABLE, [1], [4]),
        call(slicing.slice_axis, TABLE, 0, 1, 4, **adding(3, 4)),
        call(slicing.slice_like, TABLE, POWERS, **adding(3, 4)),
        call(slicing.slice_assign, blank(5, 4), POWERS, [1], [4]),
        call(slicing.slice_assign, blank(5, 4), 2.5, [1], [4]),
        call(slicing.slice_backward, POWERS, (5, 4), [1], [4], **adding(5, 4)),
        call(slicing.slice_like_backward, POWERS, (5, 4), **adding(5, 4)),
    ]


def routines():
    padded = np.pad(LINE, 1)
    return [
        *(call(f, TABLE, 0, out=blank(4), keepdims=False) for f in (knp.sum, knp.prod, knp.mean)),
        *(call(f, TABLE, 0, blank(4), keepdims=False) for f in (knp.min, knp.max)),
        *(call(f, TABLE, 0, np.ones(4, int), keepdims=False) for f in (knp.argmin, knp.argmax)),
        call(knp.piecewise, LINE, [LINE < 2, LINE > 2], [np.square, 2.5]),
        call(knp.piecewise, LINE, [LINE < 2], [AT[:2], np.square]),
        call(knp.polyval, LINE, ROWS),
        call(knp.shape, TABLE),
        call(knp.sort_complex, TABLE),
        call(knp.trim_zeros, padded),
        call(knp.trim_zeros, np.pad(TABLE, (1, 0))),
        call(polynomial.as_series, [padded, AT], trim=True),
        call(polynomial.as_series, TABLE),
        call(polynomial.polycompanion, LINE),
        call(polynomial.polyval, ROWS, LINE, tensor=True),
        call(polynomial.polyvander, AT, 2),
        call(polynomial.trimcoef, padded, 0.5),
        call(polynomial.trimseq, padded),
    ]


FAMILIES = {
    make.__name__: make()
    for make in (
        *(native, scipy_interpolate, scipy_fitting, scipy_ndimage, torch_functional),
        *(interpolation_py, xarray_interp, slices, routines),
    )
}


def arguments_of(example):
    """Return a deep copy of the function and its bound arguments, since a call may write."""
    function, args, keywords = copy.deepcopy((example.func, example.args, example.keywords))
    return function, inspect.signature(function).bind(*args, **keywords)


def code_of(function):
    return inspect.unwrap(function.__init__ if inspect.isclass(function) else function).__code__


def public_parameters(*words):
    """Yield the name, code and parameter wherever the annotation has one of these words."""
    for name, function in public_functions():
        function = function.__init__ if inspect.isclass(function) else function
        for parameter in inspect.signature(function).parameters.values():
            if any(word in str(parameter.annotation) for word in words):
                yield name, code_of(function), parameter.name
