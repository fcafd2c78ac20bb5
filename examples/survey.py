"""Rebuilds real terrain from a noisy scatter of its points, with a hole in it."""

import time

import numpy as np
from matplotlib.cbook import get_sample_data
from matplotlib.figure import Figure

import knotwork as kw

SHARE_SURVEYED = 0.2
NOISE = 20.0
HOLE_CENTRE, HOLE_RADIUS = (170, 290), 25
PICTURE = "survey.png"


def draw(points: np.ndarray, heights: np.ndarray, rebuilt: np.ndarray, errors: np.ndarray) -> None:
    figure = Figure(figsize=(13, 3.7), layout="constrained")
    survey, surface, misfit = figure.subplots(1, 3, sharex=True, sharey=True)
    colours = {"cmap": "terrain", "vmin": 200, "vmax": 1100}
    survey.scatter(points[:, 1], points[:, 0], 1.5, heights, linewidths=0, **colours)
    survey.set(title="The survey", aspect=1)
    figure.colorbar(surface.imshow(rebuilt, **colours))
    surface.set_title("The fit, m")
    figure.colorbar(misfit.imshow(errors, cmap="RdBu_r", vmin=-80, vmax=80))
    misfit.set_title("Its error, m")
    figure.savefig(PICTURE, dpi=80)


def main() -> None:
    # The Jacksboro fault, from matplotlib. Coordinates are rows and columns.
    terrain = get_sample_data("jacksboro_fault_dem.npz")["elevation"].astype(float)
    everywhere = np.stack(np.indices(terrain.shape), axis=-1)
    in_hole = np.linalg.norm(everywhere - HOLE_CENTRE, axis=-1) < HOLE_RADIUS

    rng = np.random.default_rng(0)
    is_surveyed = (rng.random(terrain.shape) < SHARE_SURVEYED) & ~in_hole
    points = everywhere[is_surveyed]
    heights = terrain[is_surveyed] + rng.normal(0, NOISE, len(points))

    start = time.perf_counter()
    f = kw.fit([kw.Uniform(0, n - 1, n // 3) for n in terrain.shape], points, heights)
    seconds = time.perf_counter() - start
    print(
        f"Fitted {len(points)} heights in {seconds:.1f} s, with smooth = {np.round(f.smooth, 2)}."
    )

    rebuilt = f.on_grid(*map(np.arange, terrain.shape))
    errors = rebuilt - terrain
    print(f"RMS error of the survey: {NOISE:.1f} m")
    for place, mask in ("around the hole", ~in_hole), ("in the hole", in_hole):
        print(f"RMS error {place}: {np.sqrt(np.mean(errors[mask] ** 2)):.1f} m")
    draw(points, heights, rebuilt, errors)
    print(f"Saved {PICTURE}")


if __name__ == "__main__":
    main()
