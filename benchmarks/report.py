"""Turns recorded results into the table and the plot of docs/performance.md."""

import re
import statistics
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from benchmarks.measure import Result

HEADLINES = {
    "H200": {
        "NdPPoly": ("gpu/ppoly", ""),
        "2-d linear table": ("gpu/table-2d", ""),
        "6-d linear table": ("gpu/table-6d", ""),
        "3-d cubic spline": ("gpu/cubic-all", ""),
        "affine_transform": ("gpu/affine", ""),
        "grid_sample": ("gpu/warp", ""),
        "1080p to 4K": ("gpu/up-2d", ""),
        "its backward": ("gpu/up-2d-back", ""),
    },
    "One CPU thread": {
        "NdPPoly": ("cpu/ppoly", "500,000 points inside"),
        "2-d linear table": ("cpu/table", "2-d"),
        "4-d linear table": ("cpu/table", "4-d"),
        "3-d cubic spline": ("cpu/cubic-box", ""),
        "its fit": ("cpu/fit", ""),
        "affine_transform": ("cpu/warp", ""),
        "xarray regridding": ("cpu/ocean", "regrid"),
        "resizing 1080p, mean": ("cpu/resize", "geometric mean"),
    },
}
"""The plot's panels. Each label has a row, and the start of the names of its groups."""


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


def cells_of(record: dict[str, Any]) -> list[Result]:
    return [Result(**fields) for fields in record["results"]]


def lines(records: dict[str, Any]) -> Iterator[Line]:
    for row, record in records.items():
        groups = defaultdict(list)
        for cell in cells_of(record):
            groups[cell.group].append(cell)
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
        bar = f"{worst.limit or worst.bar:.3g}{unit}" + ("" if line.is_met else ", **short**")
        cells = [line.row, case, number(worst.ours), peers, number(worst.floor), ratio, bar]
        text.append(f"| {' | '.join(cells)} | {machines.index(line.machine) + 1} |")
    return "\n".join([*text, "", *(f"{i}. {name}" for i, name in enumerate(machines, 1))])


def plot(records: dict[str, Any], path: Path) -> None:
    """Draw the worst cell of each headline row, against the fastest peer there."""
    from matplotlib.figure import Figure

    figure = Figure(figsize=(10, 3.6), layout="constrained")
    for axes, (title, headlines) in zip(figure.subplots(1, 2), HEADLINES.items(), strict=True):
        worst = [
            min(
                (cell for cell in cells_of(records[row]) if cell.group.startswith(group)),
                key=lambda cell: cell.speed_up,
            )
            for row, group in headlines.values()
        ]
        bars = axes.barh(list(headlines), [cell.speed_up for cell in worst], log=True)
        labels = [f"{cell.speed_up:.1f}x {cell.peer.split(',')[0]}" for cell in worst]
        axes.bar_label(bars, labels, padding=3)
        axes.set(title=title, xlim=(1, 200), xlabel="speed-up over the fastest peer")
        axes.set_xticks([1, 3, 10, 30, 100], ["1x", "3x", "10x", "30x", "100x"])
        axes.invert_yaxis()
        axes.spines[["top", "right"]].set_visible(False)
    figure.savefig(path, dpi=100)


def write(records: dict[str, Any], page: Path) -> None:
    generated = re.compile(r"(?<=<!-- results -->\n).*(?=<!-- end of results -->)", re.DOTALL)
    text = generated.sub(lambda _: table(records) + "\n", page.read_text("utf-8"))
    page.write_text(text, "utf-8")
    plot(records, page.with_suffix(".png"))
