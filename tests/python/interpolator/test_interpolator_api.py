"""Shapes, objects and errors of Interpolator."""

import pickle

import numpy as np
import pytest
from truth import assert_close, assert_same_bits, scipy_spline, uneven

import knotwork as kw

GRID = [kw.Uniform(0, 1, 5), [0, 0.2, 0.3, 0.7, 0.8, 1]]


@pytest.mark.parametrize("is_complex", [False, True])
@pytest.mark.parametrize("degree", [1, 3])
@pytest.mark.parametrize(("before", "after"), [((), (3,)), ((2,), ()), ((2, 3), (4,)), ((), (0,))])
def test_other_axes_stay_in_place(xp, each_kernel, rng, before, after, degree, is_complex):
    values = rng.normal(size=(*before, 5, 6, *after))
    if is_complex:
        values = values + 1j * rng.normal(size=values.shape)
    points, axis = rng.random((7, 9, 2)), len(before)
    expected = np.empty((3, *before, 7, 9, *after), values.dtype)
    for i, j in ((i, j) for i in np.ndindex(before) for j in np.ndindex(after)):
        peer = scipy_spline(GRID, values[*i, :, :, *j], degree)
        expected[:, *i, :, :, *j] = [peer(points, nu=nu) for nu in ([0, 0], [1, 0], [0, 1])]

    @each_kernel
    def _():
        for options in {"axis": axis}, {"axis": axis - values.ndim, "copy": False}:
            f = kw.Interpolator(GRID, xp(values), method=degree, **options)
            value, gradient = map(xp.numpy, f.value_and_gradient(xp(points)))
            assert_close(value, expected[0])
            assert_close(gradient, np.moveaxis(expected[1:], 0, -1))


def test_vector_values_in_three_dimensions(xp, each_kernel, rng):
    grid, values = [uneven(rng, n) for n in (33, 34, 35)], rng.normal(size=(33, 34, 35, 2))
    points = rng.random((500, 3))
    f, expected = kw.Interpolator(grid, xp(values), method=3), scipy_spline(grid, values, 3)(points)
    each_kernel(lambda: assert_close(xp.numpy(f(xp(points))), expected))


def test_every_form_of_points(xp, rng):
    values, x, y = rng.normal(size=(5, 6)), rng.random((4, 1)), rng.random(3)
    f, peer = kw.Interpolator(GRID, xp(values)), scipy_spline(GRID, values, 1)
    rows = np.stack(np.broadcast_arrays(x, y), axis=-1)
    for points in xp(rows), rows.tolist(), (xp(x), xp(y)), (x.tolist(), xp(y)):
        assert_close(xp.numpy(f(points)), peer(rows))
    assert_close(xp.numpy(f((x[0, 0], xp(y)))), peer(rows[0]))
    for point in (0.25, 1), [0.25, 1], [0.25, 1.0], xp([0.25, 1]), (np.float32(0.25), np.array(1)):
        assert_close(xp.numpy(f(point)), peer([0.25, 1]))
    assert f(xp(np.empty((0, 3, 2)))).shape == (0, 3)


def test_in_one_dimension_every_element_is_a_point(xp):
    f = kw.Interpolator([[0, 1]], xp([0.0, 2.0]))
    for shape in (), (3,), (3, 1), (2, 3):
        value, gradient = f.value_and_gradient(xp(np.full(shape, 0.25)))
        assert_close(xp.numpy(value), np.full(shape, 0.5))
        assert_close(xp.numpy(gradient), np.full((*shape, 1), 2.0))
    assert xp.numpy(f(0.5, nu=1)) == 2


