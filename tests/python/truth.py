"""Test data, and answers that owe nothing to knotwork."""

import numpy as np
from scipy.interpolate import NdBSpline, make_interp_spline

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


def assert_close(found, expected, tolerance=1e-12):
    """Compare relative to the largest finite expected value."""
    expected = np.asarray(expected)
    scale = np.abs(expected[np.isfinite(expected)]).max(initial=0)
    assert found.shape == expected.shape
    np.testing.assert_allclose(found, expected, rtol=0, atol=tolerance * scale)


def assert_same_bits(found, expected):
    assert (found.shape, found.dtype) == (expected.shape, expected.dtype)
    assert found.tobytes() == expected.tobytes()
