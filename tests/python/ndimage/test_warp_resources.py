"""The memory, offsets and streams of warps."""

import os
import subprocess
import sys

import numpy as np
import pytest
import scipy.ndimage
from libraries import LIBRARIES
from truth import assert_close

from knotwork.scipy import ndimage

# Prints the most memory that the zoom holds beside its input and output.
ZOOM = """
import re, sys
from knotwork.scipy import ndimage
xp = __import__(sys.argv[1])
x, out = xp.ones((256,) * 3, sys.argv[2]), xp.ones((512,) * 3, sys.argv[2])
ndimage.zoom(x[:40, :40, :40], 2)

def in_use(field):
    if xp.__name__ == "cupy":  # the pool keeps what it took until the next wait
        return -xp.cuda.runtime.memGetInfo()[0]
    return 1024 * int(re.search(field + r":\\s*(\\d+)", open("/proc/self/status").read())[1])

before = in_use("VmRSS")
ndimage.zoom(x, 2, output=out)
print(in_use("VmHWM") - before)
"""


@pytest.mark.parametrize("dtype", ["float32", "uint8"])
def test_a_zoom_needs_less_than_its_output_and_twice_its_input(xp, dtype):
    if xp.on_gpu and "PYTEST_XDIST_WORKER" in os.environ:
        pytest.skip("other processes are using the GPU's memory")
    scratch = int(subprocess.check_output([sys.executable, "-c", ZOOM, xp.name, dtype]))
    print(f"{scratch / 2**20:.0f} MiB")
    assert 2**26 <= scratch < (512**3 + 2 * 256**3) * np.dtype(dtype).itemsize + 2**26


def test_a_large_zoom_of_bytes_has_no_seams(xp, rng):
    x = xp(rng.integers(0, 256, (41, 64, 64), np.uint8))
    exact = ndimage.zoom(x, (6.3, 4, 4), output=np.float32).clip(0, 255)
    assert float(abs(ndimage.zoom(x, (6.3, 4, 4)) - exact).max()) < 0.501


def test_samples_past_2_to_the_31(xp):
    x = xp.module.zeros((65538, 32768), "uint8")
    x[-1, -2:] = xp(np.uint8([100, 200]))
    found = ndimage.map_coordinates(x, [[65537], [32766.5]], order=1)
    assert xp.numpy(found).tolist() == [150]
    found = ndimage.affine_transform(x.reshape(-1), [0.5], x.size - 2, (3,), order=1)
    assert xp.numpy(found).tolist() == [100, 150, 200]


def test_a_line_too_long_for_32_bit_offsets(cupy):
    x = cupy.zeros(2**31 + 70, "float32")
    x[-30:] = tail = cupy.arange(30)
    found = ndimage.spline_filter(x, output=x.dtype)
    expected = scipy.ndimage.spline_filter(np.pad(tail.get(), (30, 0)))
    assert_close(found[-60:].get(), expected, 1e-6)


def test_warps_replay_in_a_graph(cupy, rng):
    torch = LIBRARIES["torch-cuda"]().module
    from knotwork.torch import affine_grid, grid_sample

    def step(x, theta):
        x, theta = x.detach().requires_grad_(), theta.detach().requires_grad_()
        y = grid_sample(x, affine_grid(theta, x.shape), "spline", deterministic=True)
        plane = x.detach()[0, 0]
        turned = ndimage.affine_transform(plane, theta.detach()[0], mode="nearest")
        return *torch.autograd.grad(y.square().sum(), (x, theta)), turned, ndimage.zoom(plane, 1.7)

    x, theta = torch.rand(1, 2, 40, 50, device="cuda"), torch.rand(1, 2, 3, device="cuda")
    step(x, theta)
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        found = step(x, theta)
    x.uniform_(), theta.uniform_()
    graph.replay()
    assert all(map(torch.equal, found, step(x, theta)))
