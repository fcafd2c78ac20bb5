"""An object that is made from a parameter follows it, and gives tensors in any grad mode."""

import copy
import pickle
from contextlib import nullcontext

import numpy as np
import pytest
from gradients import gradients, torch
from torch.testing import assert_close

import knotwork as kw
from knotwork.scipy.interpolate import PPoly

GRID = [np.array([0, 0.1, 0.25, 0.4, 0.6, 0.7, 0.9, 1])]
AT = [0.05, 0.3, 0.5, 0.95]
MODES = nullcontext, torch.no_grad, torch.inference_mode

# Each makes a function of points from 8 numbers in [0, 1].
MAKERS = {
    "linear": lambda v: kw.Interpolator(GRID, v),
    "borrowed": lambda v: kw.Interpolator(GRID, v, copy=False),
    "cubic": lambda v: kw.Interpolator(GRID, v, method="cubic"),
    "with_values": lambda v: kw.Interpolator(GRID, v.detach(), method="cubic").with_values(v),
    "linear with_values": lambda v: kw.Interpolator(GRID, v).with_values(v),
    "coefficients": lambda v: kw.Interpolator.from_coefficients(
        [GRID[0][2:]], v, method=3, **EXTEND
    ),
    "to": lambda v: kw.Interpolator(GRID, v, method="cubic").to("cpu"),
    "plan": lambda v: applied(kw.Plan(GRID, v, method=3, **EXTEND), SQUARES),
    "plan of a tuple": lambda v: applied(kw.Plan(GRID * 2, (v, 0.5)), [[s] * 8 for s in SQUARES]),
}
EXTEND = {"outside": "extend"}
SQUARES = (GRID[0] ** 2).tolist()


def applied(plan, values):
    return lambda _: plan(values)


def fused_step(v):
    v.grad = v.detach().clone()
    torch.optim.SGD([v], lr=0.25, fused=True).step()


def replace_data(v):
    v.data = v.data.flip(0)


def change_dtype(v):
    v.data = v.data.float()


def move_memory(v):
    v.data.share_memory_().sqrt_()


WRITES = fused_step, lambda v: v.data.mul_(0.9), replace_data, move_memory, change_dtype


@pytest.mark.parametrize("made_under", MODES[:2])
@pytest.mark.parametrize("name", MAKERS)
def test_every_kind_of_write_is_followed(noise, name, made_under):
    make, v = MAKERS[name], noise(8).requires_grad_()
    with made_under():
        f = make(v)
    for write in WRITES:
        write(v)
        expected = torch.as_tensor(make(v.detach().clone())(AT))
        for mode in MODES[:0:-1]:
            with mode():
                assert_close(f(AT), expected, rtol=0, atol=0)
        assert_close(f(AT), make(v.detach().clone().requires_grad_())(AT), rtol=0, atol=0)
        assert_close(f(AT), expected)
        assert_close(torch.autograd.grad(f(AT).sum(), v), gradients(lambda v: make(v)(AT), v))


@pytest.mark.parametrize("method", ["linear", "cubic"])
@pytest.mark.parametrize("options", [{}, {"foreach": True}, {"fused": True}], ids=str)
def test_training_converges(noise, method, options):
    values = (noise(8) * 0).requires_grad_()
    f, points = kw.Interpolator(GRID, values, method=method), values.new_tensor(GRID[0])
    optimizer = torch.optim.Adam([values], lr=0.1, **options)
    for _ in range(200):
        optimizer.zero_grad()
        ((f(points) - 1) ** 2).sum().backward()
        optimizer.step()
    assert_close(values, torch.ones_like(values), rtol=0, atol=1e-3)


@pytest.mark.parametrize("method", ["linear", "cubic", "pchip"])
@pytest.mark.parametrize("dtype", [torch.float64, torch.bfloat16])
def test_every_method_sees_a_write_through_a_view(noise, method, dtype):
    table = noise(8, 2).to(dtype).requires_grad_()
    with torch.no_grad():
        f = kw.Interpolator(GRID, table[:, 1], method=method)
        calls = (
            lambda f: f(AT, 1),
            lambda f: f.value_and_gradient(AT),
            lambda f: f.hessian(AT),
            lambda f: f.on_grid(AT),
            lambda f: f.coefficients,
            lambda f: pickle.loads(pickle.dumps(f))(AT),
        )
        for call in calls:
            table.data.mul_(1.5)
            assert_close(call(f), call(kw.Interpolator(GRID, table.data[:, 1], method=method)))


def test_a_detached_tensor_makes_a_constant(noise):
    values = noise(8).requires_grad_()
    f = kw.Interpolator(GRID, values.detach())
    before = f(AT)
    values.data.zero_()
    assert torch.equal(f(AT), before)
    assert not before.requires_grad


def test_a_plan_copies_the_points_that_are_no_parameter(noise):
    x, y, values = noise(5).requires_grad_(), noise(5), noise(8, 8)
    plan, expected = kw.Plan(GRID * 2, (x, y)), kw.Interpolator(GRID * 2, values)((x / 2, y))
    x.data /= 2
    y.zero_()
    assert_close(plan(values), expected)


def test_a_step_may_come_before_the_backward_pass(noise):
    values = noise(8).requires_grad_()
    (expected,) = gradients(lambda v: kw.Interpolator(GRID, v)(AT), values)
    loss = kw.Interpolator(GRID, values)(AT).sum()
    with torch.no_grad():
        values += 1
    assert_close(torch.autograd.grad(loss, values)[0], expected)


