"""Every native call under torch.compile and torch.export."""

import io

import pytest
from gradients import check_derivatives, torch
from traced_calls import CALLS, ON_HOST, SMOOTH, as_tuple, assert_same, batch_of

from knotwork import _core


class Model(torch.nn.Module):
    def __init__(self, call):
        super().__init__()
        self.call = call

    def forward(self, *arrays):
        return self.call(*arrays)


@pytest.fixture(params=["cpu", "cuda"])
def tensors(request):
    if request.param == "cuda" and not _core.cuda_device_count():
        pytest.skip("no GPU")
    torch.compiler.reset()

    def make(name, trains=False):
        device = "cpu" if name in ON_HOST else request.param
        return [torch.tensor(x, device=device, requires_grad=trains) for x in CALLS[name][1:]]

    return make


def to_numpy(tensor):
    return tensor.detach().cpu().numpy()


def gradients_of(call, arrays):
    loss = sum((y.abs() ** 2).sum() for y in as_tuple(call(*arrays)))
    return torch.autograd.grad(loss, arrays)


@pytest.mark.parametrize("name", CALLS)
def test_compile_makes_one_graph(tensors, name):
    call, *arrays = CALLS[name]
    compiled = torch.compile(call, fullgraph=True, dynamic=True, backend="aot_eager")
    given = tensors(name, trains=name in SMOOTH)
    assert_same(compiled(*given), call(*arrays), to_numpy)
    if name in SMOOTH:
        torch.testing.assert_close(gradients_of(compiled, given), gradients_of(call, given))


@pytest.mark.parametrize("name", CALLS)
def test_an_exported_program_follows_its_input(tensors, name):
    call, *arrays = CALLS[name]
    given = tensors(name)
    file = io.BytesIO()
    torch.export.save(torch.export.export(Model(call), tuple(given)), file)
    program = torch.export.load(io.BytesIO(file.getvalue())).module()
    others = [batch_of(x)[1] for x in arrays]
    found = program(*(x.new_tensor(own) for x, own in zip(given, others, strict=True)))
    assert_same(found, call(*others), to_numpy)
    if name in SMOOTH:  # though no gradient was asked for then
        given = tensors(name, trains=True)
        assert torch.autograd.gradcheck(program, given, fast_mode=True)
        assert name == "pchip" or torch.autograd.gradgradcheck(program, given, fast_mode=True)


@pytest.mark.parametrize("name", ["along", "shared targets", "skipna", "crops"])
def test_eager_derivatives(tensors, name):
    check_derivatives(SMOOTH[name][0], *tensors(name))
