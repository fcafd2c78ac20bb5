"""``knotwork.torch.grid_sample`` and ``affine_grid`` against PyTorch's own, and as operators."""

import inspect
from functools import partial
from itertools import product

import numpy as np
import pytest
import scipy.ndimage

torch = pytest.importorskip("torch")

from torch.autograd import gradcheck, gradgradcheck  # noqa: E402
from torch.nn import functional as theirs  # noqa: E402
from torch.testing import assert_close  # noqa: E402
from torch.utils.checkpoint import checkpoint  # noqa: E402

import knotwork as kw  # noqa: E402
from knotwork.torch import affine_grid, grid_sample  # noqa: E402

PADDINGS = ["zeros", "border", "reflection"]
MODES = ["nearest", "bilinear", "bicubic", "spline"]
SHARED = [(2, "nearest"), (2, "bilinear"), (2, "bicubic"), (3, "nearest"), (3, "bilinear")]


def problem(noise, spatial, points, channels=3, reach=1.4):
    """Return an input, a grid that reaches beyond it, and a cotangent."""
    grid = reach * (2 * noise(2, *points, len(spatial)) - 1)
    return noise(2, channels, *spatial), grid, noise(2, channels, *points) - 0.5


def with_gradients(function, x, grid, cotangent, *arguments, **options):
    x, grid = x.detach().requires_grad_(), grid.detach().requires_grad_()
    y = function(x, grid, *arguments, **options)
    return y.detach(), *torch.autograd.grad(y, (x, grid), cotangent)


def identity(noise, size, align_corners):
    rank = len(size) - 2
    theta = torch.eye(rank, rank + 1).to(noise(1)).expand(size[0], -1, -1)
    return affine_grid(theta, size, align_corners)


@pytest.mark.parametrize("ours", [grid_sample, affine_grid])
def test_the_signature_is_pytorchs(ours):
    def parameters(function):
        found = inspect.signature(function).parameters.values()
        return [(p.name, p.default) for p in found if p.kind != p.KEYWORD_ONLY]

    assert parameters(ours) == parameters(getattr(theirs, ours.__name__))


@pytest.mark.parametrize("corners", [False, True])
@pytest.mark.parametrize("padding", PADDINGS)
@pytest.mark.parametrize(("rank", "mode"), SHARED)
def test_values_and_gradients_are_pytorchs(noise, rank, mode, padding, corners):
    for spatial, points, reach in [((7, 12, 9), (3, 5, 70), 1.4), ((2, 1, 3), (6, 9, 1), 9)]:
        arrays = problem(noise, spatial[-rank:], points[-rank:], reach=reach)
        options = mode, padding, corners
        expected = with_gradients(theirs.grid_sample, *arrays, *options)
        for strategy, is_repeatable in product(("auto", "portable", "reference"), (False, True)):
            with kw.strategy(strategy), torch.autograd.set_multithreading_enabled(False):
                found = with_gradients(grid_sample, *arrays, *options, deterministic=is_repeatable)
            assert_close(found, expected, rtol=1e-11, atol=1e-12)
        singles = [array.float() for array in arrays]
        expected = with_gradients(theirs.grid_sample, *singles, *options)
        assert_close(
            with_gradients(grid_sample, *singles, *options), expected, rtol=1e-4, atol=5e-5
        )


@pytest.mark.parametrize("corners", [False, True])
@pytest.mark.parametrize("padding", PADDINGS)
@pytest.mark.parametrize(("rank", "mode"), SHARED)
def test_nodes_ties_and_ends_are_pytorchs(noise, rank, mode, padding, corners):
    length = 5 if corners else 4
    line = torch.arange(-4, 4.1, 0.25).to(noise(1))  # every half of a sample, exactly
    grid = torch.stack(torch.meshgrid(*[line] * rank, indexing="ij"), -1)[None]
    arrays = noise(1, 1, *[length] * rank), grid, noise(1, 1, *grid.shape[1:-1])
    expected = with_gradients(theirs.grid_sample, *arrays, mode, padding, corners)
    assert_close(with_gradients(grid_sample, *arrays, mode, padding, corners), expected)
    found = with_gradients(grid_sample, *(a.float() for a in arrays), mode, padding, corners)
    assert_close(found, expected, rtol=2e-5, atol=1e-5, check_dtype=False)


