"""Counts the float64 instructions that float32 calls execute for each point, with Nsight Compute.

Most GPUs run those at 1/64 of the float32 rate. Conversions to and from 64 bits count too.
"""

import re
import subprocess
import sys
from functools import partial

import numpy as np

import knotwork as kw
from benchmarks.measure import Contender

SHAPE = 128, 128, 128
POINTS = 128**3
METRIC = "sass__thread_inst_executed_true_per_opcode_with_modifier_all"
SLOW_OPCODE = re.compile(
    r"\b(?:D(?:ADD|MUL|FMA|SETP|MNMX)[\w.]*|(?:[FI]2[FI]|FRND|MUFU)[\w.]*64[\w.]*): ([\d,]+)"
)


def jobs() -> dict[str, Contender]:
    import cupy
    import torch

    import knotwork.torch
    from knotwork.scipy import ndimage

    rng = cupy.random.default_rng(0)
    values, points = rng.random(SHAPE, "float32"), rng.random((POINTS, 3), "float32")
    uniform = [kw.Uniform(0, 1, n) for n in SHAPE]
    uneven = [np.linspace(0.5, 1.5, n) ** 2 / 2 - 0.125 for n in SHAPE]
    tables = {
        f"{method}, {name} axes": kw.Interpolator(grid, values, method=method)
        for name, grid in {"uniform": uniform, "uneven": uneven}.items()
        for method in ("nearest", "linear", "cubic")
    }
    cubic, matrix = tables["cubic, uniform axes"], np.eye(3) + 0.1 * np.tri(3, k=-1)
    volume, grid = torch.as_tensor(values)[None, None], torch.as_tensor(2 * points - 1)
    trained = torch.rand(SHAPE, device="cuda", requires_grad=True)
    results = kw.Interpolator(uniform, trained)(torch.as_tensor(points))
    return {
        **{name: partial(f, points) for name, f in tables.items()},
        "cubic with its gradient": partial(cubic.value_and_gradient, points),
        "PCHIP": partial(kw.Interpolator(uniform, values, method="pchip"), points),
        "linear, gradient in the values": partial(results.backward, results.detach()),
        "cubic fit": partial(cubic.with_values, values),
        "spline_filter": partial(ndimage.spline_filter, values, output="float32"),
        "grid_sample": partial(
            knotwork.torch.grid_sample, volume, grid.view(1, *SHAPE, 3), align_corners=False
        ),
        "map_coordinates, linear": partial(
            ndimage.map_coordinates, values, 127 * points.T.copy(), order=1
        ),
        "affine_transform, linear": partial(ndimage.affine_transform, values, matrix, order=1),
        "affine_transform, cubic": partial(ndimage.affine_transform, values, matrix),
    }


def run_jobs() -> None:
    import cupy

    # The profiler's report has no other trace of where a job ends.
    marker = cupy.RawKernel('extern "C" __global__ void end_of_job() {}', "end_of_job")
    marker.compile()
    for name, job in jobs().items():
        print(f"job: {name}", flush=True)
        cupy.cuda.profiler.start()
        job()
        marker((1,), (1,), ())
        cupy.cuda.Device().synchronize()
        cupy.cuda.profiler.stop()


def main() -> None:
    options = "--profile-from-start off --clock-control none --print-metric-instances details"
    jobs = sys.executable, "-m", __spec__.name, "run"
    command = ["ncu", *options.split(), "--metrics", METRIC, *jobs]
    report = subprocess.check_output(command, text=True)
    sections = report.split("  end_of_job")
    for name, section in zip(re.findall("job: (.*)", report), sections, strict=False):
        counts = SLOW_OPCODE.findall(" ".join(section.split()))
        print(f"| {name} | {sum(int(n.replace(',', '')) for n in counts) / POINTS:.1f} |")


if __name__ == "__main__":
    run_jobs() if sys.argv[1:] == ["run"] else main()
