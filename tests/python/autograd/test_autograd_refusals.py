"""A call that cannot be differentiated says so, in every mode."""

import subprocess
import sys

import pytest
from gradients import torch
from torch.autograd import forward_ad

import knotwork as kw
from knotwork import slicing
from knotwork.numpy import polynomial
from knotwork.scipy import interpolate as sp

X = [0.0, 1.0, 2.0, 3.0]
KNOTS = [0, 0, 1, 2, 3, 3]

# Each takes the tensor [0, 1, 2, 3], and a constant like it.
CALLS = {
    "grid axis": lambda t, c: kw.Interpolator([t], c),
    "grid axis beside values": lambda t, c: kw.Interpolator([t], t),
    "plan's grid": lambda t, c: kw.Plan([t], c),
    "Uniform": lambda t, c: kw.Uniform(t[0], 3, 4),
    "fill": lambda t, c: kw.Interpolator([X], c, fill=t[0]),
    "period": lambda t, c: kw.Interpolator([X], c, period=t[3] + 1),
    "list of values": lambda t, c: kw.Interpolator([X], list(t.cpu())),
    "list of points": lambda t, c: kw.Interpolator([X], c)([[t[1].cpu()], [0.5]]),
    "list of rows": lambda t, c: kw.Interpolator([X], c)([t.cpu(), t.cpu()]),
    "list to resize": lambda t, c: kw.resize(list(t.cpu()), 2),
    "scale": lambda t, c: kw.resize(c, scale=t[2]),
    "out": lambda t, c: kw.resize(c, 4, out=t),
    "interp_along fill": lambda t, c: kw.interp_along(c, c, c, fill=t[0]),
    "breakpoints": lambda t, c: sp.PPoly([[1, 2, 3]], t),
    "breakpoints beside c": lambda t, c: sp.PPoly(t[None, :3], t),
    "borrowed breakpoints": lambda t, c: sp.NdPPoly.construct_fast(t[None, :3], [t]),
    "limit": lambda t, c: sp.CubicSpline(X, c).integrate(0, t[1]),
    "ranges": lambda t, c: sp.NdPPoly([[1, 2, 3]], [X]).integrate([(0, t[1])]),
    "integrate_1d": lambda t, c: sp.NdPPoly([[[[1]]]], [X[:2]] * 2).integrate_1d(0, t[1], 0),
    "level": lambda t, c: sp.CubicSpline(X, c).solve(t[1]),
    "extend": lambda t, c: sp.CubicSpline(X, c).extend(t[:, None], [4]),
    "derivative": lambda t, c: sp.PPoly(t[None, :3], X).derivative(),
    "from_spline": lambda t, c: sp.PPoly.from_spline((KNOTS, t, 1)),
    "CubicSpline y": lambda t, c: sp.CubicSpline(X, t),
    "CubicSpline x": lambda t, c: sp.CubicSpline(t, c),
    "CubicSpline ends": lambda t, c: sp.CubicSpline(X, c, bc_type=((1, t[0]), "natural")),
    "Hermite": lambda t, c: sp.CubicHermiteSpline(X, c, t),
    "Pchip": lambda t, c: sp.PchipInterpolator(X, t),
    "Akima": lambda t, c: sp.Akima1DInterpolator(X, t),
    "make_interp_spline": lambda t, c: sp.make_interp_spline(X, t),
    "BSpline c": lambda t, c: sp.BSpline(KNOTS, t, 1),
    "BSpline borrowed c": lambda t, c: sp.BSpline.construct_fast(KNOTS, t, 1),
    "BSpline x": lambda t, c: sp.BSpline(KNOTS, c, 1)(t),
    "insert_knot": lambda t, c: sp.BSpline(KNOTS, c, 1).insert_knot(t[1]),
    "basis_element": lambda t, c: sp.BSpline.basis_element(t),
    "NdBSpline c": lambda t, c: sp.NdBSpline((KNOTS,), t, 1),
    "NdBSpline xi": lambda t, c: sp.NdBSpline((KNOTS,), c, 1)(t[:, None]),
    "regular points": lambda t, c: sp.RegularGridInterpolator([t], c),
    "regular values": lambda t, c: sp.RegularGridInterpolator([X], t),
    "regular xi": lambda t, c: sp.RegularGridInterpolator([X], c)(t),
    "regular fill": lambda t, c: sp.RegularGridInterpolator([X], c, fill_value=t[0]),
    "regular list": lambda t, c: sp.RegularGridInterpolator([X], c)([t[1].cpu()]),
    "interpn": lambda t, c: sp.interpn([X], t, [0.5]),
    "slice": lambda t, c: slicing.slice(t, [0], [2]),
    "slice of bytes": lambda t, c: slicing.slice(t.to(torch.float8_e5m2), [0], [2]),
    "slice_assign value": lambda t, c: slicing.slice_assign(c, t[0], [0], [2]),
    "slice_assign target": lambda t, c: slicing.slice_assign(t, 1, [0], [2]),
    "slice_backward": lambda t, c: slicing.slice_backward(t, [6], [0], [4]),
    "sum": lambda t, c: kw.numpy.sum(t),
    "max": lambda t, c: kw.numpy.max(t),
    "piecewise x": lambda t, c: kw.numpy.piecewise(t, [[True] * 4], [1.0]),
    "piecewise piece": lambda t, c: kw.numpy.piecewise(c, [[True] * 4], [lambda _: t]),
    "piecewise default": lambda t, c: kw.numpy.piecewise(c, [[False] * 4], [1.0, t[0]]),
    "polyval p": lambda t, c: kw.numpy.polyval(t, c),
    "polyval x": lambda t, c: polynomial.polyval(t, c),
    "polyvander": lambda t, c: polynomial.polyvander(t, 2),
    "polycompanion": lambda t, c: polynomial.polycompanion(t),
    "trimcoef": lambda t, c: polynomial.trimcoef(t),
    "sort_complex": lambda t, c: kw.numpy.sort_complex(t),
}
BATCHED = {"grid axis", "grid axis beside values", "plan's grid"} | {
    name for name in CALLS if name.startswith("list ")
}
"""Those that `torch.vmap` serves."""


