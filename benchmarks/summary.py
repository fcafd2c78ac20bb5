"""Sums up a job, which may span rows, by its worst cell against the fastest peer there."""

import math
import re
from collections.abc import Iterator
from dataclasses import dataclass

from benchmarks.measure import Result
from benchmarks.records import Records, cells_of

OTHER_FLOORS = ("gpu/ppoly", "gpu/cubic-host", "gpu/sweep")
"""The rows whose floor is not set by the bandwidth of the GPU's memory."""

PEER_NAMES = {
    "a tenth, ten times": "linear growth",
    "computed first": "computing it first",
    "Uniform": "`Uniform`",
    "spline_filter": "`spline_filter`",
    "value_and_gradient": "`value_and_gradient`",
    "with_values": "`with_values`",
    "np.interp in @njit": "`np.interp` in `@njit`",
    "interp": "`interp`",
    "the fastest": "the fastest of each",
    "unplanned": "unplanned calls",
}


@dataclass(frozen=True)
class Cells:
    """The cells of a row whose group and name start with these regular expressions."""

    row: str
    """With no device, as in "plan", it stands for the row of each."""
    group: str = ""
    cell: str = ""

    def among(self, records: Records) -> Iterator[tuple[str, Result]]:
        for row in (row for row in records if self.row in (row, row.split("/")[1])):
            for cell in cells_of(records[row]):
                if re.match(self.group, cell.group) and re.match(self.cell, cell.cell):
                    yield row, cell


class Job:
    """Work in a reader's words. One with a headline is also in the README and in the plot."""

    def __init__(self, label: str, *sources: Cells, headline: str = "") -> None:
        self.label, self.sources, self.headline = label, sources, headline

    def cells(self, records: Records, device: str = "") -> list[tuple[str, Result]]:
        found = (pair for source in self.sources for pair in source.among(records))
        return [(row, cell) for row, cell in found if row.startswith(device)]

    def worst(self, records: Records, device: str) -> Result | None:
        raced = (cell for _, cell in self.cells(records, device) if cell.peers)
        return min(raced, key=lambda cell: cell.speed_up, default=None)

    def share(self, records: Records) -> float | None:
        """Return the least share of the limit that the GPU's memory sets."""
        cells = (c for row, c in self.cells(records, "gpu") if not row.startswith(OTHER_FLOORS))
        return min((cell.share for cell in cells if cell.floor), default=None)


def lead(cell: Result) -> str:
    """Return the likes of "2.6x SciPy". It rounds down, so that a loss never reads as level."""
    places = 0 if cell.speed_up >= 10 else 1 if cell.speed_up >= 1 else 2
    ratio = math.floor(cell.speed_up * 10**places) / 10**places
    peer = PEER_NAMES.get(cell.peer) or re.split(r", | \(", cell.peer)[0]
    return f"{ratio:.{places}f}x {peer}"
