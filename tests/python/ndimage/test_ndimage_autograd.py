"""Gradients of ``knotwork.scipy.ndimage`` on tensors."""

from functools import partial

import numpy as np
import pytest

torch = pytest.importorskip("torch")

from torch.autograd import gradcheck, gradgradcheck  # noqa: E402
from torch.testing import assert_close  # noqa: E402

from knotwork.scipy import ndimage  # noqa: E402

MODES = ["constant", "grid-constant", "nearest", "mirror", "reflect", "grid-wrap", "wrap"]


def check(function, *inputs, twice=False):
    """The values are those of a call with no gradient, and the gradients are their slopes."""
    expected = function(*inputs)
    inputs = [tensor.detach().requires_grad_() for tensor in inputs]
    assert_close(function(*inputs), expected)
    assert gradcheck(function, inputs, fast_mode=True, check_forward_ad=twice)
    assert not twice or gradgradcheck(function, inputs, fast_mode=True)


@pytest.mark.filterwarnings("ignore:It is recommended")
@pytest.mark.parametrize("mode", MODES)
@pytest.mark.parametrize("order", range(6))
def test_values_and_points(noise, order, mode):
    options = {"order": order, "mode": mode, "cval": 0.3}
    twice = order == 3
    for shape in [(5,), (4, 5), (3, 4, 2)]:
        x, rank = noise(shape), len(shape)
        check(partial(ndimage.map_coordinates, **options), x, 12 * noise(rank, 30) - 4, twice=twice)
        matrix = torch.eye(rank).to(x) + 0.3 * noise(rank, rank)
        check(partial(ndimage.affine_transform, **options), x, matrix, noise(rank), twice=twice)
        check(partial(ndimage.shift, **options), x, noise(rank) - 0.5)
        check(partial(ndimage.shift, shift=1.3, **options), x)
        check(partial(ndimage.zoom, zoom=1.7, grid_mode=rank == 2, **options), x, twice=twice)
        if rank > 1:
            check(partial(ndimage.rotate, axes=(0, -1), **options), x, 110 + noise(()), twice=twice)
            check(partial(ndimage.rotate, angle=20, prefilter=False, **options), x)


@pytest.mark.parametrize("mode", ["mirror", "reflect", "grid-wrap"])
@pytest.mark.parametrize("order", range(2, 6))
def test_spline_filters(noise, order, mode):
    check(partial(ndimage.spline_filter, order=order, mode=mode), noise(2, 40, 9), twice=True)
    check(partial(ndimage.spline_filter1d, order=order, axis=0, mode=mode), noise(5, 3))


def test_every_form_of_argument(noise):
    x = noise(4, 5)
    homogeneous = torch.eye(3).to(x)
    check(lambda top: ndimage.affine_transform(x, torch.cat([top, homogeneous[2:]])), noise(2, 3))
    check(lambda d, o: ndimage.affine_transform(x, d, o), noise(2), noise(()))
    check(lambda m: ndimage.affine_transform(x, m, 0.4, (2, 3, 2)), noise(2, 3).cpu())
    check(lambda a, b: ndimage.affine_transform(x, [[a, 0.1], [b, 0.9]], [b, 0.2]), *noise(2))
    check(lambda a: ndimage.shift(x, (a, 0.3)), noise(()))
    check(lambda i, j: ndimage.map_coordinates(x, [i, j]), 3 * noise(6), 3 * noise(6))
    check(lambda x: ndimage.map_coordinates(x, [[0.5, 1], [2, 2.5]]), x)
    check(lambda x: ndimage.affine_transform(x, np.diag([1, 0.7])), x)
    check(lambda z: ndimage.rotate(z, 20, cval=1j), torch.complex(x, noise(4, 5)))
    check(lambda p: ndimage.map_coordinates((9 * x).int(), p, float), 3 * noise(2, 6))


def test_numpy_values_with_points_that_want_a_gradient():
    points = torch.tensor([[1.5], [2.25]], requires_grad=True)
    ndimage.map_coordinates(np.arange(20.0).reshape(4, 5), points, order=1).sum().backward()
    assert points.grad.tolist() == [[5], [1]]


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda x: ndimage.shift(x, 1, output=torch.int32), "int32 would drop the gradient"),
        (lambda x: ndimage.shift(x, 1, output=torch.zeros_like(x)), "gradient"),
        (lambda x: ndimage.spline_filter(x, output=torch.zeros_like(x)), "gradient"),
        (lambda x: ndimage.shift(x.detach(), x[0, 0], output=torch.zeros_like(x)), "gradient"),
        (
            lambda x: ndimage.rotate(x.detach(), x[0, 0], reshape=False, output=x.detach()),
            "gradient",
        ),
        (lambda x: ndimage.shift(x.detach(), 1, cval=x[0, 0]), "cval requires a gradient"),
        (lambda x: ndimage.zoom(x.detach(), x[0, 0]), "has no gradient"),
    ],
)
def test_no_gradient_is_dropped_silently(noise, call, message):
    with pytest.raises(TypeError, match=message):
        call(noise(4, 5).requires_grad_())


