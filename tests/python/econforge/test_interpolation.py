"""knotwork.interpolation from Python, against the original and against SciPy."""

import pickle
from itertools import product

import interpolation_py
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.interpolate import CubicSpline, RegularGridInterpolator
from truth import assert_same_bits

import knotwork.interpolation as ours
from knotwork.interpolation import extrap_options

COUNTS = 6, 5, 4, 3, 3, 2, 2
# A few points are answered one by one, and many by an interpolator.
SIZES = 7, 3000
MODES = "linear", "nearest", "constant"


@pytest.fixture
def original():
    return pytest.importorskip("interpolation.splines")


def uniform_grid(rank):
    return tuple((-1.0 + axis, 2.1 + 2 * axis, n) for axis, n in enumerate(COUNTS[:rank]))


def lines_of(grid):
    return [np.linspace(*axis) if isinstance(axis, tuple) else axis for axis in grid]


def mixed_grid(rng, rank):
    grid = list(uniform_grid(rank))
    grid[-1] = np.cumsum(rng.uniform(0.2, 1, grid[-1][2]))
    return tuple(grid)


def around(rng, grid, count):
    """Points inside and outside, with some coordinates at nodes."""
    columns = [
        np.where(
            rng.random(count) < 0.2, rng.choice(x, count), rng.uniform(x[0] - 1, x[-1] + 1, count)
        )
        for x in lines_of(grid)
    ]
    return np.stack(columns, axis=-1)


def test_the_published_spline(library):
    grid = ours.UCGrid((0.0, 2.0, 5))
    C = ours.filter_cubic(grid, library([1, 3, 2, 5, 4]))
    assert_allclose(library.numpy(C), np.array([-121, 56, 233, 20, 359, 224, 89]) / 56, 1e-14)
    found = ours.eval_cubic(grid, C, library([[-1], [0.3], [3]]))
    assert_allclose(library.numpy(found), [-5.32142857, 2.64571429, -0.82142857], 1e-8)


@pytest.mark.parametrize(("rank", "functions"), [(1, ()), (2, (3,)), (3, ())])
def test_the_cubic_matches_the_original(xp, rng, rank, functions):
    grid = uniform_grid(rank)
    V = rng.random(COUNTS[:rank] + functions)
    C = interpolation_py.filter_cubic(grid, V)
    assert_allclose(xp.numpy(ours.filter_cubic(grid, xp(V))), C, 1e-12, 1e-13)
    for mode, count in product(MODES, SIZES):
        points = around(rng, grid, count)
        expected = interpolation_py.eval_spline(grid, C, points, 3, extrap_mode=mode)
        found = ours.eval_cubic(grid, xp(C), xp(points), extrap_options[mode.upper()])
        assert_allclose(xp.numpy(found), expected, 1e-12, 1e-12)


@pytest.mark.parametrize("mode", MODES)
@pytest.mark.parametrize("k", [1, 3])
def test_derivatives_match_the_original(xp, rng, k, mode):
    # The original's linear slopes are wrong on uniform axes.
    grid = uniform_grid(2) if k == 3 else tuple(np.cumsum(rng.uniform(0.2, 1, n)) for n in (6, 5))
    C = rng.random((5 + k, 4 + k, 2))
    options = {"k": k, "diff": "((0,0),(1,0),(0,1),(1,1))", "extrap_mode": mode}
    points = around(rng, grid, max(SIZES))
    expected = interpolation_py.eval_spline(grid, C, points, **options)
    for count in SIZES:
        found = ours.eval_spline(grid, xp(C), xp(points[:count]), **options)
        assert_allclose(xp.numpy(found), expected[:count], 1e-12, 1e-12)