@pytest.mark.parametrize("channels", [1, 3, 7, 8, 19, 130])
@pytest.mark.parametrize("mode", MODES)
def test_layouts_do_not_matter(noise, mode, channels):
    x, grid, cotangent = problem(noise, (9, 11), (6, 13), channels)
    expected = with_gradients(grid_sample, x, grid, cotangent, mode)
    last = partial(torch.Tensor.contiguous, memory_format=torch.channels_last)
    planar = grid.permute(0, 3, 1, 2).contiguous().permute(0, 2, 3, 1)
    cropped = theirs.pad(x, (1, 2, 3, 4))[..., 3:-4, 1:-2]
    for arrays in [
        (last(x), grid, cotangent),
        (last(x), planar, last(cotangent)),
        (cropped, planar, cotangent.mT.contiguous().mT),
        (x.mT.contiguous().mT, grid, cotangent),
    ]:
        found = with_gradients(grid_sample, *arrays, mode)
        assert_close(found, expected)
        assert found[0].is_contiguous()
    shared = [array[:1].expand(array.shape) for array in (x, grid, cotangent)]
    expected = with_gradients(grid_sample, *(array.contiguous() for array in shared), mode)
    assert_close(with_gradients(grid_sample, *shared, mode), expected)


@pytest.mark.parametrize("padding", PADDINGS)
@pytest.mark.parametrize(
    "size",
    [
        (1, 1, 1500, 1501),
        (2, 2, 601, 603),
        (1, 1, 170, 171, 173),
        (3, 21, 90, 91),
        (2, 5, 30, 31, 33),
    ],
    ids=str,
)
def test_large_smooth_grids(noise, size, padding):
    """Indices in eighths are exact in float32, so that its slopes are taken in the same cells."""
    plain, lengths = identity(noise, size, False), noise(1).new_tensor(size[:1:-1])
    indices = torch.round(4 * (plain + 0.1 * plain.roll(1, -1) + 1) * lengths) / 8 - 0.4375
    x, cotangent = noise(size), noise(size)
    grid = (2 * indices + 1) / lengths - 1
    y, of_x, of_grid = with_gradients(
        theirs.grid_sample, x, grid, cotangent, "bilinear", padding, False
    )
    for dtype, is_repeatable in [
        (torch.float64, False),
        (torch.float32, False),
        (torch.float32, True),
    ]:
        arrays = [array.to(dtype) for array in (x, indices, cotangent)]
        options = {"normalized": False, "deterministic": is_repeatable}
        found = with_gradients(grid_sample, *arrays, "bilinear", padding, **options)
        tolerance = 1e-5 if dtype == torch.float32 else 1e-10
        expected = y, of_x, of_grid * 2 / lengths
        assert_close(found, expected, rtol=tolerance, atol=tolerance, check_dtype=False)
        if x.is_cpu and x.numel() > 10**6:
            break  # only the GPU's kernels depend on such sizes


@pytest.mark.parametrize("padding", PADDINGS)
def test_a_cubic_volume_is_cubic_along_every_axis(noise, padding):
    plane, grid, _ = problem(noise, (6, 7), (4, 5), 1)
    line, depth, _ = problem(noise, (1, 8), (4, 5), 1)
    depth[..., 1] = 0
    options = "bicubic", padding, False
    expected = theirs.grid_sample(plane, grid, *options) * theirs.grid_sample(line, depth, *options)
    volume = line.reshape(2, 1, 8, 1, 1) * plane[:, :, None]
    found = grid_sample(volume, torch.cat([grid, depth[..., :1]], -1)[:, None], *options)
    assert_close(found[:, :, 0], expected)


