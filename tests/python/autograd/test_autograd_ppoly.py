"""Gradients of ``PPoly`` and ``NdPPoly``."""

import math
import pickle

import numpy as np
import pytest
import scipy.interpolate
from gradients import check_derivatives, gradients, torch
from torch.testing import assert_close

import knotwork as kw
from knotwork.scipy.interpolate import BSpline, CubicSpline, NdPPoly, PPoly

X = np.array([0, 0.2, 0.2, 0.7, 1])
XS = (X, np.array([0, 0.4, 1]), np.array([0.0, 1]))


@pytest.mark.parametrize("nu", [0, 1, 3, 4])
@pytest.mark.parametrize("extrapolate", [True, False, "periodic"])
@pytest.mark.parametrize("x", [X, X[::-1]], ids=["ascending", "descending"])
def test_one_variable(noise, x, extrapolate, nu):
    def call(c, points):
        return PPoly(c, x, extrapolate)(points, nu).nan_to_num()

    check_derivatives(call, noise(4, 4), noise(3, 5) * 2 - 0.5)


@pytest.mark.parametrize("dtype", ["float64", "complex128"])
@pytest.mark.parametrize(("shape", "axis"), [((3, 4, 2), 0), ((2, 1, 4), 1), ((2, 2, 4, 3), 1)])
def test_value_axes(noise, shape, axis, dtype):
    def call(c, points, number):
        p = PPoly(c, X, axis=axis)
        return p(points), p(number), p(0.3), p.c

    check_derivatives(call, noise(shape, dtype=getattr(torch, dtype)), noise(2, 3), noise(()))


@pytest.mark.parametrize("nu", [None, (1, 0, 0), (2, 1, 1), (0, 2, 0)], ids=str)
@pytest.mark.parametrize("extrapolate", [True, False])
def test_three_variables(noise, extrapolate, nu):
    def call(c, points, x, y):
        p = NdPPoly(c, XS, extrapolate)
        return p(points, nu).nan_to_num(), p((x, y, 0.5), nu)

    check_derivatives(call, noise(3, 2, 4, 4, 2, 1, 2), noise(9, 3) * 1.2, noise(2, 1), noise(3))


def test_an_ndppoly_of_one_variable(noise):
    def call(c, points):
        return NdPPoly(c, [X])(points), NdPPoly(c, [X])(points[:, None])

    check_derivatives(call, noise(3, 4), noise(5))
    with pytest.raises(ValueError, match="with at least two axes"):
        NdPPoly(noise(1, 1, 4, 2), XS[:2])(noise(2).requires_grad_())


@pytest.mark.parametrize("strategy", ["auto", "portable"])
@pytest.mark.parametrize(("powers", "nu"), [((3, 2), (0, 0)), ((11, 3), (2, 1))])
def test_the_gradient_in_c_is_scipys_design_matrix(noise, strategy, powers, nu):
    c, points, cotangent = noise(*powers, 4, 2), noise(3000, 2) * 1.2 - 0.1, noise(3000)
    units = np.eye(c.numel()).reshape(*c.shape, -1)
    design = scipy.interpolate.NdPPoly(units, XS[:2])(points.cpu().numpy(), nu)
    with kw.strategy(strategy), torch.autograd.set_multithreading_enabled(False):
        (found,) = gradients(lambda c: NdPPoly(c, XS[:2])(points, nu), c, cotangent=cotangent)
    expected = cotangent.cpu().numpy() @ design
    assert_close(found.cpu().numpy().ravel(), expected, rtol=1e-11, atol=1e-11)


def test_many_points_give_the_same_bits_every_time(noise, threads):
    c, x = noise(4, 500), np.linspace(0, 1, 501)
    points = noise(1_200_000 if c.is_cuda else 150_000)
    (first,) = gradients(lambda c: PPoly(c, x)(points), c)
    for count in (1, 3):
        threads(count)
        assert torch.equal(gradients(lambda c: PPoly(c, x)(points), c)[0], first)
    assert first[-1].tolist() == np.histogram(points.cpu().numpy(), x)[0].tolist()


def test_points_without_a_value_have_no_gradient(noise):
    c = noise(2, 4)
    points = c.new_tensor([0.5, 2, math.nan])
    in_c, in_points = gradients(lambda c, x: PPoly(c, X, False)(x) ** 2, c, points)
    twice = 2 * (0.3 * c[0, 2] + c[1, 2]).item()
    assert_close(in_c, twice * c.new_tensor([[0, 0, 0.3, 0], [0, 0, 1, 0]]))
    assert_close(in_points, twice * c[0, 2] * c.new_tensor([1, 0, 0]))


def test_too_many_powers(noise):
    result = PPoly(noise(73, 4).requires_grad_(), X)(0.5)
    with pytest.raises(ValueError, match="PPoly: a gradient in c takes at most 72 powers"):
        result.backward()


def test_float32_and_numpy():
    c, points = torch.rand(3, 4), torch.rand(6)
    in_c, in_points = gradients(lambda c, x: PPoly(c, X)(x), c, points)
    assert_close(gradients(PPoly(c.numpy(), X), points)[0], in_points)
    assert_close(gradients(lambda c: PPoly(c, X)(points.numpy()), c)[0], in_c)
    assert_close(in_points, PPoly(c, X)(points, 1).float())


