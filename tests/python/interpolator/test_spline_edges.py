"""Outside rules, nodes, holes, and cases that other libraries get wrong."""

import numpy as np
import pytest
from scipy.interpolate import RegularGridInterpolator
from truth import assert_close, assert_same_bits, nodes_of, scipy_spline, uneven

import knotwork as kw

nan, inf = np.nan, np.inf


@pytest.fixture(params=[1, 3, 5])
def degree(request):
    return request.param


@pytest.fixture(params=[2, 3])
def table(request, rng):
    grid = [uneven(rng, 7), kw.Uniform(0, 1, 6), uneven(rng, 8)][: request.param]
    values = rng.normal(size=[7, 6, 8][: request.param])
    return grid, values, rng.uniform(-0.5, 1.5, (300, request.param))


def test_fill(xp, each_kernel, table, degree):
    grid, values, points = table
    outside = ((points < 0) | (points > 1)).any(axis=1)
    expected = np.where(outside, -7, scipy_spline(grid, values, degree)(points))
    f = kw.Interpolator(grid, xp(values), method=degree, fill=-7)

    @each_kernel
    def _():
        value, gradient = map(xp.numpy, f.value_and_gradient(xp(points)))
        assert_close(value, expected)
        assert (gradient[outside] == -7).all()


def test_clamp_has_no_slope_where_it_clamps(xp, each_kernel, table, degree):
    grid, values, points = table
    peer, edge = scipy_spline(grid, values, degree), points.clip(0, 1)
    slopes = np.stack([peer(edge, nu=nu) for nu in np.eye(len(grid), dtype=int)], axis=-1)
    f = kw.Interpolator(grid, xp(values), method=degree, outside="clamp")

    @each_kernel
    def _():
        value, gradient = map(xp.numpy, f.value_and_gradient(xp(points)))
        assert_close(value, peer(edge))
        assert_close(gradient, slopes * (points == edge))


def test_linear_follows_the_tangent_along_its_own_axis(xp, each_kernel, table, degree):
    grid, values, points = table
    rank = len(grid)
    edge = np.column_stack([points[:, 0].clip(0, 1), points[:, 1:]])
    beyond = (points - edge)[:, 0]
    peer = [scipy_spline(grid, values, degree)(edge, nu=[n] + [0] * (rank - 1)) for n in range(3)]
    f = kw.Interpolator(
        grid, xp(values), method=degree, outside=["linear"] + ["extend"] * (rank - 1)
    )

    @each_kernel
    def _():
        for n, expected in enumerate(
            [peer[0] + beyond * peer[1], peer[1], peer[2] * (beyond == 0)]
        ):
            assert_close(xp.numpy(f(xp(points), nu=[n] + [0] * (rank - 1))), expected, 1e-11)


def test_error_names_the_point_and_writes_nothing(xp):
    f = kw.Interpolator([[0, 1], [0, 2]], xp(np.ones((2, 2))), outside="error")
    out = xp([5.0, 5.0, 5.0])
    with pytest.raises(ValueError, match=r"index \(2,\).*coordinate 1 is 2.5, not in \[0, 2\]"):
        f(xp([[0, 0], [1, 2], [1, 2.5]]), out=out)
    assert (xp.numpy(out) == 5).all()
    assert_close(xp.numpy(f(xp([[1, 2], [nan, 0]]))), [1, nan])


@pytest.mark.parametrize("outside", ["fill", "clamp", "linear", "extend"])
def test_nan_and_huge_coordinates(xp, each_kernel, table, degree, outside):
    grid, values, _ = table
    odd = [nan, inf, -inf, 1e308, -1e308, 3e9, 0.5]
    points = np.stack(np.meshgrid(*[odd] * len(grid)), axis=-1).reshape(-1, len(grid))
    has_nan = np.isnan(points).any(axis=1)
    f = kw.Interpolator(grid, xp(values), method=degree, outside=outside, fill=3)
    clamped = scipy_spline(grid, values, degree)(points.clip(0, 1))

    @each_kernel
    def _():
        found = xp.numpy(f(xp(points)))
        assert np.isnan(found[has_nan]).all()
        assert np.isnan(xp.numpy(f(xp(points), nu=[9] * len(grid)))[has_nan]).all()
        assert found[-1] == pytest.approx(clamped[-1])
        if outside == "fill":
            assert (found[~has_nan][:-1] == 3).all()
        if outside == "clamp":
            assert_close(found, clamped)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("rank", [1, 2, 3, 5])
