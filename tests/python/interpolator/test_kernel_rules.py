"""The rules for nodes, fills and clamps, in every kernel that samples a table."""

import numpy as np
from truth import assert_close, mesh, nodes_of, scipy_spline, uneven

import knotwork as kw
from knotwork import _core

# The degree, the grid's shape and the values' shape. Between them, these suit every kernel.
TABLES = [
    (1, (7,), ()),
    (1, (7, 6), ()),
    (1, (7, 6), (16,)),
    (3, (7, 6, 8), ()),
    (5, (7, 6), ()),
    (2, (5, 4, 6, 4), ()),
]


def check_every_kernel(xp, each_kernel, rng, check):
    reached = set()
    for degree, counts, channels in TABLES:
        for grid in [kw.Uniform(0, 1, n) for n in counts], [uneven(rng, n) for n in counts]:
            values = rng.normal(size=counts + channels)

            def each_way(points, degree=degree, grid=grid, values=values, **options):
                at = tuple(xp(points).T)
                f = kw.Interpolator(grid, xp(values), method=degree, **options)
                plan = kw.Plan(grid, at, method=degree, **options)
                return map(xp.numpy, (f(at), plan(xp(values))))

            reached |= each_kernel(check(each_way, grid, values, degree))
    kernels = _core.kernel_launches(0 if xp.on_gpu else -1)
    missed = {name for engine, name in kernels.keys() - reached if engine == "sample"}
    assert missed <= {"powers", "pchip"}  # they are not for B-splines


def test_nodes(xp, each_kernel, rng):
    def check(each_way, grid, values, degree):
        nodes = mesh(*map(nodes_of, grid)).reshape(-1, len(grid))

        def body():
            for found in each_way(nodes):
                assert_close(found.reshape(values.shape), values, 0 if degree == 1 else 1e-12)

        return body

    check_every_kernel(xp, each_kernel, rng, check)


def test_fills_and_clamps(xp, each_kernel, rng):
    def check(each_way, grid, values, degree):
        points = rng.uniform(-0.2, 1.2, (500, len(grid)))
        clamped = scipy_spline(grid, values, degree)(points.clip(0, 1))
        filled = clamped.copy()
        filled[((points < 0) | (points > 1)).any(axis=1)] = -7
        points[0, -1] = clamped[0] = filled[0] = np.nan

        def body():
            for options, expected in ({"fill": -7}, filled), ({"outside": "clamp"}, clamped):
                for found in each_way(points, **options):
                    assert_close(found, expected)

        return body

    check_every_kernel(xp, each_kernel, rng, check)
