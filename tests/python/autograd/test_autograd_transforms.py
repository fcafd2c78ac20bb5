"""torch.func through the differentiable calls, against plain autograd."""

import numpy as np
import pytest
from gradients import gradients, torch
from torch import func
from torch.autograd import functional
from torch.testing import assert_close

import knotwork as kw
from knotwork.scipy.interpolate import NdPPoly, PPoly

GRID = [np.array([0, 0.2, 0.5, 0.6, 1]), kw.Uniform(0, 1, 4)]
# Each takes a (5, 4) table and (3, 2) points.
CALLS = {
    "Interpolator": lambda v, p: kw.Interpolator(GRID, v, method=3)(p),
    "on_grid": lambda v, p: kw.Interpolator(GRID, v, method=3).on_grid([0.3, 0.8, 1], 0.5) * p.T,
    "Plan": lambda v, p: kw.Plan(GRID, p, method=3)(v),
    "adjoint": lambda v, p: kw.Plan(GRID, p, method=3).adjoint(v[0, :3]),
    "resize": lambda v, p: kw.resize(v, (3, 2)) * kw.resize_adjoint(p, (3, 2)),
    "PPoly": lambda v, p: PPoly(v, GRID[0])(p),
    "NdPPoly": lambda v, p: NdPPoly(v[:, :, None, None], [[0, 1], [0, 1]])(p),
}


@pytest.mark.parametrize("name", CALLS)
def test_first_derivatives(noise, name):
    call, inputs = CALLS[name], (noise(5, 4), noise(3, 2))
    expected = functional.jacobian(call, inputs)
    for transform in (func.jacrev, func.jacfwd):
        assert_close(transform(call, (0, 1))(*inputs), expected)


@pytest.mark.parametrize("name", CALLS)
@pytest.mark.parametrize("outer", [func.jacrev, func.jacfwd])
@pytest.mark.parametrize("inner", [func.jacrev, func.jacfwd])
def test_second_derivatives(noise, name, outer, inner):
    def loss(flat):
        return CALLS[name](flat[:20].reshape(5, 4), flat[20:].reshape(3, 2)).sin().sum()

    # Three directions keep it quick.
    start, directions, zero = noise(26), noise(26, 3), noise(3) * 0

    def along(step):
        return loss(start + directions @ step)

    assert_close(outer(inner(along))(zero), functional.hessian(along, zero))


def test_vmap_over_points(noise):
    values, points = noise(2, 5, 4), noise(6, 3, 2)
    f = kw.Interpolator(GRID, values, method=3, axis=1)
    assert_close(func.vmap(f, in_dims=1, out_dims=2)(points), f(points))
    assert_close(
        func.vmap(func.jacrev(f))(points[0]), f.value_and_gradient(points[0])[1].movedim(1, 0)
    )
    x, y = noise(6), noise(3)
    assert_close(func.vmap(lambda x: f((x, y)), out_dims=1)(x), f((x[:, None], y)))
    p = PPoly(noise(3, 4), GRID[0])
    assert_close(func.vmap(func.grad(p))(x), p(x, 1))


def test_objects_are_unharmed_by_a_transform(noise):
    points = noise(3, 2)
    for f in (kw.Interpolator(GRID, noise(5, 4)), PPoly(noise(3, 4), GRID[0])):
        before = f(points)
        inside = func.grad(lambda p, f=f: (f(p) * f(points)).sum())(points)
        assert_close(inside, gradients(f, points, cotangent=before)[0])
        assert torch.equal(f(points), before)
        assert not f(points).requires_grad


def test_vmap_over_arrays(noise):
    batch, plan = noise(3, 5, 4), kw.Plan(GRID, noise(6, 2))
    assert_close(func.vmap(plan)(batch), plan(batch.movedim(0, -1)).T)
    resized = func.vmap(lambda x: kw.resize(x, (2, 7)))(batch)
    assert_close(resized, kw.resize(batch, (2, 7), axes=(1, 2)))
    made = func.vmap(lambda v: kw.Interpolator(GRID, v)([0.5, 0.5]))(batch)
    assert_close(made, kw.Interpolator(GRID, batch, axis=1)([0.5, 0.5]))


def test_vmap_over_grids(noise):
    grids, values, points = noise(3, 4).exp().cumsum(1), noise(4), noise(5, 1).exp()
    for call in (
        lambda x: kw.Interpolator([x], values, method=3, outside="clamp")(points),
        lambda x: kw.Plan([x], points, outside="clamp")(values),
    ):
        assert_close(func.vmap(call)(grids), torch.stack([call(x) for x in grids]))
        with pytest.raises(TypeError, match="grid axis has no gradient"):
            func.jacrev(func.vmap(call))(grids)


def test_vmap_over_the_items_of_a_list(noise):
    rows = noise(3, 5).cpu()
    made = func.vmap(lambda row: kw.resize(list(row), 2))(rows)
    assert_close(made, kw.resize(rows, 2, axes=1))
