"""Interpolator, Plan and interp_along on messy input, against SciPy's splines and NumPy."""

import contextlib
import math
import os
import tempfile
from functools import partial, reduce

import numpy as np
from layouts import REALS
from properties import Case, gain, holds, magnitude, padded, rounding, spaced
from truth import cardinals, mesh

import knotwork as kw

OUTSIDES = "fill", "clamp", "linear", "extend"


class Axis:
    """A random axis with its options, and what SciPy makes of them."""

    def __init__(self, draw, method, is_uniform):
        self.method, self.degree = method, 3 if method == "pchip" else method
        self.ends = draw.pick("not-a-knot", "natural", "flat", "mirror", "reflect")
        self.outside = "error" if draw.chance(0.03) else draw.pick(*OUTSIDES)
        count = draw.length(max(self.degree + 1, 2), 9)
        if is_uniform:
            first = draw.rng.uniform(1, 3)
            ends = (first, first + count * draw.rng.uniform(0.6, 1.4))[:: draw.pick(1, 1, -1)]
            self.is_log = draw.chance(0.1)
            self.given = draw.option((*ends, count))
            self.nodes = spaced(
                *self.given[:2], count, np.geomspace if self.is_log else np.linspace
            )
        else:
            self.is_log, self.given = False, draw.nodes(count)
            self.nodes = self.given.astype(float)
        span = np.ptp(self.nodes) if count else 0
        self.period = draw.option(span * (1 + 1.1 / max(count, 1))) if draw.chance(0.15) else None

    def gain(self, x, nu=0):
        rule = 1 if self.period else {"extend": self.degree, "linear": 1}.get(self.outside, 0)
        nodes, x = (np.log(np.abs(a, dtype=float)) if self.is_log else a for a in (self.nodes, x))
        return gain(nodes, x, self.degree, nu, min(rule, self.degree))

    def has_peer(self, nu=0):
        is_mirrored = self.degree > 1 and self.ends in ("mirror", "reflect")
        # SciPy's rounding decides which side of a jump a point is on.
        may_jump = nu >= self.degree and (self.degree > 1 or self.period)
        is_ours_alone = self.is_log or self.method == "pchip" or self.outside == "error"
        return not (is_ours_alone or may_jump or (is_mirrored and self.outside == "extend"))

    def is_filled(self, x):
        is_beyond = (x < self.nodes.min()) | (x > self.nodes.max())
        return is_beyond & (self.outside == "fill" and not self.period)

    def weights(self, x, nu):
        """Of each node, for each of `x`."""
        order = np.argsort(self.nodes)
        if self.degree == 0:
            from_the_last = np.abs(x[:, None] - self.nodes[::-1]).argmin(axis=1)
            return np.eye(len(order))[::-1][from_the_last] * (nu == 0)
        basis = cardinals(self.nodes[order], self.degree, self.ends, self.period)
        edge = x if self.period or self.outside == "extend" else x.clip(*self.nodes[order[[0, -1]]])
        beyond, is_tangent = (x - edge)[:, None], self.outside == "linear"
        weights = basis(edge, nu) * ((beyond == 0) | (nu <= is_tangent))
        return (weights + beyond * basis(edge, 1) * (is_tangent and nu == 0))[:, order]


