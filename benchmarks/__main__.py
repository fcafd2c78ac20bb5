"""Runs benchmark rows beside their peers, checking each result before timing it."""

import argparse
import os
import re
import sys
from dataclasses import asdict
from functools import partial
from pathlib import Path

import knotwork as kw
from benchmarks import (
    columns,
    compiled,
    compilers,
    crops,
    cubic,
    fields,
    frames,
    frameworks,
    growth,
    inverses,
    labels,
    long_cubic,
    loops,
    ocean,
    one_point,
    plans,
    ppoly,
    records,
    refits,
    regrids,
    report,
    resize_awkward,
    resize_cpu,
    resize_gpu,
    routines,
    scoreboard,
    slices,
    smoothing,
    sweep_images,
    sweep_points,
    tables,
    training,
    warps,
)
from knotwork import _core

ROWS = {
    "gpu/ppoly": ppoly.on_gpu,
    "gpu/cubic-box": partial(cubic.on_gpu, lowest=0.5, bar=2),
    "gpu/cubic-host": cubic.from_host,
    "gpu/cubic-all": partial(cubic.on_gpu, lowest=0, bar=3.5),
    "gpu/cubic-big": cubic.big_on_gpu,
    "gpu/table-2d": partial(tables.on_gpu, tables.TWO_D, 10**7, bar=15),
    "gpu/table-4d": partial(tables.on_gpu, tables.FOUR_D, 10**7, bar=15),
    "gpu/table-6d": partial(tables.on_gpu, tables.SIX_D, 10**6, bar=30),
    "gpu/fields": partial(fields.on_device, "cupy"),
    "gpu/cubic-4d": fields.four_axes_on_gpu,
    "gpu/fit": refits.refits,
    "gpu/new": refits.new_tables,
    "gpu/columns": columns.on_gpu,
    "gpu/regrid": regrids.on_gpu,
    "gpu/solve": partial(inverses.on_device, "cupy", 10**7),
    "gpu/scattered-fit": smoothing.scattered_on_gpu,
    "gpu/gridded-fit": partial(smoothing.gridded, "cupy"),
    "gpu/names": smoothing.names_on_gpu,
    "gpu/loops": loops.on_gpu,
    "gpu/training": partial(training.on_device, "cuda"),
    "gpu/table-growth": partial(growth.of_tables, "cupy", 10**6),
    "gpu/plan": partial(plans.on_device, "cupy", 10**6),
    "gpu/long-cubic": long_cubic.on_gpu,
    "gpu/prefilter": warps.prefilter,
    "gpu/affine": warps.affine_on_gpu,
    "gpu/frames": frames.on_gpu,
    "gpu/augment": frames.augment,
    "gpu/patch": partial(crops.patches, "cuda"),
    "gpu/crops": crops.on_gpu,
    "gpu/labels": partial(labels.maps, "cuda"),
    "gpu/argmax": partial(labels.scores, "cuda"),
    "gpu/warp": partial(warps.grid_sample_on_gpu, backward=False),
    "gpu/warp-back": partial(warps.grid_sample_on_gpu, backward=True),
    "gpu/other-warps": partial(warps.others, "cuda"),
    "gpu/up-2d": partial(resize_gpu.up_2d, backward=False),
    "gpu/up-2d-back": partial(resize_gpu.up_2d, backward=True),
    "gpu/down-2d": resize_gpu.down_2d,
    "gpu/features": resize_gpu.features,
    "gpu/features-half": resize_gpu.features_half,
    "gpu/up-3d": resize_gpu.up_3d,
    "gpu/cubek": resize_gpu.cubek,
    "gpu/bytes": resize_gpu.in_bytes,
    "gpu/awkward": partial(resize_awkward.on_device, "cuda"),
    "gpu/compilers": compilers.on_gpu,
    "gpu/jax": partial(frameworks.jax_tables, "cuda"),
    "gpu/compiled": partial(frameworks.compiled, "cuda"),
    "gpu/slice": slices.plain,
    "gpu/crop": slices.crop,
    "gpu/strided": slices.strided,
    "gpu/piecewise": routines.piecewise,
    "gpu/polyval": routines.polyval,
    "gpu/sum": routines.sums,
    "gpu/sort": routines.sort,
    "gpu/trim": routines.trim,
    "gpu/sweep-tables": partial(sweep_points.tables, "cuda"),
    "gpu/sweep-curves": partial(sweep_points.curves, "cuda"),
    "gpu/sweep-splats": partial(sweep_points.splats, "cuda"),
    "gpu/sweep-resizes": partial(sweep_images.resizes, "cuda"),
    "gpu/sweep-warps": partial(sweep_images.warps, "cuda"),
    "gpu/sweep-reductions": routines.reductions,
    "cpu/ppoly": ppoly.on_cpu,
    "cpu/cubic-box": cubic.box_on_cpu,
    "cpu/table": tables.on_cpu,
    "cpu/fit": tables.fit_on_cpu,
    "cpu/fields": partial(fields.on_device, "numpy"),
    "cpu/columns": columns.on_cpu,
    "cpu/solve": partial(inverses.on_device, "numpy", 500_000),
    "cpu/scattered-fit": smoothing.scattered_on_cpu,
    "cpu/gridded-fit": partial(smoothing.gridded, "numpy"),
    "cpu/names": smoothing.names_on_cpu,
    "cpu/loops": loops.on_cpu,
    "cpu/hint": loops.along_a_path,
    "cpu/training": partial(training.on_device, "cpu"),
    "cpu/table-growth": partial(growth.of_tables, "numpy", 5 * 10**5),
    "cpu/plan": partial(plans.on_device, "numpy", 250_000),
    "cpu/ocean": ocean.on_cpu,
    "cpu/regrid": regrids.on_cpu,
    "cpu/long-cubic": long_cubic.on_cpu,
    "cpu/one-point": one_point.on_cpu,
    "cpu/njit": compiled.on_cpu,
    "cpu/warp": warps.affine_on_cpu,
    "cpu/frames": frames.on_cpu,
    "cpu/patch": partial(crops.patches, "cpu"),
    "cpu/labels": partial(labels.maps, "cpu"),
    "cpu/argmax": partial(labels.scores, "cpu"),
    "cpu/other-warps": partial(warps.others, "cpu"),
    "cpu/resize": resize_cpu.on_cpu,
    "cpu/awkward": partial(resize_awkward.on_device, "cpu"),
    "cpu/jax": partial(frameworks.jax_tables, "cpu"),
    "cpu/compiled": partial(frameworks.compiled, "cpu"),
    "cpu/slices": slices.on_cpu,
    "cpu/routines": routines.on_cpu,
    "cpu/sweep-tables": partial(sweep_points.tables, "cpu"),
    "cpu/sweep-curves": partial(sweep_points.curves, "cpu"),
    "cpu/sweep-splats": partial(sweep_points.splats, "cpu"),
    "cpu/sweep-resizes": partial(sweep_images.resizes, "cpu"),
    "cpu/sweep-warps": partial(sweep_images.warps, "cpu"),
    "cpu/growth": growth.on_cpu,
    "cpu/threads": cubic.threads_on_cpu,
}


