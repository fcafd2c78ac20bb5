"""The pages that are generated from benchmarks/results.json say what it holds."""

from dataclasses import asdict
from importlib import import_module

import pytest
import test_docs

ROOT = test_docs.ROOT


@pytest.fixture
def benchmarks(monkeypatch):
    monkeypatch.syspath_prepend(ROOT)
    import_module("benchmarks.report")
    return import_module("benchmarks")


def test_the_generated_pages_are_current(benchmarks):
    for path, text in benchmarks.report.pages(benchmarks.records.load()).items():
        assert path.read_text("utf-8") == text, "run python -m benchmarks --write"


def test_the_links_of_the_scoreboard_lead_somewhere():
    test_docs.test_links_lead_somewhere(ROOT / "benchmarks" / "README.md")


def test_no_job_loses_a_peer_to_a_renamed_group(benchmarks):
    records = benchmarks.records.load()
    recorded = {*records, *(row.split("/")[1] for row in records)}
    for source in (source for job in benchmarks.jobs.JOBS for source in job.sources):
        assert source.row not in recorded or any(source.among(records)), source


@pytest.mark.parametrize(
    ("compiled", "expected"),
    [(None, "20x CuPy"), (900, "20x CuPy"), (55, "5.5x jax.jit"), (9.999, "0.99x jax.jit")],
)
def test_a_job_names_its_strongest_peer_in_any_row(benchmarks, compiled, expected):
    def record(group, peers):
        return {"results": [asdict(benchmarks.measure.Result(group, "", 10, peers, 1))]}

    records = {"gpu/table-2d": record("Interpolator", {"CuPy": 200})}
    if compiled:
        records["gpu/compilers"] = record("2-d linear table", {"jax.jit": compiled})
    table = benchmarks.report.table(benchmarks.jobs.TABLES, records, cpu="CPU")
    assert table.splitlines()[2:] == [f"| A linear table on 2 uneven axes | {expected} |"]


@pytest.mark.parametrize(("time", "shown"), [(125, "**80%**"), (250, "**40%**")])
def test_a_floor_is_shown_as_a_share_beside_its_version(benchmarks, time, shown):
    cell = benchmarks.measure.Result("copy", "", time, {}, None, floor=100, limit=2)
    record = {"machine": "A GPU", "version": "9.9.9", "results": [asdict(cell)]}
    table = benchmarks.scoreboard.table({"gpu/copy": record})
    assert f"{shown} of the limit | 50%" in table
    assert ("short" in table) == (time > 200)
    assert table.endswith("1. A GPU; knotwork 9.9.9")
