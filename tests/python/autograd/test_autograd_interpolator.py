"""Gradients of ``Interpolator``, against finite differences, SciPy and PyTorch."""

import copy
import math
import pickle
from itertools import product

import numpy as np
import pytest
from gradients import check_derivatives, gradients, torch
from scipy.interpolate import make_interp_spline
from torch.testing import assert_close
from torch.utils.checkpoint import checkpoint

import knotwork as kw
from knotwork import _core

UNEVEN = np.array([0, 0.1, 0.25, 0.45, 0.6, 0.7, 0.9, 1])
GRID = [UNEVEN, kw.Uniform(0, 1, 7)]
SHAPE = (8, 7)
OUTSIDES = ("fill", "clamp", "linear", "extend")


def spread(points):
    """Put some of the points outside the unit box."""
    return points * 1.4 - 0.2


def cubic(values, **options):
    return kw.Interpolator(GRID, values, **{"method": "cubic", "fill": 2.0} | options)


@pytest.mark.parametrize(("method", "outside"), list(product(range(6), OUTSIDES)))
def test_every_degree_under_every_outside_rule(noise, method, outside):
    def call(values, points):
        return cubic(values, method=method, outside=outside)(points)

    check_derivatives(call, noise(SHAPE), spread(noise(12, 2)))


@pytest.mark.parametrize("method", [2, 3, 5])
@pytest.mark.parametrize("ends", ["natural", "flat", "mirror", "reflect"])
def test_every_end(noise, method, ends):
    check_derivatives(lambda v, p: cubic(v, method=method, ends=ends)(p), noise(SHAPE), noise(9, 2))


AXES = {
    "descending": ([UNEVEN[::-1], kw.Uniform(1, 0, 7)], {}),
    "closed period": (GRID, {"period": 1, "check": False}),
    "open period": (GRID, {"period": (1.1, 1.2)}),
    "descending period": ([UNEVEN[::-1], GRID[1]], {"period": (1.1, None)}),
    "log": ([UNEVEN, kw.Uniform(0.2, 0.9, 7, log=True)], {"outside": "linear"}),
}


@pytest.mark.parametrize("method", [0, 1, 3, 4, (1, 3)], ids=str)
@pytest.mark.parametrize("name", AXES)
def test_kinds_of_axis(noise, name, method):
    grid, options = AXES[name]

    def call(values, points, line):
        f = kw.Interpolator(grid, values, method=method, fill=1.0, **options)
        lines = np.array([0.15, 0.5, 1.15]), np.array([1.3, 0.8, 0.33, 0.21])
        on_grids = f.on_grid(*lines), f.on_grid(None, lines[1]), f.on_grid(None, None)
        return f(points), *on_grids, f.on_grid(line, None), f.coefficients

    check_derivatives(call, noise(SHAPE), noise(9, 2) * 1.2 + 0.1, noise(3))


def test_an_axis_of_one_node(noise):
    def call(values, points):
        f = kw.Interpolator([UNEVEN, [0.5]], values, method="cubic", outside="clamp")
        return f(points), f.on_grid([0.3, 0.4], [0.1, 0.5])

    check_derivatives(call, noise(8, 1), noise(5, 2))


@pytest.mark.parametrize("nu", [(1, 0), (1, 1), (0, 2), (3, 0), (4, 1)], ids=str)
@pytest.mark.parametrize("name", ["descending", "log"])
def test_orders_of_derivative(noise, name, nu):
    grid, options = AXES[name]

    def call(values, points):
        return kw.Interpolator(grid, values, method="cubic", fill=0.5, **options)(points, nu)

    check_derivatives(call, noise(SHAPE), noise(9, 2) + 0.25)


@pytest.mark.parametrize(
    ("shape", "axis"), [((8, 7, 3), 0), ((2, 8, 7), 1), ((2, 8, 7, 1, 3), -4)], ids=str
)
def test_value_axes_and_points_that_broadcast(noise, shape, axis):
    def call(values, x, y, number):
        f = cubic(values, axis=axis)
        derivatives = *f.value_and_gradient((x, y)), f.hessian((x, y))
        on_grids = f.on_grid([0.2, 0.9, 2], 0.3), f.on_grid(number, y), f.on_grid(y, y[:2])
        return f((x, y)), f((number, y)), f((0.5, number)), *derivatives, *on_grids

    check_derivatives(call, noise(shape), noise(2, 1), spread(noise(3)), noise(()))


