"""The stand-ins for scipy.interpolate on messy input, against SciPy."""

import math

import numpy as np
import scipy.interpolate as scipy
from layouts import REALS
from properties import gain, holds, magnitude, padded, rounding, stand_in

import knotwork.scipy.interpolate as ours

DEGREES = {"nearest": 0, "linear": 1, "slinear": 1, "cubic": 3, "quintic": 5, "pchip": 3}


def clamped_knots(nodes, degree):
    return np.concatenate([nodes[:1]] * degree + [nodes] + [nodes[-1:]] * degree)


def gain_of_powers(nodes, x, degree):
    """Powers of the offset grow within a cell too, and derivatives multiply them."""
    width = np.abs(np.diff(np.asarray(nodes, float))).max(initial=1)
    return gain(nodes, x, degree) * (1 + width) ** degree


def curve_case(draw, build, arrays, nodes, degree, data, trailing):
    """Build a function of one variable, and then use one of its methods."""
    method = draw.pick("call", "call", "derivative", "antiderivative", "integrate")
    order, extrapolate = draw.integer(0, 2), draw.pick(None, None, True, False, "periodic")
    x = draw.coordinates(nodes, draw.pick(draw.shape(2), (draw.integer(1, 150),)))
    limits = draw.coordinates(nodes, (2,), "float64")
    nu = draw.option(order) if method != "integrate" else None

    def call(module, arrays, x):
        f = build(module, *arrays)
        assert (f.t if isinstance(f, module.BSpline) else f.x).ndim == 1
        if method == "integrate":
            return f.integrate(*limits.tolist(), extrapolate)
        return f(x, nu, extrapolate) if method == "call" else getattr(f, method)(nu)(x, 0, False)

    if method == "integrate":
        gains = gain_of_powers(nodes, limits, degree + 1).max() * len(nodes)
    elif method == "antiderivative" or nu == -1:
        gains = gain_of_powers(nodes, 0, 2) * gain_of_powers(nodes, nodes, degree).max(initial=1)
    else:
        gains = padded(gain_of_powers(nodes, x, degree) * (degree + 1) ** order, trailing)
    # Rounding in the wrap decides which side of a jump a point is on.
    may_jump = extrapolate == "periodic" and order >= degree
    # Where a B-spline has no value, SciPy may give 0 for an order past the degree.
    theirs = draw.if_tame(scipy, unless=method == "call" and (may_jump or order > degree + 1))
    return stand_in(call, ours, theirs, (arrays, x), rounding(float, magnitude(*data), gains))


@holds
def test_piecewise_polynomials(draw):
    source = draw.pick("plain", "plain", "fast", "assigned", "extended", "bernstein")
    degree, x = draw.integer(0, 5), draw.nodes(draw.length(3, 12))
    lead, trail = draw.shape(source == "plain"), draw.shape(2)
    c = draw.values((*lead, degree + 1, max(len(x) - 1, 0), *trail))
    extrapolate, axis = draw.pick(None, True, False), draw.option(len(lead))
    bernstein = scipy.BPoly.construct_fast(c, x)

    def build(module, c, x):
        if source == "plain":
            return module.PPoly(c, x, extrapolate, axis)
        if source == "bernstein" and hasattr(c, "get"):
            from cupyx.scipy.interpolate import BPoly

            return module.PPoly.from_bernstein_basis(BPoly.construct_fast(c, x), extrapolate)
        if source == "bernstein":
            return module.PPoly.from_bernstein_basis(
                bernstein if module is ours else scipy.BPoly(c, x), extrapolate
            )
        if source == "fast":
            return module.PPoly.construct_fast(c, x, extrapolate)
        c, x = (np.array(a) if isinstance(a, list) else a for a in (c, x))
        p = module.PPoly(c[:, :1], x[:2], extrapolate)
        if source == "assigned":
            p.c, p.x = c, x
        else:
            p.extend(c[:, 1:], x[2:])
        return p

    scale = 4**degree if source == "bernstein" else 1
    data = [magnitude(c) * scale]
    return curve_case(draw, build, (c, x), x, degree, data, len(trail))


