"""Tensors that have no memory, or whose memory has moved, and dtypes that cannot be read."""

import pickle

import pytest
from gradients import torch
from torch._subclasses.fake_tensor import FakeTensorMode
from torch.testing import assert_close

import knotwork as kw
import knotwork.torch as kt
from knotwork import slicing
from knotwork.scipy import interpolate as ki
from knotwork.scipy import ndimage as kn

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")
X = [0.0, 1.0, 2.0, 3.0]


def shrunk(tensor, size):
    tensor.untyped_storage().resize_(size)
    return tensor


def distributed(t):
    from torch.distributed import tensor

    if not torch.distributed.is_initialized():
        from torch.testing._internal.distributed.fake_pg import FakeStore

        torch.distributed.init_process_group("fake", rank=0, world_size=1, store=FakeStore())
    return tensor.DTensor.from_local(t, tensor.DeviceMesh(t.device.type, [0]))


def pending(t):
    from torch.distributed._functional_collectives import AsyncCollectiveTensor

    return AsyncCollectiveTensor(t)


HOLLOW = {
    "DTensor": distributed,
    "AsyncCollectiveTensor": pending,
    "view of a wrapper": lambda t: pending(t.repeat(2)[4:]),
    "MaskedTensor": lambda t: torch.masked.masked_tensor(t, t > 0),
    "FakeTensor": lambda t: FakeTensorMode().from_tensor(t),
    "meta": lambda t: t.to("meta"),
    "sparse": lambda t: t.to_sparse(),
    "nested": lambda t: torch.nested.nested_tensor([t, t[:2]], layout=torch.jagged),
    "quantized": lambda t: torch.quantize_per_tensor(t.float(), 1.0, 0, torch.quint8),
    "freed": lambda t: shrunk(t, 0),
    "freed view": lambda t: shrunk(t.repeat(2)[4:], 0),
    "short": lambda t: shrunk(t, 24),
    "short view": lambda t: shrunk(t.repeat(2)[1::2], 56),
    "freed conjugate": lambda t: shrunk((t + 0j).conj(), 0),
    "freed parameter": lambda t: shrunk(torch.nn.Parameter(t.float()), 0),
}
# Each takes a tensor like [0, 1, 2, 3], and a sound one.
CALLS = {
    "resize": lambda t, c: kw.resize(t, 9),
    "out": lambda t, c: kw.resize(c, 4, out=t),
    "values": lambda t, c: kw.Interpolator([X], t),
    "axis": lambda t, c: kw.Interpolator([t], c),
    "points": lambda t, c: kw.Interpolator([X], c)(t),
    "points of a parameter": lambda t, c: kw.Interpolator([X], c.requires_grad_())(t),
    "plan": lambda t, c: kw.Plan([X], t),
    "plan's values": lambda t, c: kw.Plan([X], c)(t),
    "sum": lambda t, c: kw.numpy.sum(t),
    "slice": lambda t, c: slicing.slice(t, [0], [2]),
    "slice_assign": lambda t, c: slicing.slice_assign(c, t, [0], [4]),
    "interp_along": lambda t, c: kw.interp_along(t, c, c),
    "fit": lambda t, c: ki.CubicSpline(X, t),
    "x": lambda t, c: ki.CubicSpline(X, c)(t),
    "regular": lambda t, c: ki.RegularGridInterpolator([X], t),
    "spline_filter": lambda t, c: kn.spline_filter(t),
    "shift": lambda t, c: kn.shift(t, 1),
}


@pytest.mark.parametrize("name", HOLLOW)
def test_a_tensor_with_no_memory_is_refused(noise, name):
    if name == "quantized" and not hasattr(torch, "quantize_per_tensor"):
        pytest.skip("this PyTorch has no quantized tensors")
    reasons = "no memory|on meta|to_dense|quantized|freed or shrunk|requires a gradient"
    for call in CALLS.values():
        # A ragged shape may be refused first.
        with pytest.raises(TypeError, match=None if name == "nested" else reasons):
            call(HOLLOW[name](noise(()).new_tensor(X)), noise(()).new_tensor(X))


@pytest.mark.parametrize("requires_grad", [False, True])
@pytest.mark.parametrize("name", ["freed", "sparse", "DTensor", "MaskedTensor"])
def test_the_operators_refuse_them_too(noise, name, requires_grad):
    def hollow(*shape):
        return HOLLOW[name](noise(shape)).requires_grad_(requires_grad)

    for call in (
        lambda: kt.interpolate(hollow(1, 1, 4, 4), (3, 3)),
        lambda: kt.grid_sample(hollow(1, 1, 4, 4), hollow(1, 2, 2, 2)),
        lambda: kt.slice(hollow(4), [0], [2]),
        lambda: kt.affine_grid(hollow(1, 2, 3), (1, 1, 2, 2)),
    ):
        with pytest.raises(TypeError):
            call()


def test_subclasses_with_memory_are_read(noise):
    class Tagged(torch.Tensor):
        pass

    t = noise(8)[2::2]
    for twin in t.as_subclass(Tagged), torch.nn.Parameter(t, requires_grad=False):
        assert torch.equal(kw.resize(twin, 5), kw.resize(t, 5))
        assert torch.equal(kw.Interpolator([X], noise(4) * 0 + 2)(twin), t * 0 + 2)


def freed(t):
    shrunk(t, 0)


def replaced(t):
    t.data = t + 1


