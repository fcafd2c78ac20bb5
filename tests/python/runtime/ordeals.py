"""The parts of test_hard_use.py that each need a process to themselves."""

import math
import os
import pickle
import resource
import signal
import sys
import threading
import time
from contextlib import contextmanager
from functools import partial
from importlib import import_module
from pathlib import Path

import numpy as np

import knotwork as kw
from knotwork import numpy as knp
from knotwork import slicing
from knotwork.scipy import interpolate, ndimage


def small_calls(xp, data, m, n):
    """Yield the results of ten calls, on arrays whose shapes follow from `m` and `n`."""
    table, points = data[:m, :n], data[: m + n, :2]
    grid = [kw.Uniform(0, 1, m), np.linspace(0, 1, n) ** 2]
    f = kw.Interpolator(grid, table, method="cubic" if m % 2 else "linear")
    yield f(points)
    yield f.on_grid(table[0], table[1])
    yield kw.Plan(grid, points).adjoint(points[:, 0])
    yield kw.resize(table, (n + 7, 3 * m), method="cubic")
    yield kw.resize_adjoint(table, (2 * n, m + 1))
    yield ndimage.rotate(table, m)
    yield interpolate.CubicSpline(grid[1], table, axis=1).derivative()(points)
    yield slicing.slice(table, [1], [None], [2])
    yield knp.sum(table, 0)
    yield knp.sort_complex(table)


def usual_results(xp):
    data = xp.asarray(np.random.default_rng(0).random((99, 99)))
    return [xp.asnumpy(x) if xp is not np else x for x in small_calls(xp, data, 31, 40)]


def pages(field):
    return int(Path("/proc/self/statm").read_text().split()[field]) * resource.getpagesize()


def many_calls(library):
    xp, rng, usage = import_module(library), np.random.default_rng(0), []
    data = xp.asarray(rng.random((200, 100)))
    for _ in range(20):
        for m, n in rng.integers(4, 100, (500, 2)).tolist():
            assert len(list(small_calls(xp, data, m, n))) == 10
        if xp is not np:
            xp.cuda.Device().synchronize()
            xp.get_default_memory_pool().free_all_blocks()
        usage.append((pages(1), 0 if xp is np else -xp.cuda.runtime.memGetInfo()[0]))
    return usage


@contextmanager
def memory_for_only(xp, spare):
    if xp is np:
        limits = resource.getrlimit(resource.RLIMIT_AS)
        resource.setrlimit(resource.RLIMIT_AS, (pages(0) + spare, limits[1]))
        yield
        resource.setrlimit(resource.RLIMIT_AS, limits)
    else:
        hoard = xp.cuda.runtime.malloc(xp.cuda.runtime.memGetInfo()[0] - spare)
        yield
        xp.cuda.runtime.free(hoard)


def out_of_memory(library):
    """Each call has its output already, so it is knotwork's own allocation that fails."""
    xp = import_module(library)
    before, errors = usual_results(xp), {}
    volume, grid = xp.broadcast_to(xp.ones(1), (600,) * 3), [kw.Uniform(0, 1, 600)] * 3
    points, out = xp.broadcast_to(xp.ones(3), (10**8, 3)), xp.empty((2, 2, 2))
    calls = {
        "fit": lambda: kw.Interpolator(grid, volume, method="cubic"),
        "plan": lambda: kw.Plan(grid, points),
        "warp": lambda: ndimage.affine_transform(volume, np.full((3, 3), 200), output=out),
        "resize": lambda: kw.resize(volume, out.shape, method="spline", out=out),
    }
    with memory_for_only(xp, 256 << 20):
        for name, call in calls.items():
            try:
                errors[name] = call()
            except MemoryError:
                errors[name] = "MemoryError"
        after = usual_results(xp)
    return errors, before, after