@pytest.mark.parametrize(
    ("padding", "corners", "mode"),
    [
        ("zeros", False, "grid-constant"),
        ("border", True, "nearest"),
        ("reflection", False, "reflect"),
        ("reflection", True, "mirror"),
    ],
)
@pytest.mark.parametrize("spatial", [(20,), (20, 23), (18, 19, 20)], ids=str)
def test_a_spline_is_scipys(noise, spatial, padding, corners, mode):
    x, grid, _ = problem(noise, spatial, (5,) * len(spatial), 1)
    lengths = grid.new_tensor(spatial[::-1])
    indices = (grid + 1) * (lengths - 1) / 2 if corners else ((grid + 1) * lengths - 1) / 2
    found = grid_sample(x, grid, "spline", padding, corners)
    assert_close(grid_sample(x, indices, "spline", padding, corners, normalized=False), found)
    points = indices[1].flip(-1).movedim(-1, 0).cpu().numpy()
    expected = scipy.ndimage.map_coordinates(x[1, 0].cpu().numpy(), points, mode=mode)
    np.testing.assert_allclose(found[1, 0].cpu(), expected, 0, 1e-11)


@pytest.mark.parametrize("padding", PADDINGS)
@pytest.mark.parametrize("mode", MODES)
@pytest.mark.parametrize("rank", [1, 2, 3])
def test_derivatives_of_both_orders_and_modes(noise, rank, mode, padding):
    x, grid, _ = problem(noise, (3, 4, 2)[:rank], (3, 2, 1)[:rank], 2)
    inputs = x.requires_grad_(), grid.requires_grad_()
    options = {"align_corners": rank == 2, "normalized": rank != 1, "deterministic": True}
    function = partial(grid_sample, mode=mode, padding_mode=padding, **options)
    assert gradcheck(function, inputs, check_forward_ad=True, check_batched_grad=True)
    assert gradgradcheck(function, inputs, check_fwd_over_rev=True, fast_mode=True)


@pytest.mark.parametrize("dtype", [torch.float32, torch.float64])
@pytest.mark.parametrize("mode", MODES)
def test_the_backward_can_be_repeated_bit_for_bit(noise, threads, mode, dtype):
    x, grid, cotangent = (a.to(dtype)[:1] for a in problem(noise, (5, 6, 7), (30, 40, 50), 1))
    first = with_gradients(grid_sample, x, grid, cotangent, mode, deterministic=True)
    torch.use_deterministic_algorithms(True)
    try:
        for count in (1, 3, 5):
            threads(count)
            assert all(
                map(torch.equal, with_gradients(grid_sample, x, grid, cotangent, mode), first)
            )
    finally:
        torch.use_deterministic_algorithms(False)


@pytest.mark.parametrize("dtype", [torch.float32, torch.float64])
def test_a_repeatable_sum_keeps_its_digits_at_every_scale(noise, dtype):
    limits = torch.finfo(dtype)
    scales = [4e4 * limits.tiny, 1e-20, -1, 1e20, limits.max / 1e5, np.inf, -np.inf, np.nan, 0]
    x = noise(1, 1, len(scales) + 1, 1).to(dtype)
    cotangent = noise(1, 1, len(scales) + 1, 200).to(dtype) + 0.5
    cotangent[0, 0, :-1] *= x.new_tensor(scales)[:, None]
    cotangent[0, 0, -1, :2] = x.new_tensor([np.inf, -np.inf])
    grid = x.new_zeros(*cotangent.shape[1:], 2)
    grid[..., 1] = torch.arange(len(scales) + 1)[:, None]
    found = with_gradients(grid_sample, x, grid, cotangent, normalized=False, deterministic=True)
    expected = cotangent.double().sum(-1, keepdim=True).to(dtype)
    assert_close(found[1], expected, rtol=20 * limits.eps, atol=0, equal_nan=True)