@pytest.mark.parametrize("rank", [1, 2, 3, 4, 5, 7])
@pytest.mark.parametrize("count", SIZES)
def test_linear_tables_match_scipy(xp, rng, rank, count):
    grid = mixed_grid(rng, rank)
    lines, V, points = lines_of(grid), rng.random(COUNTS[:rank]), around(rng, grid, count)
    peer = RegularGridInterpolator(lines, V, bounds_error=False, fill_value=None)
    held = np.clip(points, [x[0] for x in lines], [x[-1] for x in lines])
    expected = {
        extrap_options.LINEAR: peer(points),
        extrap_options.NEAREST: peer(held),
        extrap_options.CONSTANT: np.where((held == points).all(axis=1), peer(points), 0),
    }
    for option, values in expected.items():
        assert_allclose(
            xp.numpy(ours.eval_linear(grid, xp(V), xp(points), option)), values, 0, 1e-11
        )
    assert_allclose(xp.numpy(ours.mlinterp(grid, xp(V), xp(points))), peer(points), 0, 1e-11)
    assert_allclose(xp.numpy(ours.interp(*map(xp, lines), xp(V), xp(points))), peer(held), 0, 1e-11)


@pytest.mark.parametrize("count", [1, 400])
def test_a_cubic_on_five_axes_is_a_product_of_natural_splines(xp, rng, count):
    grid = uniform_grid(5)
    factors = [rng.random(n) for n in COUNTS[:5]]
    points = np.stack([rng.uniform(low, high, count) for low, high, _ in grid], axis=-1)
    splines = [
        CubicSpline(*data, bc_type="natural") for data in zip(lines_of(grid), factors, strict=True)
    ]
    C = ours.prefilter(grid, xp(np.einsum("a,b,c,d,e", *factors)))
    expected = np.prod([spline(x) for spline, x in zip(splines, points.T, strict=True)], axis=0)
    assert_allclose(xp.numpy(ours.eval_cubic(grid, C, xp(points))), expected, 0, 1e-13)


@pytest.mark.parametrize("repeats", [1, 1000])
def test_a_slope_on_a_uniform_axis_is_in_physical_units(xp, repeats):
    points = np.tile([[-1], [0.1], [0.5], [1], [2]], (repeats, 1))
    for mode, expected in zip(
        MODES, ([2, 2, 6, 6, 6], [2, 2, 6, 6, 6], [0, 2, 6, 6, 0]), strict=True
    ):
        found = ours.eval_spline(
            ((0, 1, 3),), xp([0, 1, 4]), xp(points), diff="((1,),)", extrap_mode=mode
        )
        assert_allclose(xp.numpy(found)[:, 0], expected * repeats, 1e-14)


@pytest.mark.parametrize("repeats", [1, 200])
@pytest.mark.parametrize("is_uniform", [True, False])
def test_a_node_keeps_its_value_beside_a_hole(xp, rng, is_uniform, repeats):
    x, V = np.linspace(0.1, 0.7, 31), rng.random(31)
    V[[0, 7, 8, 20, 29]] = -np.inf, np.nan, -0.0, np.inf, np.nan
    grid = ((0.1, 0.7, 31) if is_uniform else x,)
    for option in extrap_options:
        found = ours.eval_linear(grid, xp(V), xp(np.tile(x, repeats)[:, None]), option)
        assert_same_bits(xp.numpy(found), np.tile(V, repeats))


@pytest.mark.parametrize("count", SIZES)
@pytest.mark.parametrize(("k", "mode"), list(product([1, 3], MODES)))
def test_a_nan_coordinate_gives_nan(xp, k, mode, count):
    points = np.resize([[np.nan, 0], [99, np.nan], [np.nan, -np.inf]], (count, 2))
    C = xp(np.ones((5 + k, 4 + k)))
    found = ours.eval_spline(uniform_grid(2), C, xp(points), None, k, "((0,0),(1,1))", mode)
    assert np.isnan(xp.numpy(found)).all()


