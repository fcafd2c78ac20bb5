"""The table of every group of cells, with its times and its bar."""

import statistics
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass

from benchmarks.measure import Result
from benchmarks.records import Records, cells_of


@dataclass(frozen=True)
class Line:
    """A group of cells. It is judged by its worst."""

    row: str
    cells: list[Result]

    @property
    def worst(self) -> Result:
        return min(self.cells, key=lambda cell: cell.margin)

    @property
    def is_met(self) -> bool:
        return self.worst.margin >= 1


def lines(records: Records) -> Iterator[Line]:
    for row, record in records.items():
        groups = defaultdict(list)
        for cell in cells_of(record):
            groups[cell.group].append(cell)
        yield from (Line(row, cells) for cells in groups.values())


def number(value: float | None) -> str:
    return "" if value is None else f"{value:,.0f}" if value >= 100 else f"{value:.3g}"


def result_and_bar(line: Line) -> tuple[str, str]:
    worst, median = line.worst, statistics.median(cell.ratio for cell in line.cells)
    if worst.limit:
        result, middle = f"**{worst.ratio:.0%}** of the limit", f"{median:.0%}"
        bar = f"{worst.least_ratio:.0%}"
    else:
        result, middle = f"**{worst.ratio:.2f}x**", f"{number(median)}x"
        bar = f"{worst.least_ratio:.3g}x"
    return (
        result + (f" (median {middle})" if len(line.cells) > 1 else ""),
        bar + ("" if line.is_met else ", **short**"),
    )


def table(records: Records) -> str:
    origins = {row: f"{r['machine']}; knotwork {r['version']}" for row, r in records.items()}
    numbers = {name: i for i, name in enumerate(dict.fromkeys(origins.values()), 1)}
    text = [
        "| Row | Case | knotwork, µs | Peers, µs | Floor, µs | Result | Bar | Machine |",
        "|---|---|--:|---|--:|--:|--:|---|",
    ]
    for line in lines(records):
        worst = line.worst
        case = worst.group + (f" (worst of {len(line.cells)})" if len(line.cells) > 1 else "")
        peers = "; ".join(f"{name}: {number(time)}" for name, time in worst.peers.items())
        times = number(worst.ours), peers, number(worst.floor)
        fields = line.row, case, *times, *result_and_bar(line)
        text.append(f"| {' | '.join(fields)} | {numbers[origins[line.row]]} |")
    return "\n".join([*text, "", *(f"{i}. {name}" for name, i in numbers.items())])
