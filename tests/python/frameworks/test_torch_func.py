"""Every native call under nested transforms of torch.func, against plain autograd and loops."""

import pytest
from gradients import torch
from torch import func
from torch.autograd import functional
from torch.testing import assert_close
from traced_calls import CUBIC, GRID, LABELS, ON_HOST, POINTS, SMOOTH, TABLE, TURN, as_tuple

import knotwork as kw
from knotwork import _core
from knotwork.scipy import ndimage


@pytest.fixture(params=["cpu", "cuda"])
def device(request, name):
    if request.param == "cuda" and (name in ON_HOST or not _core.cuda_device_count()):
        pytest.skip("needs a GPU, and objects on it")
    return request.param


def losses_of(name, device):
    """Yield a loss in each array alone, and that array."""
    call, *arrays = SMOOTH[name]
    tensors = [torch.tensor(array, device=device) for array in arrays]
    for k, tensor in enumerate(tensors):

        def loss(x, k=k):
            results = as_tuple(call(*tensors[:k], x, *tensors[k + 1 :]))
            return sum((y * y.conj()).real.sum() for y in results)

        yield loss, tensor


@pytest.mark.parametrize("name", SMOOTH)
def test_a_gradient_for_each_sample(name, device):
    for loss, x in losses_of(name, device):
        batch = torch.stack([x, 0.999 * x])
        expected = [functional.vjp(loss, own)[1] for own in batch]
        assert_close(func.vmap(func.grad(loss))(batch), torch.stack(expected))


@pytest.mark.parametrize("name", SMOOTH)
def test_forward_over_reverse(name, device):
    for loss, x in losses_of(name, device):
        assert_close(func.jvp(func.grad(loss), (x,), (x,))[1], functional.vhp(loss, x, x)[1])


@pytest.mark.parametrize(
    "call", [lambda x: kw.warp(x, matrix=TURN, labels=True), lambda x: ndimage.rotate(x, 20)]
)
def test_a_batch_of_integer_images(call):
    batch = torch.tensor(LABELS) * torch.tensor([1, 3], dtype=torch.uint8)[:, None, None]
    assert torch.equal(func.vmap(call)(batch), torch.stack([call(x) for x in batch]))


def test_a_detached_array_is_a_constant():
    def labels(matrix):
        return (kw.warp(torch.tensor(LABELS), matrix=matrix.detach()) * matrix.sum()).sum()

    def pchip(points):
        values = (torch.tensor(TABLE) * points[0, 0]).detach()
        return kw.Interpolator(GRID, values, method="pchip", outside="clamp")(points).sum()

    for loss, x in (labels, torch.tensor(TURN)), (pchip, torch.tensor(POINTS)):
        assert_close(func.grad(loss)(x), functional.vjp(loss, x)[1])


@pytest.mark.parametrize(
    "call",
    [
        lambda x: kw.warp(torch.tensor(LABELS), matrix=x[:2, :3]).sum() * x.sum(),
        lambda x: kw.Interpolator(GRID, x, method="pchip")([0.5, 0.5]),
    ],
)
def test_an_outer_gradient_is_not_taken_for_a_constant(call):
    def inner(x):
        return func.grad(lambda scale: scale * call(x * (1 + 0 * scale.detach())))(x[0, 0] * 0)

    for transform in func.grad, func.jacfwd:
        with pytest.raises(TypeError, match="gradient"):
            transform(inner)(torch.tensor(TABLE))


def test_an_empty_batch_of_both():
    values, points = torch.zeros(0, 7, 6), torch.zeros(0, 4, 2)
    assert func.vmap(lambda v, p: CUBIC.with_values(v)(p))(values, points).shape == (0, 4)