@pytest.mark.parametrize("half", [torch.float16, torch.bfloat16])
@pytest.mark.parametrize("mode", MODES)
def test_halves_are_summed_in_float32(noise, mode, half):
    x, grid, cotangent = problem(noise, (9, 10), (20, 21))
    for grid_dtype in (half, torch.float32):
        arrays = x.to(half), grid.to(grid_dtype), cotangent.to(half)
        found = with_gradients(grid_sample, *arrays, mode)
        exact = with_gradients(grid_sample, *(array.float() for array in arrays), mode)
        assert_close(
            found, [e.to(a.dtype) for e, a in zip(exact, (arrays[0], *arrays), strict=False)]
        )
    one, points = x.new_ones(1, 1, 1, 1, dtype=half), x.new_zeros(1, 64, 64, 2, dtype=half)
    _, total, _ = with_gradients(grid_sample, one, points, one.expand(1, 1, 64, 64), mode, "border")
    assert total.item() == 4096


def test_autocast_gives_pytorchs_dtype(noise):
    x, grid, _ = problem(noise, (4, 5), (3, 3))
    for grid_dtype in (torch.bfloat16, torch.float32):
        with torch.autocast(x.device.type, torch.bfloat16):
            arguments = x.bfloat16(), grid.to(grid_dtype), "bilinear", "zeros", False
            assert grid_sample(*arguments).dtype == theirs.grid_sample(*arguments).dtype


@pytest.mark.parametrize("shape", [(2, 3, 40, 41), (2, 9, 5, 6, 7)], ids=str)
@pytest.mark.parametrize("is_repeatable", [False, True])
def test_nearest_has_no_slope_anywhere(noise, each_kernel, shape, is_repeatable):
    x = noise(shape).float().movedim(1, -1).contiguous().movedim(-1, 1)
    grid = 2 * noise(len(x), *shape[2:], len(shape) - 2).float()
    grid.view(-1)[:3] = grid.new_tensor([torch.nan, torch.inf, -3e38])
    cotangent = torch.full(shape, torch.inf, device=x.device)

    def run():
        torch.full_like(grid, 7)  # leaves its numbers in the memory that is given out next
        found = with_gradients(
            grid_sample, x, grid, cotangent, "nearest", deterministic=is_repeatable
        )
        assert_close(found[2], torch.zeros_like(grid), rtol=0, atol=0)

    each_kernel(run)


def test_nearest_takes_labels(noise):
    x, grid, _ = problem(noise, (9, 10), (20, 21))
    for dtype in (torch.uint8, torch.int16, torch.int64):
        labels = (200 * x).to(dtype)
        expected = theirs.grid_sample(labels.double(), grid, "nearest", align_corners=False)
        assert_close(grid_sample(labels, grid, "nearest"), expected.to(dtype))


@pytest.mark.parametrize("padding", PADDINGS)
@pytest.mark.parametrize("mode", MODES)
@pytest.mark.parametrize("is_repeatable", [False, True])
def test_wild_points_spoil_nothing_else(noise, mode, padding, is_repeatable):
    x = noise(1, 1, 4, 5).float().fill_(3)
    grid = x.new_zeros(1, 1, 7, 2)
    grid[0, 0, :, 0] = x.new_tensor([np.nan, np.inf, -np.inf, 3e9, -1e19, 1e30, 0])
    y, of_x, of_grid = with_gradients(
        grid_sample, x, grid, x.new_ones(1, 1, 1, 7), mode, padding, deterministic=is_repeatable
    )
    far = 0 if padding == "zeros" else 3
    limit = np.nan if padding == "reflection" else far
    assert_close(y.ravel()[:6], x.new_tensor([np.nan, limit, limit, far, far, far]), equal_nan=True)
    assert of_x.isfinite().all()
    assert of_grid.isfinite().all()
    assert not of_grid[y[0].isnan()].any()


@pytest.mark.parametrize("padding", PADDINGS)
@pytest.mark.parametrize("dtype", [torch.float32, torch.float64])
def test_a_hole_spoils_no_point_beyond_its_neighbour(noise, padding, dtype):
    x = noise(1, 1, 4, 6).to(dtype)
    x[..., 2:5] = np.nan
    arrays = x, x.new_tensor([[[[0.9, 0.1], [-0.95, 0.3]]]]), x.new_ones(1, 1, 1, 2)
    y, _, of_grid = with_gradients(grid_sample, *arrays, "bilinear", padding)
    arrays = x.nan_to_num(), *arrays[1:]
    expected = with_gradients(theirs.grid_sample, *arrays, "bilinear", padding, False)
    assert_close((y, of_grid), expected[::2])


