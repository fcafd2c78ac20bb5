"""Interpolators as pytrees, JAX's precision, and the checks that a trace cannot make."""

import copy
import gc
import pickle
from functools import partial

import numpy as np
import pytest
from scipy.interpolate import CubicSpline
from test_jax_calls import check_grads, count_calls, device, jax  # noqa: F401
from traced_calls import CUBIC, GRID, IMAGE, INSIDE, POINTS, ROUGH, TABLE, TURN, assert_same, cubic

import knotwork as kw
from knotwork.scipy import ndimage

jnp = jax.numpy


def test_one_compilation_serves_every_table_on_a_grid():
    traces = []

    @jax.jit
    def evaluate(f, points):
        traces.append(1)
        return f(points)

    for values in TABLE, 2 * TABLE, jnp.asarray(3 * TABLE):
        assert_same(evaluate(cubic(values), POINTS), cubic(np.asarray(values))(POINTS))
    assert len(traces) <= 2  # a JAX array is committed to its device
    other = kw.Interpolator([ROUGH, GRID[1]], TABLE, method="cubic", fill=-2)
    assert_same(evaluate(other, POINTS), other(POINTS))


@pytest.mark.parametrize("traces_axis", [False, True])
def test_an_interpolator_comes_out_of_jit_whole(traces_axis):
    def make(x, values):
        return kw.Interpolator([x if traces_axis else ROUGH], values, method="cubic", axis=1)

    f, truth = jax.jit(make)(ROUGH, TABLE.T), CubicSpline(ROUGH, TABLE.T, axis=1)
    at = INSIDE[:, 0]
    assert "7 nodes" in repr(f)
    for twin in f, pickle.loads(pickle.dumps(f)), copy.deepcopy(f), f.to("cpu"), jax.device_get(f):
        assert_same(twin(at.tolist()), truth(at))
    assert_same(f.with_values(2 * TABLE.T)(at, nu=1), 2 * truth(at, 1))
    assert_same(f.coefficients, make(ROUGH, TABLE.T).coefficients)
    gradient = jax.grad(lambda own: own(at).sum(), allow_int=True)(f)
    assert jax.tree.leaves(gradient)[0].sum() == pytest.approx(6 * len(at))


def test_a_stack_of_interpolators():
    stack = jax.vmap(cubic)(np.stack([TABLE, -TABLE]))
    expected = np.stack([CUBIC(INSIDE), -CUBIC(INSIDE)])
    assert_same(jax.vmap(lambda f: f(INSIDE))(stack), expected)
    with pytest.raises(ValueError, match="a batch of interpolators"):
        stack(INSIDE)
    assert_same(jax.lax.map(lambda f: f(INSIDE), stack), expected)


def test_a_scan_that_refits_at_every_step():
    def iterate(values, scan):
        def step(f, shift):
            return f.with_values(f.on_grid(None, None) ** 2 + shift), f(INSIDE)

        return scan(step, cubic(values), np.array([0.1, -0.2, 0.3]))[1]

    def loop(step, f, shifts):
        return None, np.stack([(pair := step(f, shift), f := pair[0])[0][1] for shift in shifts])

    scanned = jax.jit(partial(iterate, scan=jax.lax.scan))
    assert_same(scanned(TABLE), iterate(TABLE, loop))
    check_grads(scanned, [TABLE], order=1, eps=1e-6)


def test_while_debugging():
    call = jax.value_and_grad(lambda v: jnp.nansum(kw.Interpolator(GRID, v)(POINTS)))
    expected = tuple(map(np.asarray, call(TABLE)))
    with jax.disable_jit():
        assert_same(jax.jit(call)(TABLE), expected)
    with jax.debug_nans(), pytest.raises(FloatingPointError):
        jax.jit(lambda v: kw.Interpolator(GRID, v)(POINTS) + 1)(TABLE)


def test_the_hessian_in_a_point():
    assert_same(jax.jit(jax.vmap(jax.hessian(CUBIC)))(INSIDE), CUBIC.hessian(INSIDE))


def test_results_follow_the_precision():
    nodes = np.linspace(0, 1.1, 7)  # in float32 the last lies beyond itself
    with jax.enable_x64(False):
        found = jax.jit(lambda v: kw.Interpolator([nodes], v, method=3)(nodes))(TABLE)
        assert jax.jit(CUBIC)(INSIDE).dtype == found.dtype == np.float32
        np.testing.assert_allclose(found, TABLE, atol=1e-6)
        assert jax.jit(ndimage.spline_filter)(TABLE).dtype == np.float32
        assert jax.jit(partial(kw.interp_along, 2, range(6)))(TABLE.astype(int)).dtype == np.float32
    assert jax.jit(CUBIC)(INSIDE).dtype == np.float64
    halves = jnp.asarray(TABLE, jnp.bfloat16)
    assert jax.grad(lambda v: cubic(v)(INSIDE).sum())(halves).dtype == jnp.bfloat16


@pytest.mark.parametrize("nodes", [np.linspace(0, 1, 50) ** 3, np.geomspace(1e-3, 100, 20)])
def test_smooth_values_on_a_very_uneven_grid(nodes):
    values, at = np.sqrt(nodes + 0.1), (nodes[1:] + nodes[:-1]) / 2
    with jax.enable_x64(False):
        inside = jax.jit(lambda v: kw.Interpolator([nodes], v, method=3)(at))(values)
        outside = jax.jit(kw.Interpolator([nodes], values, method=3))(at)
    np.testing.assert_allclose([inside, outside], [CubicSpline(nodes, values)(at)] * 2, rtol=1e-6)