@pytest.mark.parametrize("count", SIZES)
def test_untidy_input_gives_the_same_result(rng, count):
    x, V = np.array([0, 1, 3, 7, 8]), rng.integers(0, 99, (6, 5))
    grid, points = ((0.0, 5.0, 6), x * 1.0), rng.integers(-8, 80, (count, 2)) / 8
    expected = ours.eval_linear(grid, V * 1.0, points)
    for arguments in [
        ([(0, 5, 6), x.tolist()], V.tolist(), points.tolist()),
        (((0, 5, np.int8(6)), x.astype("u1")), V.astype("f4"), points.astype("f4")),
        (((0, 5, 6), x.astype(">f8")), np.asfortranarray(V, ">i2"), points.astype(">f8")),
        (((5, 0, 6), x[::-1]), V[::-1, ::-1], np.asfortranarray(points)),
        (grid, V, tuple(points.T)),
    ]:
        found = ours.eval_linear(*arguments)
        assert found.dtype == np.float64
        assert_allclose(found, expected, 1e-13, 1e-12)
    assert_allclose(ours.eval_linear(grid, V * 1j, points), expected * 1j, 1e-13, 1e-12)
    forward, backward = ((0, 5, 6), (0, 8, 5)), ((5, 0, 6), (0, 8, 5))
    assert_allclose(
        ours.eval_cubic(backward, ours.filter_cubic(backward, V[::-1]), points),
        ours.eval_cubic(forward, ours.filter_cubic(forward, V.astype("f4")), points),
        1e-12,
        1e-11,
    )


@pytest.mark.parametrize("count", SIZES)
def test_a_repeated_node_makes_a_jump(rng, count):
    x, y, at = [0, 0, 1, 1, 2, 2], [7, 0, 1, 3, 4, 9], rng.uniform(-1, 3, count)
    assert_allclose(ours.interp(x, y, at), np.interp(at, x, y), 1e-14)


def test_one_point_gives_a_number_a_vector_or_a_tuple():
    grid, V = ((0, 1, 2), (0, 2, 2)), np.array([[0.0, 2], [1, 3]])
    for point in (0.25, 0.5), [0.25, 0.5], np.array([0.25, 0.5]):
        assert repr(ours.eval_linear(grid, V, point)) == "0.75"
        assert ours.eval_spline(grid, V, point, diff="((0,0),(1,0))") == (0.75, 1)
        assert ours.eval_linear(grid, np.dstack([V, 2 * V, V]), point).tolist() == [0.75, 1.5, 0.75]
    assert ours.eval_linear(grid, V, np.empty((0, 2))).shape == (0,)


def test_interp_takes_every_form_of_query(xp, rng):
    original = pytest.importorskip("interpolation")
    x, y, V = np.array([0, 1, 3.0]), np.array([2, 3, 5, 6.0]), rng.random((3, 4))
    u, v = rng.uniform(-1, 7, 90), rng.uniform(-1, 7, 2)
    for arguments in [
        (x, V[:, 0], 0.3),
        (x, V[:, 0], u),
        (x, V[:, 0], u[:, None]),
        (x, y, V, 0.5, 9.0),
        (x, y, V, (0.5, 4.0)),
        (x, y, V, v),
        (x, y, V, u, v),
        (x, y, V, u, u),
    ]:
        found = ours.interp(*(xp(a) if isinstance(a, np.ndarray) else a for a in arguments))
        found = found if isinstance(found, float) else xp.numpy(found)
        assert_allclose(found, original.interp(*arguments), 1e-13, strict=True)


@pytest.mark.parametrize("count", SIZES)
def test_out_is_written_and_may_be_the_points(xp, rng, count):
    grid, V = uniform_grid(2), xp(rng.random((6, 5, 2)))
    C, points = xp(np.zeros((2, 7, 8))).T, xp(around(rng, grid, count))
    assert ours.filter_cubic(grid, V, C) is None
    assert_array_equal(xp.numpy(C), xp.numpy(ours.prefilter(grid, V)))
    expected = xp.numpy(ours.eval_cubic(grid, C, points, extrap_options.NEAREST))
    assert ours.eval_cubic(grid, C, points, points[::-1], extrap_options.NEAREST) is None
    assert_allclose(xp.numpy(points)[::-1], expected, 1e-13)
    assert ours.prefilter(grid, V, k=1) is V


@pytest.mark.parametrize("rank", [1, 2, 3, 4])
def test_the_older_spelling(xp, rng, rank):
    grid = uniform_grid(rank)
    C, points = xp(rng.random(np.add(COUNTS[:rank], 2))), xp(around(rng, grid, 50))
    out = xp(np.zeros(50))
    a, b, orders = (xp(column) for column in zip(*grid, strict=True))
    getattr(ours, f"vec_eval_cubic_spline_{rank}")(a, b, orders, C, points, out)
    assert_array_equal(xp.numpy(out), xp.numpy(ours.eval_cubic(grid, C, points)))