def in_reverse_mode(call, t):
    call(t.requires_grad_())


def in_forward_mode(call, t):
    with forward_ad.dual_level():
        call(forward_ad.make_dual(t, torch.ones_like(t)))


def under_grad(call, t):
    torch.func.grad(lambda t: (call(t), t.sum())[1])(t)


def under_jvp(call, t):
    torch.func.jvp(lambda t: (call(t), t.sum())[1], (t,), (torch.ones_like(t),))


def under_vmap(call, t):
    torch.func.vmap(lambda t: (call(t), t.sum())[1])(torch.stack([t, t]))


@pytest.mark.parametrize("name", CALLS)
def test_a_call_that_has_no_derivative_raises(noise, name):
    def fresh():
        return noise(()).new_tensor(X)

    CALLS[name](fresh(), fresh())
    constant = fresh()
    modes = [in_reverse_mode, in_forward_mode, under_grad, under_jvp]
    for mode in modes if name in BATCHED else [*modes, under_vmap]:
        with pytest.raises((TypeError, RuntimeError)) as raised:
            mode(lambda t: CALLS[name](t, constant), fresh())
        # This list goes to NumPy at once, where PyTorch itself refuses it.
        if name != "regular list" or raised.type is not RuntimeError:
            assert raised.match("requires a gradient|has a tangent|torch.func transform"), mode


def test_a_shared_tensor_that_comes_to_want_a_gradient(noise):
    values = noise(4)
    objects = sp.RegularGridInterpolator([X], values), sp.BSpline.construct_fast(KNOTS, values, 1)
    for f in objects:
        assert f([1.0]) == values[1]
    values.requires_grad_()
    for f in objects:
        with pytest.raises(TypeError, match="requires a gradient"):
            f([1.0])


def test_constants_pass_in_every_mode(noise):
    constant = noise(4)

    def call(t):
        assert torch.equal(slicing.slice(constant, [1], [3]), constant[1:3])

    for mode in (in_reverse_mode, in_forward_mode, under_grad, under_jvp, under_vmap):
        mode(call, noise(4))


def test_torch_is_not_imported_without_a_tensor():
    code = """
import sys
import knotwork as kw
from knotwork.scipy.interpolate import PPoly
kw.Interpolator([[0, 1]], [1, 2], copy=False).with_values([2, 3])([0, 1])
kw.Plan([[0, 1]], [0.5])([1, 2])
kw.resize([1, 2], 3)
PPoly([[1]], [0, 1]).integrate(0, 1)
assert "torch" not in sys.modules
"""
    subprocess.run([sys.executable, "-c", code], check=True)
