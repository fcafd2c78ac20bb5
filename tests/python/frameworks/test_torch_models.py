"""Modules that hold interpolators and plans, compiled and exported."""

import copy
import io
import pickle

import numpy as np
import pytest
from gradients import torch
from test_torch_calls import Model
from torch.testing import assert_close
from traced_calls import CUBIC, GRID, ROUGH, cubic

import knotwork as kw
import knotwork.torch as kt
from knotwork.scipy import ndimage


@pytest.fixture(autouse=True)
def _fresh_compiler():
    torch.compiler.reset()


class Counting:
    """A backend that runs each graph as PyTorch's autograd has traced it."""

    def __init__(self):
        self.graphs = 0

    def __call__(self, graph, inputs):
        self.graphs += 1
        return torch._dynamo.lookup_backend("aot_eager")(graph, inputs)


class Table(torch.nn.Module):
    def __init__(self, noise):
        super().__init__()
        self.values, self.sites = torch.nn.Parameter(noise(7, 6)), torch.nn.Parameter(noise(3, 2))
        self.register_buffer("weights", noise(7, 6))
        self.followed, self.constant = cubic(self.values), cubic(noise(7, 6))
        self.borrowed = kw.Interpolator(GRID, self.weights, copy=False)
        self.moving, self.fixed = kw.Plan(GRID, self.sites), kw.Plan(GRID, noise(3, 2), method=3)

    def forward(self, points):
        planned = self.moving(self.values) * self.fixed(self.values)
        return self.followed(points) * self.borrowed(points) + self.constant(points) + planned.sum()


def gradients_of(model, points):
    return torch.autograd.grad(model(points).square().sum(), [model.values, model.sites])


def test_inductor_follows_a_training_run(noise):
    model = Table(noise)
    compiled = torch.compile(model, fullgraph=True, dynamic=True)
    for count in 5, 11:
        points = noise(count, 2)
        with torch.compiler.set_stance("default" if count == 5 else "fail_on_recompile"):
            assert_close(compiled(points), model(points))
            assert_close(gradients_of(compiled, points), gradients_of(model, points))
        with torch.no_grad():
            for tensor in model.values, model.sites, model.weights:
                tensor.mul_(0.9)


def test_a_graph_follows_parameters_that_are_replaced(noise):
    model, other, points = Table(noise), Table(noise), noise(5, 2)
    compiled = torch.compile(model, fullgraph=True, backend="aot_eager")
    before = compiled(points)
    model.load_state_dict(dict(other.named_parameters()), strict=False, assign=True)
    assert not torch.allclose(model(points), before)
    assert_close(compiled(points), model(points))
    assert_close(gradients_of(compiled, points), gradients_of(model, points))


@pytest.mark.parametrize("strict", [False, True])
def test_an_object_that_is_made_without_gradients_passes_them_when_exported(noise, strict):
    class Refitting(Table):
        def forward(self, points):
            with torch.no_grad():
                f, g = cubic(self.values), self.constant.with_values(self.values)
                plan = kw.Plan(GRID, self.sites)
            return f(points) * g(points) + plan(self.weights).sum()

    model, points = Refitting(noise), noise(5, 2)
    exported = torch.export.export(model, (points,), strict=strict).module()
    assert_close(gradients_of(exported, points), gradients_of(model, points))


@pytest.mark.parametrize("strict", [False, True])
def test_an_exported_module_has_its_parameters(noise, strict):
    model, file = Table(noise), io.BytesIO()
    shapes = [{0: torch.export.Dim("points")}]
    torch.export.save(
        torch.export.export(model, (noise(5, 2),), dynamic_shapes=shapes, strict=strict), file
    )
    loaded, points = torch.export.load(io.BytesIO(file.getvalue())).module(), noise(12, 2)
    with torch.no_grad():
        for own in model, loaded:
            own.values.add_(1), own.weights.add_(1)
    assert_close(loaded(points), model(points))
    assert_close(gradients_of(loaded, points), gradients_of(model, points))


def test_one_graph_serves_every_table_on_a_grid(noise):
    backend, f, points = Counting(), cubic(noise(7, 6)), noise(5, 2)
    evaluate = torch.compile(lambda own, at: own(at), fullgraph=True, backend=backend)
    for _ in range(4):
        assert_close(evaluate(f, points), f(points))
        f = f.with_values(noise(7, 6))
    assert backend.graphs == 2  # the first is for the object that was made before any graph
    for other in kw.Interpolator([ROUGH, GRID[1]], noise(7, 6)), cubic(noise(7, 6)):
        assert_close(evaluate(other, points), other(points))


def test_one_graph_serves_every_size(noise):
    def call(x, matrix):
        larger = kw.resize(x, (2 * x.shape[1] - 1, 7), axes=(1, 2))
        turned = kw.warp(kw.resize(larger, scale=1.3, axes=1), matrix=matrix, axes=(1, 2))
        return ndimage.zoom(turned, (1, 1.5, 1), order=1), kw.interp_along(
            x, x.cumsum(2), x, fill=0
        )

    backend, matrix = Counting(), noise(2, 3)
    compiled = torch.compile(call, fullgraph=True, dynamic=True, backend=backend)
    for shape in (4, 10, 9), (6, 13, 5), (5, 28, 11):
        x = noise(shape)
        assert_close(compiled(x, matrix), call(x, matrix))
    assert backend.graphs == 1