def test_linear_nodes_come_back_bit_for_bit_beside_holes(xp, each_kernel, rng, rank, dtype):
    grid = [kw.Uniform(0.1, 0.9, 23), uneven(rng, 5), kw.Uniform(7.3, -1.1, 11), [1, 0], [0, 3]][
        :rank
    ]
    mesh = np.meshgrid(*map(nodes_of, grid), indexing="ij")
    values = rng.choice([nan, inf, -inf, -0.0, 0.0, 1 / 3, 1e30, -2.5], mesh[0].shape).astype(dtype)
    f = kw.Interpolator(grid, xp(values))

    @each_kernel
    def _():
        for found in f(tuple(map(xp, mesh))), f.value_and_gradient(tuple(map(xp, mesh)))[0]:
            found = xp.numpy(found)
            np.testing.assert_array_equal(found, values)
            assert_same_bits(found[~np.isnan(values)], values[~np.isnan(values)])


def test_a_node_beside_a_hole(xp, each_kernel):
    f = kw.Interpolator([[0, 1, 2, 3]], xp([4, 7, nan, 9]))
    each_kernel(
        lambda: assert_close(xp.numpy(f([0, 0.5, 1, 1.5, 2, 3])), [4, 5.5, 7, nan, nan, 9], 0)
    )


def test_a_hole_in_a_fit_names_its_index_and_the_remedy(xp):
    values = np.ones((3, 200))
    values[1, 7] = values[2, 0] = nan
    with pytest.raises(ValueError, match=r"index \(1, 7\) is nan; fill it in"):
        kw.Interpolator([np.arange(200)], xp(values), method="cubic", axis=1)
    f = kw.Interpolator([np.arange(200)], xp(values), method="cubic", axis=1, check=False)
    assert_close(xp.numpy(f(7.5)), [1, nan, nan])


@pytest.mark.parametrize(("scale", "offset"), [(1e-9, 0), (1, 1e8)])
def test_scale_and_offset_do_not_spoil_a_fit(xp, scale, offset):
    x, y = np.indices((6, 6))
    f = kw.Interpolator([range(6)] * 2, xp(scale * (x**3 + y**2) + offset), method="cubic")
    assert_close(xp.numpy(f((2.5, 1.5))), scale * 17.875 + offset, 1e-14)


@pytest.mark.parametrize("unit", [1e-150, 1e150])
def test_the_unit_of_an_axis_does_not_matter(xp, rng, unit):
    x, y, queries = uneven(rng, 9), rng.normal(size=9), rng.random(20)
    f = kw.Interpolator([x * unit], xp(y), method="quintic")
    assert_close(xp.numpy(f(xp(queries * unit))), scipy_spline([x], y, 5)(queries[:, None]), 1e-11)


@pytest.mark.parametrize("dtype", [np.float64, np.uint8])
def test_descending_and_unsigned_axes(xp, dtype):
    f = kw.Interpolator([xp(np.array([60, 30, 0], dtype))], xp([1, 2, 8]))
    assert_close(xp.numpy(f(xp(np.array([45, 10], dtype)))), [1.5, 6])


@pytest.mark.parametrize("copy", [True, False])
def test_descending_axes_give_what_ascending_ones_do(xp, each_kernel, table, degree, copy):
    grid, values, points = table
    flipped = [grid[0][::-1], kw.Uniform(1, 0, 6), *grid[2:]]
    up = kw.Interpolator(grid, xp(values), method=degree, outside="linear")
    down = kw.Interpolator(
        flipped, xp(values[::-1, ::-1]), method=degree, outside="linear", copy=copy
    )
    assert_close(xp.numpy(down.coefficients), xp.numpy(up.coefficients)[::-1, ::-1])
    expected = xp.numpy(up.value_and_gradient(xp(points))[1])
    each_kernel(lambda: assert_close(xp.numpy(down.value_and_gradient(xp(points))[1]), expected))


