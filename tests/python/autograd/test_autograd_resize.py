"""Gradients of ``resize`` and ``resize_adjoint``."""

import math

import pytest
from gradients import check_derivatives, gradients, torch
from torch.testing import assert_close

import knotwork as kw

CASES = [
    ((3, 9, 4), {}),
    (5, {"axes": -1, "method": "lanczos"}),
    ((4, 11), {"axes": (2, 1), "method": kw.Cubic(-0.75), "align": "corners"}),
    ((9, 4), {"axes": [1, 2], "method": "nearest"}),
    (9, {"axes": (1, 2), "method": "cubic", "edge": "constant", "fill": 7.0}),
    (4, {"axes": 1, "window": (-1.5, 4.2), "edge": "constant", "fill": -2.0}),
    (None, {"scale": 1.7}),
    (None, {"scale": (0.6, 1.3), "axes": (1, 2), "edge": "wrap"}),
    *(
        (None, {"scale": (1.45, 0.55), "axes": (1, 2), "like": like})
        for like in ("torch", "pillow", "opencv", "onnx", "jax")
    ),
]


@pytest.mark.parametrize(("size", "options"), CASES, ids=str)
def test_each_is_the_others_backward(noise, size, options):
    x = noise(2, 6, 7)
    cotangent = noise(kw.resize(x, size, **options).shape)
    axes = torch.tensor(options.get("axes", (0, 1, 2))).reshape(-1).tolist()
    input_size = [x.shape[axis] for axis in axes]

    def call(x, cotangent):
        return kw.resize(x, size, **options), kw.resize_adjoint(cotangent, input_size, **options)

    check_derivatives(call, x, cotangent)


@pytest.mark.parametrize("dtype", ["float64", "float32"])
def test_the_gradient_is_pytorchs(noise, dtype):
    x, cotangent = (noise(2, 3, *size).to(getattr(torch, dtype)) for size in [(20, 9), (7, 15)])

    def ours(x):
        return kw.resize(x, (7, 15), axes=(2, 3), method="cubic")

    def theirs(x):
        return torch.nn.functional.interpolate(x, (7, 15), mode="bicubic", antialias=True)

    assert_close(*(gradients(f, x, cotangent=cotangent) for f in (ours, theirs)))


def test_complex_and_half_inputs(noise):
    check_derivatives(lambda x: kw.resize(x, (3, 8)), noise(5, 5, dtype=torch.complex128))
    (gradient,) = gradients(lambda x: kw.resize(x, 8, method="nearest"), noise(4).half())
    assert_close(gradient, torch.full_like(gradient, 2, dtype=torch.float16))


def test_a_fill_of_nan_stays_out_of_the_derivatives(noise):
    options = {"edge": "constant", "fill": math.nan}
    x = noise(5)
    expected = kw.resize(x, 10, edge="constant")
    (found,) = gradients(lambda c: kw.resize_adjoint(c, 5, **options), noise(10), cotangent=x)
    assert torch.equal(found, expected)
    assert torch.equal(torch.func.jvp(lambda x: kw.resize(x, 10, **options), (x,), (x,))[1], found)


def test_options_are_read_at_the_call(noise):
    x, window = noise(6).requires_grad_(), [1, 4]
    result = kw.resize(x, 5, window=window)
    window[1] = 6
    result.sum().backward()
    assert torch.equal(x.grad, kw.resize_adjoint(torch.ones_like(result), 6, window=(1, 4)))


@pytest.mark.parametrize("is_tracked", [False, True])
def test_out_and_options_have_no_gradient(noise, is_tracked):
    x, number = noise(6).requires_grad_(is_tracked), noise(()).requires_grad_()
    for options in ({"fill": number}, {"window": (number, 5)}, {"method": kw.Cubic(number)}):
        with pytest.raises(TypeError, match=r"resize: .* requires a gradient"):
            kw.resize(x, 3, **options)
    with pytest.raises(TypeError, match="resize: out "):
        kw.resize(x, 3, out=noise(3).requires_grad_(not is_tracked))