MOVES = [
    lambda t: t.share_memory_() if t.is_cpu else replaced(t),
    lambda t: t.resize_(100_000),
    lambda t: t.resize_(2),
    lambda t: t.set_(t + 1),
    freed,
    replaced,
]
KNOTS = [0, 0, 1, 2, 3, 3]
BORROWERS = {
    "Interpolator": lambda t: kw.Interpolator([X], t, copy=False),
    "regular": lambda t: ki.RegularGridInterpolator([X], t),
    "BSpline c": lambda t: ki.BSpline.construct_fast(KNOTS, t, 1),
    "BSpline t": lambda t: ki.BSpline.construct_fast(t, t[:2] + 1, 1),
    "PPoly x": lambda t: ki.PPoly.construct_fast(t[None, :3] + 1, t),
    "NdPPoly x": lambda t: ki.NdPPoly.construct_fast(t[None, :3] + 1, [t]),
}


@pytest.mark.parametrize("name", BORROWERS)
def test_memory_that_has_moved_is_not_read(noise, name):
    def outcome(call):
        try:
            return call().tolist()
        except (RuntimeError, TypeError, ValueError):
            return None

    for move in MOVES:
        t = noise(()).new_tensor(X)
        f = BORROWERS[name](t)
        assert outcome(lambda f=f: f([1.5])) is not None
        move(t)
        litter = [noise(4) + 50 for _ in range(20)]
        found = outcome(lambda f=f: f([1.5]))
        assert found is None or found == outcome(lambda t=t: BORROWERS[name](t)([1.5]))
        del litter


SHOWN = {
    "BSpline c": lambda t: ((s := ki.make_interp_spline(X, t)), s.c),
    "BSpline t": lambda t: ((s := ki.make_interp_spline(X, t)), s.t),
    "NdBSpline c": lambda t: ((s := ki.NdBSpline((KNOTS,), t, 1)), s.c),
    "CubicSpline x": lambda t: ((s := ki.CubicSpline(X, t)), s.x),
}


@pytest.mark.parametrize("name", SHOWN)
def test_an_attribute_that_has_moved_gives_no_stale_result(noise, name):
    f, attribute = SHOWN[name](noise(4))
    f([1.5])
    replaced(attribute)
    with pytest.raises(RuntimeError, match="has been moved"):
        f([1.5])


def test_an_option_with_no_memory_is_refused():
    def hollow(numbers):
        return shrunk(torch.tensor(numbers), 0)

    image = torch.ones(5, 5)
    for call in (
        lambda: kw.resize(image, (3, 4), window=hollow([[0.0, 4], [1, 5]])),
        lambda: kw.resize(image, [hollow(3), 4]),
        lambda: kw.resize(image, (3, 4), antialias=hollow(1)),
        lambda: kw.Interpolator([X], X, method=[hollow(3)]),
        lambda: kw.Interpolator([X], X)(1.5, nu=hollow(1)),
        lambda: kn.rotate(image, 5, axes=[hollow(0), 1]),
        lambda: kn.zoom(image, 2, order=hollow(1)),
    ):
        with pytest.raises(TypeError, match="freed or shrunk"):
            call()


def test_a_tensor_that_was_read_in_place_can_still_grow():
    values = torch.ones(400, 400)
    assert ki.RegularGridInterpolator([range(400)] * 2, values)([1.5, 2.5]) == 1
    assert values.resize_(500, 500).shape == (500, 500)


def test_only_what_reads_the_borrowed_tensor_raises(noise):
    t = noise(()).new_tensor(X)
    borrowed = kw.Interpolator([X], t, copy=False)
    slope = ki.BSpline.construct_fast(KNOTS, t, 1).derivative()
    copies = kw.Interpolator([X], t, method=3, copy=False), borrowed.to(borrowed.device)
    freed(t)
    for call in (
        lambda: borrowed(1.5),
        lambda: borrowed(noise(2).requires_grad_()),
        lambda: borrowed.coefficients,
        lambda: borrowed.on_grid(None),
        lambda: pickle.dumps(borrowed),
    ):
        with pytest.raises(RuntimeError, match="Interpolator: the tensor borrowed as values has"):
            call()
    for f in (*copies, borrowed.with_values(t.new_tensor(X))):
        assert f(1.5).item() == pytest.approx(1.5)
    assert slope(1.5) == 1


def test_a_parameter_may_be_freed_and_gathered_again(noise):
    values = noise(4).requires_grad_()
    f = kw.Interpolator([X], values)
    freed(values)
    with pytest.raises(TypeError, match="Interpolator: values needs 32 bytes"):
        f(1.5)
    shrunk(values, 32).data.fill_(7)
    assert f(1.5) == 7


def test_float8_is_refused_by_name(noise):
    t = noise(1, 1, 4).to(torch.float8_e4m3fn)
    for call in (
        lambda: kw.resize(t, (1, 1, 9)),
        lambda: kt.interpolate(t, (9,), mode="linear"),
        lambda: kw.Interpolator([X], noise(4))(t),
        lambda: kw.resize(noise(1, 1, 2), (1, 1, 4), out=t),
        lambda: kn.zoom(t, 2),
    ):
        with pytest.raises(TypeError, match="has dtype float8_e4m3fn, which knotwork cannot read"):
            call()
    assert_close(slicing.slice(t[0, 0], [1], [3]).float(), t[0, 0, 1:3].float())
