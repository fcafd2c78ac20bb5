"""Under a tracer, the graph follows its input or the call refuses."""

import io
from functools import partial

import numpy as np
import pytest
from gradients import torch
from test_autograd_refusals import CALLS, X
from torch._subclasses.fake_tensor import FakeTensorMode
from torch.fx.experimental.proxy_tensor import make_fx
from torch.testing import assert_close
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils.checkpoint import checkpoint, create_selective_checkpoint_contexts
from torch.utils.flop_counter import FlopCounterMode

import knotwork as kw
import knotwork.torch as kt
from knotwork.scipy import interpolate as ki
from knotwork.scipy import ndimage as kn

pytestmark = pytest.mark.filterwarnings(
    "ignore::torch.jit.TracerWarning", "ignore::DeprecationWarning"
)


class Model(torch.nn.Module):
    def __init__(self, call):
        super().__init__()
        self.call = call

    def forward(self, x):
        return self.call(x)


class Passing(TorchDispatchMode):
    def __torch_dispatch__(self, function, types, args=(), kwargs=None):
        return function(*args, **kwargs or {})


def under(mode):
    def run(call, x):
        with mode():
            call(x)

    return run


def jit_trace(call, x):
    if not hasattr(torch.jit, "trace"):
        pytest.skip("this PyTorch has no torch.jit.trace")
    return torch.jit.trace(lambda t: call(t), x, check_trace=False)


def onnx_export(call, x):
    jit_trace(torch.neg, x)
    pytest.importorskip("onnx")
    torch.onnx.export(Model(call), (x,), io.BytesIO(), dynamo=False)


GRAPHS = {
    "make_fx": lambda call, x: make_fx(lambda x: call(x))(x),
    "pre-dispatch": lambda call, x: make_fx(lambda x: call(x), pre_dispatch=True)(x),
    "export": lambda call, x: torch.export.export(Model(call), (x,)).module(),
}
TRACERS = GRAPHS | {
    "jit": jit_trace,
    "onnx": onnx_export,
    "fake": under(partial(FakeTensorMode, allow_non_fake_inputs=True)),
    "mode": under(Passing),
}


def native_calls(c):
    f, plan = kw.Interpolator([X], c), kw.Plan([X], c)
    followed = kw.Interpolator([X], c.clone().requires_grad_())
    borrowed = kw.Interpolator([X], c, copy=False)
    return [
        lambda t: kw.resize(t, 9),
        lambda t: kw.Interpolator([X], t)([0.5]),
        lambda t: kw.Plan([X], t)(X),
        lambda t: kn.zoom(t.long(), 2),
        lambda t: followed([0.5]) + t,
        lambda t: borrowed([0.5]) + t,
        lambda t: f.with_values(t).coefficients,
        *(f, f.on_grid, plan, plan.adjoint),
    ]


@pytest.mark.parametrize("tracer", GRAPHS)
def test_native_calls_are_recorded(noise, tracer):
    example = noise(()).new_tensor(X)
    for call in native_calls(example.clone()):
        assert_close(GRAPHS[tracer](call, example)(example / 2), call(example / 2))


@pytest.mark.parametrize("tracer", TRACERS)
def test_calls_that_are_no_operators_refuse(noise, tracer):
    t, c = noise(()).new_tensor(X), noise(()).new_tensor(X)
    calls = [
        lambda t: kw.numpy.sum(t),
        lambda t: kw.slicing.slice(t, [1], [3]),
        lambda t: kw.resize(np.ones(4), scale=t[2]),
        lambda t: kw.Interpolator([X], X, fill=t[2]),
        lambda t: ki.PPoly(t[None, :3], X),
        lambda t: ki.interpn([X], t, [0.5]),
        ki.CubicSpline(X, c),
        *(native_calls(c) if tracer in ("jit", "onnx") else ()),
    ]
    for call in calls:
        with pytest.raises(TypeError, match=r"under a tracer|would fix the sizes"):
            TRACERS[tracer](call, t)


@pytest.mark.parametrize("tracer", ["make_fx", "jit"])
def test_no_other_argument_becomes_a_constant(tracer):
    for name, call in CALLS.items():
        # A list goes to NumPy, whose reading of a tensor is PyTorch's affair. A grid is traced.
        if "list" not in name and "grid" not in name:
            with pytest.raises(
                TypeError, match=r"under a tracer|would fix the sizes|out must be None"
            ):
                TRACERS[tracer](lambda t, call=call: call(t, np.array(X)), torch.tensor(X))


@pytest.mark.parametrize("tracer", GRAPHS)
def test_operators_are_recorded(noise, tracer):
    def call(x):
        grid = kt.affine_grid(x[0, :, :2, :3], (1, 1, 4, 5), False)
        return (
            kt.interpolate(x, (3, 7), mode="bilinear"),
            kt.grid_sample(x, grid),
            kt.slice(x, [0, 0, 1], [1, 1, 3]),
            kn.zoom(x[0, 0], 2),
            kn.map_coordinates(x[0, 0], x[0, 0, :2] * 3),
            kn.spline_filter(x[0, 0]),
        )

    example, other = noise(1, 1, 4, 5), noise(1, 1, 4, 5)
    assert_close(GRAPHS[tracer](call, example)(other), call(other))


def test_jit_refuses_warps(noise):
    image = np.ones((4, 4))
    for call in (
        lambda t: kn.zoom(t, 2),
        lambda t: kn.shift(image, t),
        lambda t: kn.rotate(image, t[0]),
    ):
        with pytest.raises(TypeError, match="would fix the sizes"):
            jit_trace(call, noise(2))


def test_modes_that_only_observe_are_let_through(noise):
    def call(x):
        return kw.Interpolator([X], kw.resize(x, 4), method="cubic")([0.5, 2]).sin()

    x = noise(9).requires_grad_()
    expected = torch.autograd.grad(call(x).sum(), x)
    with FlopCounterMode(display=False):
        assert_close(torch.autograd.grad(call(x).sum(), x), expected)
    contexts = partial(create_selective_checkpoint_contexts, [torch.ops.aten.sin.default])
    result = checkpoint(call, x, use_reentrant=False, context_fn=contexts)
    assert_close(torch.autograd.grad(result.sum(), x), expected)


def test_forward_mode_works_under_a_dispatch_mode(noise):
    x, tangent = noise(1, 1, 8, 8), noise(1, 1, 8, 8)
    call = partial(kt.interpolate, size=(5, 5), mode="bilinear")
    assert_close(torch.func.linearize(call, x)[1](tangent), call(tangent))
    with FlopCounterMode(display=False):
        assert_close(torch.func.jvp(call, (x,), (tangent,))[1], call(tangent))
