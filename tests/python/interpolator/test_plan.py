"""Plans and their adjoints."""

import pickle

import numpy as np
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from truth import assert_close, assert_same_bits, cardinals, mesh, uneven

import knotwork as kw


@pytest.mark.parametrize("method", [0, 1, 2, 3, 5, "mixed"])
@pytest.mark.parametrize("rank", [1, 2, 3, 4, 5])
@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_a_plan_gives_what_an_interpolator_does(xp, each_kernel, rng, rank, method, dtype):
    grid = [uneven(rng, 7)[::-1], kw.Uniform(0, 1, 6), *(uneven(rng, 6) for _ in range(3))][:rank]
    options = {
        "method": [1, 0, 1, 1, 0][:rank] if method == "mixed" else method,
        "period": [None, 1.2, None, None, None][:rank],
        "fill": -2,
    }
    values = xp.put(rng.random((7, 6, 6, 6, 6)[:rank]).astype(dtype))
    points = rng.uniform(-0.05, 1.05, (rank, 7, 19))
    points[-1, 2, 3] = np.nan
    points = tuple(map(xp.put, points))
    expected = xp.get(kw.Interpolator(grid, values, **options)(points))
    plan, tolerance = kw.Plan(grid, points, **options), 99 * np.finfo(dtype).eps
    assert plan(values).dtype == dtype
    each_kernel(lambda: assert_close(xp.get(plan(values)), expected, tolerance))


@pytest.mark.parametrize("method", [1, 3])
@pytest.mark.parametrize(("shape", "axis"), [((9, 5, 6), 1), ((5, 6, 41), 0), ((2, 5, 6, 3), -3)])
@pytest.mark.parametrize("dtype", ["float64", "complex128", "int32"])
def test_many_fields_in_any_layout(xp, each_kernel, rng, method, shape, axis, dtype):
    grid, points = [uneven(rng, 5), uneven(rng, 6)], xp.put(rng.uniform(-0.1, 1, (3, 50, 2)))
    values = 99 * rng.random(shape) * (1 + 2j if dtype == "complex128" else 1)
    values = xp.put(values.astype(dtype))
    expected = xp.get(kw.Interpolator(grid, values, method=method, axis=axis)(points))
    plan = kw.Plan(grid, points, method=method, axis=axis)
    each_kernel(lambda: assert_close(xp.get(plan(values)), expected))


def test_large_fields_that_lead(xp, rng):
    grid, points = [kw.Uniform(0, 1, 400)] * 2, xp.put(rng.random((200_000, 2)))
    fields, plan = xp.put(rng.random((5, 400, 400))), kw.Plan(grid, points, axis=-2)
    expected = [xp.get(kw.Interpolator(grid, field)(points)) for field in fields]
    assert_close(xp.get(plan(fields)), expected)


@pytest.mark.parametrize("skipna", [False, True])
@pytest.mark.parametrize("fields", [1, 12])
def test_planned_nodes_are_exact_beside_holes(xp, each_kernel, rng, skipna, fields):
    grid = [uneven(rng, 9), np.linspace(0, 0.7, 8)]
    values = rng.choice([np.nan, np.inf, 1 / 3, -0.0], (9, 8, fields))
    plan = kw.Plan([grid[0], kw.Uniform(0, 0.7, 8)], xp.put(mesh(*grid)), skipna=skipna)
    each_kernel(lambda: np.testing.assert_equal(xp.get(plan(xp.put(values))), values))


def test_skipna_and_labels(xp, each_kernel):
    plan = kw.Plan([[0, 1, 2]], xp.put(np.array([0.25, 1.5])), skipna=0.6)
    holed = xp.put(np.array([3, np.nan, 5]))
    each_kernel(lambda: np.testing.assert_equal(xp.get(plan(holed)), [3, np.nan]))
    nearest = kw.Plan([[0, 1, 2]], xp.put(np.array([1.5, 0.25, 7])), method="nearest", fill=-1)
    labels = np.array([2**62 + 1, 0, 5])
    assert_same_bits(xp.get(nearest(xp.put(labels))), np.array([5, 2**62 + 1, -1]))


