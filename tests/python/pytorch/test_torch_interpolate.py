"""``knotwork.torch.interpolate`` against PyTorch's own, and as an operator."""

import inspect
from functools import partial
from itertools import product

import numpy as np
import pytest

torch = pytest.importorskip("torch")

from torch.nn.functional import interpolate as theirs  # noqa: E402
from torch.testing import assert_close  # noqa: E402

import knotwork as kw  # noqa: E402
from knotwork.torch import interpolate  # noqa: E402

SHAPES = {1: (2, 3, 13), 2: (2, 3, 7, 13), 3: (2, 3, 5, 7, 6)}
LINEAR = {1: "linear", 2: "bilinear", 3: "trilinear"}
SHARED_MODES = [
    *((rank, {"mode": mode}) for rank in SHAPES for mode in ("nearest", "nearest-exact", "area")),
    *((rank, {"mode": LINEAR[rank], "align_corners": c}) for rank in SHAPES for c in (None, True)),
    *((2, {"mode": "bicubic", "align_corners": c}) for c in (None, True)),
    *(
        (2, {"mode": mode, "align_corners": c, "antialias": True})
        for mode, c in product(("bilinear", "bicubic"), (None, True))
    ),
]
OWN_MODES = [
    (rank, {"mode": mode, "antialias": antialias})
    for rank, mode, antialias in product((1, 3), ("cubic", "lanczos"), (False, True))
] + [(1, {"mode": "linear", "antialias": True}), (3, {"mode": "trilinear", "antialias": True})]


def test_the_signature_is_pytorchs():
    def parameters(function):
        return [(p.name, p.default) for p in inspect.signature(function).parameters.values()]

    assert parameters(interpolate) == parameters(theirs)


@pytest.mark.parametrize(("rank", "options"), SHARED_MODES, ids=str)
def test_results_and_gradients_are_pytorchs(noise, rank, options):
    x = noise(SHAPES[rank]).requires_grad_()
    # None of these puts nearest on a tie, where PyTorch may take the other sample.
    for sizing in [
        {"size": 11},
        {"size": [3, 23, 29][:rank]},
        {"size": (1, 19, 3)[-rank:]},
        {"scale_factor": 2},
        {"scale_factor": 1.7},
        {"scale_factor": (0.45, 2.3, 0.7)[:rank]},
        {"scale_factor": 0.7, "recompute_scale_factor": True},
    ]:
        found = interpolate(x, **sizing, **options)
        assert_close(found.cpu(), theirs(x.cpu(), **sizing, **options), rtol=0, atol=1e-12)
        # PyTorch's backward is not always its forward's transpose, so take that from a Jacobian.
        cotangent, direction = noise(found.shape), noise(x.shape)
        (gradient,) = torch.autograd.grad(found, x, cotangent)
        moved = theirs(direction.cpu(), **sizing, **options)
        assert_close((gradient * direction).sum().cpu(), (cotangent.cpu() * moved).sum())


@pytest.mark.parametrize("options", [o for rank, o in SHARED_MODES if rank == 3], ids=str)
@pytest.mark.parametrize("size", [(3, 5, 17), (23, 29, 67)], ids=str)
def test_volumes_with_long_rows(noise, size, options):
    x = noise(1, 2, 11, 13, 37).requires_grad_()
    found, expected = (f(x, size, **options) for f in (interpolate, theirs))
    assert_close(found, expected, rtol=0, atol=1e-12)
    cotangent = noise(found.shape)
    (gradient,) = torch.autograd.grad(found, x, cotangent)
    assert_close((gradient * x).sum(), (cotangent * expected).sum())


@pytest.mark.parametrize("options", [o for rank, o in SHARED_MODES if rank == 2][2:], ids=str)
def test_a_scale_that_changes_no_size(noise, options):
    x = noise(SHAPES[2])
    found = interpolate(x, scale_factor=(1.05, 2.5), **options)
    assert_close(found.cpu(), theirs(x.cpu(), scale_factor=(1.05, 2.5), **options))


def test_the_backward_of_nearest_follows_its_forward(noise):
    x = torch.tensor([[[10.0, 20, 30]]]).to(noise(1)).requires_grad_()
    y = interpolate(x, scale_factor=1.3)
    y.sum().backward()
    assert (y.tolist(), x.grad.tolist()) == ([[[10, 10, 20]]], [[[2, 1, 0]]])