class Table:
    """Random values on random axes."""

    def __init__(self, draw, methods=(0, 1, 1, 1, 2, 3, 3, 3, 4, 5, "pchip"), may_skip=True):
        self.draw, self.rank = draw, draw.pick(1, 1, 2, 2, 3, 4)
        # The tuned kernels are for axes that are alike.
        alike = draw.chance(0.7) and (draw.pick(*methods), draw.chance(0.5))
        self.axes = [
            Axis(draw, *alike or (draw.pick(*methods), draw.chance(0.5))) for _ in range(self.rank)
        ]
        self.grid = [axis.given for axis in self.axes]
        self.nodes = [axis.nodes for axis in self.axes]
        self.lead, self.trail = draw.shape(draw.pick(0, 1)), draw.shape(draw.pick(0, 2))
        self.values = draw.values((*self.lead, *map(len, self.nodes), *self.trail))
        is_picked = all(axis.degree == 0 for axis in self.axes) and self.values.dtype.kind in "biu"
        self.fill = draw.option(1 if is_picked else draw.pick(np.nan, 2.5))
        may_skip &= self.values.dtype.kind != "c" and all(axis.degree < 2 for axis in self.axes)
        self.options = {
            name: [getattr(axis, name) for axis in self.axes]
            for name in ("method", "ends", "outside", "period")
        } | {
            "fill": self.fill,
            "axis": draw.option(len(self.lead)),
            "skipna": may_skip and draw.option(draw.pick(False, False, True, 0.437)),
        }

    def make(self, build, grid, data):
        axes = zip(grid, self.axes, strict=True)
        grid = [kw.Uniform(*x, axis.is_log) if type(x) is tuple else x for x, axis in axes]
        return build(grid, data, **self.options)

    def points(self):
        """Return points as a call takes them, and as an array (..., d)."""
        draw = self.draw
        shape = draw.pick(draw.shape(2), (draw.integer(1, 150),))
        if draw.chance(0.7):
            rows = draw.points(self.nodes, shape)
            return rows if self.rank > 1 else rows[..., 0], rows.astype(float)
        parts = tuple(draw.coordinates(x, shape[draw.pick(0, 0, 1) :]) for x in self.nodes)
        return parts, np.stack(np.broadcast_arrays(*parts), -1, dtype=float)

    def gain(self, rows, nu=None):
        nu = nu or [0] * self.rank
        return math.prod(axis.gain(rows[..., a], nu[a]) for a, axis in enumerate(self.axes))

    def error(self, rows, nu=None, more_axes=0):
        gains = self.gain(rows, nu)
        if self.options["skipna"]:
            # The divisor is a sum of the same weights, which cancel far beyond the nodes.
            inside = np.full_like(rows, np.nan)
            gains = gains * (self.gain(rows) / self.gain(inside))
        gains = padded(gains, len(self.trail) + more_axes)
        if self.options["axis"] != len(self.lead):
            gains = gains.max(initial=1)
        return rounding(self.values.dtype, magnitude(self.values), gains)

    def peer(self, function, nu=0):
        is_known = all(axis.has_peer(nu) for axis in self.axes)
        return self.draw.if_tame(lambda *_: function(), unless=not is_known)

    def matrix(self, rows, nu=None):
        """Return the weight of each node for each point, and which points are filled."""
        rows, nu = rows.reshape(-1, self.rank), nu or [0] * self.rank
        matrix, is_filled = np.ones((len(rows), 1)), np.zeros(len(rows), bool)
        for axis, x, order in zip(self.axes, rows.T, nu, strict=True):
            matrix = (matrix[:, :, None] * axis.weights(x, order)[:, None]).reshape(len(x), -1)
            is_filled |= axis.is_filled(x)
        return matrix * ~is_filled[:, None], is_filled

    def truth(self, rows, nu=None):
        matrix, is_filled = self.matrix(rows, nu)
        result = matrix @ self.values.reshape(math.prod(self.lead), matrix.shape[1], -1)
        result[:, is_filled] = self.fill
        return result.reshape(*self.lead, *rows.shape[:-1], *self.trail)

    def out(self, rows):
        if self.draw.chance(0.75):
            return None
        dtype = np.result_type(self.values, self.draw.pick("float16", "float32", "float64"))
        return self.draw.out((*self.lead, *rows.shape[:-1], *self.trail), dtype)


@holds
def test_values_and_derivatives(draw):
    table = Table(draw)
    points, rows = table.points()
    nu = [draw.pick(0, 0, 1, 2) for _ in table.axes] if draw.chance(0.3) else None
    given_nu, copy = draw.option(nu), draw.chance(0.5)

    def call(grid, values, points, out):
        return table.make(partial(kw.Interpolator, copy=copy), grid, values)(points, given_nu, out)

    arguments = table.grid, table.values, points, table.out(rows)
    peer = table.peer(lambda: table.truth(rows, nu), max(nu or [0]))
    is_refused = table.options["skipna"] and sum(nu or [0]) > 2
    return Case(call, arguments, table.error(rows, nu), None if is_refused else peer)


@holds
def test_gradients_and_hessians(draw):
    table = Table(draw)
    points, rows = table.points()
    steps, order = np.eye(table.rank, dtype=int), draw.pick(1, 2)

    def call(grid, values, points):
        f = table.make(kw.Interpolator, grid, values)
        return f.value_and_gradient(points) if order == 1 else f.hessian(points)

    def gradient(nu):
        return np.stack([table.truth(rows, list(nu + step)) for step in steps], -1)

    def truth():
        if order == 1:
            return table.truth(rows), gradient(0)
        return np.stack([gradient(step) for step in steps], -1)

    error = np.max([table.error(rows, list(order * step), order) for step in steps], 0)
    errors = [table.error(rows), error] if order == 1 else error
    return Case(call, (table.grid, table.values, points), errors, table.peer(truth, order))


