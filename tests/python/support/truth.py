"""Test data, and answers that owe nothing to knotwork."""

import numpy as np
from scipy.interpolate import BSpline, NdBSpline, make_interp_spline

import knotwork as kw


def uneven(rng, count, first=0.0, last=1.0):
    steps = np.cumsum(rng.uniform(0.3, 1.7, count))
    return first + (last - first) * (steps - steps[0]) / (steps[-1] - steps[0])


def nodes_of(axis):
    if isinstance(axis, kw.Uniform):
        return np.linspace(axis.first, axis.last, axis.count)
    return np.asarray(axis, float)


def scipy_spline(grid, values, degree, ends="not-a-knot"):
    """SciPy's tensor-product spline, from one direct solve per axis."""
    knots, degrees = [], np.broadcast_to(degree, len(grid))
    for axis, (nodes, k) in enumerate(zip(grid, degrees, strict=True)):
        conditions = None
        if ends == "natural" and k > 1:
            zero = np.zeros(np.delete(values.shape, axis))
            conditions = [[(order, zero) for order in range((k + 1) // 2, k)]] * 2
        line = make_interp_spline(nodes_of(nodes), values, k, bc_type=conditions, axis=axis)
        knots.append(line.t)
        values = np.moveaxis(line.c, 0, axis)
    return NdBSpline(tuple(knots), values, tuple(degrees))


def scipy_by_axis(grid, values, degree, ends, points, nu):
    """The same spline from SciPy's 1-d ones. Its N-d sum loses five digits on high derivatives."""
    result = np.broadcast_to(values.astype(np.longdouble), (len(points), *values.shape))
    for axis, nodes in enumerate(map(nodes_of, grid)):
        cardinal = scipy_spline([nodes], np.eye(len(nodes)), degree, ends)
        result = np.einsum("pi...,pi->p...", result, cardinal(points[:, [axis]], nu=[nu[axis]]))
    return result.astype(float)


def assert_within(found, expected, rtol, atol):
    """NumPy's assert_allclose, which is slow, and so is left the failures, NaN and inf."""
    with np.errstate(invalid="ignore", over="ignore"):
        errors = np.abs(np.subtract(found, expected, dtype=np.result_type(found, expected, float)))
        is_within = errors < (atol + rtol * np.abs(expected) if rtol else atol)
    if not is_within.all():
        np.testing.assert_allclose(found, expected, rtol, atol)


def assert_close(found, expected, tolerance=1e-12):
    """Compare relative to the largest finite expected value."""
    expected = np.asarray(expected)
    scale = np.abs(expected[np.isfinite(expected)]).max(initial=0)
    assert found.shape == expected.shape
    assert_within(found, expected, 0, tolerance * scale)


def assert_same_bits(found, expected):
    assert (found.shape, found.dtype) == (expected.shape, expected.dtype)
    assert found.tobytes() == expected.tobytes()


def _knots(nodes, degree):
    """Nodes under an odd degree and midpoints under an even one."""
    return nodes if degree % 2 else (nodes[1:] + nodes[:-1]) / 2


def _periodic_cardinals(nodes, degree, period):
    turns = np.arange(-degree - 1, degree + 2)
    knots = _knots((nodes + period * turns[:, None]).ravel(), degree)
    repeating = np.eye(len(nodes))[np.arange(len(knots) - degree - 1) % len(nodes)]
    inverse = np.linalg.inv(BSpline(knots, repeating, degree)(nodes))
    spline = BSpline(knots, repeating @ inverse, degree)
    return lambda x, nu=0: spline(nodes[0] + (x - nodes[0]) % period, nu)


def cardinals(nodes, degree, ends="not-a-knot", period=None):
    """The function from coordinates, and an order, to the weight of each of the ascending nodes."""
    count = len(nodes)
    if period:
        return _periodic_cardinals(nodes, degree, period)
    if degree > 1 and ends in ("mirror", "reflect"):
        shift = np.diff(nodes)[[0, -1]] / 2 * (ends == "reflect")
        again = np.arange(count)[::-1] if ends == "reflect" else np.arange(1, count - 1)[::-1]
        doubled = np.r_[nodes, 2 * (nodes[-1] + shift[1]) - nodes[again]]
        both = _periodic_cardinals(doubled, degree, 2 * (np.ptp(nodes) + shift.sum()))
        return lambda x, nu=0: both(x, nu) @ np.eye(count)[np.r_[np.arange(count), again]]
    if degree == 1 or (degree > 1 and ends == "not-a-knot"):
        return make_interp_spline(nodes, np.eye(count), degree)
    beyond = np.arange(1, degree + 2 - degree % 2)
    first, last = np.diff(nodes)[[0, -1]]
    knots = _knots(np.r_[nodes[0] - first * beyond[::-1], nodes, nodes[-1] + last * beyond], degree)
    basis, half = BSpline(knots, np.eye(len(knots) - degree - 1), degree), degree // 2
    orders = np.arange(1, half + 1) + half * (ends == "natural")
    matrix = np.vstack([basis(nodes), *(basis(nodes[[0, -1]], order) for order in orders)])
    return BSpline(knots, np.linalg.inv(matrix)[:, :count], degree)


def by_cardinals(axes, values, points, nu=None):
    result = np.broadcast_to(values, (len(points), *values.shape))
    for index, axis in enumerate(axes):
        weights = axis(points[:, index], nu[index] if nu else 0)
        result = np.einsum("pi...,pi->p...", result, weights)
    return result


def mesh(*axes):
    return np.stack(np.meshgrid(*axes, indexing="ij"), axis=-1)