def test_an_end_reaches_one_ulp_of_its_own_dtype(xp, each_kernel):
    f = kw.Interpolator([np.float32([0.1, 0.4, 0.7])], xp([1.0, 2, 3]))
    each_kernel(lambda: assert_close(xp.numpy(f([0.1, 0.7, 0.7000001])), [1, 3, nan], 0))


def test_a_long_axis_keeps_its_precision_in_float32(xp, each_kernel):
    count = 2**22 + 8
    f = kw.Interpolator(
        [kw.Uniform(0, count - 1, count)],
        xp(np.arange(count, dtype=np.float32) % 2),
        outside="clamp",
    )
    centres = (np.arange(2 * count - 5, 2 * count) + 0.5) / 2 - 0.5
    each_kernel(lambda: assert_close(xp.numpy(f(xp(centres))), [0.75, 0.25, 0.25, 0.75, 1], 1e-7))


def test_offsets_past_2_to_the_31(xp):
    values = xp.module.zeros((65538, 32768), np.float32)  # on the CPU, its pages are never touched
    values[-1, -2], values[-1, -1] = 100, 200
    f = kw.Interpolator([kw.Uniform(0, n - 1, n) for n in values.shape], values, copy=False)
    for name in "auto", "portable":
        with kw.strategy(name):
            assert xp.numpy(f((65537, 32766.5))) == 150


def test_two_nodes_make_a_natural_line(xp):
    f = kw.Interpolator([[0, 2]], xp([1.0, 5]), method="cubic", ends="natural", outside="extend")
    assert_close(xp.numpy(f([-1, 0.5, 3])), [-1, 2, 7])


@pytest.mark.parametrize("dtype", ["float32", "float64"])
@pytest.mark.parametrize("degree", [1, 3])
@pytest.mark.parametrize("rank", [1, 2, 3])
def test_tangents_of_a_plane_on_uniform_axes(xp, each_kernel, rng, rank, degree, dtype):
    values, points = np.indices((6,) * rank).sum(axis=0), rng.uniform(-0.5, 5.5, (3001, rank))
    grid = [kw.Uniform(0, 5, 6)] * rank
    f = kw.Interpolator(grid, xp(values.astype(dtype)), method=degree, outside="linear")

    def check():
        value, gradient = map(xp.numpy, f.value_and_gradient(tuple(xp(points).T)))
        assert_close(value, points.sum(axis=1), 100 * np.finfo(dtype).eps)
        assert_close(gradient, np.ones_like(points), 1000 * np.finfo(dtype).eps)

    each_kernel(check)


@pytest.mark.parametrize("dtype", ["float32", "float64"])
@pytest.mark.parametrize("method", ["nearest", "linear"])
@pytest.mark.parametrize(
    "outside", ["fill", "clamp", "clamp fill", "clamp clamp", "fill clamp fill", "fill fill fill"]
)
def test_uniform_tables_at_points_mostly_outside(xp, each_kernel, rng, outside, method, dtype):
    outside = outside.split()
    ends = [(0, 1, 7), (1, 0, 2), (0, 1, 12)][: len(outside)]
    values = rng.random([count for *_, count in ends]).astype(dtype)
    points = rng.uniform(-0.7, 1.7, (2503, len(ends)))
    points[::50, 0], points[::70, -1], points[::90, 0] = 1, -np.inf, np.nan
    held = np.where(np.equal(outside, "clamp"), points.clip(0, 1), points.clip(-1, 2))
    nodes = [np.linspace(*axis) for axis in ends]
    expected = RegularGridInterpolator(nodes, values.astype(float), method, False, -5)(held)
    grid = [kw.Uniform(*axis) for axis in ends]
    f = kw.Interpolator(grid, xp(values), method=method, outside=outside, fill=-5)
    given, tolerance = xp(points.squeeze()), 8 * np.finfo(dtype).eps
    each_kernel(lambda: np.testing.assert_allclose(xp.numpy(f(given)), expected, 0, tolerance))
