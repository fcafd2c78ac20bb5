"""The stand-ins for interpolation.py on messy input, against SciPy's splines."""

import math

import numpy as np
from properties import Case, gain, holds, magnitude, padded, rounding, spaced
from truth import by_cardinals, cardinals, mesh, nodes_of

import knotwork.interpolation as ours


class Table:
    def __init__(self, draw, degree, *, is_uniform=False, trail=None):
        self.draw, self.degree, self.grid, self.lines = draw, degree, [], []
        for _ in range(draw.pick(1, 1, 2, 2, 3, 4)):
            count, low = draw.length(2, 7), draw.rng.uniform(-3, 3)
            if is_uniform or degree == 3 or draw.chance(0.5):
                axis = low, low + count * draw.rng.uniform(0.6, 1.4), count
                self.grid.append(draw.option(axis))
                self.lines.append(spaced(*self.grid[-1][:2], count))
            else:
                self.grid.append(draw.nodes(count, may_descend=False))
                self.lines.append(nodes_of(self.grid[-1]))
        self.trail = draw.shape(1) if trail is None else trail
        self.values = draw.values((*map(len, self.lines), *self.trail))
        # A few points are answered one by one, and many by an interpolator.
        self.points = draw.points(self.lines, (draw.pick(0, 1, 5, 20, 20, 700),))

    def truth(self, mode="linear", nu=None, points=None):
        def weights(axis, nodes):
            basis = cardinals(nodes, self.degree, "natural")

            def at(x, order):
                edge = x.clip(nodes[0], nodes[-1])
                beyond = (x - edge)[:, None]
                if order:
                    # As in the original, a node of an array takes its slope from the left.
                    edge = edge if type(axis) is tuple else np.nextafter(edge, -np.inf)
                tangent = beyond * basis(edge, 1) * (mode == "linear" and order == 0)
                return (basis(edge, order) + tangent) * ((beyond == 0) | (mode != "constant"))

            return at

        points = self.points if points is None else points
        return by_cardinals(
            map(weights, self.grid, self.lines), self.values, points.astype(float), nu
        )

    def case(self, call, truth, *others, points=None, more_axes=0):
        rows = np.moveaxis(self.points if points is None else points, -1, 0)
        gains = (gain(x, at, self.degree, 1, 1) for x, at in zip(self.lines, rows, strict=True))
        gains = padded(math.prod(gains), len(self.trail) + more_axes)
        return Case(
            call,
            (tuple(self.grid), self.values, self.points, *others),
            rounding(float, magnitude(self.values), gains),
            self.draw.if_tame(lambda *_: truth()),
        )


@holds
def test_evaluation(draw):
    table, option = Table(draw, draw.pick(1, 3)), draw.pick(*ours.extrap_options)
    shape, dtype = (len(table.points), *table.trail), np.result_type(table.values, float)

    def call(grid, values, points, out):
        if table.degree == 1:
            result = ours.eval_linear(grid, values, points, out, option)
        else:
            result = ours.eval_cubic(grid, ours.filter_cubic(grid, values), points, out, option)
        return result if out is None else out

    out = draw.out(shape, dtype) if draw.chance(0.3) else None
    return table.case(call, lambda: table.truth(option.name.lower()), out)


@holds
def test_derivatives(draw):
    table, mode = Table(draw, draw.pick(1, 3)), draw.pick("linear", "nearest", "constant")
    orders = [tuple(draw.integer(0, 1) for _ in table.grid) for _ in range(draw.integer(1, 3))]
    k, diff = table.degree, str(tuple(orders))
    if k == 3 and draw.chance(0.8):  # a fit refuses holes, which leaves nothing to compare
        table.values = np.where(np.isfinite(table.values), table.values, table.values.dtype.type(1))
    if draw.chance(0.5):
        k = draw.option(k)
    else:
        diff = str((*orders[:-1], (*orders[-1][:-1], draw.option(orders[-1][-1]))))

    def call(grid, values, points):
        coefficients = ours.prefilter(grid, values, k=k)
        return ours.eval_spline(grid, coefficients, points, k=k, diff=diff, extrap_mode=mode)

    def truth():
        return np.stack([table.truth(mode, nu) for nu in orders], -1)

    return table.case(call, truth, more_axes=1)


@holds
def test_interp_and_mlinterp(draw):
    table, form = Table(draw, 1, trail=()), draw.pick("extrapolated", "rows", "crossed")
    columns = list(table.points[:5].T)
    points = mesh(*columns) if form == "crossed" else table.points

    def call(grid, values, points, lines, columns):
        if form == "extrapolated":
            return ours.mlinterp(grid, values, points)
        return ours.interp(*lines, values, *(columns if form == "crossed" else [points]))

    def truth():
        mode = "linear" if form == "extrapolated" else "nearest"
        return table.truth(mode, points=points.reshape(-1, len(columns))).reshape(points.shape[:-1])

    return table.case(call, truth, table.lines, columns, points=points)


@holds
def test_the_older_spelling(draw):
    table = Table(draw, 3, trail=())
    evaluate = getattr(ours, f"vec_eval_cubic_spline_{len(table.grid)}")

    def call(grid, values, points, out):
        evaluate(*zip(*grid, strict=True), ours.filter_cubic(grid, values), points, out)
        return out

    out = draw.out(len(table.points), np.result_type(table.values, float))
    return table.case(call, table.truth, out)


@holds
def test_classes(draw):
    degree, is_plural = draw.pick(1, 3), draw.chance(0.5)
    table = Table(draw, degree, is_uniform=True, trail=(draw.integer(1, 3),) * is_plural)
    spline_type = getattr(ours, ("Linear" if degree == 1 else "Cubic") + "Spline" + "s" * is_plural)
    options = {"dtype": np.result_type(table.values, float)} if degree == 1 else {}
    is_remade = draw.chance(0.3)

    def call(grid, values, points):
        spline = spline_type(*zip(*grid, strict=True), values, **options)
        if not is_remade:
            return spline(points)
        bounds = (spline.smin, spline.smax) if degree == 1 else (spline.a, spline.b)
        assert spline.grid.size == spline.d * math.prod(spline.orders)
        again = spline_type(*bounds, spline.orders, **options)
        again.set_values(getattr(spline, "m" * is_plural + "values") if degree == 1 else values)
        return again.interpolate(points)

    return table.case(call, table.truth)


@holds
def test_grids(draw):
    table = Table(draw, 1)
    make = ours.UCGrid if all(type(axis) is tuple for axis in table.grid) else ours.CGrid
    return Case(
        lambda *axes: ours.nodes(make(*axes)),
        tuple(table.grid),
        peer=draw.if_tame(lambda *axes: mesh(*table.lines).reshape(-1, len(axes))),
    )