def test_results_are_those_without_a_gradient(noise):
    values, points, line = noise(2, *SHAPE, 3), spread(noise(5, 4, 2)), noise(6)

    def results(values, points, line):
        f = cubic(values, axis=1)
        on_grids = f.on_grid(line, None), f.on_grid(0.5, line), f.on_grid([0.1, 3], None)
        return f(points), *f.value_and_gradient(points), f.hessian(points), *on_grids

    inputs = values, points, line
    tracked = results(*(x.clone().requires_grad_() for x in inputs))
    plain = results(*inputs)
    assert torch.equal(tracked[0], plain[0])
    assert_close(tracked, plain, rtol=1e-12, atol=1e-12, check_stride=True)


@pytest.mark.parametrize("degree", [1, 2, 3, 5])
def test_the_jacobians_are_scipys(noise, degree):
    values, x = noise(8), spread(noise(3, 5))

    def call(values, x):
        return kw.Interpolator([UNEVEN], values, method=degree, outside="extend")(x)

    in_values, in_x = torch.autograd.functional.jacobian(call, (values, x))
    cardinal, at = make_interp_spline(UNEVEN, np.eye(8), degree), x.cpu().numpy()
    assert_close(in_values.cpu().numpy(), cardinal(at), rtol=1e-10, atol=1e-10)
    slopes = np.diag((cardinal(at, 1) @ values.cpu().numpy()).ravel())
    assert_close(in_x.reshape(15, 15).cpu().numpy(), slopes, rtol=1e-10, atol=1e-10)


def test_linear_gradients_are_those_of_grid_sample(noise):
    values, points, cotangent = noise(4, 9, 10, 11), noise(500, 3) * 2.4 - 1.2, noise(4, 500)
    grid = [kw.Uniform(-1, 1, n) for n in values.shape[1:]]

    def ours(values, points):
        return kw.Interpolator(grid, values, outside="clamp", axis=1)(points)

    def theirs(values, points):
        at = points.flip(-1)[None, None, None]
        options = {"padding_mode": "border", "align_corners": True}
        return torch.nn.functional.grid_sample(values[None], at, **options)[0, :, 0, 0]

    found, expected = (gradients(f, values, points, cotangent=cotangent) for f in (ours, theirs))
    assert_close(found, expected, rtol=1e-12, atol=1e-12)


@pytest.mark.parametrize("method", [0, 1, 3, 5])
@pytest.mark.parametrize("order", ["ascending", "descending", "shuffled", "crowded"])
@pytest.mark.parametrize(("nodes", "counts"), [((40, 50), (300, 170)), ((300, 170), (40, 50))])
def test_on_grid_has_the_gradient_of_its_meshgrid(noise, rng, method, order, nodes, counts):
    grid = [kw.Uniform(0, 1, nodes[0]), np.linspace(0, 1, nodes[1]) ** 1.5]
    lines = [np.sort(spread(rng.random(count))) for count in counts]
    arrange = {"descending": np.flip, "shuffled": rng.permutation, "crowded": lambda x: x**9}
    x, y = map(arrange.get(order, np.asarray), lines)
    y = np.where(np.arange(len(y)) == 20, np.nan, y)
    # Across a wider seam a quintic swings so far that the order of a sum shows.
    values, options = noise(*nodes, 3), {"method": method, "period": (1 + 5 / nodes[0], None)}
    mesh = tuple(torch.tensor(line.copy(), device=values.device) for line in (x[:, None], y))
    result = kw.Interpolator(grid, values, **options)(mesh)
    # NaN where the result is, which must go nowhere. Its mean is zero, or else a crowded cell's sum
    # would be so large that its rounding shows in the small gradients nearby.
    cotangent = torch.where(result.isnan(), result, noise(result.shape) - 0.5)
    assert cotangent.isnan().any()

    def gradient(call):
        return gradients(
            lambda v: call(kw.Interpolator(grid, v, **options)), values, cotangent=cotangent
        )

    assert_close(
        gradient(lambda f: f.on_grid(x, y)), gradient(lambda f: f(mesh)), rtol=1e-10, atol=1e-10
    )