@pytest.mark.parametrize("method", ["linear", "cubic", "quintic"])
def test_coefficients_and_new_values(xp, rng, method):
    grid = [kw.Uniform(1, 0, 7), uneven(rng, 6)]
    values, others, points = (
        rng.normal(size=(2, 7, 6)),
        rng.normal(size=(3, 7, 6, 2)),
        xp(rng.random((9, 2))),
    )
    f = kw.Interpolator(grid, xp(values), method=method, axis=1)
    extra = {"linear": 0, "cubic": 2, "quintic": 4}[method]
    assert f.coefficients.shape == (2, 7 + extra, 6 + extra)
    twin = kw.Interpolator.from_coefficients(grid, f.coefficients, method=method, axis=1)
    assert_same_bits(xp.numpy(twin(points)), xp.numpy(f(points)))
    fresh = kw.Interpolator(grid, xp(others), method=method, axis=1)
    for parent in f, twin, f.to(f.device):
        assert_same_bits(xp.numpy(parent.with_values(xp(others))(points)), xp.numpy(fresh(points)))


def test_a_negative_axis_counts_from_the_end_of_new_values_too(xp):
    f = kw.Interpolator([range(5)], xp(np.ones((5, 5))), axis=-1, method="cubic")
    values = np.arange(125.0).reshape(5, 5, 5)
    assert_close(xp.numpy(f.with_values(xp(values))(1.0)), values[..., 1])


class Labelled(kw.Interpolator):
    pass


def test_a_subclass_keeps_its_attributes():
    f = Labelled([[0, 1]], [0, 1])
    f.label = "ramp"
    assert f.with_values([1, 2]).label == pickle.loads(pickle.dumps(f)).label == "ramp"


def test_a_subclass_of_a_filter_is_that_filter():
    class Sharp(kw.Cubic):
        pass

    assert_same_bits(*(kw.resize([0.0, 1, 4], 5, method=cls(-1)) for cls in (Sharp, kw.Cubic)))


def test_objects_copy_their_data_unless_told_to_borrow(xp):
    nodes, values = np.array([0.0, 1.0]), xp([0.0, 2.0])
    copied, borrowed = (kw.Interpolator([nodes], values, copy=copy) for copy in (True, False))
    values[1], nodes[1] = 4, 9
    copied.coefficients[1] = 100
    del values
    assert (xp.numpy(copied(0.5)), xp.numpy(borrowed(0.5))) == (1, 2)


def test_to_moves_without_refitting(xp, rng):
    values, points = rng.normal(size=(5, 6)), rng.random((9, 2))
    on_host = kw.Interpolator(GRID, values, method="cubic")
    moved = on_host.to("cuda" if xp.on_gpu else "cpu")
    assert moved.device == ("cuda:0" if xp.on_gpu else "cpu")
    assert_close(xp.numpy(moved(xp(points))), on_host(points))
    assert_close(xp.numpy(moved(points.tolist())), on_host(points))
    assert_same_bits(moved.to("cpu").coefficients, on_host.coefficients)


def test_a_pickle_from_a_later_format_is_refused():
    state = kw.Interpolator([[0, 1]], [1, 2]).__getstate__() | {"format": 3}
    with pytest.raises(ValueError, match="has format 3"):
        kw.Interpolator.__new__(kw.Interpolator).__setstate__(state)


def test_a_pickle_keeps_every_option(xp):
    axes = [np.float32([0.7, 0.4, 0.1]), kw.Uniform(0, 1, 2)]
    values = xp(np.arange(12, dtype=np.float16).reshape(2, 3, 2))
    f = kw.Interpolator(
        axes, values, method=[3, 1], ends="natural", outside=["fill", "clamp"], fill=8, axis=1
    )
    points = [[0.7, 2], [0.3, 0.5], [2, 0]]
    assert_same_bits(xp.numpy(pickle.loads(pickle.dumps(f))(points)), xp.numpy(f(points)))


