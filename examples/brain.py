"""Bends a brain scan by a known warp, and recovers that warp by gradient descent.

The scan is Colin27 (Holmes and others, 1998), from Debian's package mricron-data.
"""

import time

import nibabel
import torch
from matplotlib.figure import Figure
from torch import Tensor
from tqdm import tqdm

import knotwork as kw
from knotwork.scipy import ndimage

DATA = "/usr/share/mricron/templates/ch2.nii.gz"
PICTURE = "brain.png"
CONTROL_POINTS = (6, 7, 6)
# Blurred scans pull from further away. Each stage has its shrink, its steps and their size in mm.
STAGES = [(6, 100, 0.6), (3, 80, 0.3), (2, 30, 0.05)]


def displacement(control: Tensor, shape: torch.Size) -> Tensor:
    """Return the cubic spline through the control points, in mm at every voxel."""
    return kw.resize(control, shape, axes=(1, 2, 3), method="spline", edge="mirror")


def warped(coefficients: Tensor, control: Tensor, voxel: Tensor) -> Tensor:
    shape = coefficients.shape
    indices = torch.stack(torch.meshgrid(*map(torch.arange, shape), indexing="ij"))
    points = indices + displacement(control, shape) / voxel.reshape(3, 1, 1, 1)
    return ndimage.map_coordinates(coefficients, points, mode="mirror", prefilter=False)


def register(scan: Tensor, target: Tensor) -> Tensor:
    """Return the control points of the warp that takes ``scan`` to ``target``."""
    control = torch.zeros(3, *CONTROL_POINTS, requires_grad=True)
    with tqdm(total=sum(steps for _, steps, _ in STAGES), unit="step") as progress:
        for shrink, steps, rate in STAGES:
            size = [length // shrink for length in scan.shape]
            voxel = torch.tensor(scan.shape) / torch.tensor(size)
            coefficients = ndimage.spline_filter(kw.resize(scan, size), output=torch.float32)
            wanted = kw.resize(target, size)
            optimizer = torch.optim.Adam([control], rate)
            for _ in range(steps):
                optimizer.zero_grad()
                loss = (warped(coefficients, control, voxel) - wanted).square().mean()
                loss.backward()
                optimizer.step()
                progress.set_postfix(rms=f"{loss.item() ** 0.5:.2f}", refresh=False)
                progress.update()
    return control.detach()


def draw(target: Tensor, before: Tensor, after: Tensor) -> None:
    figure = Figure(figsize=(10, 4.2), layout="constrained")
    panels = figure.subplots(1, 3)
    middle = target.shape[2] // 2
    panels[0].imshow(target[..., middle].T, "gray", origin="lower")
    for axes, scan in zip(panels[1:], (before, after), strict=True):
        difference = (scan - target)[..., middle].T
        image = axes.imshow(difference, "RdBu_r", origin="lower", vmin=-80, vmax=80)
    for axes, title in zip(panels, ("The bent scan", "Before", "After"), strict=True):
        axes.set(title=title, xticks=[], yticks=[])
    figure.colorbar(image, ax=panels, label="Difference in intensity", shrink=0.8)
    figure.savefig(PICTURE, dpi=90)


def main() -> float:
    """Return the error that is left, in mm."""
    scan = torch.from_numpy(nibabel.load(DATA).get_fdata(dtype="float32"))  # of 1 mm voxels
    coefficients, voxel = ndimage.spline_filter(scan, output=torch.float32), torch.ones(3)
    truth = 3 * torch.randn(3, *CONTROL_POINTS, generator=torch.Generator().manual_seed(0))
    target = warped(coefficients, truth, voxel)

    start = time.perf_counter()
    found = register(scan, target)
    print(f"Registered {'x'.join(map(str, scan.shape))} in {time.perf_counter() - start:.0f} s.")

    head = target > 20
    before, after = (
        displacement(control - truth, scan.shape).square().sum(0)[head].mean().sqrt().item()
        for control in (torch.zeros_like(truth), found)
    )
    print(f"Within the head, the RMS displacement error fell from {before:.2f} to {after:.2f} mm.")
    draw(target, scan, warped(coefficients, found, voxel))
    print(f"Saved {PICTURE}")
    return after


if __name__ == "__main__":
    main()