def test_nodes_lists_uniform_and_uneven_axes(original):
    assert_allclose(ours.nodes(uniform_grid(3)), original.nodes(uniform_grid(3)), 1e-15)
    grid = ours.CGrid((0, 1, 2), [1, 5, 6])
    assert ours.nodes(grid).tolist() == [[0, 1], [0, 5], [0, 6], [1, 1], [1, 5], [1, 6]]


@pytest.mark.parametrize("name", ["CubicSpline", "CubicSplines", "LinearSpline", "LinearSplines"])
def test_the_classes_match_the_original_and_pickle(xp, original, rng, name):
    bounds = [-1, 0], [2, 3.5], [6, 5]
    values = rng.random((30, 3) if name.endswith("s") else 30)
    points = rng.uniform(-2, 4, (40, 2))
    peer, spline = getattr(original, name)(*bounds, values), getattr(ours, name)(*bounds)
    spline.set_values(xp(values))
    spline.label = "kept"
    copy = pickle.loads(pickle.dumps(spline))
    assert copy.label == "kept"
    assert_allclose(xp.numpy(copy(xp(points))), peer(points), 1e-12, 1e-13)
    assert_allclose(
        np.array(xp.module.asarray(spline(xp(points[0]))).tolist()),
        peer(points[0]),
        1e-12,
        strict=True,
    )
    rows = spline.grid if name.startswith("Cubic") else spline.grid.T
    assert_allclose(xp.numpy(spline.interpolate(xp(rows))), values, 1e-12, 1e-14)


def test_a_linear_class_sees_writes_as_the_original_does(original):
    for dtype in float, np.float32:
        values = np.arange(12, dtype=dtype)
        splines = [
            module.LinearSpline([0, 0], [1, 1], [3, 4], values) for module in (ours, original)
        ]
        values *= 2
        assert_allclose(*(spline(np.array([0.3, 0.6])) for spline in splines))


def test_gradients_beyond_the_grid_are_those_of_the_values(xp, rng):
    spline = ours.CubicSplines([0, 0], [1, 2], [5, 6], xp(rng.random((30, 3))))
    points, step = rng.uniform(-1, 3, (40, 2)), 1e-6
    values, gradients = map(xp.numpy, spline.interpolate(xp(points), diff=True))
    assert_array_equal(values, xp.numpy(spline(xp(points))))
    for axis, move in enumerate(step * np.eye(2)):
        change = xp.numpy(spline(xp(points + move)) - spline(xp(points - move)))
        assert_allclose(gradients[:, axis], change / (2 * step), 1e-6, 1e-6)


LINE, ONES = ((0, 1, 3),), np.ones(3)


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (
            lambda: ours.eval_linear(LINE, np.ones(4), [0.5]),
            ValueError,
            r"eval_linear: the values must have shape \(3,\)",
        ),
        (
            lambda: ours.eval_cubic(LINE, ONES, [0.5]),
            ValueError,
            r"coefficients must have shape \(5,\)",
        ),
        (
            lambda: ours.eval_linear(LINE, ONES, ONES),
            ValueError,
            r"points must have shape \(\.\.\., 1\)",
        ),
        (
            lambda: ours.eval_linear(LINE, ONES, [[0]], np.ones(2)),
            ValueError,
            "out must have shape",
        ),
        (lambda: ours.eval_linear(LINE, ONES, [0], None, "nearest"), TypeError, "extrap_options"),
        (lambda: ours.eval_linear(((0, 0, 3),), ONES, [0]), ValueError, "finite and differ"),
        (lambda: ours.eval_linear(((0, 1, 2.5),), ONES, [0]), TypeError, "count"),
        (lambda: ours.eval_linear((), ONES, [0]), ValueError, "1 to 12 axes"),
        (lambda: ours.filter_cubic((np.arange(3),), ONES), ValueError, "axis 0 is an array"),
        (lambda: ours.interp([0, 2, 1], ONES, 0), ValueError, "must be sorted"),
        (lambda: ours.interp([0, np.nan, 1], ONES, 0), ValueError, "no NaN"),
        (lambda: ours.interp([0], [1], 0), ValueError, "from 2 to"),
        (lambda: ours.interp(ONES, ONES), TypeError, "d axes"),
        (lambda: ours.eval_spline(LINE, ONES, [0], k=2), ValueError, "k must be 1 or 3"),
        (lambda: ours.eval_spline(LINE, ONES, [0], diff="exit()"), ValueError, "diff must spell"),
        (lambda: ours.eval_spline(LINE, ONES, [0], diff="((2,),)"), ValueError, "0 or 1"),
        (lambda: ours.eval_spline(LINE, ONES, [0], extrap_mode="x"), ValueError, "extrap_mode"),
        (lambda: ours.UCGrid((1.0, 0.0, 3)), ValueError, "low < high"),
        (
            lambda: ours.CubicSpline([0], [1], [3], [1, np.nan, 2]),
            ValueError,
            "values must be finite",
        ),
        (
            lambda: ours.CubicSpline([0], [1], [3], ONES)([np.inf]),
            ValueError,
            "points must be finite",
        ),
        (lambda: ours.CubicSpline([0], [1], [3])([0.5]), ValueError, "call set_values"),
    ],
)
def test_errors_name_their_cause(call, error, message):
    with pytest.raises(error, match=message):
        call()