@holds
def test_roots(draw):
    x = draw.nodes(draw.length(2, 9))
    c = draw.values((draw.integer(1, 5), max(len(x) - 1, 0)), draw.dtype(REALS))
    level, jumps = draw.option(draw.pick(0, draw.rng.normal())), draw.chance(0.5)

    def call(module, c, x):
        p = module.PPoly(c, x, extrapolate=False)
        roots = p.roots(jumps) if level == 0 else p.solve(level, jumps)
        return np.sort(roots.tolist())

    # Whole numbers give repeated roots. One that nearly repeats has half of the digits.
    theirs = draw.if_tame(scipy, unless=c.dtype not in (np.float32, float))
    return stand_in(call, ours, theirs, (c, x), np.finfo(float).eps ** 0.5)


@holds
def test_cubic_fits(draw):
    name = draw.pick("CubicSpline", "CubicSpline", "CubicHermiteSpline", "PchipInterpolator", "")
    x, lead, trail = draw.nodes(draw.length(3, 30), False), draw.shape(1), draw.shape(1, 20)
    shape = (*lead, len(x), *trail)
    y = draw.values(shape, None if name.startswith("Cubic") else draw.dtype(REALS))
    data, options = [y], {"axis": draw.option(len(lead))}
    if name == "CubicHermiteSpline":
        data.append(draw.values(shape, y.dtype))
    elif name == "CubicSpline":
        slopes = draw.values(lead + trail, "float64")
        given = ((1, slopes), "natural")
        options["bc_type"] = draw.pick("not-a-knot", "natural", "clamped", "periodic", given)
        if options["bc_type"] == "periodic" and len(x):
            data = [y.take([*range(len(x) - 1), 0], len(lead))]
    elif not name:
        name, options["method"] = "Akima1DInterpolator", draw.pick("akima", "makima")

    def build(module, *arrays):
        return getattr(module, name)(*arrays, **options)

    sizes = [*data, slopes] if name == "CubicSpline" else data
    trailing = 0 if options["axis"] == -1 else len(trail)
    return curve_case(draw, build, (x, *data), x, 3, sizes, trailing)


@holds
def test_b_splines(draw):
    source = draw.pick("plain", "plain", "fast", "assigned", "inserted", "powers", "element")
    degree, nodes = draw.integer(0, 5), draw.nodes(draw.length(2, 12), False)
    t, lead = clamped_knots(nodes, degree), draw.shape(source == "plain")
    trail = draw.shape(0 if source in ("powers", "element") else 2)
    c = draw.values((*lead, max(len(t) - degree - 1, 0), *trail))
    k, axis = draw.option(degree), draw.option(len(lead))
    knot = draw.option(float(nodes[:2].mean()))
    if source == "element":
        t = nodes = nodes[:6]
        degree = max(len(t) - 2, 0)

    def build(module, t, c):
        if source == "element":
            return module.BSpline.basis_element(t)
        if source == "fast":
            return module.BSpline.construct_fast(t, c, k)
        spline = module.BSpline(t, c, k, axis=axis)
        if source == "assigned":
            spline.t, spline.c, spline.k = t, c, spline.k
        if source == "powers":
            return module.PPoly.from_spline(spline.tck)
        return spline.insert_knot(knot) if source == "inserted" else spline

    return curve_case(draw, build, (t, c), nodes, degree, [c], len(trail))


@holds
def test_b_spline_fits(draw):
    degree = draw.pick(1, 2, 3, 3, 3, 4, 5)
    x, lead, trail = draw.nodes(draw.length(6, 30), False), draw.shape(1), draw.shape(1, 20)
    y = draw.values((*lead, len(x), *trail))
    ends = draw.pick(None, "natural", "clamped") if degree == 3 else None
    if degree > 1 and y.dtype.kind != "c" and len(x) and draw.chance(0.2):
        ends, y = "periodic", y.take([*range(len(x) - 1), 0], len(lead))
    k, axis = draw.option(degree), draw.option(len(lead))
    converts = degree == 3 and not lead + trail and draw.chance(0.5)

    def build(module, x, y):
        if converts:
            cubic = module.CubicSpline(x, y, bc_type=ends or "not-a-knot")
            return module.BSpline.from_power_basis(cubic, ends or "not-a-knot")
        return module.make_interp_spline(x, y, k, bc_type=ends, axis=axis)

    return curve_case(draw, build, (x, y), x, degree, [y], len(trail))


