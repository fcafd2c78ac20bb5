"""A small question of a large table takes little memory."""

import subprocess
import sys

import numpy as np
import pytest
from truth import assert_close, mesh

import knotwork as kw

# Prints the most memory that the call holds.
MEASURE = """
import re, sys
import numpy as np, knotwork as kw
from knotwork.scipy.interpolate import interpn

def in_use(field):
    return 1024 * int(re.search(field + r":\\s*(\\d+)", open("/proc/self/status").read())[1])

values, thin = np.ones((2500, 4000), np.float32), np.ones((5000, 4))
grid = [np.arange(float(n)) for n in values.shape]
pchip = kw.Interpolator(grid, values, method="pchip", copy=False)
skipna = kw.Interpolator(grid, values, skipna=True, copy=False)
turn = kw.Interpolator([range(5000), range(4)], thin, method="pchip")
before = in_use("VmHWM")
assert (eval(sys.argv[1]) == 1).all()
print(in_use("VmHWM") - before)
"""


@pytest.mark.parametrize(
    "call",
    [
        "interpn(grid, values, [5.5, 7.5])",
        "pchip.on_grid([5.5], [7.5])",
        "skipna.on_grid([5.5], [7.5])",
        "turn.on_grid([1.5, 2.5], np.linspace(0, 3, 5000))",
    ],
)
def test_memory_follows_the_result(call):
    assert int(subprocess.check_output([sys.executable, "-c", MEASURE, call])) < 4 << 20


@pytest.mark.parametrize("options", [{"method": "pchip"}, {"skipna": True}], ids=str)
@pytest.mark.parametrize("counts", [(1, 1), (2, 90), (70, 1), (60, 50)])
def test_on_grid_gives_the_values_at_its_points_however_few(xp, rng, counts, options):
    grid = [np.sort(rng.random(80))[::-1], kw.Uniform(0.1, 1, 30, log=True), np.arange(3)]
    values = rng.random((2, 80, 30, 3))
    if "skipna" in options:
        values[values < 0.2] = np.nan
    f = kw.Interpolator(grid, xp(values), axis=1, fill=-3, **options)
    lines = [rng.uniform(-0.1, 1.1, count) for count in counts]
    assert_close(xp.numpy(f.on_grid(*lines, None)), xp.numpy(f(xp(mesh(*lines, grid[2])))))