@pytest.mark.parametrize(("rank", "options"), OWN_MODES, ids=str)
def test_more_modes_in_1d_and_3d(noise, rank, options):
    x, size = noise(SHAPES[rank]), (4, 11, 3)[:rank]
    method = options["mode"].removeprefix("tri")
    plain = method == "cubic" and not options["antialias"]
    expected = kw.resize(
        x,
        size,
        axes=range(2, 2 + rank),
        method=kw.Cubic(-0.75) if plain else method,
        antialias=options["antialias"],
        edge="clamp" if plain else "drop",
    )
    assert_close(interpolate(x, size, **options), expected)


@pytest.mark.parametrize(
    ("mode", "antialias"), list(product(("bilinear", "bicubic"), (False, True)))
)
def test_narrow_dtypes(noise, mode, antialias):
    x = noise(2, 3, 37, 53)
    for size in (20, 31), (64, 99):
        options = {"size": size, "mode": mode, "antialias": antialias}
        image = (x * 256).byte().contiguous(memory_format=torch.channels_last)
        # Each of PyTorch's two passes can be off by 1, and a cubic's second can magnify the first.
        error = interpolate(image, **options).cpu().int() - theirs(image.cpu(), **options).int()
        assert error.abs().max() <= (1 if mode == "bilinear" else 2)
        assert (error.abs() > 1).float().mean() < 1e-3
        for dtype in torch.float16, torch.bfloat16:
            found = interpolate(x.to(dtype), **options)
            exact = theirs(x.to(dtype).double(), **options)
            assert found.dtype == dtype
            assert_close(found.double(), exact, rtol=torch.finfo(dtype).eps / 2, atol=1e-6)


needs_inter_area = pytest.mark.skipif(
    "inter-area" not in theirs.__doc__, reason="this PyTorch has no inter-area"
)


@needs_inter_area
def test_inter_area(noise):
    x = noise(2, 3, 7, 13).requires_grad_()
    factors = 0.3, 1 / 3, 0.5, 0.97, 1, 1.05, 1.1, 2, 2.3
    sizings = [{"size": size} for size in product((1, 3, 7, 16), (4, 13, 26))]
    for sizing in sizings + [{"scale_factor": pair} for pair in product(factors, factors)]:
        found = interpolate(x, **sizing, mode="inter-area")
        expected = theirs(x.detach().cpu(), **sizing, mode="inter-area")
        # PyTorch rounds its weights to float32, whatever the dtype.
        assert_close(found.cpu(), expected, rtol=0, atol=2**-22, msg=str(sizing))
        assert found.stride() == expected.stride()
        cotangent = noise(found.shape)
        (gradient,) = torch.autograd.grad(found, x, cotangent)
        assert_close((gradient * x).sum(), (cotangent * found).sum())
        image = (x.detach() * 256).byte()
        expected = theirs(image.cpu(), **sizing, mode="inter-area").int()
        assert (interpolate(image, **sizing, mode="inter-area").cpu() - expected).abs().max() <= 1


@pytest.mark.parametrize("width", [1999, 1001, 777, 1])
def test_inter_area_keeps_the_mean(noise, width):
    x = noise(1, 1, 5, 2000)
    assert_close(interpolate(x, (2, width), mode="inter-area").mean(), x.mean(), rtol=0, atol=1e-13)


@pytest.mark.skipif(torch.__version__ < "2.16", reason="this PyTorch may lose the format itself")
@pytest.mark.parametrize("mode", ["nearest", "bilinear", "bicubic", "inter-area"])
@pytest.mark.parametrize("sizing", [{"size": (5, 6)}, {"scale_factor": 1.7}], ids=str)
def test_a_permuted_photo_has_pytorchs_memory_format(noise, mode, sizing):
    def views(rgba):
        for photo in rgba, rgba[..., :3].contiguous(), rgba[..., :3], rgba[1:-1, 2:]:
            yield photo.permute(2, 0, 1)[None]
            yield photo[None].permute(0, 3, 1, 2)
            yield photo.permute(2, 0, 1).contiguous()[None]

    for rgba in (noise(8, 9, 4) * 256).byte(), noise(8, 9, 4):
        for x, twin in zip(views(rgba), views(rgba.cpu()), strict=True):
            found = interpolate(x, **sizing, mode=mode)
            assert found.stride() == theirs(twin, **sizing, mode=mode).stride()
            assert_close(
                found, interpolate(x.contiguous(), **sizing, mode=mode), rtol=0, atol=1e-12
            )