def test_the_order_in_memory_is_kept(noise):
    x = noise(2, 3, 8, 9).contiguous(memory_format=torch.channels_last)

    def call(x):
        return kw.resize(x.sin(), (5, 12), axes=(2, 3)), kw.resize(x, 5, axes=2, argmax=0)

    assert_close(torch.compile(call, fullgraph=True)(x), call(x), check_stride=True)


def test_objects_come_out_of_a_graph_whole(noise):
    def make(x, values, points):
        return kw.Interpolator([x], values, method=3), kw.Plan([x], points, method=3)

    arrays = noise(()).new_tensor(ROUGH), noise(7, 2), noise(4)
    f, plan = torch.compile(make, fullgraph=True, backend="eager")(*arrays)
    expected = make(*arrays)[0](arrays[2])
    for same in (lambda own: own), copy.deepcopy, lambda own: pickle.loads(pickle.dumps(own)):
        assert_close(same(f)(arrays[2]), expected)
        assert_close(same(plan)(arrays[1]), expected)
    assert "7 nodes" in repr(f) + repr(plan)


@pytest.mark.parametrize(
    "call",
    [
        lambda x: kt.interpolate(x[None, None], (5, 3), mode="bilinear"),
        lambda x: kt.grid_sample(x[None, None], x[None, :, None, :2]),
        lambda x: CUBIC(x[:, :2].cpu()),
        lambda x: kw.interp_along(x, x.cumsum(1), x, outside="linear"),
    ],
)
def test_torch_func_within_a_graph(noise, call):
    xs = noise(2, 7, 6)
    slopes = torch.vmap(torch.func.grad(lambda x: call(x).square().sum()))
    assert_close(torch.compile(slopes, fullgraph=True, backend="aot_eager")(xs), slopes(xs))

    def change(x, tangent):
        return torch.func.jvp(call, (x,), (tangent,))[1]

    pair = noise(7, 6), noise(7, 6)
    assert_close(torch.compile(change, backend="aot_eager")(*pair), change(*pair))


def test_an_object_that_a_graph_makes_follows_its_parameter(noise):
    values, points, axis = noise(7, 6).requires_grad_(), noise(5, 2), noise(()).new_tensor(ROUGH)

    @torch.compile(fullgraph=True, backend="aot_eager")
    def make(values, axis):
        with torch.no_grad():
            return kw.Interpolator([axis, GRID[1]], values, method=3)

    f = make(values, axis)
    expected = kw.Interpolator([axis, GRID[1]], values, method=3)
    with torch.no_grad():
        values.add_(1), axis.mul_(2)
    for call in f, torch.compile(lambda at: f(at), fullgraph=True, backend="aot_eager"):
        assert_close(call(points), expected(points))
        assert_close(*(torch.autograd.grad(own(points).sum(), values) for own in (call, expected)))


def test_an_exported_axis_refuses_a_gradient(noise):
    axis, values = noise(()).new_tensor(ROUGH), noise(7)
    program = torch.export.export(Model(lambda x, v: kw.Interpolator([x], v)(v)), (axis, values))
    with pytest.raises(TypeError, match="a grid axis has no gradient"):
        program.module()(axis.requires_grad_(), values).sum().backward()


def test_checks_raise_when_the_graph_runs(noise):
    call = torch.compile(lambda v, p: cubic(v, outside="error")(p), fullgraph=True, backend="eager")
    with pytest.raises(ValueError, match="outside the grid"):
        call(noise(7, 6), noise(5, 2) + 1)
    with pytest.raises(ValueError, match="needs finite values"):
        call(noise(7, 6) * np.nan, noise(5, 2))


def test_numpy_stays_numpy():
    f, days = cubic(np.ones((7, 6))), np.arange(3).astype("M8[D]")
    dated = kw.Interpolator([days], torch.ones(3))

    def call(x, at):
        return x + 1, f(at), cubic(2 * np.ones((7, 6)))(at), kw.Plan(GRID, at)(np.ones((7, 6)))

    _, *found = torch.compile(call, backend="eager")(torch.ones(2), np.full((3, 2), 0.5))
    assert all(type(own) is np.ndarray for own in found)
    np.testing.assert_allclose(found, [[1] * 3, [2] * 3, [1] * 3])
    with pytest.raises(TypeError, match="Interpolator"):
        torch.compile(lambda at: dated(at), backend="eager")(torch.ones(2))


def test_calls_with_no_tensor_break_the_graph(noise):
    def call(x):
        return x + float(kw.resize(np.arange(4.0), 2).sum()), kw.resize(x, 3, out=x.new_empty(3))

    x = noise(5)
    assert_close(torch.compile(call, backend="eager")(x), call(x))
    assert_close(
        torch.export.export(Model(lambda x: kw.resize(x, 3)), (x,)).module()(x), call(x)[1]
    )
