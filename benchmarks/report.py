"""Fills the generated parts of the README, the performance manual and the scoreboard."""

import re
from pathlib import Path

from benchmarks import plot, scoreboard
from benchmarks.jobs import HEADLINES, JOBS, SUBJECTS
from benchmarks.records import Records
from benchmarks.summary import Job, lead

ROOT = Path(__file__).parents[1]


def table(jobs: list[Job], records: Records, *, cpu: str, shares: bool = True) -> str:
    """Leave out the jobs that have no record, and then the columns that are empty."""
    jobs = [job for job in jobs if job.cells(records)]

    def leads(device: str) -> list[str]:
        return [lead(cell) if (cell := job.worst(records, device)) else "" for job in jobs]

    columns = {"Job": [job.label for job in jobs], "GPU": leads("gpu"), cpu: leads("cpu")}
    if shares:
        found = (job.share(records) for job in jobs)
        columns["Share of the GPU's memory limit"] = [f"{s:.0%}" if s else "" for s in found]
    columns = {title: fields for title, fields in columns.items() if any(fields)}
    header, *body = (
        f"| {' | '.join(r)} |" for r in (columns, *zip(*columns.values(), strict=True))
    )
    return "\n".join([header, "|---" * len(columns) + "|", *body])


def hardware(jobs: list[Job], records: Records) -> str:
    def names(device: str) -> str:
        rows = {row for job in jobs for row, _ in job.cells(records, device)}
        found = {records[row]["machine"].split(",")[0] for row in rows}
        return " or ".join(sorted({re.sub(r"\(R\)| Processor| \d+GB.*", "", n) for n in found}))

    return f"GPU: {names('gpu')}. CPU: {names('cpu')}."


def parts(records: Records) -> dict[str, dict[str, str]]:
    """Return the generated parts of each page, by the names in their markers."""
    one = "One CPU thread"
    headlines = table(HEADLINES, records, cpu=one, shares=False)
    subjects = {
        name: table(jobs, records, cpu="CPU" if name == "threads" else one)
        for name, jobs in SUBJECTS.items()
    }
    return {
        "README.md": {"headlines": f"{headlines}\n\n{hardware(HEADLINES, records)}"},
        "docs/performance.md": {"hardware": hardware(JOBS, records), **subjects},
        "benchmarks/README.md": {"scoreboard": scoreboard.table(records)},
    }


def pages(records: Records) -> dict[Path, str]:
    """Return the text that each page should have."""
    result = {}
    for name, generated in parts(records).items():
        text = (ROOT / name).read_text("utf-8")
        for part, body in generated.items():
            start, end = f"<!-- generated: {part} -->\n", f"<!-- end of {part} -->"
            before, rest = text.split(start)
            _, after = rest.split(end)
            text = f"{before}{start}{body}\n\n{end}{after}"
        result[ROOT / name] = text
    return result


def write(records: Records) -> None:
    for path, text in pages(records).items():
        path.write_text(text, "utf-8")
    plot.draw(records, ROOT / "docs" / "performance.png")
