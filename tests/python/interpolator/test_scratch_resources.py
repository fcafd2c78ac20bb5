"""On the CPU, scratch memory stays below the output, plus twice the input, plus 64 MiB."""

import subprocess
import sys

import pytest

# Prints the most memory that the call holds beside its output, and the bound on that.
MEASURE = """
import re, sys
import numpy as np, knotwork as kw

def in_use(field):
    return 1024 * int(re.search(field + r":\\s*(\\d+)", open("/proc/self/status").read())[1])

def job(n):
    grid = [np.linspace(0, 1, n) ** 1.1] * 3
    table, fields = np.ones((n,) * 3, "f"), np.ones((n // 2, n, n, 3), "f")
    few, many = (np.random.default_rng(0).random((k, 3), "f") for k in (99, n * n * 9))
    levels = np.ascontiguousarray(np.broadcast_to(np.arange(n, dtype="f"), table.shape))
    return eval(sys.argv[1], globals() | locals())

def fit(grid, values, method):
    return kw.Interpolator(grid, values, method=method), values

def ask(f, call, points):
    return lambda: getattr(f[0], call)(points), f[1], points

def refit(f):
    return lambda: f[0].with_values(f[1]).coefficients, f[1]

def train(f, points):
    import torch
    values, points = torch.from_numpy(f[1]).requires_grad_(), torch.from_numpy(points)
    step = lambda: torch.autograd.grad(f[0].with_values(values)(points).sum(), values)
    return step, values, points

def coarsen(values, **options):
    edges = np.arange(len(values) + 1.0)
    return lambda: kw.Regrid([edges] * 2, [edges[::3]] * 2, **options)(values), values

def invert(f, points):
    return lambda: f[0].solve(points[:, 0], (None, *points.T[1:])), f[1], points

def spread(plan, *shape):
    cotangent = np.ones(shape, "f")
    return lambda: plan.adjoint(cotangent), cotangent

job(24)[0]()
call, *inputs = job(352)
open("/proc/self/clear_refs", "w").write("5")  # forgets the peak so far
before = in_use("VmRSS")
results = call()
peak = in_use("VmHWM") - before
output = sum(x.nbytes for x in (results if type(results) is tuple else [results]))
print(peak - output, output + 2 * sum(x.nbytes for x in inputs) + 2**26)
"""


@pytest.mark.parametrize(
    "job",
    [
        "refit(fit(grid, table, 'cubic'))",
        "ask(fit([grid[0][::2], *grid[1:]], fields, 'cubic'), '__call__', many)",
        "ask(fit(grid, table, 'cubic'), 'hessian', many)",
        "ask(fit(grid, table, 'pchip'), 'value_and_gradient', many)",
        "train(fit(grid, table, 'linear'), few)",
        "train(fit(grid, table, 'cubic'), few)",
        "lambda: kw.interp_along(levels[0, 0, ::2], levels, table, axis=2), levels, table",
        "coarsen(table, skipna=True)",
        "invert(fit(grid, table, 'cubic'), many)",
        "spread(kw.Plan(grid, few), 99)",
        "spread(kw.Plan([grid[0][::-1], *grid[1:]], few, method='cubic'), 99)",
        "lambda: kw.resize(table[:25, :160], (n * 9 // 10, 512), axes=(1, 2), argmax=0),",
    ],
)
def test_a_large_table(job):
    printed = subprocess.check_output([sys.executable, "-c", MEASURE, job])
    scratch, bound = map(int, printed.split())
    assert scratch < bound
