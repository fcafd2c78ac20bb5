"""What the tests of autograd share."""

import pytest

torch = pytest.importorskip("torch")


def check_derivatives(function, *inputs):
    """Compare first derivatives in both modes, and second ones, with finite differences."""
    inputs = [x.detach().requires_grad_() for x in inputs]
    results = function(*inputs)
    # gradcheck passes over results that are cut off from the graph.
    assert all(y.requires_grad for y in (results if isinstance(results, tuple) else [results]))
    assert torch.autograd.gradcheck(function, inputs, check_forward_ad=True, fast_mode=True)
    assert torch.autograd.gradgradcheck(function, inputs, check_fwd_over_rev=True, fast_mode=True)


def gradients(function, *inputs, cotangent=None):
    """Return the gradient of the sum of a result, or of its product with a cotangent."""
    inputs = [x.detach().requires_grad_() for x in inputs]
    result = function(*inputs)
    cotangent = torch.ones_like(result) if cotangent is None else cotangent
    return torch.autograd.grad(result, inputs, cotangent)