@pytest.mark.parametrize("count", [9, 150, 900])
@pytest.mark.parametrize("power", [1, 7])
@pytest.mark.parametrize("method", [1, 3])
def test_every_kernel_transposes_on_grid(noise, rng, method, power, count):
    values = noise(2, 130, 70).float().requires_grad_()
    grid = [kw.Uniform(0, 1, n) for n in values.shape[1:]]
    lines = [np.sort(spread(rng.random(count))) ** power for _ in grid]
    result = kw.Interpolator(grid, values, method=method, axis=1).on_grid(*lines)
    cotangent = noise(result.shape).float()
    mesh = tuple(noise(()).new_tensor(line) for line in (lines[0][:, None], lines[1]))
    expected = kw.Plan(grid, mesh, method=method, axis=1).adjoint(cotangent.double())
    served = []
    for name in ["auto", *_core.kernel_names(values.get_device())]:
        try:
            with kw.strategy(name), torch.autograd.set_multithreading_enabled(False):
                (found,) = torch.autograd.grad(result, values, cotangent, retain_graph=True)
        except _core.KernelRefusal:
            continue
        served.append(name)
        assert (found - expected).abs().max() <= 2e-5 * expected.abs().max(), name
    assert {"auto", "portable"} <= set(served)


def test_on_grid_wholly_outside_or_in_one_dimension(noise):
    (gradient,) = gradients(lambda v: cubic(v).on_grid([2, 3], [0.5]), noise(SHAPE))
    assert not gradient.any()

    def call(values):
        f = kw.Interpolator([UNEVEN], values, method="cubic")
        return f.on_grid(np.array([0.2, 0.7])), f.on_grid(None)

    check_derivatives(call, noise(8, 2))


def test_the_other_ways_to_make_one(noise):
    template = cubic(noise(SHAPE))

    def call(values, coefficients, points):
        made = kw.Interpolator.from_coefficients(GRID, coefficients, method="cubic")
        borrowing = kw.Interpolator(GRID, values, copy=False)
        refitted = made.with_values(values)
        return made(points), made.coefficients, borrowing(points), refitted(points)

    # Apart, since PyTorch adds the gradients from two devices in whichever order they arrive.
    def on_host(values, points):
        return template.with_values(values).to("cpu")(points.cpu()).to(points.device)

    check_derivatives(call, noise(SHAPE), noise(10, 9), noise(5, 2))
    check_derivatives(on_host, noise(SHAPE), noise(5, 2))


def test_complex_values(noise):
    def call(values, points):
        f = cubic(values, fill=1j)
        return f(points), f.on_grid([0.2, 0.5, 4], None)

    check_derivatives(call, noise(*SHAPE, 2, dtype=torch.complex128), spread(noise(7, 2)))


@pytest.mark.parametrize("method", ["linear", "cubic"])
@pytest.mark.parametrize("dtype", ["float32", "float16", "bfloat16"])
def test_narrow_dtypes_lose_only_their_rounding(noise, method, dtype):
    dtype = getattr(torch, dtype)
    values, points = noise(SHAPE).to(dtype), noise(200, 2).to(dtype)

    def call(values, points):
        f = cubic(values, method=method)
        return torch.cat([f(points), f.on_grid([0.3, 0.4], None).flatten()])

    assert call(values.clone().requires_grad_(), points).dtype == dtype
    exact = gradients(call, values.double(), points.double())
    rounding = max(torch.finfo(dtype).eps, 16 * torch.finfo(torch.float32).eps)
    for found, expected in zip(gradients(call, values, points), exact, strict=True):
        assert found.dtype == dtype
        assert (found - expected).abs().max() <= rounding * expected.abs().max()


