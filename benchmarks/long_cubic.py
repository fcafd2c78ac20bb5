"""A cubic spline on a million uneven knots: its fit, and its values at a million random points."""

import time
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np

import knotwork as kw
from benchmarks.measure import (
    Result,
    call_by_call,
    check_to_rounding,
    compare,
    no_wait,
    time_in_turns,
    wait_for_gpu,
)
from knotwork.scipy import interpolate

KNOTS = 10**6
POINTS = 10**6
# CuPy's fits take seconds on even this many knots, so that is all that they are given.
KNOTS_FOR_CUPY = 10_000

OURS = {
    "CubicSpline": interpolate.CubicSpline,
    "make_interp_spline": interpolate.make_interp_spline,
    "Interpolator": lambda x, y: kw.Interpolator([x], y, method="cubic"),
}
PEER_NAMES = ("CubicSpline", "make_interp_spline")


def inputs() -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    rng = np.random.default_rng(0)
    x = np.cumsum(rng.uniform(0.3, 1.7, KNOTS))
    return x, rng.random(KNOTS), rng.uniform(x[0], x[-1], POINTS)


def rivals(name: str, library: str, peers: dict[str, Any]) -> dict[str, Any]:
    """A stand-in meets its original, and `Interpolator` meets both."""
    return {f"{library} {n}": peer for n, peer in peers.items() if name in (n, "Interpolator")}


def rows(
    library: str,
    arrays: tuple[Any, ...],
    fit_times: dict[str, float],
    splines: dict[str, Any],
    wait: Callable[[], None],
) -> Iterator[Result]:
    x, y, points = arrays
    evaluations = {name: partial(spline, points) for name, spline in splines.items()}
    for name, fit in OURS.items():
        ours, peers = partial(fit(x, y), points), rivals(name, library, evaluations)
        for peer_name, peer in peers.items():
            check_to_rounding(ours(), peer(), peer_name)
        fit_time = time_in_turns({"": partial(fit, x, y)}, wait, call_by_call)[""]
        fitter = f"{library} ({KNOTS_FOR_CUPY:,} knots)" if library == "CuPy" else library
        yield Result(f"{name}, fit", "", fit_time, rivals(name, fitter, fit_times), bar=1)
        yield compare(f"{name}, evaluation", ours, peers, bar=1, check=None, wait=wait)


def in_sorted_order(spline: Any, points: np.ndarray) -> np.ndarray:
    """SciPy's B-spline walks from one point's cell to the next, which unsorted takes minutes."""
    order = np.argsort(points)
    result = np.empty_like(points)
    result[order] = spline(points[order])
    return result


def on_cpu() -> Iterator[Result]:
    from scipy import interpolate as theirs

    x, y, _ = arrays = inputs()
    fits = {name: partial(getattr(theirs, name), x, y) for name in PEER_NAMES}
    splines = {name: fit() for name, fit in fits.items()}
    splines["make_interp_spline"] = partial(in_sorted_order, splines["make_interp_spline"])
    yield from rows("SciPy", arrays, time_in_turns(fits, timer=call_by_call), splines, no_wait)


def on_gpu() -> Iterator[Result]:
    import cupy
    import scipy.interpolate
    from cupyx.scipy import interpolate as theirs

    x, y, _ = arrays = tuple(map(cupy.asarray, inputs()))
    fit_times = {}
    for name in PEER_NAMES:
        fit = getattr(theirs, name)
        fit(x[:100], y[:100])  # compiles its kernels
        wait_for_gpu()
        start = time.perf_counter()
        fit(x[:KNOTS_FOR_CUPY], y[:KNOTS_FOR_CUPY])
        wait_for_gpu()
        fit_times[name] = 1e6 * (time.perf_counter() - start)
    pieces, spline = (getattr(scipy.interpolate, name)(x.get(), y.get()) for name in PEER_NAMES)
    splines = {
        "CubicSpline": theirs.PPoly(cupy.asarray(pieces.c), x),
        "make_interp_spline": theirs.BSpline(cupy.asarray(spline.t), cupy.asarray(spline.c), 3),
    }
    yield from rows("CuPy", arrays, fit_times, splines, wait_for_gpu)