@holds
def test_on_grid(draw):
    table = Table(draw)
    lines = [
        None if draw.chance(0.2) else draw.coordinates(x, draw.shape(1, 40 // table.rank))
        for x in table.nodes
    ]
    filled_in = [x if line is None else line for x, line in zip(table.nodes, lines, strict=True)]
    shape = sum((line.shape for line in filled_in), ())
    rows = mesh(*filled_in).astype(float).reshape(*shape, table.rank)

    def call(grid, values, lines, out):
        return table.make(kw.Interpolator, grid, values).on_grid(*lines, out=out)

    arguments = table.grid, table.values, lines, table.out(rows)
    return Case(call, arguments, table.error(rows), table.peer(lambda: table.truth(rows)))


@holds
def test_integrals(draw):
    table = Table(draw, (0, 1, 1, 2, 3, 3, 4, 5), may_skip=False)
    spans = (
        np.nan_to_num(np.resize(np.sort(x), len(x) or 1)[[0, -1]]).clip(-99, 99)
        for x in table.nodes
    )
    bounds = [
        np.array(draw.option([*(low - 0.3 + (high - low + 0.6) * draw.rng.random(2))]), float)
        for low, high in spans
    ]
    gone = draw.integer(0, table.rank - 1)

    def call(grid, values, bounds):
        f = table.make(kw.Interpolator, grid, values)
        if table.rank == 1:
            return f.integrate(bounds)
        part = f.integrate([pair if a == gone else None for a, pair in enumerate(bounds)])
        return part.integrate(bounds[:gone] + bounds[gone + 1 :])

    def truth():
        """By Gauss's rule between the nodes and midpoints, where SciPy's splines have knots."""
        (x, w), rules = np.polynomial.legendre.leggauss(3), []
        for axis, (low, high) in zip(table.axes, bounds, strict=True):
            nodes = np.sort(axis.nodes)
            nodes = np.r_[nodes, nodes[0] + axis.period] if axis.period else nodes
            knots = np.r_[nodes, (nodes[1:] + nodes[:-1]) / 2] + np.c_[[-1, 0, 1]] * (
                axis.period or 0
            )
            cuts = np.unique(np.r_[knots.ravel(), low, high].clip(*sorted([low, high])))
            at = (cuts[:-1, None] + np.diff(cuts)[:, None] * (x + 1) / 2).ravel()
            weights = np.sign(high - low) * (np.diff(cuts)[:, None] * w / 2).ravel()
            rules.append((weights * ~axis.is_filled(at)) @ axis.weights(at, 0))
        row = reduce(np.multiply.outer, rules).ravel()
        filled = math.prod(np.ptp(pair) * np.sign(np.diff(pair)[0]) for pair in bounds) - row.sum()
        sums = row @ table.values.reshape(math.prod(table.lead), len(row), -1)
        return sums.reshape((*table.lead, *table.trail)) + (
            abs(filled) > 1e-9 and table.fill * filled
        )

    corners = np.stack(bounds, -1)
    with np.errstate(all="ignore"):
        error = np.max(table.error(corners), initial=0) * np.prod(1 + np.ptp(corners, axis=0))
    is_plain = all(axis.degree for axis in table.axes)
    return Case(
        call, (table.grid, table.values, bounds), error, table.peer(truth) if is_plain else None
    )


@holds
def test_solutions_within_the_grid(draw):
    """Of a plane, which every method reproduces. No root counts as the first node."""
    nodes, across = draw.nodes(draw.length(6, 14)), draw.nodes(draw.length(6, 8))
    method, shape = draw.pick(1, 2, 3, 5, "pchip"), draw.shape(2, 40)
    values = 2 * nodes.astype(float)[:, None] + across
    targets, y = draw.coordinates(values.ravel(), shape), draw.coordinates(across, shape, beyond=0)

    def call(nodes, across, values, targets, y):
        f = kw.Interpolator([nodes, across], values, method=method, outside="linear")
        f = kw.Interpolator(f.grid, values, method=f.method, outside="linear")
        line = kw.Uniform(*f.bounds[0], 2).nodes
        return np.nan_to_num(f.solve(targets, (None, y)), nan=-99).clip(line[0], line[1])

    def truth(nodes, across, values, targets, y):
        roots = (targets - y) / 2
        return np.where(
            roots > nodes.max() + 1e-13, nodes.min(), roots.clip(nodes.min(), nodes.max())
        )

    return Case(call, (nodes, across, values, targets, y), 1e-9, draw.if_tame(truth))


@holds
def test_splines_made_from_others(draw):
    table = Table(draw)
    points, rows = table.points()

    def call(grid, values, others, points):
        f = table.make(kw.Interpolator, grid, others).with_values(values)
        same = table.make(kw.Interpolator.from_coefficients, grid, f.coefficients)
        return f(points), same(points), f.to("cpu").to(f.device)(points)

    arguments = table.grid, table.values, np.ones_like(table.values), points
    return Case(call, arguments, table.error(rows), table.peer(lambda: [table.truth(rows)] * 3))


@holds
def test_plans(draw):
    table = Table(draw, methods=(0, 1, 1, 2, 3, 3, 4, 5))
    points, rows = table.points()
    moves = draw.chance(0.3)

    def call(grid, points, values, out):
        plan = table.make(kw.Plan, grid, points)
        return (plan.to(plan.device) if moves else plan)(values, out)

    arguments = table.grid, points, table.values, table.out(rows)
    return Case(call, arguments, table.error(rows), table.peer(lambda: table.truth(rows)))


@holds
def test_adjoints_of_plans(draw):
    table = Table(draw, methods=(0, 1, 1, 2, 3, 3, 4, 5), may_skip=False)
    points, rows = table.points()
    cotangent = draw.values((*table.lead, *rows.shape[:-1], *table.trail))
    is_deterministic = draw.chance(0.5)

    def call(grid, points, cotangent):
        return table.make(kw.Plan, grid, points).adjoint(cotangent, is_deterministic)

    def truth():
        matrix, _ = table.matrix(rows)
        columns = cotangent.reshape(math.prod(table.lead), len(matrix), -1)
        return (matrix.T @ columns).reshape(table.values.shape)

    error = rounding(cotangent.dtype, magnitude(cotangent), table.gain(rows).sum())
    return Case(call, (table.grid, points, cotangent), error, table.peer(truth))


@holds
def test_interp_along(draw):
    others, count, wanted = draw.shape(2, 40), draw.length(2, 12), draw.integer(0, 20)
    axis, outside = draw.integer(0, len(others)), draw.pick(*OUTSIDES, "fill", "clamp")
    nodes = draw.nodes(count)
    x = nodes + draw.rng.integers(0, 2, (*others, 1)).astype(nodes.dtype)
    x_new = draw.coordinates(nodes, (*others, wanted))
    values = draw.values((*others, count), draw.dtype(REALS) if draw.chance(0.9) else "complex64")
    options = {"axis": draw.option(axis), "outside": outside, "fill": draw.option(2.5)}

    def column(x_new, x, values):
        beyond = options["fill"] if outside == "fill" else None
        return np.interp(x_new, x[x.argsort()], values[x.argsort()], beyond, beyond)

    def truth(*arrays):
        columns = np.vectorize(column, signature="(m),(n),(n)->(m)")
        return np.moveaxis(columns(*(np.moveaxis(a, axis, -1) for a in arrays)), -1, axis)

    extends = outside in ("linear", "extend")
    gains = gain(nodes, x_new, 1, growth=extends).max(initial=1) * 3**extends
    return Case(
        partial(kw.interp_along, **options),
        tuple(np.moveaxis(array, -1, axis) for array in (x_new, x, values)),
        rounding(values.dtype, magnitude(values), gains),
        draw.if_tame(truth, unless=extends),
    )


@holds
def test_table_files(draw):
    table = Table(draw)
    points, rows = table.points()

    def call(grid, values, points):
        f = table.make(kw.Interpolator, grid, values)
        with tempfile.TemporaryDirectory() as folder:
            f.save(f"{folder}/table")
            loaded = kw.load(f"{folder}/table", f.device)
        with contextlib.suppress(TypeError):
            assert loaded.view().nbytes == f.view().nbytes
        assert os.path.isdir(kw.get_include())
        return loaded(points)

    arguments = table.grid, table.values, points
    return Case(call, arguments, table.error(rows), table.peer(partial(table.truth, rows)))