@pytest.mark.parametrize("options", [{"method": "pchip"}, {"skipna": True}], ids=str)
def test_pchip_and_skipna_have_gradients_only_in_points(noise, options):
    values = noise(SHAPE)
    if "skipna" in options:
        values[::2, ::2] = math.nan
    f = kw.Interpolator(GRID, values, **options)
    check_derivatives(lambda p, x: (f(p), f.on_grid(x, [0.4])), noise(20, 2), noise(4))
    for make in (lambda v: kw.Interpolator(GRID, v, **options), f.with_values):
        with pytest.raises(TypeError, match="pchip and skipna have one only in the points"):
            make(values.clone().requires_grad_())


@pytest.mark.parametrize("method", [0, 1, 3])
def test_points_without_a_value_have_no_gradient(noise, method):
    values, inside = noise(SHAPE), noise(5, 2)
    strays = inside.new_tensor([[2, 0.5], [0.5, -math.inf], [math.nan, 0.5]])

    def call(values, points):
        return kw.Interpolator(GRID, values, method=method)(points) ** 2

    in_values, in_points = gradients(call, values, inside)
    found = gradients(call, values, torch.cat([inside, strays]))
    assert_close(found[0], in_values, rtol=1e-13, atol=1e-13)
    # Their cotangents are NaN.
    assert torch.equal(found[1][:5], in_points)
    assert torch.equal(found[1][5:], torch.zeros_like(strays))


def test_a_hole_that_the_loss_leaves_out_does_not_reach_the_gradient(noise):
    values = noise(SHAPE)
    values[:3] = math.nan
    points = noise(50, 2)
    holes = points[:, 0] < UNEVEN[3]
    in_values, in_points = gradients(
        lambda v, p: kw.Interpolator(GRID, v)(p).nansum(), values, points
    )
    assert in_values.sum().item() == pytest.approx((~holes).sum().item())
    assert holes.any()
    assert not in_points[holes].any()
    assert in_points.isfinite().all()


def test_outside_error_still_raises(noise):
    f = cubic(noise(SHAPE).requires_grad_(), outside="error")
    with pytest.raises(ValueError, match=r"index \(1,\) is outside"):
        f([[0.5, 0.5], [0.5, 2.0]])


def test_no_points(noise):
    in_values, in_points = gradients(lambda v, p: cubic(v)(p), noise(SHAPE), noise(0, 2))
    assert in_values.shape == SHAPE
    assert not in_values.any()
    assert in_points.shape == (0, 2)


def test_arrays_of_other_kinds_give_tensors():
    values, points = np.random.default_rng(0).random(SHAPE), np.full((3, 2), 0.4)
    (slopes,) = gradients(cubic(values), torch.tensor(points))
    assert_close(slopes.numpy(), cubic(values).value_and_gradient(points)[1])
    adjoint = kw.Plan(GRID, points, method="cubic").adjoint(np.ones(3))
    for given in (points, points.tolist(), tuple(points.T)):
        (found,) = gradients(lambda v, given=given: cubic(v)(given), torch.tensor(values))
        assert_close(found.numpy(), adjoint)


def test_integer_tables(noise):
    values, points = (noise(SHAPE) * 100).long(), noise(5, 2)
    check_derivatives(kw.Interpolator(GRID, values), points)
    labels = kw.Interpolator(GRID, values, method="nearest")
    assert torch.equal(labels(points.clone().requires_grad_()), labels(points))


def test_an_axis_of_times(noise):
    days = np.arange("2026-01-01", "2026-01-09", dtype="M8[D]")

    def call(values, y):
        f = kw.Interpolator([days, GRID[1]], values, method="cubic")
        return f((np.datetime64("2026-01-03T12"), y)), f.on_grid(None, y)

    check_derivatives(call, noise(SHAPE), noise(3))


def test_one_object_serves_many_backward_passes(noise):
    values, points = noise(SHAPE).requires_grad_(), noise(3, 6, 2)
    f = cubic(values)
    for batch in points:
        f(batch).sum().backward()
    assert_close(values.grad, gradients(lambda v: cubic(v)(points), values)[0])