AXES = st.tuples(
    st.integers(0, 5),
    st.sampled_from(["not-a-knot", "natural", "flat", "mirror", "reflect"]),
    st.sampled_from(["fill", "clamp", "linear", "extend"]),
    st.sampled_from([None, None, 1, 1.3]),
    st.sampled_from([1, 6, 7, 11]),
)


@settings(deadline=None, max_examples=120, suppress_health_check=list(HealthCheck))
@given(st.integers(0, 2**32), st.lists(AXES, min_size=1, max_size=3), st.booleans())
def test_the_adjoint_identity(xp, seed, axes, deterministic):
    rng = np.random.default_rng(seed)
    method, ends, outside, period, counts = zip(*axes, strict=True)
    grid = [uneven(rng, n)[:: rng.choice([1, -1])] if n > 1 else [0.5] for n in counts]
    points = tuple(xp.put(rng.uniform(-0.1, 1.1, (4, 30))) for _ in axes)
    options = {"method": method, "ends": ends, "outside": outside, "period": period}
    plan = kw.Plan(grid, points, fill=0, axis=1, check=False, **options)
    x, y = rng.normal(size=(2, *counts, 3)), rng.normal(size=(2, 4, 30, 3))
    forward = xp.get(plan(xp.put(x))) * y
    for strategy in ("auto", "portable", "reference"):
        with kw.strategy(strategy):
            backward = xp.get(plan.adjoint(xp.put(y), deterministic)) * x
        assert abs(forward.sum() - backward.sum()) <= 1e-12 * abs(forward).sum()


@pytest.mark.parametrize("period", [None, 1.5])
@pytest.mark.parametrize("count", [9, 1500])
def test_the_adjoint_is_the_transposed_matrix(xp, rng, period, count):
    nodes, x = uneven(rng, count), rng.random(700)
    x[:500] = 0.4 + x[:500] / 1e5  # a crowded cell
    matrix, y = cardinals(nodes, 3, period=period)(x), rng.random(700) + 1j * rng.random(700)
    plan = kw.Plan([nodes], xp.put(x), method=3, period=period)
    for strategy in ("auto", "portable"):
        with kw.strategy(strategy):
            assert_close(xp.get(plan.adjoint(xp.put(y))), y @ matrix, 1e-11)


@pytest.mark.parametrize("deterministic", [True, False])
def test_the_adjoint_ignores_filled_points_and_sums_halves_widely(xp, deterministic):
    plan = kw.Plan([[0, 1, 2]], xp.put(np.array([5, np.nan, 1, 0.5])))
    cotangent = xp.put(np.array([np.nan, np.nan, np.inf, 2]))
    assert xp.get(plan.adjoint(cotangent, deterministic)).tolist() == [1, np.inf, 0]
    plan = kw.Plan([[0]], xp.put(np.zeros(4096)))
    found = plan.adjoint(xp.put(np.ones(4096, "float16")), deterministic)
    assert_same_bits(xp.get(found), np.array([4096], "float16"))


def test_the_adjoint_is_repeatable_at_any_thread_count(xp, rng, threads):
    points, y = xp.put(rng.random((200_000, 2)) ** 3), xp.put(rng.normal(size=200_000))
    results = []
    for count in (1, 2, 5):
        threads(count)
        results.append(xp.get(kw.Plan([kw.Uniform(0, 1, 60)] * 2, points, method=3).adjoint(y)))
    assert_same_bits(results[1], results[0])
    assert_same_bits(results[2], results[0])


def test_every_library_and_a_pickle(library):
    plan = kw.Plan([[0, 2], [0, 1]], (library.put(np.array([0.5, 1])), 1))
    values = library.put(np.array([[0.0, 4], [0, 8]]))
    for each in (plan, pickle.loads(pickle.dumps(plan))):
        result = each(values)
        assert type(result) is type(values)
        assert library.get(result).tolist() == [5, 6]
        assert library.get(each.adjoint(result)).tolist() == [[0, 6.75], [0, 4.25]]


