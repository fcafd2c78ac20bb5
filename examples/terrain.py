"""Fits real terrain, and evaluates its height and slope at a million points beside SciPy."""

import time
from collections.abc import Callable
from typing import Any

import numpy as np
from matplotlib.cbook import get_sample_data
from matplotlib.figure import Figure
from scipy.interpolate import NdBSpline, make_interp_spline

import knotwork as kw

try:
    import cupy
except ImportError:
    cupy = None

SIDE = 1000
PICTURE = "terrain.png"


def timed(work: Callable[[], Any], wait: Callable[[], None] = lambda: None) -> tuple[Any, float]:
    """Return the result, and the least milliseconds of three runs."""
    times = []
    for _ in range(3):
        start = time.perf_counter()
        result = work()
        wait()
        times.append(1e3 * (time.perf_counter() - start))
    return result, min(times)


def fit_with_scipy(grid: list[np.ndarray], heights: np.ndarray) -> NdBSpline:
    rows = make_interp_spline(grid[0], heights)
    columns = make_interp_spline(grid[1], rows.c.T)
    return NdBSpline((rows.t, columns.t), columns.c.T, 3)


def draw(height: np.ndarray, gradient: np.ndarray) -> None:
    figure = Figure(figsize=(11, 4.5), layout="constrained")
    panels = [
        ("Height, m", height, "terrain"),
        ("Slope, m per grid step", np.linalg.norm(gradient, axis=-1), "magma"),
    ]
    for axes, (title, field, colours) in zip(figure.subplots(1, 2), panels, strict=True):
        figure.colorbar(axes.imshow(field, cmap=colours, extent=(0, 402, 342, 0)))
        axes.set_title(title)
    figure.savefig(PICTURE, dpi=110)


def main() -> None:
    # The Jacksboro fault, from matplotlib. Every second row and column is held out.
    terrain = get_sample_data("jacksboro_fault_dem.npz")["elevation"][:343].astype(float)
    known = terrain[::2, ::2]
    nodes = np.argwhere(np.ones(terrain.shape))
    held_out = nodes[(nodes % 2).any(axis=1)]
    lines = [np.linspace(0, n - 1, SIDE) for n in terrain.shape]
    points = np.stack(np.meshgrid(*lines, indexing="ij"), axis=-1)

    def report(name: str, estimates: np.ndarray, milliseconds: float) -> None:
        error = np.sqrt(np.mean((estimates - terrain[*held_out.T]) ** 2))
        print(f"{name:<18}{error:>16.4f} m{milliseconds:>22.2f} ms")

    print(f"{'':<18}{'held-out RMS error':>18}{'10^6 heights and slopes':>25}")
    peer = fit_with_scipy([np.arange(0.0, n, 2) for n in terrain.shape], known)
    expected, milliseconds = timed(lambda: [peer(points, nu=nu) for nu in ([0, 0], [1, 0], [0, 1])])
    report("SciPy", peer(held_out), milliseconds)

    grid = [kw.Uniform(0, 2 * (n - 1), n) for n in known.shape]
    f = kw.Interpolator(grid, known, method="cubic")
    (height, gradient), milliseconds = timed(lambda: f.value_and_gradient(points))
    report("knotwork, CPU", f(held_out), milliseconds)

    if cupy and cupy.is_available():
        f, on_gpu = kw.Interpolator(grid, cupy.asarray(known), method="cubic"), cupy.asarray(points)
        results, milliseconds = timed(
            lambda: f.value_and_gradient(on_gpu), cupy.cuda.Device().synchronize
        )
        height, gradient = map(cupy.asnumpy, results)
        report("knotwork, GPU", f(cupy.asarray(held_out)).get(), milliseconds)

    gap = np.abs(np.dstack([height, gradient]) - np.dstack(expected)).max()
    print(f"Heights and slopes differ from SciPy's by at most {gap:.1e}.")
    draw(height, gradient)
    print(f"Saved {PICTURE}")


if __name__ == "__main__":
    main()