def test_a_write_before_the_backward_pass_is_caught_or_harmless(noise):
    values, points = noise(SHAPE), noise(6, 2).requires_grad_()
    (expected,) = gradients(kw.Interpolator(GRID, values), points)
    copied, borrowed = (kw.Interpolator(GRID, values, copy=c)(points).sum() for c in (True, False))
    array, on_host = values.cpu().numpy().copy(), points.detach().cpu().requires_grad_()
    from_numpy = kw.Interpolator(GRID, array, copy=False)(on_host).sum()
    values *= 2
    array *= 2
    assert_close(torch.autograd.grad(copied, points)[0], expected)
    assert_close(torch.autograd.grad(from_numpy, on_host)[0], expected.cpu())
    with pytest.raises(RuntimeError, match="modified by an inplace operation"):
        borrowed.backward()


@pytest.mark.parametrize("reentrant", [False, True])
def test_under_a_checkpoint(noise, reentrant):
    values, points = noise(SHAPE).requires_grad_(), noise(6, 2).requires_grad_()

    def call(values, points):
        return cubic(values)(points).sin()

    checkpoint(call, values, points, use_reentrant=reentrant).sum().backward()
    assert_close((values.grad, points.grad), gradients(call, values, points))


def test_a_result_may_be_changed_in_place(noise):
    check_derivatives(lambda v, p: cubic(v)(p).mul_(2), noise(SHAPE), noise(4, 2))


def test_what_would_drop_the_gradient_raises(noise):
    values, points = noise(SHAPE).requires_grad_(), noise(6, 2)
    f = cubic(values)
    for duplicate in (pickle.dumps, copy.deepcopy):
        with pytest.raises(TypeError, match="requires a gradient"):
            duplicate(f)
    with torch.no_grad():
        loaded = pickle.loads(pickle.dumps(f))
    assert torch.equal(loaded(points), f(points))
    with pytest.raises(TypeError, match="Interpolator: out must be None"):
        f(points, out=noise(6))
    with pytest.raises(TypeError, match="Interpolator: out must be None"):
        f.on_grid(None, None, out=noise(SHAPE))
    with pytest.raises(TypeError, match="Interpolator: out requires a gradient"):
        loaded(points, out=noise(6).requires_grad_())


def test_bad_arguments_raise_as_they_do_without_a_gradient(noise):
    calls = [
        lambda f: f(noise(4, 3)),
        lambda f: f((noise(4), noise(3))),
        lambda f: f((noise(4),)),
        lambda f: f(noise(4, 2), nu=(1,)),
        lambda f: f(noise(4, 2), nu=(-1, 0)),
        lambda f: f.on_grid(None),
        lambda f: f.on_grid(noise(2, 2), None),
    ]
    for call in calls:
        with pytest.raises(ValueError, match="Interpolator") as plain:
            call(cubic(noise(SHAPE)))
        with pytest.raises(ValueError, match="Interpolator") as tracked:
            call(cubic(noise(SHAPE).requires_grad_()))
        assert str(tracked.value) == str(plain.value)


def test_many_points_give_the_same_bits_every_time(noise, threads):
    values = noise(30, 40, 2)
    grid = [kw.Uniform(0, 1, 30), np.linspace(0, 1, 40) ** 2]
    # More than one window, and crowded.
    points = noise(1_200_000 if values.is_cuda else 150_000, 2) ** 3
    cotangent = noise(len(points), 2)

    def gradient():
        return gradients(
            lambda v: kw.Interpolator(grid, v, method="cubic")(points), values, cotangent=cotangent
        )[0]

    first = gradient()
    for count in (1, 3):
        threads(count)
        assert torch.equal(gradient(), first)
    expected = kw.Plan(grid, points, method="cubic").adjoint(cotangent)
    assert_close(first, expected, rtol=1e-11, atol=1e-11)


@pytest.mark.parametrize("strategy", ["portable", "reference"])
def test_every_strategy_gives_the_gradient(noise, strategy):
    def call(values, points):
        f = cubic(values)
        return torch.cat([f(points, nu=(1, 0)), f.on_grid([0.3, 2], None).flatten()])

    inputs = noise(SHAPE), spread(noise(3000, 2)) ** 3
    expected = gradients(call, *inputs)
    with kw.strategy(strategy), torch.autograd.set_multithreading_enabled(False):
        assert_close(gradients(call, *inputs), expected, rtol=1e-11, atol=1e-9)
