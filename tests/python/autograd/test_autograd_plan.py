"""Gradients of ``Plan``."""

import math
import pickle

import numpy as np
import pytest
from gradients import check_derivatives, gradients, torch
from torch.testing import assert_close

import knotwork as kw

GRID = [np.array([1, 0.9, 0.7, 0.45, 0.3, 0.1, 0]), kw.Uniform(0, 1, 6)]
OPTIONS = [
    *({"method": degree, "fill": 3.0} for degree in range(6)),
    {"method": 1, "period": 1.25},
    {"method": 3, "period": (1, 1.25), "outside": "clamp", "check": False},
    {"method": 3, "ends": "natural", "outside": "linear"},
]


@pytest.mark.parametrize("options", OPTIONS, ids=str)
def test_values_cotangents_and_points(noise, options):
    points = noise(3, 4, 2) * 1.4 - 0.2
    fixed = kw.Plan(GRID, points, axis=-3, **options)

    def call(values, cotangent, points):
        plan = kw.Plan(GRID, points, axis=-3, **options)
        return plan(values), plan.adjoint(cotangent), fixed(values), fixed.adjoint(cotangent)

    check_derivatives(call, noise(2, 7, 6, 3), noise(2, 3, 4, 3), points)


def test_points_that_broadcast_and_complex_values(noise):
    def call(values, cotangent, x, y):
        plan = kw.Plan(GRID, (x, y), method="cubic")
        return plan(values), plan.adjoint(cotangent, deterministic=True)

    arrays = (noise(shape, dtype=torch.complex128) for shape in [(7, 6), (3, 4)])
    check_derivatives(call, *arrays, noise(3, 1), noise(4))


@pytest.mark.parametrize("dtype", ["float64", "float32", "float16"])
def test_gradients_are_the_interpolators(noise, dtype):
    values, points = noise(7, 6).to(getattr(torch, dtype)), noise(40, 2) * 1.2
    planned = gradients(lambda v, p: kw.Plan(GRID, p, method=3)(v), values, points)
    direct = gradients(lambda v, p: kw.Interpolator(GRID, v, method=3)(p), values, points)
    assert_close(planned, direct)


def test_the_adjoint_ignores_points_without_a_value(noise):
    points = noise(4, 2)
    points[0, 0], points[1, 1] = math.nan, 7
    found = gradients(lambda c, p: kw.Plan(GRID, p).adjoint(c), noise(4), points)
    assert_close(found[0], points.new_tensor([0, 0, 1, 1]))
    assert_close(found[1], torch.zeros_like(points))


def test_numpy_beside_tensors():
    values, points = torch.rand(7, 6, dtype=torch.float64), torch.rand(5, 2, dtype=torch.float64)
    check_derivatives(kw.Plan(GRID, points.numpy(), method=3), values)
    check_derivatives(lambda p: kw.Plan(GRID, p, method=3)(values.numpy()), points)


def test_skipna_has_gradients_only_in_points(noise):
    values = noise(7, 6)
    values[::2, ::2] = math.nan
    check_derivatives(lambda p: kw.Plan(GRID, p, skipna=True)(values), noise(9, 2))
    with pytest.raises(TypeError, match="Plan: values requires a gradient, but pchip and skipna"):
        kw.Plan(GRID, noise(9, 2), skipna=True)(values.requires_grad_())


def test_a_plan_serves_many_passes(noise):
    values, points = noise(7, 6), noise(5, 2).requires_grad_()
    plan = kw.Plan(GRID, points)
    for _ in range(2):
        plan(values).sum().backward()
    slopes = kw.Interpolator(GRID, values).value_and_gradient(points.detach())[1]
    assert_close(points.grad, 2 * slopes)


def test_constant_points_may_change_after_planning(noise):
    values, points = noise(7, 6), noise(5, 2)
    plan = kw.Plan(GRID, points)
    expected = plan(values)
    points.zero_()
    assert_close(gradients(plan.adjoint, noise(5), cotangent=values)[0], expected)


def test_what_would_drop_the_gradient_raises(noise):
    plan = kw.Plan(GRID, noise(5, 2).requires_grad_())
    for call in (pickle.dumps, lambda plan: plan.to("cpu")):
        with pytest.raises(TypeError, match="Plan: points requires a gradient"):
            call(plan)
    with pytest.raises(TypeError, match="Plan: out must be None"):
        plan(noise(7, 6), out=noise(5))
    with torch.no_grad():
        loaded = pickle.loads(pickle.dumps(plan))
    values = noise(7, 6).requires_grad_()
    assert torch.equal(loaded(values), plan(values))
    assert pickle.loads(pickle.dumps(loaded)).device == plan.device
