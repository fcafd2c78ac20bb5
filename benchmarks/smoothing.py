"""`knotwork.fit` on scattered and gridded data, and the stand-ins that most SciPy scripts call."""

import time
from collections.abc import Callable, Iterator
from functools import partial
from importlib import import_module
from typing import Any

import numpy as np
from scipy import interpolate, sparse

import knotwork as kw
import knotwork.numpy
import knotwork.scipy.interpolate as ours
from benchmarks.measure import Result, compare, no_wait, on_host, wait_for_gpu

# The nodes on each axis, and the points.
SURFACES = (64, 10**6), (45, 300_000)
GPU_SURFACES = (128, 10**7), (301, 3 * 10**6)
MESHES = (512, 512), (40, 40, 40)
# SciPy takes minutes over these at the largest size.
TOO_SLOW = "interp1d, cubic", "make_smoothing_spline", "UnivariateSpline"


def terrain(points: Any) -> Any:
    return np.sin(5 * points[:, 0]) * np.cos(7 * points[:, 1])


def survey(xp: Any, count: int) -> tuple[Any, Any]:
    rng = xp.random.default_rng(0)
    points = rng.random((count, 2))
    return points, terrain(points) + 0.1 * rng.standard_normal(count)


def fit(nodes: int, points: Any, values: Any) -> kw.Interpolator:
    return kw.fit([kw.Uniform(0, 1, nodes)] * 2, points, values, smooth=1e-4)


def with_lsqr(nodes: int, points: np.ndarray, values: np.ndarray) -> interpolate.NdBSpline:
    """SciPy has no penalty, which these dense points do not need."""
    knots = (np.pad(np.linspace(0, 1, nodes), 3, "edge"),) * 2
    design = interpolate.NdBSpline.design_matrix(points, knots, 3)
    return interpolate.NdBSpline(
        knots, sparse.linalg.lsqr(design, values)[0].reshape(nodes + 2, -1), 3
    )


def check_surface(f: Callable[[Any], Any], points: Any) -> None:
    assert on_host(f(points[:10_000]) - terrain(points[:10_000])).std() < 0.02


def scattered_on_cpu() -> Iterator[Result]:
    for nodes, count in SURFACES:
        points, values = survey(np, count)
        yield compare(
            "scattered fit",
            partial(fit, nodes, points, values),
            {"SciPy": partial(with_lsqr, nodes, points, values)},
            20,
            cell=f"{count} points to {nodes} x {nodes}",
            check=lambda *fits, points=points: [check_surface(f, points) for f in fits[:2]],
            rounds=1,
            least_calls=1,
        )


def scattered_on_gpu() -> Iterator[Result]:
    for nodes, count in GPU_SURFACES:
        points, values = survey(import_module("cupy"), count)
        check_surface(fit(nodes, points, values), points)
        yield compare(
            "scattered fit",
            partial(fit, nodes, points, values),
            {"a tenth of a second": partial(time.sleep, 0.1)},
            1,
            cell=f"{count} points to {nodes} x {nodes}",
            check=None,
            wait=wait_for_gpu,
            rounds=3,
        )


def gridded(xp_name: str) -> Iterator[Result]:
    """A node at each sample, smoothed over about two of them."""
    xp = import_module(xp_name)
    for shape in MESHES:
        grid = [kw.Uniform(0, 1, nodes) for nodes in shape]
        mesh = xp.ix_(*(xp.linspace(0, 1, nodes) for nodes in shape))
        points = xp.stack(xp.broadcast_arrays(*mesh), -1)
        values = xp.sin(5 * sum(mesh)) + 0.1 * xp.random.default_rng(0).standard_normal(shape)
        smooth = values.size * (2 / shape[0]) ** 4

        def smoothed(
            at: Any, grid: Any = grid, values: Any = values, smooth: float = smooth
        ) -> Any:
            return kw.fit(grid, at, values, smooth=smooth).coefficients

        yield compare(
            "gridded fit",
            partial(smoothed, mesh),
            {"scattered points": partial(smoothed, points)},
            1,
            cell=f"{shape}",
            check=lambda own, other, _: np.testing.assert_allclose(
                on_host(own), on_host(other), 0, 1e-8
            ),
            wait=wait_for_gpu if xp is not np else no_wait,
            rounds=3,
            least_calls=1,
        )


def scripts(count: int) -> dict[str, Callable[[Any], Any]]:
    """Each builds a function with one module's names, and evaluates it."""
    rng = np.random.default_rng(0)
    x, at = np.cumsum(rng.uniform(0.5, 1.5, count)), rng.uniform(2, 0.9 * count, count)
    smooth = np.sin(30 * x / count)
    noisy, side = smooth + 0.1 * rng.standard_normal(count), x[: round(count**0.5)]
    z, pairs, lines = (
        np.sin(side[:, None] / 5 + side / 7),
        rng.uniform(2, side[-1], (2, count)),
        np.linspace(2, side[-1], len(side)),
    )
    return {
        "interp1d": lambda m: m.interp1d(x, smooth)(at),
        "interp1d, cubic": lambda m: m.interp1d(x, smooth, "cubic")(at),
        "RectBivariateSpline": lambda m: m.RectBivariateSpline(side, side, z)(lines, lines),
        "RectBivariateSpline.ev": lambda m: m.RectBivariateSpline(side, side, z).ev(*pairs),
        "numpy.interp": lambda m: (knotwork.numpy if m is ours else np).interp(at, x, smooth),
        "numpy.interp, sorted": lambda m: (knotwork.numpy if m is ours else np).interp(
            x[1:] - 0.3, x, smooth
        ),
        "make_smoothing_spline": lambda m: m.make_smoothing_spline(x, noisy, lam=100.0)(at),
        "UnivariateSpline": lambda m: m.UnivariateSpline(x, noisy, s=0.0105 * count)(at),
    }


def names_on_cpu() -> Iterator[Result]:
    for count in 1000, 30_000, 1_000_000:
        for group, script in scripts(count).items():
            if count < 10**6 or group not in TOO_SLOW:
                peer = {
                    "NumPy" if group.startswith("numpy") else "SciPy": partial(script, interpolate)
                }
                yield compare(
                    group,
                    partial(script, ours),
                    peer,
                    1,
                    cell=f"{count} points",
                    rounds=3,
                    least_calls=1,
                    check=lambda found, theirs, _: np.testing.assert_allclose(
                        found, theirs, 0, 1e-8
                    ),
                )


def names_on_gpu() -> Iterator[Result]:
    cupy = import_module("cupy")
    rng = cupy.random.default_rng(0)
    for nodes, count in (1000, 1000), (1000, 10**7), (10**6, 10**7):
        x, at = cupy.cumsum(0.5 + rng.random(nodes)), nodes * rng.random(count)
        arrays = at, x, cupy.sin(x)
        yield compare(
            "numpy.interp",
            partial(knotwork.numpy.interp, *arrays),
            {"CuPy": partial(cupy.interp, *arrays)},
            1,
            cell=f"{nodes} nodes, {count} points",
            wait=wait_for_gpu,
        )