@pytest.mark.parametrize("mode", ["bilinear", "bicubic"])
@pytest.mark.parametrize("shape", [(1, 1, 9, 40), (1, 8, 9, 40), (1, 2, 9, 7, 8)])
def test_a_hole_that_the_loss_omits_spoils_no_gradient(noise, each_kernel, mode, shape):
    whole, grid = noise(shape).float(), 2 * noise(1, *shape[2:], len(shape) - 2).float() - 1
    holed = whole.clone()
    holed[:, 0, 4] = np.nan
    kept = grid_sample(holed, grid, mode).isfinite().float()

    def gradient(x):
        return with_gradients(grid_sample, x, grid, kept, mode)[2]

    each_kernel(lambda: assert_close(gradient(holed), gradient(whole)))


@pytest.mark.parametrize("make", [torch.tensor, np.array, np.uint8])
def test_a_size_of_scalars_has_a_gradient(noise, make):
    theta, size = noise(2, 2, 3).requires_grad_(), (2, 1, 3, 4)
    grids = affine_grid(theta, [*map(make, size)]), theirs.affine_grid(theta, size, False)
    assert_close(*(torch.autograd.grad(grid.square().sum(), theta) for grid in grids))


@pytest.mark.parametrize("trained", [0, 1])
def test_a_parameter_is_trained_alone(noise, trained):
    *arrays, cotangent = problem(noise, (4, 5), (3, 2))
    expected = with_gradients(theirs.grid_sample, *arrays, cotangent, align_corners=False)
    arrays[trained] = torch.nn.Parameter(arrays[trained])
    with torch.no_grad():
        assert not grid_sample(*arrays).requires_grad
    y = grid_sample(*arrays)
    y.backward(cotangent, retain_graph=True)
    assert_close((y, arrays[trained].grad), (expected[0], expected[1 + trained]))
    arrays[1 - trained].mul_(2)
    with pytest.raises(RuntimeError, match="modified by an inplace operation"):
        y.backward(cotangent)


def test_a_backward_pass_that_is_recomputed_or_batched(noise):
    x, grid, cotangent = problem(noise, (4, 5), (3, 2))
    expected = with_gradients(theirs.grid_sample, x, grid, cotangent, align_corners=False)
    recomputed = partial(checkpoint, grid_sample, use_reentrant=False)
    assert_close(with_gradients(recomputed, x, grid, cotangent), expected)
    pull = partial(torch.autograd.grad, grid_sample(x.requires_grad_(), grid), x)
    (found,) = torch.func.vmap(pull)(torch.stack([cotangent, -cotangent]))
    assert_close(found, torch.stack([expected[1], -expected[1]]))


def test_arrays_that_are_not_tensors_are_refused():
    with pytest.raises(TypeError, match="must be tensors, but are a ndarray and a Tensor"):
        grid_sample(np.ones((1, 1, 2, 2)), torch.zeros(1, 1, 1, 2))


def test_empty_batches_and_grids(noise):
    for shape, points in [((0, 2, 3, 4), (5, 6)), ((2, 0, 3, 4), (5, 6)), ((2, 2, 3, 4), (0, 6))]:
        arrays = noise(shape), noise(shape[0], *points, 2), noise(*shape[:2], *points)
        y, of_x, of_grid = with_gradients(grid_sample, *arrays)
        assert y.shape == arrays[2].shape
        assert (of_x.shape, of_grid.shape) == (arrays[0].shape, arrays[1].shape)
        assert not of_x.any()
        assert not of_grid.any()


