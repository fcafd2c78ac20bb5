"""`kw.fit` and the stand-ins for older and smoothing interfaces, on messy input."""

from functools import partial

import numpy as np
import scipy.interpolate as scipy
from fit_truth import Truth
from layouts import REALS
from properties import Case, gain, holds, magnitude, padded, rounding, stand_in

import knotwork as kw
import knotwork.numpy as knp
import knotwork.scipy.interpolate as ours

# A bound on the condition number of these small, well-sampled fits.
CONDITION = 1e4


def weights_for(draw, count):
    return draw.pick(None, 0.5 + np.abs(draw.values((count,), "float64")) / 9)


@holds
def test_fit(draw):
    grid = [draw.nodes(draw.length(2, 6)) for _ in range(draw.integer(1, 3))]
    count, degree, trail = draw.length(30, 80), draw.pick(1, 3), draw.shape(1)
    points, at = (draw.points(grid, (n,), beyond=0).astype(float) for n in (count, 20))
    if not draw.spoilt:  # for coordinates that their dtype took outside
        points, at = (
            x.clip(*np.transpose([sorted(a[[0, -1]]) for a in grid])) for x in (points, at)
        )
    values, weights = draw.values((count, *trail)), weights_for(draw, count)
    smooth = draw.option(draw.pick(0.1, 2.0))

    def call(grid, points, values, weights, at):
        if len(grid) == 1:
            points, at = (points,), (at,)
        f = kw.fit(grid, points, values, weights=weights, smooth=smooth, method=degree)
        assert f.smooth == (smooth,) * len(grid)
        return f(at)

    def solved(grid, points, values, weights, at):
        truth = Truth(grid, points, 1 if weights is None else weights, degree)
        solve = partial(truth.at, at, smooth=smooth)
        columns = values.reshape(count, np.prod(trail, dtype=int))
        return (solve(columns.real) + 1j * solve(columns.imag)).reshape(20, *trail)

    if len(grid) == 1:
        points, at = points[:, 0], at[:, 0]
    is_heavy = weights is not None and not magnitude(weights) < 2
    gains = np.inf if is_heavy or "options" in draw.spoilt else CONDITION
    error = rounding(values.dtype, magnitude(values), gains if values.itemsize > 4 else 30)
    is_flat = any(len(np.unique(x)) < 2 for x in np.atleast_2d(points.T))
    peer = draw.if_tame(solved, unless=is_flat or not values.size)
    return Case(call, (grid, points, values, weights, at), error, peer)


@holds
def test_numpy_interp(draw):
    xp = draw.nodes(draw.length(1, 20), False)
    fp, x = draw.values(xp.shape), draw.coordinates(xp, draw.pick(draw.shape(2), (2500,)))
    options = draw.pick({}, {}, {"left": 2.5}, {"left": 1, "right": -1}, {"period": 70.3})
    options = {name: draw.option(value) for name, value in options.items()}

    def call(module, *arrays):
        return module.interp(*arrays, **options)

    error = rounding(float, magnitude(fp), 100 if "period" in options else 2)
    return stand_in(call, knp, draw.if_tame(np), (x, xp, fp), error)


@holds
def test_interp1d(draw):
    kinds = {"zero": 0, "slinear": 1, "quadratic": 2, "cubic": 3, 5: 5, "linear": 1}
    kinds |= dict.fromkeys(["nearest", "nearest-up", "previous", "next"], 0)
    kind, nodes = draw.pick(*kinds, "linear", "linear"), draw.nodes(draw.length(6, 20))
    lead, trail = draw.shape(1), draw.shape(1)
    y, x = draw.values((*lead, len(nodes), *trail)), draw.coordinates(nodes, draw.shape(2))
    fill, axis = draw.pick(np.nan, 2.5, (1, -1), "extrapolate"), draw.option(len(lead))

    def call(module, nodes, y, x):
        f = module.interp1d(nodes, y, kind, axis, bounds_error=False, fill_value=fill)
        f.fill_value = f.fill_value
        if module is ours:
            f.x, f.y = f.x, f.y
            assert f.dtype in (float, complex)
        return f(x)

    gains = padded(gain(nodes, x, kinds[kind]), len(trail)) * 4
    gains = gains.max(initial=1) if "options" in draw.spoilt else gains
    error = rounding(y.dtype, magnitude(y), gains)
    return stand_in(call, ours, draw.if_tame(scipy), (nodes, y, x), error)