@pytest.mark.parametrize("mode", MODES)
def test_results_are_tensors_in_every_grad_mode(mode):
    table, line = np.ones((8, 8)), np.array(AT)
    values, x = torch.ones(8, 8, requires_grad=True), torch.tensor(AT, requires_grad=True)
    with mode():
        f, constant = kw.Interpolator(GRID * 2, values, method=3), kw.Interpolator(GRID * 2, table)
        plan = kw.Plan(GRID * 2, (line, x))
        results = [
            f((line, line)),
            *f.value_and_gradient((line, line)),
            f.hessian((line, line)),
            f.on_grid(line, None),
            f.to("cpu")((line, line)),
            constant.with_values(values)((line, line)),
            constant((line, x)),
            constant.on_grid(line, x),
            plan(table),
            plan.adjoint(line),
        ]
        assert type(f.with_values(table)((line, line))) is np.ndarray
    assert [type(result) for result in results] == [torch.Tensor] * len(results)


@pytest.mark.filterwarnings("ignore:Dynamo")
def test_a_compiled_model_follows_too():
    values = torch.rand(8, requires_grad=True)
    f, points = kw.Interpolator(GRID, values, method="cubic"), torch.tensor(AT)
    compiled = torch.compile(lambda x: f(x * 1) + 1, backend="eager")
    for _ in range(2):
        values.data.add_(1)
        assert_close(compiled(points), kw.Interpolator(GRID, values.data, method=3)(points) + 1)


OF_A_MODULE = {
    "linear": MAKERS["linear"],
    "cubic": MAKERS["cubic"],
    "coefficients": MAKERS["coefficients"],
    "plan": lambda v: kw.Plan(GRID, v, **EXTEND),
    "polynomial": lambda v: PPoly(v, [0, 0.2, 0.4, 0.7, 1]),
}


@pytest.mark.parametrize("mode", MODES[:2])
@pytest.mark.parametrize("name", OF_A_MODULE)
def test_the_copy_of_a_module_follows_its_own_parameter(noise, name, mode):
    module, make = torch.nn.Module(), OF_A_MODULE[name]
    module.v = torch.nn.Parameter((noise(2, 4) if name == "polynomial" else noise(8)).float())
    module.f = make(module.v)
    before = module.f(SQUARES)
    with mode():
        twin = copy.deepcopy(module)
    twin.v.data.mul_(0.5)
    found, expected = twin.f(SQUARES), make(twin.v)(SQUARES)
    assert_close(found, expected)
    assert_close(*(torch.autograd.grad(y.sum(), twin.v) for y in (found, expected)))
    assert_close(module.f(SQUARES), before)


class Holder(torch.nn.Module):
    def __init__(self, values, make):
        super().__init__()
        self.inner = torch.nn.ParameterDict({"v": torch.nn.Parameter(values)})
        self.f = make(self.inner["v"])

    def forward(self):
        return self.f(SQUARES)


def remade(module, make):
    """As from a checkpoint, which registers no parameter."""
    module.f = None
    module = pickle.loads(pickle.dumps(module))
    module.f = make(module.inner["v"])
    return module


@pytest.mark.parametrize("origin", [lambda m, _: m, lambda m, _: copy.deepcopy(m), remade])
@pytest.mark.parametrize("name", OF_A_MODULE)
def test_a_parameter_that_is_replaced_is_followed(noise, name, origin):
    make, shape = OF_A_MODULE[name], (2, 4) if name == "polynomial" else (8,)
    module = origin(Holder(noise(shape), make), make)
    before, new = module(), noise(shape).requires_grad_()
    expected = make(new)(SQUARES)
    (gradient,) = torch.autograd.grad(expected.sum(), new)

    def swapped(values):
        return torch.func.functional_call(module, {"inner.v": values}, ())

    assert_close((swapped(new), swapped(new.detach()), module()), (expected, expected, before))
    assert_close(torch.func.grad(lambda v: swapped(v).sum())(new), gradient)
    assert_close(torch.vmap(swapped)(torch.stack([new, new]).detach())[1], expected)
    module.load_state_dict({"inner.v": new.detach()}, assign=True)
    assert_close(torch.autograd.grad(module().sum(), module.inner["v"])[0], gradient)
    f, module = module.f, None
    assert_close(f(SQUARES), expected)


def test_a_parameter_is_followed_into_a_module_and_through_a_parametrization(noise):
    module, v = torch.nn.Module(), torch.nn.Parameter(noise(8))
    f, row = kw.Interpolator(GRID, v), kw.Interpolator(GRID, v[None][0])
    module.v = v
    torch.nn.utils.parametrize.register_parametrization(module, "v", torch.nn.Sigmoid())
    assert_close(f(AT), kw.Interpolator(GRID, v.sigmoid())(AT))
    with pytest.raises(RuntimeError, match="has been replaced"):
        row(AT)


def test_the_copy_of_a_module_borrows_its_own_buffer(noise):
    module = torch.nn.Module()
    module.register_buffer("table", noise(8))
    module.f = kw.Interpolator([GRID[0][::-1]], module.table, copy=False)
    twin, before = copy.deepcopy(module), module.f(AT)
    twin.table.mul_(2)
    assert_close((module.f(AT), twin.f(AT)), (before, 2 * before))


@pytest.mark.parametrize("name", OF_A_MODULE)
def test_a_view_is_not_left_behind_by_its_parameter(noise, name):
    v = torch.nn.Parameter(noise(1, 2, 4) if name == "polynomial" else noise(1, 8))
    f = OF_A_MODULE[name](v[0])
    v.data.mul_(0.5)
    assert_close(f(SQUARES), OF_A_MODULE[name](v[0])(SQUARES))
    change_dtype(v)
    with pytest.raises(RuntimeError, match=r"has moved, as by Module\.to"):
        f(SQUARES)