def test_halves_add_up_in_float32(noise):
    x = noise(1, 1, 1, 1).bfloat16().requires_grad_()
    interpolate(x, 64, mode="bilinear").sum().backward()
    assert x.grad.item() == 4096


def layouts(noise):
    yield noise(2, 3, 8, 9)
    yield noise(2, 3, 8, 9).transpose(2, 3)
    yield noise(2, 8, 9, 3).permute(0, 3, 1, 2)
    yield noise(2, 8, 9, 3).permute(0, 3, 1, 2)[..., 1:-1, ::2]
    yield noise(2, 1, 1, 3).permute(0, 3, 1, 2)
    yield noise(2, 3, 1, 1)
    yield noise(1, 3, 1, 9).expand(2, 3, 8, 9)
    yield noise(2, 9, 3).permute(0, 2, 1)
    yield noise(2, 4, 5, 6, 3).permute(0, 4, 1, 2, 3)


def test_the_memory_format_is_kept(noise):
    for x, twin in zip(layouts(noise), layouts(torch.rand), strict=True):
        options = {"size": 7, "mode": LINEAR[x.ndim - 2]}
        expected = theirs(x.cpu(), **options)
        for found in interpolate(x, **options), interpolate(x.requires_grad_(), **options):
            assert_close(found.cpu(), expected)
            assert found.stride() == theirs(twin, **options).stride()
        assert interpolate(x.detach().to("meta"), **options).shape == expected.shape


@pytest.mark.parametrize(("rank", "options"), SHARED_MODES + OWN_MODES, ids=str)
def test_derivatives_of_every_order(noise, rank, options):
    x = noise(1, 2, *(4, 3, 2)[:rank]).requires_grad_()
    function = partial(interpolate, scale_factor=(0.6, 1.7, 1.5)[:rank], **options)
    assert torch.autograd.gradcheck(function, x, check_forward_ad=True, check_batched_grad=True)
    assert torch.autograd.gradgradcheck(function, x, check_fwd_over_rev=True)


@pytest.mark.parametrize("adjoint", [False, True])
def test_opcheck(noise, adjoint):
    for x in layouts(noise):
        arguments = x.requires_grad_(), [5] * (x.ndim - 2), None, "cubic", False, True, adjoint
        assert set(torch.library.opcheck(torch.ops.knotwork.resize, arguments).values()) == {
            "SUCCESS"
        }


def test_function_transforms(noise):
    x = noise(4, 1, 2, 5, 6)
    for transform in torch.func.jacrev, torch.func.jacfwd:
        found, expected = (
            torch.func.vmap(transform(partial(f, size=(3, 7), mode="bilinear")))(x)
            for f in (interpolate, theirs)
        )
        assert_close(found, expected)


@pytest.mark.parametrize("mode", ["nearest", "bilinear", "bicubic", "area"])
def test_autocast_gives_pytorchs_dtype(noise, mode):
    for dtype in torch.bfloat16, torch.float32, torch.float64:
        x = noise(1, 2, 8, 8).to(dtype)
        with torch.autocast(x.device.type, torch.bfloat16):
            assert_close(interpolate(x, 16, mode=mode), theirs(x, 16, mode=mode), atol=0.02, rtol=0)


@pytest.mark.parametrize("dynamic", [False, True])
def test_compile_makes_one_graph(noise, dynamic):
    def model(x, function):
        y = function(x.sin(), scale_factor=1.7, mode="bicubic")
        return function(y * 2, x.shape[2:], mode="bilinear", antialias=True)

    torch.compiler.reset()
    compiled = torch.compile(partial(model, function=interpolate), fullgraph=True, dynamic=dynamic)
    for shape in [(2, 3, 8, 9), (2, 3, 11, 14)][: 1 + dynamic]:
        x = noise(shape).contiguous(memory_format=torch.channels_last).requires_grad_()
        found, expected = compiled(x), model(x, theirs)
        assert_close(found, expected)
        assert_close(*(torch.autograd.grad(y.square().sum(), x) for y in (found, expected)))


