"""A small question of a large table takes little memory."""

import subprocess
import sys
from itertools import product

import numpy as np
import pytest
from truth import assert_close, mesh

import knotwork as kw
from knotwork.scipy.interpolate import RegularGridInterpolator, interpn

# Prints the most memory that the call holds.
MEASURE = """
import re, sys
import numpy as np, numpy.ma, knotwork as kw  # np.unique would import numpy.ma
from knotwork.scipy.interpolate import interpn

def in_use(field):
    return 1024 * int(re.search(field + r":\\s*(\\d+)", open("/proc/self/status").read())[1])

values, thin = np.ones((2500, 4000), np.float32), np.ones((5000, 4))
grid = [np.arange(float(n)) for n in values.shape]
pchip = kw.Interpolator(grid, values, method="pchip", copy=False)
skipna = kw.Interpolator(grid, values, skipna=True, copy=False)
turn = kw.Interpolator([range(5000), range(4)], thin, method="pchip")
volume = kw.Interpolator([range(100), range(250), range(400)], values.reshape(100, 250, 400))
swapped = np.ones(values.shape, ">f4")
before = in_use("VmHWM")
assert (eval(sys.argv[1]) == 1).all()
print(in_use("VmHWM") - before)
"""


@pytest.mark.parametrize(
    "call",
    [
        "interpn(grid, values, [5.5, 7.5])",
        "interpn(grid, swapped, [[5.5, 7.5], [2400, 3900]])",
        "interpn(grid, values.view(np.int32), [5.5, 7.5], 'nearest') // 1065353216",
        "volume.on_grid([1.5, 90.5], [1.5, 240.5], [1.5, 390.5])",
        "pchip.on_grid([5.5], [7.5])",
        "skipna.on_grid([5.5], [7.5])",
        "turn.on_grid([1.5, 2.5], np.linspace(0, 3, 5000))",
    ],
)
def test_memory_follows_the_result(call):
    assert int(subprocess.check_output([sys.executable, "-c", MEASURE, call])) < 4 << 20


@pytest.mark.parametrize(
    "options", [{"method": "pchip"}, {"skipna": True}, *({"method": n} for n in (0, 1, 3))], ids=str
)
@pytest.mark.parametrize("counts", [(1, 1), (2, 2), (2, 90), (70, 1), (60, 50)])
def test_on_grid_gives_the_values_at_its_points_however_few(xp, rng, counts, options):
    grid = [np.sort(rng.random(80))[::-1], kw.Uniform(0.1, 1, 30, log=True), np.arange(4)]
    values = rng.random((2, 80, 30, 4))
    if "skipna" in options:
        values[values < 0.2] = np.nan
    f = kw.Interpolator(grid, xp(values), axis=1, fill=-3, **options)
    lines = [rng.uniform(-0.1, 1.1, count) for count in counts]
    assert_close(xp.numpy(f.on_grid(*lines, None)), xp.numpy(f(xp(mesh(*lines, grid[2])))))


@pytest.mark.parametrize("dtype", [">f4", "f2", "i2"])
@pytest.mark.parametrize("method", ["linear", "nearest"])
def test_interpn_at_a_few_points_is_the_same_as_a_whole_interpolator(rng, method, dtype):
    grid = [np.sort(rng.random(400))[::-1], np.arange(300), [0.5]]
    values = (99 * rng.random((400, 300, 1, 2))).astype(dtype)
    rows = np.c_[
        rng.uniform(-0.2, 1.2, 9), [-3, 0, 7.5, 8, 9.1, 298.5, 299, 400, np.nan], [0.5] * 9
    ]
    for fill, xi in product((None, -1), (rows, rows[2].tolist(), tuple(rows.T))):
        whole = RegularGridInterpolator(grid, values, method, False, fill)
        found, expected = interpn(grid, values, xi, method, False, fill), whole(xi)
        np.testing.assert_allclose(found, expected, 1e-14, strict=True)
    with pytest.raises(ValueError, match="outside"):
        interpn(grid, values, rows[0], method)
    with pytest.raises(ValueError, match="strictly monotone"):
        interpn([grid[0], np.r_[0:200, 0:100], [0.5]], values, rows[2], method)