@pytest.mark.filterwarnings("ignore:Since version 1.3.0")
@pytest.mark.parametrize("corners", [False, True])
@pytest.mark.parametrize(
    "size", [(2, 3, 5, 70), (1, 1, 1, 4), (3, 1, 4, 5, 6), (2, 2, 3, 1, 1)], ids=str
)
def test_affine_grid_is_pytorchs(noise, size, corners):
    rank = len(size) - 2
    theta = noise(size[0], rank + 1, rank).mT.requires_grad_()
    found, expected = affine_grid(theta, size, corners), theirs.affine_grid(theta, size, corners)
    assert_close(found, expected, rtol=0, atol=1e-14)
    cotangent = noise(found.shape)
    assert_close(*(torch.autograd.grad(y, theta, cotangent) for y in (found, expected)))
    for dtype in (torch.float32, torch.bfloat16):
        narrow = theta.detach().to(dtype)
        exact = theirs.affine_grid(narrow.double(), size, corners)
        assert_close(affine_grid(narrow, size, corners), exact.to(dtype))
    assert gradgradcheck(lambda t: affine_grid(t, size, corners).sin(), [theta], fast_mode=True)


def transformer(x, theta):
    return grid_sample(x, affine_grid(theta, x.shape), "spline", "border").square().sum()


def test_it_compiles_whole_with_dynamic_shapes(noise):
    compiled = torch.compile(transformer, backend="aot_eager", fullgraph=True, dynamic=True)
    for shape in ((2, 3, 5, 6), (3, 2, 7, 4)):
        arrays = noise(shape), noise(shape[0], 2, 3), None
        assert_close(with_gradients(compiled, *arrays), with_gradients(transformer, *arrays))


def test_function_transforms(noise):
    x, thetas = noise(2, 1, 4, 5), noise(3, 2, 2, 3)
    gradient = torch.func.grad(transformer, (0, 1))
    expected = [torch.stack(g) for g in zip(*(gradient(x, t) for t in thetas), strict=True)]
    assert_close(torch.func.vmap(gradient, (None, 0))(x, thetas), expected)
    of_theta = partial(transformer, x)
    expected = torch.autograd.functional.hessian(of_theta, thetas[0])
    assert_close(torch.func.hessian(of_theta)(thetas[0]), expected)


def test_the_operators_pass_pytorchs_checks(noise):
    x, grid, cotangent = (a.requires_grad_() for a in problem(noise, (4, 5), (3, 2)))
    scheme = "centers", 3, True, None, 1, True, []
    ops = torch.ops.knotwork
    for operator, arguments in [
        (ops.grid_sample, (x, grid, x.dtype, *scheme)),
        (ops.grid_sample_backward, (cotangent, x, grid, True, True, *scheme)),
        (ops.affine_grid, (noise(2, 2, 3).requires_grad_(), [3, 4], False, False)),
    ]:
        assert set(torch.library.opcheck(operator, arguments).values()) == {"SUCCESS"}


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda x, g: grid_sample(x, g, "area"), ValueError, "mode must be .* but is 'area'"),
        (lambda x, g: grid_sample(x, g, padding_mode="wrap"), ValueError, "but is 'wrap'"),
        (lambda x, g: grid_sample(x, g[:1]), RuntimeError, r"and \(1, 3, 2, 2\)"),
        (lambda x, g: grid_sample(x, g[..., :1]), RuntimeError, "needs a grid"),
        (lambda x, g: grid_sample(x.long(), g), RuntimeError, "has dtype torch.int64"),
        (lambda x, g: grid_sample(x[..., :0], g), ValueError, "empty input"),
        (lambda x, g: grid_sample(x, g.to("meta")), RuntimeError, "the grid is on meta"),
        (lambda x, g: affine_grid(x[:, 0], x.shape), ValueError, r"shape \(2, 2, 3\), but"),
        (lambda x, g: affine_grid(x, (1, 2, 3)), NotImplementedError, "4 or 5 entries"),
    ],
)
def test_errors_name_the_cause(noise, call, error, message):
    with pytest.raises(error, match=message):
        call(*problem(noise, (4, 5), (3, 2))[:2])