def test_tracing_and_export_record_the_operator(noise):
    class Model(torch.nn.Module):
        def forward(self, x):
            return interpolate(x, (4, 9), mode="bilinear")

    x, y = noise(2, 1, 3, 5, 6)
    make_fx = torch.fx.experimental.proxy_tensor.make_fx
    exported = torch.export.export(Model(), (x,)).module()
    for traced in exported, make_fx(Model())(x), torch.fx.symbolic_trace(Model()):
        assert_close(traced(y), theirs(y, (4, 9), mode="bilinear"))


@pytest.mark.skipif(not hasattr(torch.jit, "trace"), reason="this PyTorch has no torch.jit.trace")
@pytest.mark.parametrize("options", [{"scale_factor": 2}, {"size": (8, 8)}], ids=str)
def test_jit_tracing_is_refused(noise, options):
    with pytest.raises(RuntimeError, match=r"use torch\.export"):
        torch.jit.trace(lambda x: interpolate(x, **options), noise(1, 1, 4, 4))


def test_a_backward_pass_that_is_recomputed_batched_or_traced(noise):
    x, cotangents = noise(2, 3, 5, 6).requires_grad_(), noise(4, 2, 3, 7, 4)
    ours, own = (partial(f, size=(7, 4), mode="bilinear") for f in (interpolate, theirs))
    expected = torch.autograd.grad(own(x), x, cotangents, is_grads_batched=True)[0]
    y = torch.utils.checkpoint.checkpoint(ours, x, use_reentrant=False)
    back = partial(torch.autograd.grad, y, x, retain_graph=True)
    assert_close(back(cotangents, is_grads_batched=True)[0], expected)
    traced = torch.fx.experimental.proxy_tensor.make_fx(lambda c: back(c)[0])(cotangents[0])
    assert_close(traced(cotangents[1]), expected[1])


def test_a_size_may_be_a_numpy_array(noise):
    x = noise(1, 2, 5, 6)
    assert_close(interpolate(x, np.array([3, 8])), theirs(x, (3, 8)))


def test_an_empty_batch(noise):
    x = noise(0, 3, 4, 4).requires_grad_()
    y = interpolate(x, 9, mode="bicubic")
    y.sum().backward()
    assert (y.shape, x.grad.shape) == ((0, 3, 9, 9), x.shape)


@pytest.mark.parametrize(
    ("shape", "options", "message"),
    [
        ((1, 1, 4, 4), {}, "either size or scale_factor"),
        ((1, 1, 4, 4), {"size": 2, "scale_factor": 2}, "either size or scale_factor"),
        ((1, 1, 4, 4), {"size": (2, 2, 2)}, "2 spatial axes"),
        ((1, 1, 4, 4), {"size": 2, "align_corners": False}, "not 'nearest'"),
        ((1, 1, 4, 4), {"size": 2, "mode": "area", "antialias": True}, "not 'area'"),
        ((1, 1, 4, 4), {"size": 2, "recompute_scale_factor": True}, "means nothing"),
        ((1, 1, 4, 4), {"size": 2, "mode": "linear"}, "mode must be one of"),
        ((1, 1, 4, 4), {"size": 2, "mode": "sinc"}, "'sinc'"),
        ((4, 4), {"size": 2}, "3 to 5 axes"),
        ((1, 1, 4, 4), {"size": (0, 2)}, "must be positive"),
        ((1, 1, 4, 4), {"scale_factor": -1.0}, "must be positive"),
        ((1, 1, 4, 4), {"size": (2.5, 2)}, "integers"),
    ],
)
def test_bad_calls_raise_what_pytorch_raises(shape, options, message):
    x = torch.zeros(shape)
    with pytest.raises((ValueError, TypeError, RuntimeError)) as expected:
        theirs(x, **options)
    kind = NotImplementedError if len(shape) == 2 else expected.type
    with pytest.raises(kind, match=message):
        interpolate(x, **options)