@pytest.mark.parametrize(
    ("grid", "shape", "options", "message"),
    [
        (
            [[0, 2, 1]],
            3,
            {},
            "grid axis 0: nodes must be strictly monotone, but node 2 is 1 after 2",
        ),
        ([[0, 1], [0, 0]], (2, 2), {}, "grid axis 1: nodes must be strictly monotone"),
        ([[0, np.nan, 1]], 3, {}, "must be finite, but node 1 is nan"),
        ([[0, 1, np.inf]], 3, {}, "must be finite, but node 2 is inf"),
        ([[-1e308, 1e308]], 2, {}, "overflows"),
        ([[]], 0, {}, "at least 1 node"),
        ([[[0, 1]]], 2, {}, r"must be 1-d, but has shape \(1, 2\)"),
        (np.arange(3.0), 3, {}, r"must be 1-d, but has shape \(\)"),
        ([kw.Uniform(1, 1, 3)], 3, {}, "finite and distinct"),
        ([kw.Uniform(0, np.inf, 3)], 3, {}, "finite and distinct"),
        ([kw.Uniform(0, 1, -3)], 3, {}, "at least 1 node"),
        ([kw.Uniform(0, 1, 2**40)], 3, {}, "at most"),
        ([kw.Uniform(0, 1, 2**30)], 3, {"method": 3}, "their shape is"),
        ([kw.Uniform(0, 1, 2**30)], 3, {"method": 0}, "their shape is"),
        ([kw.Uniform(1e20, 1e20 + 1e5, 99)], 99, {}, "too small to tell nodes"),
        ([], 3, {}, "1 to 12 axes"),
        ([[0, 1]] * 13, (2,) * 13, {}, "1 to 12 axes"),
        (GRID, (6, 5), {}, r"values of shape \(5, 6\) from axis 0 on, but their shape is \(6, 5\)"),
        (GRID, (5, 6), {"axis": 1}, "from axis 1 on"),
        (GRID, (5, 6), {"axis": -3}, "axis -3 is out of range"),
        ([[0, 1, 2]], 3, {"method": "cubic"}, "needs 4 nodes, but this has 3"),
        (GRID, (5, 6), {"method": "spline"}, "method must be one of .* but is 'spline'"),
        (GRID, (5, 6), {"ends": None}, "ends must be one of"),
        (GRID, (5, 6), {"outside": ["fill"] * 3}, "one for each of the 2 axes, but has 3"),
    ],
)
def test_bad_construction(xp, grid, shape, options, message):
    with pytest.raises(ValueError, match=f"Interpolator: .*{message}"):
        kw.Interpolator(grid, xp(np.ones(shape)), **options)


@pytest.mark.parametrize(
    ("points", "nu", "error", "message"),
    [
        (np.ones((3, 3)), None, ValueError, r"shape \(\.\.\., 2\), but have shape \(3, 3\)"),
        (np.ones(()), None, ValueError, r"shape \(\.\.\., 2\)"),
        ((np.ones(3),), None, ValueError, "2 coordinates, but 1 arrays"),
        ((np.ones(3), np.ones(2)), None, ValueError, "must broadcast together"),
        (np.ones((3, 2)), (0, -1), ValueError, "cannot be negative, but one is -1"),
        (np.ones((3, 2)), 1, ValueError, "nu must have 2 entries"),
        (np.ones((3, 2)), (0.5, 0), TypeError, "nu takes integers, not 0.5"),
        (np.ones((3, 2), complex), None, TypeError, "real numbers, but has dtype complex128"),
        (np.ones((4, 2)), None, ValueError, r"out must have shape \(4,\)"),
    ],
)
def test_a_bad_call_writes_nothing(xp, points, nu, error, message):
    f, out = kw.Interpolator(GRID, xp(np.ones((5, 6)))), xp([7.0, 7, 7])
    with pytest.raises(error, match=f"Interpolator: .*{message}"):
        f(tuple(map(xp, points)) if isinstance(points, tuple) else xp(points), nu, out)
    assert (xp.numpy(out) == 7).all()


def test_a_result_too_large_is_refused(xp):
    f = kw.Interpolator(GRID, xp(np.ones((5, 6))))
    long = xp.module.broadcast_to(xp(0.5), (2**40,))
    with pytest.raises(ValueError, match="too large to address"):
        f((long[:, None], long))
    with pytest.raises(MemoryError):
        f((long[:, None], long[:1000]))