def full_cache(library):
    """Nearly all of the GPU is idle in the library's cache, and then held for good."""
    xp = import_module(library)
    ones = partial(xp.ones, **({"device": "cuda"} if library == "torch" else {}))
    mem_get_info = import_module("cupy").cuda.runtime.memGetInfo
    volume, grid = ones((400,) * 3, dtype=xp.float64), [kw.Uniform(0, 1, 400)] * 3
    fit = partial(kw.Interpolator, grid, volume, method="cubic")

    def hoard():
        return ones(mem_get_info()[0] - (200 << 20), dtype=xp.uint8)

    hoard()
    value = float(fit()([0.5] * 3))
    held = hoard()
    try:
        fits = [fit() for _ in range(4)]
    except MemoryError as error:
        own = xp.cuda.OutOfMemoryError if library == "torch" else MemoryError
        return value, isinstance(error, own)
    return len(held), len(fits)


def usual_on_a_gpu():
    return usual_results(import_module("cupy"))


def long_calls():
    """Each would take many seconds, in little memory."""
    rng = np.random.default_rng(0)
    grid, table = [kw.Uniform(0, 1, 7)] * 6, rng.random((7,) * 6)
    points, endless = rng.random((10**6, 6)), partial(np.broadcast_to, 1.0)
    crowd = kw.Plan(grid, points / 7, method="quintic")
    polynomial = interpolate.PPoly(rng.normal(size=(60, 30_000)), np.arange(30_001.0))
    pchip = kw.Interpolator(grid, table, method="pchip")
    deep = kw.Interpolator([range(4)] * 10, rng.random((4,) * 10), method="pchip")
    frames = np.broadcast_to(rng.random((4000, 4000)), (10**5, 4000, 4000))
    return {
        "spline": partial(kw.Interpolator(grid, table, method="quintic"), points),
        "pchip": partial(pchip, points),
        "adjoint of crowded points": partial(crowd.adjoint, points[:, 0]),
        "warp": partial(ndimage.map_coordinates, table, points.T, order=5),
        "one point of a warp on 12 axes": partial(
            ndimage.map_coordinates, np.ones((2,) * 12), np.full((12, 2), 0.5), order=5
        ),
        "resize": partial(kw.resize, frames, (7, 7), axes=(1, 2), method="lanczos"),
        "pchip hessian at a few points": partial(deep.hessian, rng.uniform(1, 2, (4, 10))),
        "fit": partial(kw.fit, grid[:4], points[:10_000, :4], points[:10_000, 4]),
        "knots of a curve": partial(interpolate.make_splrep, np.arange(10**6), points[:, 0], s=1),
        "roots": polynomial.roots,
        "roots of one piece": interpolate.PPoly(rng.normal(size=(5001, 1)), [0, 1]).roots,
        "a very high degree": partial(interpolate.PPoly(np.ones((10**5, 1)), [0, 1]), points),
        "sum": partial(knp.sum, endless((10**6, 10**7))),
        "argmax": partial(knp.argmax, endless((10**6, 10**6)), 0),
        "polyval": partial(knp.polyval, rng.random(10**5), points),
        "sort": partial(knp.sort_complex, 1j * rng.random(1 << 25, np.float32)),
    }


def delay_of(call):
    """Return the seconds from Ctrl-C until the call raises."""
    sent = []

    def press():
        sent.append(time.monotonic())
        os.kill(os.getpid(), signal.SIGINT)

    timer = threading.Timer(0.3, press)
    timer.start()
    try:
        call()
    except KeyboardInterrupt:
        return time.monotonic() - sent[0]
    timer.cancel()
    return math.nan


def interrupts(threads):
    signal.signal(signal.SIGINT, signal.default_int_handler)  # background jobs ignore it
    kw.set_num_threads(int(threads))
    before = usual_results(np)
    return {name: delay_of(call) for name, call in long_calls().items()}, before, usual_results(np)


if __name__ == "__main__":
    sys.stdout.buffer.write(pickle.dumps(globals()[sys.argv[1]](*sys.argv[2:])))