def machine(row: str) -> str:
    facts = dict(_core.configuration())
    processor = re.findall(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text()) or ["CPU"]
    cores = len(os.sched_getaffinity(0))
    host = f"{processor[0]}, {cores} core{'s' * (cores > 1)}, {facts['SIMD target']}"
    return f"{facts['cuda:0']}; {host}" if row.startswith("gpu") else host


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument("rows", nargs="*", help=f"cpu, gpu, or any of {', '.join(ROWS)}")
    parser.add_argument("--write", action="store_true", help="update the records and the docs")
    arguments = parser.parse_args()
    wanted = set(arguments.rows)
    if unknown := wanted - {*ROWS, "cpu", "gpu"}:
        parser.error(f"no such rows: {', '.join(sorted(unknown))}")
    if not wanted and not arguments.write:
        parser.error("name some rows")

    kw.set_num_threads(1)
    measured = {}
    for row in (row for row in ROWS if wanted & {row, row.split("/")[0]}):
        print(f"running {row}", file=sys.stderr)
        results = [asdict(result) for result in ROWS[row]()]
        measured[row] = {"machine": machine(row), "version": kw.__version__, "results": results}
    if measured:
        print(scoreboard.table(measured))

    if arguments.write:
        known = records.load() | measured
        known = {row: known[row] for row in ROWS if row in known}
        records.save(known)
        report.write(known)
    return 0 if all(line.is_met for line in scoreboard.lines(measured)) else 1


if __name__ == "__main__":
    sys.exit(main())
