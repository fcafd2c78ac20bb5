"""Turns recorded results into the table and the plot of docs/performance.md."""

import re
import statistics
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from benchmarks.measure import Result


@dataclass(frozen=True)
class Line:
    """A group of cells. It is judged by its worst."""

    row: str
    machine: str
    cells: list[Result]

    @property
    def worst(self) -> Result:
        return min(self.cells, key=lambda cell: cell.ratio)

    @property
    def is_met(self) -> bool:
        return self.worst.ratio >= self.worst.bar


def lines(records: dict[str, Any]) -> Iterator[Line]:
    for row, record in records.items():
        groups = defaultdict(list)
        for fields in record["results"]:
            groups[fields["group"]].append(Result(**fields))
        yield from (Line(row, record["machine"], cells) for cells in groups.values())


def number(value: float | None) -> str:
    return "" if value is None else f"{value:,.0f}" if value >= 100 else f"{value:.3g}"


def table(records: dict[str, Any]) -> str:
    machines = list(dict.fromkeys(record["machine"] for record in records.values()))
    text = [
        "| Row | Case | knotwork, µs | Peers, µs | Floor, µs | Speed-up | Bar | Machine |",
        "|---|---|--:|---|--:|--:|--:|---|",
    ]
    for line in lines(records):
        worst, case, ratio = line.worst, line.worst.group, f"**{line.worst.ratio:.2f}x**"
        if len(line.cells) > 1:
            case += f" (worst of {len(line.cells)})"
            ratio += f" (median {number(statistics.median(c.ratio for c in line.cells))}x)"
        peers = "; ".join(f"{name}: {number(time)}" for name, time in worst.peers.items())
        bar = f"{worst.bar:g}x" + ("" if line.is_met else ", **short**")
        cells = [line.row, case, number(worst.ours), peers, number(worst.floor), ratio, bar]
        text.append(f"| {' | '.join(cells)} | {machines.index(line.machine) + 1} |")
    return "\n".join([*text, "", *(f"{i}. {name}" for i, name in enumerate(machines, 1))])


def plot(records: dict[str, Any], path: Path) -> None:
    from matplotlib.figure import Figure

    shown = list(lines(records))[::-1]
    figure = Figure(figsize=(9, 1 + 0.27 * len(shown)), layout="constrained")
    axes = figure.subplots()
    labels = [f"{line.row}: {line.worst.group}" for line in shown]
    colours = ["tab:green" if line.row.startswith("gpu") else "tab:blue" for line in shown]
    bars = axes.barh(labels, [line.worst.ratio for line in shown], color=colours)
    axes.bar_label(bars, fmt="%.1fx", padding=3, fontsize=8)
    axes.scatter([line.worst.bar for line in shown], labels, marker="|", c="black", label="bar")
    axes.set(xscale="log", xlim=(0.9, 150), xlabel="speed-up over the fastest peer, worst cell")
    axes.tick_params(labelsize=8)
    axes.margins(y=0.01)
    axes.legend(loc="lower right")
    figure.savefig(path, dpi=110)


def write(records: dict[str, Any], page: Path) -> None:
    generated = re.compile(r"(?<=<!-- results -->\n).*(?=<!-- end of results -->)", re.DOTALL)
    text = generated.sub(lambda _: table(records) + "\n", page.read_text("utf-8"))
    page.write_text(text, "utf-8")
    plot(records, page.with_suffix(".png"))
