"""Draws the headline jobs."""

from pathlib import Path

from benchmarks.jobs import HEADLINES
from benchmarks.records import Records
from benchmarks.summary import lead

PANELS = {"gpu": "GPU", "cpu": "One CPU thread"}


def draw(records: Records, path: Path) -> None:
    from matplotlib.figure import Figure

    figure = Figure(figsize=(10, 3.8), layout="constrained")
    for axes, (device, title) in zip(figure.subplots(1, 2), PANELS.items(), strict=True):
        worst = {job.headline: cell for job in HEADLINES if (cell := job.worst(records, device))}
        ratios = [cell.speed_up for cell in worst.values()]
        # Bars start at 1x, so that a loss points the other way.
        axes.barh(list(worst), [ratio - 1 for ratio in ratios], left=1)
        for place, cell in enumerate(worst.values()):
            axes.text(1.06 * max(cell.speed_up, 1), place, lead(cell), va="center")
        axes.axvline(1, color="black", linewidth=0.8)
        axes.set(title=title, xscale="log", xlabel="speed-up over the fastest peer")
        axes.set_xlim(0.8 * min(1, *ratios), 5 * max(20, *ratios))
        axes.set_xticks([1, 3, 10, 30, 100], ["1x", "3x", "10x", "30x", "100x"])
        axes.invert_yaxis()
        axes.spines[["top", "right"]].set_visible(False)
    figure.savefig(path, dpi=100)