def test_a_fitted_cubic_has_gradients_in_points(noise):
    check_derivatives(CubicSpline([0, 0.3, 0.5, 0.8, 1], noise(5, 2)), noise(7))


def test_gradients_flow_to_whatever_c_shows(noise):
    c, points = noise(3, 4).requires_grad_(), noise(6)
    (expected,) = gradients(lambda c: PPoly(c, X)(points), c)
    assigned, shown, written = (PPoly(noise(3, 4), X) for _ in range(3))
    assigned.c = c
    assigned.x = X
    written.c[:] = c
    with torch.no_grad():
        shared = PPoly.construct_fast(c, X)
        shared(points)
    for p in (assigned, written, shared, PPoly.construct_fast(c, X)):
        assert_close(torch.autograd.grad(p(points).sum(), c)[0], expected)
    shown.c.requires_grad_()
    assert_close(torch.autograd.grad(shown(points).sum(), shown.c)[0], expected)


def assigned(c):
    p = PPoly(torch.ones_like(c), X)
    p.c = c
    return p


# The shape of c, a constructor, and the shape of the points.
MAKERS = {
    "PPoly": ((3, 4), lambda c: PPoly(c, X), (6,)),
    "axis": ((2, 3, 4), lambda c: PPoly(c, X, axis=1), (6,)),
    "construct_fast": ((3, 4), lambda c: PPoly.construct_fast(c, X), (6,)),
    "assigned": ((3, 4), assigned, (6,)),
    "NdPPoly": ((3, 2, 4, 2), lambda c: NdPPoly(c, XS[:2]), (6, 2)),
    "NdPPoly.construct_fast": ((3, 2, 4, 2), lambda c: NdPPoly.construct_fast(c, XS[:2]), (6, 2)),
}


@pytest.mark.parametrize("is_made_in_training", [True, False])
@pytest.mark.parametrize("fused", [False, True])
@pytest.mark.parametrize("dtype", ["float32", "float64"])
@pytest.mark.parametrize(("shape", "make", "at"), MAKERS.values(), ids=MAKERS)
def test_c_follows_an_optimizer(noise, shape, make, at, dtype, fused, is_made_in_training):
    c, points = noise(*shape).to(getattr(torch, dtype)).requires_grad_(), noise(*at)
    with torch.set_grad_enabled(is_made_in_training):
        p = make(c)
    optimizer, first = torch.optim.Adam([c], lr=0.1, fused=fused), c.detach().clone()
    for _ in range(3):
        optimizer.zero_grad()
        p(points).square().sum().backward()
        assert_close(c.grad, torch.autograd.grad(make(c)(points).square().sum(), c)[0])
        optimizer.step()
        expected = make(c.detach().clone())(points)
        assert_close(p(points), expected)
        with torch.no_grad():
            assert_close(p(points), expected)
    assert not torch.equal(c, first)


@pytest.mark.parametrize(("shape", "make", "at"), MAKERS.values(), ids=MAKERS)
def test_a_parameter_gives_tensors_for_numpy_points(rng, shape, make, at):
    p, points = make(torch.tensor(rng.random(shape), requires_grad=True)), rng.random(at)
    in_training = p(points)
    with torch.no_grad():
        assert_close(p(points), in_training.detach())
        assert isinstance(p(points), torch.Tensor)


def test_a_write_before_the_backward_pass_is_caught_or_harmless(noise):
    p, points = PPoly(noise(3, 4), X), noise(6).requires_grad_()
    expected = p(points.detach(), 1)
    first, second = p(points).sum(), p(points).sum()
    p.x[:] *= 2
    assert_close(torch.autograd.grad(first, points)[0], expected)
    p.c[:] *= 2  # a copy, at its first reading
    assert_close(torch.autograd.grad(second, points)[0], expected)
    third = p(points).sum()
    p.c[:] *= 2
    with pytest.raises(RuntimeError, match="modified by an inplace operation"):
        third.backward()

    p, points = PPoly(np.ones((2, 4)), X), torch.rand(3, requires_grad=True)
    result = p(points).sum()
    p.c[:] = 5
    result.backward()
    assert points.grad.tolist() == [1, 1, 1]


def test_what_would_drop_the_gradient_raises(noise):
    p, nd = PPoly(noise(3, 4).requires_grad_(), X), NdPPoly(noise(2, 2, 4, 2), XS[:2])
    nd.c.requires_grad_()
    cubic = CubicSpline([0, 1, 2, 3], noise(4))
    cubic.c.requires_grad_()
    calls = [
        p.derivative,
        p.antiderivative,
        p.roots,
        lambda: p.integrate(0, 1),
        lambda: p.extend(noise(3, 1), [2]),
        lambda: pickle.dumps(p),
        lambda: nd.derivative((1, 0)),
        lambda: nd.antiderivative((1, 0)),
        lambda: nd.integrate([(0, 1), (0, 1)]),
        lambda: nd.integrate_1d(0, 1, 0),
        lambda: BSpline.from_power_basis(cubic),
    ]
    for call in calls:
        with pytest.raises(TypeError, match="PPoly: c requires a gradient"):
            call()
    with torch.no_grad():
        loaded = pickle.loads(pickle.dumps(p))
    assert torch.equal(loaded(0.5), p(0.5))
    loaded.x.requires_grad_()
    with pytest.raises(TypeError, match="PPoly: x requires a gradient"):
        loaded(0.5)
