"""One point at a time: from Numba against the C++ view, and its cursor against GSL."""

import ctypes
import subprocess
import tempfile
from collections.abc import Callable, Iterator
from functools import partial
from importlib import import_module
from pathlib import Path
from typing import Any

import numpy as np

import knotwork as kw
from benchmarks.measure import Result, compare, wait_for_gpu

# The rank, the nodes on each axis, the method, and whether the nodes are even.
TABLES = [
    (1, 500, "linear", True),
    (1, 500, "cubic", False),
    (2, 100, "linear", False),
    (2, 100, "cubic", True),
    (3, 41, "linear", True),
    (3, 41, "cubic", False),
    (4, 13, "linear", False),
    (2, 100, "quartic", False),  # which has no compiled code of its own on the CPU
]
MOST_TIME = 1.3
AS_TUPLES = {
    1: lambda p, i: (p[i, 0],),
    2: lambda p, i: (p[i, 0], p[i, 1]),
    3: lambda p, i: (p[i, 0], p[i, 1], p[i, 2]),
    4: lambda p, i: (p[i, 0], p[i, 1], p[i, 2], p[i, 3]),
}

RAW_KERNEL = """
#include <knotwork/spline_view.h>

extern "C" __global__ void evaluate(%s f, const double* points, double* out, long long count) {
  const long long i = blockIdx.x * (long long)blockDim.x + threadIdx.x;
  if (i < count) out[i] = f(%s);
}
"""


def table(rank: int, count: int, method: str, is_even: bool) -> tuple[kw.Interpolator, str]:
    rng = np.random.default_rng(0)
    nodes = np.r_[0, np.cumsum(np.ones(count - 1) if is_even else rng.uniform(0.5, 1.5, count - 1))]
    values = rng.random((count,) * rank)
    f = kw.Interpolator([nodes / nodes[-1]] * rank, values, method=method, ends="natural")
    return f, f"{rank}-d {method}, {'even' if is_even else 'uneven'}"


def in_cpp(f: kw.Interpolator) -> Callable[..., Any]:
    """Return ``call(name, returns, first, array, count)``, for the functions of loops.cpp."""
    with tempfile.TemporaryDirectory() as folder:
        flags = f"-DVIEW={f.view().type_name}", f"-DRANK={len(f.grid)}", f"-I{kw.get_include()}"
        command = "g++", "-std=c++20", "-O3", "-shared", "-fPIC", *flags, "-o", f"{folder}/loops.so"
        subprocess.run([*command, Path(__file__).with_suffix(".cpp"), "-lgsl"], check=True)
        library = ctypes.CDLL(f"{folder}/loops.so")

    def call(name: str, returns: Any, first: Any, array: np.ndarray, count: int) -> Any:
        function = ctypes.CFUNCTYPE(returns, ctypes.c_void_p, ctypes.c_void_p, ctypes.c_long)
        address = first if isinstance(first, int) else first.ctypes.data
        return function((name, library))(address, array.ctypes.data, count)

    return call


def sum_in_numba(rank: int) -> Callable[..., float]:
    from numba import njit

    point = njit(AS_TUPLES[rank], inline="always")

    @njit
    def total(f: Any, points: np.ndarray) -> float:
        found = 0.0
        for i in range(len(points)):
            found += f(point(points, i))
        return found

    return total


def check_sums(found: float, expected: float, peer: str) -> None:
    np.testing.assert_allclose(found, expected, 1e-10, err_msg=peer)


def on_cpu() -> Iterator[Result]:
    for rank, *rest in TABLES:
        (f, cell), points = table(rank, *rest), np.random.default_rng(1).random((200_000, rank))
        view = partial(in_cpp(f), "sum_with_view", ctypes.c_double, f.view(), points, len(points))
        ours = partial(sum_in_numba(rank), f, points)
        yield compare(
            "@njit", ours, {"the C++ view": view}, 1 / MOST_TIME, cell=cell, check=check_sums
        )


def along_a_path() -> Iterator[Result]:
    for rank, count in (1, 500), (2, 100):
        f, cell = table(rank, count, "cubic", False)
        call = in_cpp(f)
        fitted = call("fit_with_gsl", ctypes.c_void_p, f.grid[0], f.on_grid(*[None] * rank), count)
        for steps_in_a_cell in 100, 10, 2:
            times = np.arange(200_000)[:, None] * np.array([1, 0.7][:rank])
            path = 0.5 + 0.499 * np.sin(np.pi * times / (count * steps_in_a_cell))
            yield compare(
                "cursor",
                partial(call, "sum_with_cursor", ctypes.c_double, f.view(), path, len(path)),
                {"GSL": partial(call, "sum_with_gsl", ctypes.c_double, fitted, path, len(path))},
                1.2,
                cell=f"{cell}, {steps_in_a_cell} steps in a cell",
                check=check_sums,
            )


def numba_kernel(rank: int) -> Any:
    from numba import cuda

    point = cuda.jit(AS_TUPLES[rank], device=True)

    @cuda.jit
    def evaluate(f: Any, points: Any, out: Any, count: int) -> None:
        i = cuda.grid(1)
        if i < count:
            out[i] = f(*point(points, i))

    return evaluate


def on_gpu() -> Iterator[Result]:
    cupy, cuda = import_module("cupy"), import_module("numba.cuda")
    count, threads = 2 * 10**7, 256
    blocks = -(-count // threads)
    for rank, *rest in TABLES:
        f, cell = table(rank, *rest)
        view, points = f.to("cuda").view(), cupy.random.default_rng(1).random((count, rank))
        coordinates = ", ".join(f"points[{rank} * i + {a}]" for a in range(rank))
        source = RAW_KERNEL % (view.type_name, coordinates)
        raw = cupy.RawKernel(source, "evaluate", (f"-I{kw.get_include()}",))
        found, expected = cupy.empty((2, count))
        arrays = (cuda.as_cuda_array(own, sync=False) for own in (points, found))
        ours = partial(numba_kernel(rank)[blocks, threads], view, *arrays, count)
        theirs = partial(raw, (blocks,), (threads,), (view, points, expected, count))
        ours(), theirs()
        assert float(abs(found - expected).max()) < 1e-12
        peers = {"the C++ view": theirs}
        yield compare(
            "numba.cuda", ours, peers, 1 / MOST_TIME, cell=cell, check=None, wait=wait_for_gpu
        )
