"""knotwork works without any one of PyTorch's private names."""

import re
import subprocess
import sys
from pathlib import Path

import pytest

pytest.importorskip("torch")

from knotwork._torch import internals

SOURCE = Path(internals.__file__)
NAMES = [
    ".".join(filter(None, match))
    for match in re.findall(r'_(?:find|holder)\(\s*"([\w.]+)"(?:, "(\w+)")?', SOURCE.read_text())
]

# PyTorch loads once. Each child then hides one name while knotwork looks, as if it were renamed.
SCRIPT = """
import os, sys, traceback, warnings
from functools import reduce
import pytest, torch, torch._dynamo
from torch.fx.experimental.proxy_tensor import make_fx
from torch.nn import functional
from torch.testing import assert_close

def hide(name):
    *path, last = name.split(".")
    owner = reduce(getattr, path, torch)
    if owner is torch.Tensor:
        def missing(*_):
            raise AttributeError(last)
        patch.setattr(owner, last, type("Missing", (), {"__get__": missing})())
    else:
        patch.delattr(owner, last)

def check():
    import knotwork as kw
    import knotwork.torch as kt
    from knotwork.scipy import ndimage as kn

    nodes, t = [0.0, 1.0, 2.0, 3.0], torch.tensor([0.5, 1.5], dtype=torch.float64)
    cubes = t.new_tensor(nodes) ** 3
    cube = kw.Interpolator([nodes], cubes, method="cubic")
    assert_close(cube(t), t**3)
    assert_close(torch.func.vmap(torch.func.grad(cube))(t), 3 * t**2)
    assert_close(torch.func.jacfwd(torch.func.jacfwd(cube))(t[1]), 6 * t[1])
    in_values = torch.func.grad(lambda v: kw.Interpolator([nodes], v)(t).sum())(cubes)
    assert in_values.tolist() == [0.5, 1, 0.5, 0]
    slopes = torch.func.grad(lambda t: kn.map_coordinates(nodes, t[None], order=1).sum())(t)
    assert slopes.tolist() == [1, 1]
    assert kw.resize(torch._efficientzerotensor(4), 2).tolist() == [0, 0]
    with torch.autograd.forward_ad.dual_level(), pytest.raises(TypeError, match="has a tangent"):
        kw.numpy.sum(torch.autograd.forward_ad.make_dual(t, t))

    x, grid = torch.rand(1, 2, 4, 5, requires_grad=True), torch.rand(1, 3, 3, 2)
    def both(module, x):
        return module.grid_sample(module.interpolate(x, (7, 6), mode="bilinear"), grid)
    assert_close(*(torch.autograd.grad(both(m, x).sum(), x) for m in (kt, functional)))
    for early in False, True:
        graph = make_fx(lambda x: both(kt, x), pre_dispatch=early)(x.detach() * 2)
        assert_close(graph(x), both(functional, x))
        assert_close(make_fx(lambda t: cube(t), pre_dispatch=early)(t / 2)(t), t**3)
    if hasattr(torch.jit, "trace"):
        with pytest.raises(TypeError, match="would fix the sizes"):
            torch.jit.trace(lambda t: cube(t), t)

warnings.simplefilter("ignore")
for name in sys.argv[1:]:
    if not os.fork():
        try:
            with pytest.MonkeyPatch.context() as patch:
                hide(name)
                import knotwork.torch
            check()
            print(name, flush=True)
        except BaseException:
            traceback.print_exc()
        os._exit(0)
    os.wait()
"""


def test_each_name_has_a_fallback():
    assert len(NAMES) > 10
    command = ["env", "CUDA_VISIBLE_DEVICES=", "OMP_NUM_THREADS=1", sys.executable, "-c", SCRIPT]
    done = subprocess.run([*command, *NAMES], capture_output=True, text=True, check=False)
    assert done.stdout.split() == NAMES, done.stderr


def test_no_other_file_has_one():
    private = re.compile(r"\b(torch|forward_ad)(\.\w+)*\._[A-Za-z]|from torch\S* import .*\b_")
    for path in SOURCE.parents[1].rglob("*.py"):
        text = path.read_text().replace("knotwork.torch", "")
        assert path == SOURCE or not private.search(text), path