@pytest.mark.parametrize("days", [2460000 + np.arange(6.0), 10**10 * np.arange(3, 9) + 7])
def test_constant_columns_keep_their_bits(days):
    targets = days[:3] + (days[1] - days[0]) / 10
    with jax.enable_x64(False):
        call, values = jax.jit(partial(kw.interp_along, targets, days)), jnp.arange(6.0)
        np.testing.assert_allclose(call(values), [0.1, 1.1, 2.1], rtol=1e-6)
        np.testing.assert_allclose(
            jax.jit(jax.jacrev(call))(values)[1], [0, 0.9, 0.1, 0, 0, 0], rtol=1e-6
        )
        assert jax.vmap(call)(jnp.stack([values, -values]))[1, 2] == pytest.approx(-2.1)


def test_wide_integers_do_not_wrap():
    f = kw.Interpolator([[0, 1]], np.array([2**40 + 5, 0]), method=0, fill=0)
    with jax.enable_x64(False), pytest.raises(OverflowError, match="jax_enable_x64"):
        jax.jit(f)(0.0)


def test_an_interpolator_outlives_its_donation():
    f = cubic(TABLE)
    doubled = jax.jit(partial(jax.tree.map, lambda leaf: 2 * leaf), donate_argnums=0)(f)
    assert_same(jax.jit(lambda own: own(INSIDE))(f), np.asarray(doubled(INSIDE)) / 2)


def test_values_that_float32_cannot_fit():
    nodes, values = np.array([0, 1, 1.0001, 1.0002, 2, 3, 4]), TABLE.astype("f")
    fit = jax.jit(lambda v: kw.Interpolator([nodes], v, method=3)(nodes))
    np.testing.assert_allclose(fit(values), values, rtol=1e-6)
    with jax.enable_x64(False), pytest.raises(Exception, match="jax_enable_x64"):
        fit(values).block_until_ready()


@pytest.mark.parametrize(
    ("call", "array", "message"),
    [
        (lambda v: cubic(v)(INSIDE), np.where(TABLE < 0.1, np.nan, TABLE), "needs finite values"),
        (lambda p: cubic(TABLE, outside="error")(p), POINTS, "outside the grid"),
        (jax.grad(lambda p: cubic(TABLE, outside="error")(p).sum()), POINTS, "outside the grid"),
        (lambda x: kw.Interpolator([x], TABLE)(0.5), TABLE[:, 0], "strictly monotone"),
        (lambda x: kw.interp_along(0.5, x, x), TABLE, "strictly monotone"),
        (jax.grad(lambda x: kw.interp_along(0.5, x, x).sum()), TABLE, "strictly monotone"),
        (jax.grad(lambda v: kw.interp_along(2, ROUGH, v, outside="error")), ROUGH, "outside its"),
    ],
)
def test_checks_raise_when_the_code_runs(call, array, message):
    compiled = jax.jit(call).lower(array).compile()
    with pytest.raises(jax.errors.JaxRuntimeError, match=message):
        compiled(array).block_until_ready()


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda x: kw.Interpolator([x], TABLE)(0.5), "grid axis 0 has no gradient"),
        (lambda x: kw.Interpolator([ROUGH], x, method="pchip")(0.5), "only in the points"),
        (lambda x: kw.resize(TABLE, 3, axes=1, window=x[:, None, None] + np.arange(2)), "window"),
        (lambda x: kw.warp(TABLE, matrix=x[0] * TURN, antialias=True), "antialias"),
        (lambda x: kw.warp(TABLE, matrix=TURN, fill=x[0]), "fill has no gradient"),
        (lambda x: ndimage.rotate(TABLE, x[0]), "the angle sets the shape"),
        (lambda x: kw.numpy.sum(x), "is a JAX tracer"),
        (lambda x: kw.resize(x, 3, out=np.empty(3)), "out must be None"),
    ],
)
def test_no_gradient_is_dropped(call, message):
    with pytest.raises(TypeError, match=message):
        jax.grad(lambda x: call(x).sum())(ROUGH)


def test_a_hole_that_the_loss_omits_does_no_harm():
    holey = np.where(np.arange(7)[:, None] == 2, np.nan, TABLE)

    def loss(call, scale):
        found = call(scale * INSIDE)
        return jnp.where(jnp.isnan(found), 0, found).sum()

    for call in (
        kw.Interpolator(GRID, holey),
        lambda p: kw.interp_along(p[:, 0], ROUGH, holey[:, 0]),
    ):
        assert np.isnan(call(INSIDE)).any()
        check_grads(partial(loss, call), [0.95], order=1, eps=1e-6)


def test_compiled_code_outlives_a_plan():
    for method in "linear", "cubic":
        plan = kw.Plan(GRID, POINTS, method=method, fill=1)
        expected = plan(TABLE), plan.adjoint(POINTS[:, 0])
        both = jax.jit(lambda v, c, own=[plan]: ((p := own.pop())(v), p.adjoint(c)))
        compiled = both.lower(TABLE, POINTS[:, 0]).compile()
        assert_same(compiled(TABLE, POINTS[:, 0]), expected)
        del plan
        gc.collect()
        assert_same(compiled(TABLE, POINTS[:, 0]), expected)


def test_a_bad_bottom_row_gives_nan():
    warp = jax.jit(partial(ndimage.affine_transform, IMAGE[..., 0], order=1))
    matrix = np.vstack([TURN, [0, 0, 1]])
    assert_same(warp(matrix), warp.__wrapped__(matrix))
    assert np.isnan(warp(matrix + 0.1)).all()
    with pytest.raises(TypeError, match="leave that row out"):
        jax.jit(partial(warp.__wrapped__, output=np.uint8))(matrix)
