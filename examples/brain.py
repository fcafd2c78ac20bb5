"""Bends a brain scan by a known warp, recovers that by gradient descent, and moves an atlas by it.

The scan is Colin27 (Holmes and others, 1998), and the atlas is AAL (Tzourio-Mazoyer and others,
2002), which lies on the same voxels. Both are from Debian's package mricron-data.
"""

import time
from typing import NamedTuple

import nibabel
import torch
from matplotlib.figure import Figure
from torch import Tensor
from tqdm import tqdm

import knotwork as kw

DATA = "/usr/share/mricron/templates/ch2.nii.gz"
ATLAS = "/usr/share/mricron/templates/aal.nii.gz"
PICTURE = "brain.png"
CONTROL_POINTS = (6, 7, 6)
# Blurred scans pull from further away. Each stage has its shrink, its steps and their size in mm.
STAGES = [(6, 100, 0.6), (3, 80, 0.3), (2, 30, 0.05)]


class Fit(NamedTuple):
    """How near a warp is to the true one."""

    error: float
    """The RMS error of its displacement within the head, in mm."""
    dice: Tensor
    """For each region of the atlas."""


def displacement(control: Tensor, shape: torch.Size) -> Tensor:
    """Return the cubic spline through the control points, with a vector for every voxel."""
    planes = kw.resize(control, shape, axes=(1, 2, 3), method="spline", edge="mirror")
    return planes.movedim(0, -1)


def warped(scan: Tensor, field: Tensor) -> Tensor:
    return kw.warp(scan, displacement=field, method="spline", edge="mirror")


def dice(found: Tensor, wanted: Tensor) -> Tensor:
    """Return Dice's overlap for each region. Label 0 is the background."""
    count = int(wanted.max()) + 1
    shared, ours, theirs = (
        labels.flatten().bincount(minlength=count)[1:count]
        for labels in (found[found == wanted], found, wanted)
    )
    return 2 * shared / (ours + theirs)


def register(scan: Tensor, target: Tensor) -> Tensor:
    """Return the control points, in mm, of the warp that takes ``scan`` to ``target``."""
    control = torch.zeros(3, *CONTROL_POINTS, requires_grad=True)
    with tqdm(total=sum(steps for _, steps, _ in STAGES), unit="step") as progress:
        for shrink, steps, rate in STAGES:
            size = [length // shrink for length in scan.shape]
            voxel = torch.tensor(scan.shape) / torch.tensor(size)
            small, wanted = kw.resize(scan, size), kw.resize(target, size)
            optimizer = torch.optim.Adam([control], rate)
            for _ in range(steps):
                optimizer.zero_grad()
                field = displacement(control / voxel.reshape(3, 1, 1, 1), small.shape)
                loss = (warped(small, field) - wanted).square().mean()
                loss.backward()
                optimizer.step()
                progress.set_postfix(rms=f"{loss.item() ** 0.5:.2f}", refresh=False)
                progress.update()
    return control.detach()


def draw(target: Tensor, atlas: Tensor, before: Tensor, after: Tensor) -> None:
    figure = Figure(figsize=(10, 4.2), layout="constrained")
    panels = figure.subplots(1, 3)
    middle = target.shape[2] // 2
    panels[0].imshow(target[..., middle].T, "gray", origin="lower")
    regions = atlas[..., middle].T.float()
    panels[0].imshow(
        regions.where(regions > 0, torch.nan) % 20,
        "tab20",
        alpha=0.45,
        origin="lower",
        interpolation="nearest",
    )
    for axes, scan in zip(panels[1:], (before, after), strict=True):
        difference = (scan - target)[..., middle].T
        image = axes.imshow(difference, "RdBu_r", origin="lower", vmin=-80, vmax=80)
    for axes, title in zip(panels, ("Bent scan, moved atlas", "Before", "After"), strict=True):
        axes.set(title=title, xticks=[], yticks=[])
    figure.colorbar(image, ax=panels, label="Difference in intensity", shrink=0.8)
    figure.savefig(PICTURE, dpi=90)


def main() -> tuple[Fit, Fit]:
    """Return the fit before and after registration."""
    scan = torch.from_numpy(nibabel.load(DATA).get_fdata(dtype="float32"))  # of 1 mm voxels
    atlas = torch.from_numpy(nibabel.load(ATLAS).dataobj[...].copy())
    bend = 3 * torch.randn(3, *CONTROL_POINTS, generator=torch.Generator().manual_seed(0))
    truth = displacement(bend, scan.shape)
    target, true_atlas = warped(scan, truth), kw.warp(atlas, displacement=truth, labels=True)

    start = time.perf_counter()
    found = displacement(register(scan, target), scan.shape)
    print(f"Registered {'x'.join(map(str, scan.shape))} in {time.perf_counter() - start:.0f} s.")
    moved_atlas = kw.warp(atlas, displacement=found, labels=True)

    head = target > 20
    before, after = (
        Fit(error.square().sum(-1)[head].mean().sqrt().item(), dice(labels, true_atlas))
        for error, labels in ((truth, atlas), (found - truth, moved_atlas))
    )
    print(
        f"Within the head, the RMS displacement error fell from {before.error:.2f} "
        f"to {after.error:.2f} mm.\n"
        f"Over {len(after.dice)} regions, the mean Dice rose from {before.dice.mean():.3f} "
        f"to {after.dice.mean():.3f}, and the least from {before.dice.min():.3f} "
        f"to {after.dice.min():.3f}."
    )
    draw(target, moved_atlas, scan, warped(scan, found))
    print(f"Saved {PICTURE}")
    return before, after


if __name__ == "__main__":
    main()