@pytest.mark.parametrize("shape", [(1, 1), (2, 2), (3, 5, 2)], ids=str)
def test_more_threads_than_samples(threads, shape):
    x = torch.ones(shape, dtype=torch.float64, requires_grad=True)
    points = torch.rand(len(shape), 100_000) * (torch.tensor(shape)[:, None] - 1)
    threads(16)
    ndimage.map_coordinates(x, points, order=1).sum().backward()
    assert x.grad.sum().item() == pytest.approx(100_000)


def test_function_transforms(noise):
    x, homogeneous = noise(4, 5), torch.eye(3).to(noise(1))
    image = x.numpy() if x.is_cpu else x
    for function, argument in [
        (ndimage.spline_filter, x),
        (partial(ndimage.zoom, zoom=2, output=torch.float64), x),
        (partial(ndimage.shift, x), noise(2)),
        (partial(ndimage.affine_transform, x, mode="mirror"), noise(2, 3)),
        (lambda points: torch.as_tensor(ndimage.map_coordinates(image, points)), noise(2, 3)),
    ]:
        expected = torch.autograd.functional.jacobian(function, argument)
        assert_close(torch.func.jacrev(function)(argument), expected)
        assert_close(torch.func.jacfwd(function)(argument), expected)
        batch = torch.stack([argument, argument / 2])
        assert_close(torch.vmap(function)(batch), torch.stack([*map(function, batch)]))
    total = torch.func.grad(lambda m: ndimage.affine_transform(x, m).sum())(homogeneous)
    assert total[:2].all()
    assert not total[2].any()


def test_a_narrow_output_is_rounded_after_the_filter(noise):
    x = noise(9, 11)
    expected = ndimage.spline_filter(x).half()
    assert torch.equal(ndimage.spline_filter(x.requires_grad_(), output=torch.float16), expected)


@pytest.mark.parametrize("mode", ["constant", "wrap"])
def test_the_last_node_has_the_slope_of_the_last_cell(noise, mode):
    x, options = noise(()).new_tensor([100, 103, 106]), {"order": 1, "mode": mode}
    nodes, zero = x.new_tensor([[0, 1, 2]]).requires_grad_(), x.new_zeros(1).requires_grad_()
    for result, argument, expected in (
        (ndimage.map_coordinates(x, nodes, **options), nodes, [3, 3, 3]),
        (ndimage.shift(x, zero, **options), zero, [-9]),
        (ndimage.affine_transform(x, [[1]], zero, **options), zero, [9]),
    ):
        assert torch.autograd.grad(result.sum(), argument)[0].ravel().tolist() == expected


def test_a_trainable_mapping_gives_a_tensor_in_any_grad_mode(rng):
    image, one = rng.random((5, 6)), torch.ones((), dtype=torch.float64, requires_grad=True)
    points, matrix = torch.ones(2, 3).requires_grad_(), torch.eye(2).requires_grad_()
    for call in (
        lambda: ndimage.map_coordinates(image, points),
        lambda: ndimage.affine_transform(image, matrix),
        lambda: ndimage.shift(image, one),
        lambda: ndimage.rotate(image, one),
    ):
        with torch.no_grad():
            found = call()
        torch.testing.assert_close(found, call().detach())


@pytest.mark.parametrize("order", [0, 1, 3])
def test_points_that_gather_on_one_sample_add_up_in_float32(noise, order):
    from knotwork.torch import affine_grid, grid_sample

    x = noise(500, 600)
    theta = x.new_tensor([[[1, 0.01, 1.5], [0.01, 1, 1.5]]]).float()
    grid, mode = affine_grid(theta, (1, 1, 500, 600)), {0: "nearest", 1: "bilinear", 3: "bicubic"}
    one_point, options = x.new_full((2, 300_000), 5.25), {"order": order, "mode": "nearest"}
    for warp in (
        lambda x: ndimage.affine_transform(x, [[1, 0.01], [0.01, 1]], 400, **options),
        lambda x: ndimage.map_coordinates(x, one_point, **options),
        lambda x: grid_sample(x[None, None], grid.to(x), mode[order], "border", deterministic=True),
    ):
        gradients = []
        for given in x.float().requires_grad_(), x.clone().requires_grad_():
            gradients += torch.autograd.grad(0.1 * warp(given).sum(), given)
        found, expected = gradients
        assert expected.max() > 5000
        assert_close(found.double(), expected, rtol=0, atol=1e-5 * float(expected.max()))


@pytest.mark.parametrize("rank", [1, 2, 3, 4])
@pytest.mark.parametrize("hole", [np.nan, np.inf])
def test_a_hole_that_the_loss_omits_spoils_no_gradient(noise, each_kernel, rank, hole):
    whole = noise(*[7] * rank).float()
    holed = whole.clone()
    holed[(4,) * rank] = hole

    def gradient(image):
        shift = image.new_full((rank,), 0.25).requires_grad_()
        return torch.autograd.grad(ndimage.shift(image, shift, order=1)[:3].sum(), shift)

    each_kernel(lambda: assert_close(gradient(holed), gradient(whole)))
