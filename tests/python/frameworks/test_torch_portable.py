"""The way out to ONNX and to PyTorch's own operators, and the way in by `patch`."""

import subprocess
import sys

import numpy as np
import pytest
from gradients import torch
from test_torch_calls import Model
from torch.nn import functional
from torch.testing import assert_close

import knotwork as kw
import knotwork.torch as kt
from knotwork._kernels import launches_of


def standard(x, theta):
    grid = kt.affine_grid(theta, (x.shape[0], 1, 6, 7), align_corners=False)
    return (
        kt.interpolate(x, scale_factor=2),
        kt.interpolate(x, (7, 15), mode="bilinear", align_corners=True),
        kt.interpolate(x, scale_factor=1.5, mode="bicubic"),
        kt.interpolate(x[:, :, None], (2, 5, 6), mode="trilinear"),
        kt.interpolate(x, (3, 4), mode="bicubic", antialias=True),
        kt.interpolate(x[:, 0], 5, mode="linear"),
        kt.grid_sample(x, grid, padding_mode="border"),
        kt.grid_sample(x, grid, "bicubic", "reflection", align_corners=True),
        kt.slice(x, [None, 1, -2], [None, 3, 0], [1, 1, -3]),
    )


OWN = [
    lambda x: kt.interpolate(x, (3, 4), mode="lanczos"),
    lambda x: kt.grid_sample(x, x[:, :, :, :2], "spline"),
]
ANY_BATCH = ([{0: torch.export.Dim.DYNAMIC}] * 2,)


def inputs(count):
    return torch.rand(count, 3, 8, 10), torch.rand(count, 2, 3)


def test_onnx_runtime_gives_the_same():
    runtime = pytest.importorskip("onnxruntime")
    pytest.importorskip("onnxscript")
    model = Model(standard).eval()
    exported = torch.onnx.export(
        model, inputs(2), dynamic_shapes=(tuple(ANY_BATCH[0]),), dynamo=True
    )
    assert {node.domain for node in exported.model_proto.graph.node} == {""}
    session, given = runtime.InferenceSession(exported.model_proto.SerializeToString()), inputs(5)
    feeds = {own.name: x.numpy() for own, x in zip(session.get_inputs(), given, strict=True)}
    for found, expected in zip(session.run(None, feeds), standard(*given), strict=True):
        np.testing.assert_allclose(found, expected, atol=2e-5)


@pytest.mark.parametrize("corners", [False, True])
@pytest.mark.parametrize("lengths", [(5, 6), (3, 1, 4)])
def test_an_exported_grid_takes_any_size(corners, lengths):
    pytest.importorskip("onnxruntime"), pytest.importorskip("onnxscript")
    rank = len(lengths)
    model = Model(lambda x, theta: kt.affine_grid(theta, x.shape, corners)).eval()
    x, theta = torch.rand(2, 1, *lengths), torch.rand(2, rank, rank + 1)
    dynamic = dict.fromkeys(range(2, 2 + rank), torch.export.Dim.DYNAMIC)
    example = torch.rand(2, 1, *(6, 5, 2)[:rank]), theta
    exported = torch.onnx.export(model, example, dynamic_shapes=((dynamic, None),), dynamo=True)
    assert_close(exported(x, theta)[0], model(x, theta))


def test_area_is_exported_only_for_fixed_lengths():
    pytest.importorskip("onnxruntime"), pytest.importorskip("onnxscript")
    model, x = Model(lambda x: kt.interpolate(x, (4, 5), mode="area")).eval(), inputs(2)[0]
    assert_close(torch.onnx.export(model, (x,), dynamo=True)(x)[0], model(x))
    dynamic = {2: torch.export.Dim.DYNAMIC}
    with pytest.raises(torch.onnx.OnnxExporterError, match="no form in"):
        torch.onnx.export(model, (x,), dynamic_shapes=((dynamic,),), dynamo=True)


