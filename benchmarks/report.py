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
        return min(self.cells, key=lambda cell: cell.margin)

    @property
    def is_met(self) -> bool:
        return self.worst.margin >= 1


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
        "| Row | Case | knotwork, µs | Peers, µs | Floor, µs | Result | Bar | Machine |",
        "|---|---|--:|---|--:|--:|--:|---|",
    ]
    for line in lines(records):
        worst, unit = line.worst, "x floor" if line.worst.limit else "x"
        case, ratio = worst.group, f"**{worst.ratio:.2f}{unit}**"
        if len(line.cells) > 1:
            case += f" (worst of {len(line.cells)})"
            ratio += f" (median {number(statistics.median(c.ratio for c in line.cells))}x)"
        peers = "; ".join(f"{name}: {number(time)}" for name, time in worst.peers.items())
        bar = f"{worst.limit or worst.bar:g}{unit}" + ("" if line.is_met else ", **short**")
        cells = [line.row, case, number(worst.ours), peers, number(worst.floor), ratio, bar]
        text.append(f"| {' | '.join(cells)} | {machines.index(line.machine) + 1} |")
    return "\n".join([*text, "", *(f"{i}. {name}" for i, name in enumerate(machines, 1))])


def plot(records: dict[str, Any], path: Path) -> None:
    from matplotlib.figure import Figure

    everything = list(lines(records))[::-1]
    panels = {
        "speed-up over the fastest peer, worst cell": [x for x in everything if not x.worst.limit],
        "time over the memory floor, worst cell": [x for x in everything if x.worst.limit],
    }
    figure = Figure(figsize=(9, 1.5 + 0.22 * len(everything)), layout="constrained")
    heights = [len(shown) + 1 for shown in panels.values()]
    speed_ups, floors = figure.subplots(2, height_ratios=heights)
    for axes, (title, shown) in zip((speed_ups, floors), panels.items(), strict=True):
        labels = [f"{line.row}: {line.worst.group}" for line in shown]
        colours = ["tab:green" if line.row.startswith("gpu") else "tab:blue" for line in shown]
        bars = axes.barh(labels, [line.worst.ratio for line in shown], color=colours)
        inside = {"label_type": "center", "color": "white"} if axes is floors else {"padding": 9}
        axes.bar_label(bars, fmt="%.2fx", fontsize=8, **inside)
        targets = [line.worst.limit or line.worst.bar for line in shown]
        axes.scatter(targets, labels, marker="|", c="black", label="bar")
        axes.set_xlabel(title)
        axes.tick_params(labelsize=8)
        axes.margins(y=0.01)
    speed_ups.set(xscale="log", xlim=(0.5, 5000))
    speed_ups.legend(loc="lower right")
    figure.savefig(path, dpi=110)


def write(records: dict[str, Any], page: Path) -> None:
    generated = re.compile(r"(?<=<!-- results -->\n).*(?=<!-- end of results -->)", re.DOTALL)
    text = generated.sub(lambda _: table(records) + "\n", page.read_text("utf-8"))
    page.write_text(text, "utf-8")
    plot(records, page.with_suffix(".png"))
