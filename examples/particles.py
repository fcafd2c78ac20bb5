"""Traces particles through a 3-d velocity field, in @njit code and in two kinds of GPU kernel."""

import time
from collections.abc import Callable
from importlib.util import find_spec
from typing import Any

import numpy as np
from numba import njit, prange

import knotwork as kw

try:
    import cupy
except ImportError:
    cupy = None

NODES, STEP, STEPS, THREADS = 48, 0.01, 100, 128


def abc_flow(x: Any, y: Any, z: Any) -> np.ndarray:
    """The Arnold-Beltrami-Childress flow, whose paths are chaotic."""
    a, b, c = np.sqrt([3, 2, 1])
    parts = (
        a * np.sin(z) + c * np.cos(y),
        b * np.sin(x) + a * np.cos(z),
        c * np.sin(y) + b * np.cos(x),
    )
    return np.stack(parts, axis=-1)


def trace_exactly(places: np.ndarray) -> np.ndarray:
    """By the midpoint rule, like all that follow, but with no table."""
    for _ in range(STEPS):
        places = places + STEP * abc_flow(*(places + STEP / 2 * abc_flow(*places.T)).T)
    return places


@njit(parallel=True)
def trace_on_cpu(velocity: kw.Interpolator, places: np.ndarray) -> None:
    for i in prange(len(places)):
        x, y, z = places[i]
        found = np.empty(3)
        for _ in range(STEPS):
            u, v, w = velocity((x, y, z), out=found)
            u, v, w = velocity((x + STEP / 2 * u, y + STEP / 2 * v, z + STEP / 2 * w), out=found)
            x, y, z = x + STEP * u, y + STEP * v, z + STEP * w
        places[i] = x, y, z


def with_numba_cuda(velocity: kw.Interpolator) -> Callable[[Any], None]:
    from numba import cuda

    @cuda.jit
    def trace(velocity: Any, places: Any) -> None:
        i = cuda.grid(1)
        if i < len(places):
            x, y, z = places[i]
            for _ in range(STEPS):
                u, v, w = velocity(x, y, z)
                u, v, w = velocity(x + STEP / 2 * u, y + STEP / 2 * v, z + STEP / 2 * w)
                x, y, z = x + STEP * u, y + STEP * v, z + STEP * w
            places[i, 0], places[i, 1], places[i, 2] = x, y, z

    return lambda places: trace[-(-len(places) // THREADS), THREADS](velocity.view(), places)


def with_raw_kernel(velocity: kw.Interpolator) -> Callable[[Any], None]:
    view = velocity.view()
    source = f"""
    #include <knotwork/spline_view.h>

    extern "C" __global__ void trace({view.type_name} velocity, double3* places, long long count) {{
      const long long i = blockIdx.x * blockDim.x + threadIdx.x;
      if (i >= count) return;
      double3 p = places[i];
      const double h = {STEP};
      for (int step = 0; step < {STEPS}; ++step) {{
        auto v = velocity(p.x, p.y, p.z);
        v = velocity(p.x + h / 2 * v[0], p.y + h / 2 * v[1], p.z + h / 2 * v[2]);
        p = {{p.x + h * v[0], p.y + h * v[1], p.z + h * v[2]}};
      }}
      places[i] = p;
    }}"""
    trace = cupy.RawKernel(source, "trace", (f"-I{kw.get_include()}",))
    return lambda places: trace(
        (-(-len(places) // THREADS),), (THREADS,), (view, places, len(places))
    )


def main(count: int = 20_000) -> dict[str, float]:
    """Return the greatest error of each way."""
    axis = kw.Uniform(0, 2 * np.pi, NODES + 1)
    samples = abc_flow(*np.meshgrid(*[axis.nodes] * 3, indexing="ij"))
    velocity = kw.Interpolator([axis] * 3, samples, method="cubic", period=2 * np.pi)
    starts = np.random.default_rng(0).uniform(0, 2 * np.pi, (count, 3))
    expected, errors = trace_exactly(starts), {}

    def report(name: str, trace: Callable[[Any], None], xp: Any) -> None:
        trace(xp.array(starts))  # to compile it
        places, start = xp.array(starts), time.perf_counter()
        trace(places)
        errors[name] = float(abs(places - xp.asarray(expected)).max())
        print(f"{name:<12}{1e3 * (time.perf_counter() - start):9.1f} ms, off by {errors[name]:.1e}")

    report("@njit", lambda places: trace_on_cpu(velocity, places), np)
    if cupy and cupy.is_available():
        report("RawKernel", with_raw_kernel(velocity.to("cuda")), cupy)
        if find_spec("numba_cuda"):
            report("numba.cuda", with_numba_cuda(velocity.to("cuda")), cupy)
    return errors


if __name__ == "__main__":
    main()
