"""The array routines, against CuPy and PyTorch on the GPU and NumPy on the CPU."""

from collections.abc import Iterator
from functools import partial
from itertools import product
from typing import Any

import numpy as np

from benchmarks.measure import Result, check_to_rounding, compare, gpu_rates, wait_for_gpu
from benchmarks.sweep import Sweep
from knotwork import numpy as knp


def against_cupy(name: str, *arguments: Any, moved: int = 0, **target: Any) -> list[Result]:
    import cupy

    ours, theirs = (partial(getattr(module, name), *arguments) for module in (knp, cupy))
    floor = moved / gpu_rates()[0] if moved else None
    return [compare(ours=ours, peers={"CuPy": theirs}, floor=floor, wait=wait_for_gpu, **target)]


def piecewise() -> list[Result]:
    import cupy

    x = cupy.random.random(1 << 26)
    arguments = x, [x < 0.3, x > 0.6], [-1.0, 1.0]
    moved = x.nbytes + 2 * x.size
    return against_cupy(
        "piecewise", *arguments, moved=moved, group="two conditions", bar=None, limit=1.3
    )


def polyval() -> list[Result]:
    import cupy

    p, x = cupy.random.random(9), cupy.random.random(1 << 26)
    return against_cupy("polyval", p, x, moved=2 * x.nbytes, group="degree 8", bar=None, limit=1.2)


def sort() -> list[Result]:
    import cupy

    z = cupy.random.random(1 << 25).view(complex)
    return against_cupy("sort_complex", z, group="2^24 complex128", bar=1.5)


def trim() -> list[Result]:
    import cupy

    x = cupy.pad(1 + cupy.random.random(1000), 1 << 24)
    return against_cupy(
        "trim_zeros", x, moved=x.nbytes, group="2^24 zeros at each end", bar=None, limit=3
    )


def sums() -> Iterator[Result]:
    import cupy
    import torch

    x = torch.rand(8192, 8192, dtype=torch.float64, device="cuda")
    array = cupy.asarray(x)
    for axis in None, 0, 1:
        yield compare(
            f"axis={axis}",
            partial(knp.sum, array, axis),
            {"CuPy": partial(array.sum, axis), "PyTorch": partial(x.sum, axis)},
            0.97,
            floor=x.nbytes / gpu_rates()[0],
            check=lambda found, theirs, name: check_to_rounding(found, cupy.asarray(theirs), name),
            wait=wait_for_gpu,
        )


def reductions() -> Iterator[Result]:
    sweep = Sweep("cuda")
    shapes = [((8192, 8192), None), *product([(8192, 8192), (8191, 8191), (2**23, 3)], (0, 1))]
    for dtype, (shape, axis) in product(["u1", "i2", "i4", "f2", "f4", "f8"], shapes):
        # Sums of these stay within a half's range.
        x = sweep.rng.integers(-1 if dtype[0] == "f" else 0, 2, shape).astype(dtype)
        tensor = sweep.tensor(x)
        for name, theirs in ("sum", tensor.sum), ("max", tensor.amax), ("argmin", tensor.argmin):
            ours, cell = partial(getattr(knp, name), x, axis), f"{shape}, {dtype}, axis={axis}"
            peers = {"CuPy": partial(getattr(x, name), axis), "PyTorch": partial(theirs, axis)}
            yield sweep.race(name, cell, ours, **peers)


def on_cpu() -> Iterator[Result]:
    def versus(group: str, name: str, *arguments: Any, cell: str = "") -> Result:
        def check(found: Any, theirs: Any, peer: str) -> None:
            # NumPy sums float32 along a slow axis with no extra precision.
            np.testing.assert_allclose(found, theirs, 1e-2 if found.dtype == "float32" else 1e-9)

        modules = (knp.polynomial, np.polynomial.polynomial) if name == "polyvander" else (knp, np)
        ours, theirs = (partial(getattr(module, name), *arguments) for module in modules)
        return compare(group, ours, {"NumPy": theirs}, 1, cell=cell, check=check)

    rng = np.random.default_rng(0)
    layouts = [*product([(4096, 4096)], (None, 0, 1)), *product([(2**21, 3), (2**17, 100)], (0, 1))]
    for dtype, (shape, axis) in product(("float32", "float64", "int64"), layouts):
        x = (
            rng.integers(-9, 10**6, shape)
            if dtype == "int64"
            else np.exp(rng.normal(0, 1e-3, shape))
        )
        x = x.astype(dtype)
        for name in "sum", "prod", "mean", "max", "argmin":
            group = "argmin, rows of 100" if (name, shape[1], axis) == ("argmin", 100, 1) else name
            yield versus(group, name, x, axis, cell=f"{name} {dtype} {shape} axis={axis}")

    x = rng.random(1 << 22)
    for cell, values in ("random", x), ("sorted", np.sort(x)):
        conditions = [values < 0.3, values > 0.6]
        yield versus("piecewise", "piecewise", values, conditions, [-1, 1], cell=f"{cell}, numbers")
        functions = [np.negative, np.square]
        yield versus(
            "piecewise", "piecewise", values, conditions, functions, cell=f"{cell}, functions"
        )
    yield versus("polyval, degree 8", "polyval", x[:9], x)
    yield versus("polyvander, degree 8", "polyvander", x[: 1 << 20], 8)
    yield versus("trim_zeros", "trim_zeros", np.pad(x[:1000], 1 << 21))
    yield versus("sort_complex, complex128", "sort_complex", x[: 1 << 21].view(complex))
    yield versus("sort_complex, float64", "sort_complex", x[: 1 << 20])