@pytest.mark.parametrize(
    "call",
    [
        *OWN,
        lambda x: kw.resize(x, 3, axes=2),
        lambda x: kt.interpolate(x, scale_factor=0.6, mode="bilinear", antialias=True),
    ],
)
def test_what_onnx_lacks_raises(call):
    pytest.importorskip("onnxscript")
    with pytest.raises(torch.onnx.OnnxExporterError, match="no form in"):
        torch.onnx.export(Model(call).eval(), inputs(2)[:1], dynamo=True)


def test_a_decomposed_program_loads_without_knotwork(tmp_path):
    program = torch.export.export(Model(standard), inputs(2), dynamic_shapes=(tuple(ANY_BATCH[0]),))
    given = inputs(5)
    assert_close(program.module()(*given), standard(*given), rtol=0, atol=0)
    torch.export.save(program.run_decompositions(), tmp_path / "model.pt2")
    torch.save((given, standard(*given)), tmp_path / "data.pt")
    script = """
import sys, torch
sys.modules["knotwork"] = None
given, expected = torch.load("data.pt")
torch.testing.assert_close(torch.export.load("model.pt2").module()(*given), expected)
"""
    subprocess.run([sys.executable, "-c", script], cwd=tmp_path, check=True)


@pytest.mark.parametrize("call", OWN)
def test_what_pytorch_lacks_raises_only_on_the_way_out(call):
    (x, _) = inputs(2)
    program = torch.export.export(Model(call), (x,))
    assert_close(program.run_decompositions({}).module()(x), call(x))
    assert_close(torch.compile(program.module(), backend="aot_eager")(x), call(x))
    with pytest.raises(NotImplementedError, match="no form in PyTorch's own operators"):
        program.run_decompositions()


def engines_of(work, tensor):
    result, launched = launches_of(work, "auto", tensor.get_device())
    return result, {engine.partition("_")[0] for engine, _ in launched}


@pytest.mark.parametrize("compiles", [False, True])
def test_unedited_code_is_served(noise, compiles):
    v2 = pytest.importorskip("torchvision.transforms.v2")
    torch.compiler.reset()
    resize, upsample = v2.Resize((11, 13)), torch.nn.Upsample(scale_factor=2, mode="bicubic")

    def model(x):
        turned = v2.functional.rotate(x, 20.0, interpolation=v2.InterpolationMode.BILINEAR)
        grid = functional.affine_grid(x[:, 0, :2, :3], x.shape, align_corners=True)
        return upsample(resize(functional.grid_sample(turned, grid, align_corners=True)))

    def patched(x):
        with kt.patch():
            return model(x)

    x = noise(2, 3, 20, 24).requires_grad_()
    expected, engines = engines_of(lambda: model(x), x)
    assert not engines
    compiled = torch.compile(patched, fullgraph=True, backend="aot_eager")
    calls = [compiled, kt.patch] if compiles else [patched]
    for call in calls:
        if call is kt.patch:  # around code that is compiled by itself
            with kt.patch():
                found, engines = engines_of(
                    lambda: torch.compile(model, fullgraph=True, backend="aot_eager")(x), x
                )
        else:
            found, engines = engines_of(lambda call=call: call(x), x)
        assert engines >= {"resample", "warp"}
        assert_close(found, expected)
        assert_close(
            *(
                torch.autograd.grad(y.square().sum(), x, retain_graph=y is expected)
                for y in (found, expected)
            )
        )
    assert not engines_of(lambda: model(x), x)[1]


def test_what_is_not_served_goes_to_pytorch():
    quantized = torch.quantize_per_tensor(torch.rand(1, 1, 4, 4), 0.01, 0, torch.quint8)
    with kt.patch():
        assert functional.interpolate(torch.empty(1, 1, 4, 4, device="meta"), 8).is_meta
        assert functional.interpolate(quantized, 8).is_quantized
        with pytest.raises(NotImplementedError, match="Input Error"):
            functional.interpolate(torch.rand(1, 1, 4, 4), 8, mode="quintic")
