"""A million points in a 50^3 float64 cubic spline: the example that interpolation.py published."""

import os
from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np

import knotwork as kw
from benchmarks.measure import Result, compare, gpu_rates, time_in_turns, wait_for_gpu

NODES = 50
POINTS = 10**6
EVALUATIONS = 10


def inputs(lowest: float) -> tuple[np.ndarray, np.ndarray]:
    rng = np.random.default_rng(0)
    return rng.random((NODES + 2,) * 3), rng.uniform(lowest, 1, (POINTS, 3))


def spline(coefficients: Any) -> kw.Interpolator:
    grid = [kw.Uniform(0, 1, NODES)] * 3
    return kw.Interpolator.from_coefficients(grid, coefficients, method="cubic", outside="linear")


def box_on_cpu() -> Iterator[Result]:
    from interpolation.splines import eval_cubic

    c, points = inputs(0.5)
    peer = partial(eval_cubic, ((0.0, 1.0, NODES),) * 3, c, points)
    yield compare(
        "points in [0.5, 1)^3", partial(spline(c), points), {"interpolation.py": peer}, 2.5
    )


def threads_on_cpu() -> Iterator[Result]:
    c, points = inputs(0.0)
    f, points = spline(c), np.tile(points, (3, 1))

    def with_threads(count: int) -> np.ndarray:
        kw.set_num_threads(count)
        return f(points)

    for count in (n for n in (2, 4, 8, 16) if n <= len(os.sched_getaffinity(0))):
        single = {"one thread": partial(with_threads, 1)}
        yield compare(f"{count} threads", partial(with_threads, count), single, 1.7)
    kw.set_num_threads(1)


def on_gpu(lowest: float, bar: float) -> Iterator[Result]:
    import cupy
    from cupyx.scipy.ndimage import map_coordinates

    c, points = map(cupy.asarray, inputs(lowest))
    indices = cupy.ascontiguousarray(points.T) * (NODES - 1) + 1
    # No point is near an edge, so every mode gives the same result, but not in the same time.
    peers = {
        f"CuPy, mode={mode}": partial(map_coordinates, c, indices, mode=mode, prefilter=False)
        for mode in ("constant", "nearest")
    }
    floor = (c.nbytes + 4 * 8 * POINTS) / gpu_rates()[0]
    ours = partial(spline(c), points)
    yield compare(f"points in [{lowest:g}, 1)^3", ours, peers, bar, floor=floor, wait=wait_for_gpu)


def big_on_gpu() -> Iterator[Result]:
    """A float32 table that outgrows the L2 cache."""
    import cupy
    from cupyx.scipy.ndimage import map_coordinates

    side, count, rng = 256, 1 << 24, cupy.random.default_rng(0)
    c = rng.random((side,) * 3, "float32")
    points = 1 + (side - 3) * rng.random((count, 3), "float32")
    grid = [kw.Uniform(1, side - 2, side - 2)] * 3
    ours = partial(kw.Interpolator.from_coefficients(grid, c, method="cubic"), points)
    indices = cupy.ascontiguousarray(points.T)
    peers = {
        f"CuPy, mode={mode}": partial(map_coordinates, c, indices, mode=mode, prefilter=False)
        for mode in ("constant", "nearest")
    }

    def check(found: Any, theirs: Any, name: str) -> None:
        assert float(abs(found - theirs).max()) < 2e-6, name

    floor = (c.nbytes + 4 * 4 * count) / gpu_rates()[0]
    yield compare("256^3 float32", ours, peers, 2.5, floor=floor, check=check, wait=wait_for_gpu)


def numba_kernel() -> Any:
    from numba import cuda

    @cuda.jit(device=True)
    def weigh(x: float) -> tuple[int, tuple[float, ...]]:
        cell = min(max(int(x * (NODES - 1)), 0), NODES - 2)
        t = x * (NODES - 1) - cell
        s = 1 - t
        return cell, (
            s**3 * (1 / 6),
            2 / 3 + t * t * (t / 2 - 1),
            2 / 3 + s * s * (s / 2 - 1),
            t**3 * (1 / 6),
        )

    @cuda.jit
    def kernel(c: Any, points: Any, out: Any) -> None:
        n = cuda.grid(1)
        (x, wx), (y, wy), (z, wz) = weigh(points[n, 0]), weigh(points[n, 1]), weigh(points[n, 2])
        total = 0.0
        for i in range(4):
            for j in range(4):
                row = 0.0
                for k in range(4):
                    row += wz[k] * c[x + i, y + j, z + k]
                total += wx[i] * wy[j] * row
        out[n] = total

    return kernel


def from_host() -> Iterator[Result]:
    import cupy
    from numba import cuda

    c, points = inputs(0.5)
    kernel = numba_kernel()

    def upload(array: np.ndarray) -> Any:
        """The plain copy that Numba makes. `cupy.asarray` would stage it in pinned memory."""
        result = cupy.empty(array.shape)
        result.set(array)
        return result

    def with_knotwork() -> np.ndarray:
        f, uploaded = spline(upload(c)), upload(points)
        for _ in range(EVALUATIONS):
            result = f(uploaded)
        return result.get()

    def with_numba(threads: int) -> np.ndarray:
        arrays = cuda.to_device(c), cuda.to_device(points), cuda.device_array(POINTS)
        for _ in range(EVALUATIONS):
            kernel[POINTS // threads, threads](*arrays)
        return arrays[2].copy_to_host()

    def transfers() -> None:
        upload(c)
        upload(points).ravel()[:POINTS].get()

    yield compare(
        "upload, ten evaluations and download, per evaluation",
        with_knotwork,
        {f"numba.cuda, {n} a block": partial(with_numba, n) for n in (1, 250)},
        bar=1,
        floor=time_in_turns({"": transfers}, wait_for_gpu)[""] / EVALUATIONS,
        per_call=EVALUATIONS,
        wait=wait_for_gpu,
    )