@holds
def test_pchip_interpolate(draw):
    nodes, order = draw.nodes(draw.length(3, 20), False), draw.pick(0, 1, [0, 2])
    y = draw.values((len(nodes), *draw.shape(1)), draw.dtype(REALS))
    x = draw.coordinates(nodes, draw.shape(2))

    def call(module, *arrays):
        return module.pchip_interpolate(*arrays, order)

    error = rounding(float, magnitude(y), padded(gain(nodes, x, 3, 2), y.ndim - 1))
    return stand_in(call, ours, draw.if_tame(scipy), (nodes, y, x), error)


@holds
def test_bernstein_polynomials(draw):
    source = draw.pick("plain", "fast", "assigned", "extended", "powers", "derivatives")
    method = draw.pick("call", "call", "derivative", "antiderivative", "integrate")
    degree, nodes = draw.integer(0, 3), draw.nodes(draw.length(3, 9), source == "plain")
    shape = (degree + 1, max(len(nodes) - 1, 0))
    c = draw.values(shape + draw.shape(1), draw.pick("float64", "int64", "complex128"))
    if source == "derivatives":
        c = draw.values((len(nodes), 1 + degree // 2), "float64")
    x, limits = draw.coordinates(nodes, draw.shape(2)), draw.coordinates(nodes, (2,), "float64")
    nu = draw.option(draw.integer(0, 1))

    def build(module, c, nodes):
        if source == "powers":
            return module.BPoly.from_power_basis(module.PPoly(c, nodes))
        if source == "derivatives":
            return module.BPoly.from_derivatives(nodes, c)
        c, nodes = (np.array(a) if isinstance(a, list) else a for a in (c, nodes))
        if source == "extended":
            p = module.BPoly(c[:, :1], nodes[:2])
            p.extend(c[:, 1:], nodes[2:])
            return p
        p = module.BPoly(c, nodes)
        if source == "assigned":
            p.c = p.c
        # That of SciPy 1.18 takes the coefficients for those of powers.
        return ours.BPoly.construct_fast(p.c, p.x) if source == "fast" and module is ours else p

    def call(module, c, nodes, x):
        p = build(module, c, nodes)
        if method == "integrate":
            return p.integrate(*limits.tolist())
        return p(x, nu) if method == "call" else getattr(p, method)(nu)(x)

    farthest = np.r_[np.ravel(x), limits]
    error = rounding(float, magnitude(c), 30 * gain(nodes, farthest, degree + 2, 1).max())
    return stand_in(call, ours, draw.if_tame(scipy), (c, nodes, x), error)


@holds
def test_design_matrices(draw):
    grid = [draw.nodes(draw.length(2, 7), False) for _ in range(draw.integer(1, 3))]
    degrees = [draw.integer(1, 3) for _ in grid]
    knots = tuple(np.r_[[*x[:1]] * k, x, [*x[-1:]] * k] for x, k in zip(grid, degrees, strict=True))
    points, k = draw.points(grid, (draw.integer(1, 30),)), draw.option(degrees)

    def call(module, points, t):
        if len(t) == 1:
            return module.BSpline.design_matrix(points, t[0], k[0], True).toarray()
        matrix = module.NdBSpline.design_matrix(points, t, tuple(k))
        return matrix.data.reshape(len(points), -1), matrix.indices

    gains = np.prod([gain(*own) for own in zip(grid, points.T, degrees, strict=True)], 0)
    arguments = points if len(grid) > 1 else points[:, 0], knots
    error = [rounding(float, 1, gains[:, None]), 0][: len(grid)]
    return stand_in(call, ours, draw.if_tame(scipy), arguments, error)


def noisy_curve(draw):
    x = draw.nodes(draw.length(20, 40), False)
    y, w = draw.values(x.shape, draw.dtype(REALS)), weights_for(draw, len(x))
    return x, y, w, draw.coordinates(x, (draw.integer(1, 30),), "float64", beyond=0)


def error_of_fit(draw, y, w):
    is_wild = "options" in draw.spoilt or not magnitude(0 if w is None else w) < 2
    return rounding(float, magnitude(y), np.inf if is_wild else CONDITION)


@holds
def test_smoothing_splines(draw):
    name = draw.pick("make_lsq_spline", "make_smoothing_spline", "make_splrep")
    x, y, w, at = noisy_curve(draw)
    k, amount = draw.integer(1, 4), draw.option(draw.pick(0.5, 5.0, 15.0))
    options = {
        "make_lsq_spline": {"k": k, "t": np.r_[[*x[:1]] * (k + 1), x[7:-7:5], [*x[-1:]] * (k + 1)]},
        "make_smoothing_spline": {"lam": amount},
        "make_splrep": {"k": k, "s": amount * len(x)},
    }[name]

    def call(module, x, y, w, at):
        return getattr(module, name)(x, y, w=w, **options)(at)

    # Whole numbers tie, in the choice of where a knot goes.
    ties = name == "make_splrep" and (y.dtype.kind != "f" or np.ptp(y[:2] if len(y) else 0) == 0)
    error = error_of_fit(draw, y, w)
    return stand_in(call, ours, draw.if_tame(scipy, unless=ties), (x, y, w, at), error)


@holds
def test_fitpack_curves(draw):
    x, y, w, at = noisy_curve(draw)
    kind, ext = draw.pick("smooth", "through", "knots", "tuple"), draw.pick(0, 1, 3)
    k, inner = draw.option(draw.integer(2, 4)), np.array(x[7:-7:5], float)
    a, b = draw.coordinates(x, (2,), "float64").tolist()

    def with_tuples(module, x, y, w, at):
        tck = module.splrep(x, y, w, k=k, t=inner)
        derived = module.splder(tck), module.splantider(tck)
        return *(module.splev(at, own, 0, ext) for own in (tck, *derived)), module.splint(a, b, tck)

    def with_classes(module, x, y, w, at):
        if kind == "smooth":
            f = module.UnivariateSpline(x, y, w, k=k, s=1e9, ext=ext)
            f.set_smoothing_factor(1e8)
        elif kind == "through":
            f = module.InterpolatedUnivariateSpline(x, y, w, k=k, ext=ext)
        else:
            f = module.LSQUnivariateSpline(x, y, inner, w, k=k, ext=ext)
        if module is ours:
            assert len(f.roots()) <= len(f.get_coeffs()) * k
        values = f(at), f.derivative()(at), f.antiderivative()(at), f.integral(a, b)
        return (
            *values,
            f.get_knots(),
            f.derivatives(f.get_knots().tolist()[0]),
            f.get_residual() ** 0.5,
        )

    call = with_tuples if kind == "tuple" else with_classes
    return stand_in(call, ours, draw.if_tame(scipy), (x, y, w, at), error_of_fit(draw, y, w))


@holds
def test_rectangular_splines(draw):
    grid = [draw.nodes(draw.length(6, 12), False) for _ in "xy"]
    z = draw.values(tuple(map(len, grid)), draw.dtype(REALS))
    degrees, orders = [draw.integer(2, 5) for _ in grid], [draw.integer(0, 1) for _ in grid]
    lines = [np.sort(draw.coordinates(x, (9,))) for x in grid]
    box = np.concatenate([draw.coordinates(x, (2,), "float64") for x in grid]).tolist()
    kx, ky = draw.option(degrees)

    def call(module, x, y, z, u, v):
        f = module.RectBivariateSpline(x, y, z, kx=kx, ky=ky)
        values = f(u, v, *orders), f.ev(u, v), f.partial_derivative(*orders)(u, v), f.integral(*box)
        return *values, *f.get_knots(), f.get_coeffs(), f.tck[2], f.get_residual()

    error = rounding(float, magnitude(z), CONDITION)
    return stand_in(call, ours, draw.if_tame(scipy), (*grid, z, *lines), error)