@pytest.mark.parametrize("count", [0, 1, 10, 10_000])
@pytest.mark.parametrize("fault", ["swap", "NaN"])
def test_disorder_is_found_for_any_number_of_points(xp, rng, count, fault):
    points, values = xp(np.full((count, 1), 3.0)), xp(np.ones(1000))
    for i in rng.integers(1, 998, 10):
        x = np.arange(1000.0)[:: rng.choice([-1, 1])]
        x[[i, i + 1]] = x[[i + 1, i]] if fault == "swap" else np.nan
        for function in ours.eval_linear, ours.eval_spline, ours.mlinterp:
            with pytest.raises(ValueError, match="grid axis 0 must be sorted"):
                function((x,), values, points)
        with pytest.raises(ValueError, match="grid axis 1 must be sorted"):
            ours.interp([0, 1], x, xp(np.ones((2, 1000))), 0.5, 3.0)


@pytest.mark.parametrize("name", ["CubicSpline", "LinearSpline"])
def test_the_classes_give_the_original_s_scalars(original, name):
    arguments, point = ([0], [1], [4], np.arange(4.0)), np.array([0.5])
    peer, spline = (getattr(module, name)(*arguments) for module in (original, ours))
    assert type(spline(point)) is type(peer(point)) is np.float64
    assert type(spline.interpolate(point)) is type(peer.interpolate(point))


def test_masked_entries_are_nan():
    masked, grid = np.ma.array([1, 2, -999, 4], mask=[0, 0, 1, 0]), ((0, 3, 4),)
    points = np.ma.array([[0.5], [1.5], [0.5]], mask=[0, 0, 1])
    for found in [
        ours.eval_linear(grid, masked, points),
        ours.interp(np.arange(4), masked, points[:, 0]),
        ours.LinearSpline([0], [3], [4], masked)(points),
        ours.LinearSpline([0], [3], [4], masked.reshape(2, 2))(points),
    ]:
        assert_array_equal(found, [1.5, np.nan, np.nan])
    with pytest.raises(ValueError, match="values must be finite"):
        ours.CubicSpline([0], [3], [4], masked)
    with pytest.raises(ValueError, match="no NaN"):
        ours.eval_linear(ours.CGrid(masked), np.ones(4), points)


@pytest.mark.parametrize("fit", ["filter_cubic", "prefilter"])
@pytest.mark.parametrize("hole", [np.nan, np.inf, np.ma.masked])
def test_a_fit_refuses_a_hole(fit, hole):
    values = np.ma.ones((4, 5))
    values[1, 2] = hole
    with pytest.raises(ValueError, match=rf"{fit}: .* finite values, but the one at index \(1, 2"):
        getattr(ours, fit)(((0, 1, 4), (0, 1, 5)), values)


@pytest.mark.parametrize("grid", [(0, 1, 3), ((0, 1),), (), (np.ones((2, 2)),)])
def test_nodes_refuses_what_is_no_grid(grid):
    with pytest.raises(ValueError, match="nodes: "):
        ours.nodes(grid)
