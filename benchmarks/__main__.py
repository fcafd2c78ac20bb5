"""Runs benchmark rows beside their peers, checking each result before timing it."""

import argparse
import json
import os
import re
import sys
from dataclasses import asdict
from functools import partial
from importlib.metadata import version
from pathlib import Path

import knotwork as kw
from benchmarks import cubic, one_point, ppoly, report
from knotwork import _core

ROWS = {
    "gpu/ppoly": ppoly.on_gpu,
    "gpu/cubic-box": partial(cubic.on_gpu, lowest=0.5, bar=2),
    "gpu/cubic-host": cubic.from_host,
    "gpu/cubic-all": partial(cubic.on_gpu, lowest=0, bar=3.5),
    "cpu/ppoly": ppoly.on_cpu,
    "cpu/cubic-box": cubic.box_on_cpu,
    "cpu/one-point": one_point.on_cpu,
    "cpu/threads": cubic.threads_on_cpu,
}
RECORDS = Path(__file__).with_name("results.json")
PAGE = Path(__file__).parents[1] / "docs" / "performance.md"


def machine(row: str) -> str:
    facts = dict(_core.configuration())
    processor = re.findall(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text()) or ["CPU"]
    host = f"{processor[0]}, {len(os.sched_getaffinity(0))} cores, {facts['SIMD target']}"
    if row.startswith("gpu"):
        import cupy

        return f"{facts['cuda:0']}; {host}; CuPy {cupy.__version__}"
    return f"{host}; SciPy {version('scipy')}, Numba {version('numba')}"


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
        measured[row] = {"machine": machine(row), "results": [asdict(r) for r in ROWS[row]()]}
    print(report.table(measured))

    if arguments.write:
        records = json.loads(RECORDS.read_text()) | measured
        records = {row: records[row] for row in ROWS if row in records}
        RECORDS.write_text(json.dumps(records) + "\n")
        report.write(records, PAGE)
    return 0 if all(line.is_met for line in report.lines(measured)) else 1


if __name__ == "__main__":
    sys.exit(main())
