"""knotwork.torch.slice, against indexing with tensors of indices."""

import numpy as np
import pytest
from libraries import LIBRARIES

torch = pytest.importorskip("torch")
from knotwork import numpy as knp  # noqa: E402
from knotwork import slicing  # noqa: E402
from knotwork import torch as kt  # noqa: E402

BOUNDS = [None, -2], [None, 0], [-1, -2]


@pytest.fixture(params=["cpu", "cuda"])
def device(request):
    LIBRARIES[f"torch-{request.param}"]()
    return request.param


@pytest.fixture
def x(device, rng):
    return torch.tensor(rng.normal(size=(3, 8, 2)), device=device)


def ours(x):
    return kt.slice(x, *BOUNDS)


def theirs(x):
    return x.flip(0)[:, list(range(x.shape[1]))[-2:0:-2]]


def test_values_and_gradients(x):
    assert torch.equal(ours(x), theirs(x))
    x.requires_grad_()
    assert torch.equal(ours(x), theirs(x))
    assert torch.autograd.gradcheck(ours, x, check_forward_ad=True, check_batched_grad=True)
    assert torch.autograd.gradgradcheck(lambda t: ours(t) ** 2, x, check_fwd_over_rev=True)


def test_complex_and_empty_gradients(x):
    z = torch.complex(x, x + 1).requires_grad_()
    assert torch.autograd.gradcheck(lambda t: ours(t.conj()), z)
    (gradient,) = torch.autograd.grad(kt.slice(x.requires_grad_(), [2], [1]).sum(), x)
    assert torch.equal(gradient, torch.zeros_like(x))


def test_function_transforms(x):
    batch = torch.stack([x, -x], 2)
    assert torch.equal(torch.vmap(ours, 2)(batch), torch.vmap(theirs, 2)(batch))
    for transform in torch.func.jacrev, torch.func.jacfwd:
        assert torch.equal(transform(ours)(x), transform(theirs)(x))


def test_the_operator_is_well_formed(x):
    for shape, tensor in (None, x), ((7, 8, 2), x):
        arguments = tensor.requires_grad_(), [5], [-(2**60)], [-2], shape
        torch.library.opcheck(torch.ops.knotwork.slice.default, arguments)


def test_compiled_with_dynamic_shapes(device):
    compiled = torch.compile(ours, fullgraph=True, dynamic=True, backend="aot_eager")
    for width in 8, 11:
        x = torch.rand(3, width, device=device, requires_grad=True)
        found, expected = compiled(x), theirs(x)
        assert torch.equal(found, expected)
        assert torch.equal(*(torch.autograd.grad(y.sum(), x)[0] for y in (found, expected)))


def test_shapes_without_data_follow_the_index_rule():
    x = torch.empty(5, device="meta")
    for begin in None, -7, -2, 0, 3, 9:
        for end in None, -7, -1, 0, 3, 9:
            for step in -2, -1, 3:
                assert len(kt.slice(x, [begin], [end], [step])) == len(range(5)[begin:end:step])


@pytest.mark.parametrize("dtype", ["bfloat16", "float8_e4m3fn", "bool"])
def test_dtypes_that_numpy_lacks(x, dtype):
    narrow = x.to(getattr(torch, dtype))
    y = ours(narrow)
    assert y.dtype == narrow.dtype
    assert torch.equal(y.double(), theirs(narrow.double()))
    assert slicing.slice_assign(y, 1, [1], [None])[1:].double().eq(1).all()


def test_bfloat16_arithmetic_rounds_as_pytorch_does(device, rng):
    wide = torch.tensor(rng.normal(size=9000) * 10.0 ** rng.integers(-42, 38, 9000), device=device)
    a, b = wide.float(), wide.flip(0).bfloat16()
    assert torch.equal(slicing.slice(a, [], [], out=torch.empty_like(b)), a.bfloat16())
    found = slicing.slice(a.bfloat16(), [], [], out=b.clone(), accumulate=True)
    assert torch.equal(found, a.bfloat16() + b)
    assert torch.equal(knp.max(b), b.max())
    assert knp.polyval(b[:2], b).dtype == torch.bfloat16


@pytest.mark.parametrize("requires_grad", [False, True])
def test_bad_bounds_are_named(requires_grad):
    x = torch.zeros(3, requires_grad=requires_grad)
    for bounds in ([0], [1], [0]), ([0, 0], [1, 1]), ([0], []):
        with pytest.raises(ValueError, match="slice: "):
            kt.slice(x, *bounds)


def test_an_assignment_is_seen_by_autograd():
    x, weight = torch.ones(3), torch.ones(3, requires_grad=True)
    loss = (x * weight).sum()
    slicing.slice_assign(x, np.float32(2), [0], [1])
    with pytest.raises(RuntimeError, match="modified by an inplace operation"):
        loss.backward()


@pytest.mark.parametrize("requires_grad", [False, True])
def test_bounds_of_any_integer_type(requires_grad):
    x = torch.arange(6.0, requires_grad=requires_grad)
    for wrap in int, lambda n: np.int32([n]), lambda n: [torch.tensor(n, dtype=torch.int32)]:
        assert kt.slice(x, wrap(1), wrap(5), wrap(2)).tolist() == [1, 3]


def test_a_gradient_with_no_memory_is_zeros(x):
    (gradient,) = torch.autograd.grad(x.requires_grad_().sgn().sum(), x)
    assert knp.max(gradient) == 0
    assert torch.equal(ours(gradient), torch.zeros_like(theirs(x)))


@pytest.mark.parametrize("dtype", ["float32", "float8_e4m3fn"])
def test_plain_slicing_refuses_to_drop_a_gradient(dtype):
    x = torch.zeros(3, dtype=getattr(torch, dtype), requires_grad=True)
    for attempt in lambda: slicing.slice(x, [], []), lambda: slicing.slice_assign(x, 1, [], []):
        with pytest.raises(TypeError, match="requires a gradient"):
            attempt()
