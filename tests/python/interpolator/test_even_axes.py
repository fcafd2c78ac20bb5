"""Arrays whose steps are even are located by arithmetic, and lose nothing by it."""

import numpy as np
import pytest
from scipy.interpolate import make_interp_spline
from truth import assert_close, assert_same_bits, cardinals, nodes_of

import knotwork as kw

AXES = {
    "linspace": np.linspace(-0.7, 3.1, 96),
    "descending": np.linspace(90, -90, 181),
    "flipped": np.linspace(0.1, 1, 58)[::-1],
    "arange": np.arange(-0.3, 12, 0.1),
    "divided": np.arange(77) / 7 - 3,
    "range": range(1850, 2030, 5),
    "quarters": np.arange(0, 360, 0.25, "float32"),
    # Rounding has moved the nodes of these by far more than locating a point does.
    "float32": np.linspace(100, 101, 96, dtype="float32"),
    "timestamps": np.linspace(1.7e9, 1.7e9 + 0.1, 96),
    "one node off": np.arange(40.0) + 1e-9 * (np.arange(40) == 17),
}
each_axis = pytest.mark.parametrize("axis", AXES.values(), ids=AXES)


@each_axis
@pytest.mark.parametrize("dtype", ["float32", "float64"])
@pytest.mark.parametrize("method", ["nearest", "linear", "pchip"])
def test_nodes_come_back_bit_for_bit(xp, each_kernel, rng, axis, dtype, method):
    values = rng.normal(size=len(axis)).astype(dtype)
    if method == "linear":
        values[::3] = np.nan
    f, nodes = kw.Interpolator([axis], xp(values), method=method), xp(np.array(axis, float))
    each_kernel(lambda: np.testing.assert_array_equal(xp.numpy(f(nodes)), values))


@each_axis
@pytest.mark.parametrize("degree", range(1, 6))
def test_the_spline_is_that_of_the_given_nodes(xp, rng, axis, degree):
    nodes, values = np.array(axis, float), rng.normal(size=len(axis))
    x = np.r_[nodes, rng.uniform(nodes.min(), nodes.max(), 300)]
    order = np.argsort(nodes)
    # The offset is taken out, since SciPy would round the knots of an even degree beside it.
    expected = make_interp_spline(nodes[order] - nodes[0], values[order], degree)(x - nodes[0])
    tolerance = 1e-4 if degree % 2 == 0 and nodes[0] > 1e9 else 2e-12
    found = kw.Interpolator([axis], xp(values), method=degree)(xp(x))
    assert_close(xp.numpy(found), expected, tolerance)


@pytest.mark.parametrize("name", [*AXES, "Uniform"])
@pytest.mark.parametrize("degree", [1, 3, 5])
def test_a_point_by_a_node_is_in_the_right_cell(xp, each_kernel, rng, name, degree):
    axis = AXES.get(name, kw.Uniform(5, -3.3, 24))
    nodes, values = np.sort(nodes_of(axis)), rng.normal(size=len(nodes_of(axis)))
    x = np.r_[nodes[:-1], np.nextafter(nodes[:-1], np.inf), np.nextafter(nodes[1:], -np.inf)]
    f = kw.Interpolator([axis], xp(values), method=degree)

    def body():
        # The highest derivative is constant in each cell.
        found, middles = (
            xp.numpy(f(xp(at), nu=degree)) for at in (x, nodes[:-1] + np.diff(nodes) / 2)
        )
        assert_close(found, np.tile(middles, 3), 1e-9)

    each_kernel(body)


def test_a_hole_does_not_reach_past_its_cells(xp, each_kernel):
    nodes, values = np.linspace(1, -1, 21), np.r_[np.ones(20), np.nan]
    f = kw.Interpolator([nodes], xp(values))
    x = np.r_[-0.9, nodes[19], np.nextafter(nodes[19], [1, -1])]
    expected = np.where(x < nodes[19], np.nan, 1)
    each_kernel(lambda: np.testing.assert_array_equal(xp.numpy(f(xp(x))), expected))


@pytest.mark.parametrize("name", ["linspace", "descending", "range"])
def test_linspace_gives_the_bits_of_uniform(xp, rng, name):
    axis = AXES[name]
    values, x = xp(rng.normal(size=len(axis))), xp(rng.uniform(min(axis), max(axis), 300))
    grids = [axis], [kw.Uniform(axis[0], axis[-1], len(axis))]
    assert_same_bits(*(xp.numpy(kw.Interpolator(g, values, method="cubic")(x)) for g in grids))


@pytest.mark.parametrize("period", [360, 361, 400])
@pytest.mark.parametrize("degree", [1, 2, 3])
def test_a_closing_cell_may_have_any_width(xp, rng, period, degree):
    nodes, values, x = np.arange(0, 360, 7.2), rng.normal(size=50), rng.uniform(-500, 500, 400)
    found = kw.Interpolator([nodes], xp(values), method=degree, period=period)(xp(x))
    assert_close(xp.numpy(found), cardinals(nodes, degree, period=period)(x) @ values)


@pytest.mark.parametrize(
    "axis",
    [(0, 1, 97), (-3.3, 7.1, 1001), (0, 10**6, 10**6 + 1), (-9e5, 11, 3 * 10**6), (2e9, 2.1e9, 50)],
    ids=str,
)
def test_float32_tables_place_points_exactly(xp, each_kernel, rng, axis):
    nodes, count = np.linspace(*axis), axis[-1]
    values = rng.random(count, "float32")
    picked = rng.integers(count - 1, size=300)
    marks = np.r_[nodes[picked], (nodes[picked] + nodes[picked + 1]) / 2, nodes[[0, -1]]]
    near = marks.astype("float32")
    x = np.r_[near, np.nextafter(near, np.inf), np.nextafter(near, -np.inf)]
    x = np.r_[x, rng.uniform(*axis[:2], 900).astype("float32")]
    x = x[(x >= nodes[0]) & (x <= nodes[-1])]
    cells = np.searchsorted(nodes, x, "right").clip(1, count - 1) - 1
    fractions = (x - nodes[cells]) / np.diff(nodes)[cells]
    expected = {
        "nearest": values[cells + (fractions >= 0.5)],
        "linear": np.interp(x, nodes, values),
    }
    for method, right in expected.items():
        f = kw.Interpolator([kw.Uniform(*axis)], xp(values), method=method)

        def body(f=f, right=right):
            found = xp.numpy(f(xp(x)))
            assert_close(found, right, 3e-7)
            assert_same_bits(xp.numpy(f(xp(x.astype(float)))), found)

        each_kernel(body)


def test_float32_results_near_zero_keep_their_digits(xp, each_kernel):
    f = kw.Interpolator([kw.Uniform(-1, 1, 129)], xp(np.linspace(-1, 1, 129, dtype="float32")))
    x = np.outer([1, -1], np.geomspace(1e-7, 0.9, 200)).astype("float32").ravel()
    each_kernel(lambda: np.testing.assert_allclose(xp.numpy(f(xp(x))), x, 3e-7))