def random_grid(draw, least, most):
    rank = draw.integer(1, 3)
    grid = [draw.nodes(draw.length(least, most), False) for _ in range(rank)]
    shape = draw.pick((draw.integer(1, 150),), (*draw.shape(1), 2))
    return grid, draw.points(grid, shape), draw.shape(2)


def gain_on_grid(grid, points, degrees):
    return math.prod(map(gain_of_powers, grid, np.moveaxis(points, -1, 0), degrees))


@holds
def test_polynomials_of_several_variables(draw):
    grid, points, trail = random_grid(draw, 2, 6)
    degrees, orders = ([draw.integer(0, most) for _ in grid] for most in (3, 1))
    c = draw.values((*(k + 1 for k in degrees), *(max(len(x) - 1, 0) for x in grid), *trail))
    method = draw.pick("call", "call", "derivative", "antiderivative", "integrate", "integrate_1d")
    nu, extrapolate, is_fast = draw.option(orders), draw.chance(0.7), draw.chance(0.3)
    box = np.array([draw.coordinates(x, (2,), "float64", beyond=0) for x in grid])

    def call(module, c, grid, points, others):
        p = (module.NdPPoly.construct_fast if is_fast else module.NdPPoly)(c, tuple(grid))
        if method == "call":
            p.x = p.x
            return p(points, nu, extrapolate)
        if method == "integrate":
            return p.integrate(box.tolist(), extrapolate)
        if method == "integrate_1d":
            rest = p.integrate_1d(*box[0].tolist(), 0)
            return rest(others) if len(grid) > 1 else rest
        return getattr(p, method)(nu)(points)

    raised = [k + (method != "call" or order == -1) for k, order in zip(degrees, nu, strict=True)]
    gains = padded(gain_on_grid(grid, points, raised), len(trail))
    if method.startswith("integrate"):
        gains = max(gains.max(initial=1), gain_on_grid(grid, box.T, raised).max())
    arguments = c, grid, points, points[..., 1:]
    error = rounding(float, magnitude(c), gains)
    return stand_in(call, ours, draw.if_tame(scipy), arguments, error)


@holds
def test_b_splines_of_several_variables(draw):
    grid, points, trail = random_grid(draw, 2, 6)
    degrees, orders = (
        [draw.integer(least, most) for _ in grid] for least, most in [(1, 3), (0, 1)]
    )
    knots = tuple(map(clamped_knots, grid, degrees))
    c = draw.values((*(len(x) + k - 1 for x, k in zip(grid, degrees, strict=True)), *trail))
    k, nu, extrapolate = draw.option(degrees), draw.option(orders), draw.chance(0.7)
    derives = draw.chance(0.3)

    def call(module, t, c, points):
        spline = module.NdBSpline(t, c, k, extrapolate=extrapolate)
        if derives:
            return module.NdBSpline(spline.t, spline.c, spline.k).derivative(nu)(points)
        return spline(points, nu=nu)

    error = rounding(float, magnitude(c), padded(gain_on_grid(grid, points, degrees), len(trail)))
    return stand_in(call, ours, draw.if_tame(scipy), (knots, c, points), error)


@holds
def test_regular_grids(draw):
    method = draw.pick("linear", "linear", *DEGREES)
    grid, points, trail = random_grid(draw, DEGREES[method] + 1 + (method == "nearest"), 8)
    grid = [x[:: draw.pick(1, 1, -1)] for x in grid]
    values = draw.values(
        (*map(len, grid), *trail), draw.dtype(REALS) if method == "pchip" else None
    )
    options = draw.chance(0.05), draw.option(draw.pick(np.nan, None, 2.5))
    is_function = draw.chance(0.3)

    def call(module, grid, values, points):
        if module is scipy and method in ("slinear", "cubic", "quintic"):  # which are iterative
            return scipy.RegularGridInterpolator(grid, values, f"{method}_legacy", *options)(points)
        if is_function:
            return module.interpn(grid, values, points, method, *options)
        return module.RegularGridInterpolator(grid, values, method, *options)(points)

    growth = DEGREES[method] * (options[1] is None)
    gains = (gain(x, points[..., a], DEGREES[method], 0, growth) for a, x in enumerate(grid))
    error = rounding(float, magnitude(values), padded(math.prod(gains), len(trail)))
    return stand_in(call, ours, draw.if_tame(scipy), (grid, values, points), error)