def test_a_plan_owns_its_points_and_takes_none(xp):
    points = xp.put(np.array([0.5]))
    plan = kw.Plan([[0, 1]], points)
    points[0] = 1
    out = xp.put(np.zeros(1, "float32"))
    assert pickle.loads(pickle.dumps(plan))([0, 2], out=out) is out
    assert xp.get(out) == 1
    empty = kw.Plan([[0, 1]], xp.put(np.zeros(0)))
    assert empty([0, 2]).shape == (0,)
    assert xp.get(empty.adjoint([])).tolist() == [0, 0]


def test_bad_plans(xp):
    grid, points = [range(4), range(5)], xp.put(np.ones((3, 2)))
    plan = kw.Plan(grid, points, method="cubic")
    for call, message in [
        (lambda: kw.Plan(grid, points, method="pchip"), "pchip is not linear"),
        (lambda: kw.Plan(grid, points, method=4), "axis 0: a spline of degree 4"),
        (lambda: kw.Plan(grid, -points, outside="error"), "coordinate 0 is -1"),
        (lambda: kw.Plan(grid, points, skipna=True).adjoint([1, 1, 1]), "has no adjoint"),
        (lambda: plan(xp.put(np.ones((4, 6)))), r"\(4, 6\), which does not match grid axis 1"),
        (lambda: plan(xp.put(np.full((4, 5), np.nan))), r"index \(0, 0\) is nan"),
        (lambda: plan.adjoint([1, 2]), r"the points' shape \(3,\)"),
    ]:
        with pytest.raises(ValueError, match=f"^Plan: .*{message}"):
            call()


@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_more_points_than_one_window_holds(xp, rng, dtype):
    grid, points = [uneven(rng, 9), uneven(rng, 30)], xp.put(rng.uniform(-0.01, 1, (2**20 + 77, 2)))
    fields, y = rng.random((9, 9, 30)).astype(dtype), rng.random((9, len(points)))
    plan, tolerance = kw.Plan(grid, points, axis=1, fill=0), 20 * np.finfo(dtype).eps
    expected = xp.get(kw.Interpolator(grid, xp.put(fields), axis=1, fill=0)(points))
    assert_close(xp.get(plan(xp.put(fields))), expected, tolerance)
    for deterministic in (True, False):
        backward = xp.get(plan.adjoint(xp.put(y), deterministic))
        assert (backward * fields).sum() == pytest.approx((expected * y).sum(), 1e-6)


@pytest.mark.parametrize("deterministic", [True, False])
@pytest.mark.parametrize(
    ("counts", "fields", "options"),
    [
        ((150, 130, 120), (), {}),
        ((150, 130, 120), (), {"method": "cubic", "period": (1.1, None, None)}),
        ((700, 650), (5,), {"method": (3, 1), "axis": 1}),
        ((700, 650), (5,), {"method": (1, 2), "axis": 1}),
        ((2_300_000,), (), {"method": "cubic"}),
    ],
)
def test_the_adjoint_on_a_table_of_several_slabs(xp, rng, counts, fields, options, deterministic):
    grid = [kw.Uniform(0, 1, count) for count in counts]
    points = rng.uniform(-0.05, 1.05, (20_000, len(counts))).squeeze()
    points[:2000] = 0.99 * points[:2000] ** 20  # many to a cell
    plan = kw.Plan(grid, xp(points), fill=0, **options)
    values, cotangent = rng.normal(size=(*fields, *counts)), rng.normal(size=(*fields, 20_000))
    sums = xp.numpy(plan.adjoint(xp(cotangent), deterministic))
    assert np.vdot(sums, values) == pytest.approx(
        np.vdot(xp.numpy(plan(xp(values))), cotangent), rel=1e-9
    )
    narrow = xp.numpy(plan.adjoint(xp(cotangent.astype("f")), deterministic))
    np.testing.assert_allclose(narrow, sums, atol=1e-6 * abs(sums).max())
