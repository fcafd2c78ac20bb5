"""Runs every kernel that this machine can run against the reference strategy."""

import sys
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from itertools import product
from typing import Any

import numpy as np

from knotwork import (
    Interpolator,
    Plan,
    Uniform,
    _arrays,
    _core,
    interp_along,
    resize,
    resize_adjoint,
    slicing,
    strategy,
    warp,
)
from knotwork import numpy as knp
from knotwork._arrays import HOST, Array
from knotwork._kernels import Kernel, with_each_kernel
from knotwork.scipy import ndimage
from knotwork.scipy.interpolate import NdPPoly, PPoly

Upload = Callable[[np.ndarray[Any, Any]], Array]

_POINTS = 3001
_TOLERANCE = {"uint8": 4e-3, "float16": 2e-3, "float32": 2e-4, "float64": 1e-11}


@dataclass(frozen=True)
class Case:
    name: str
    dtype: str
    run: Callable[[np.random.Generator, Upload], list[Array]]
    """Makes its inputs from the generator, and returns its results."""


def _points(rng: np.random.Generator, rank: int) -> np.ndarray[Any, Any]:
    points = rng.uniform(-0.05, 1.05, (_POINTS, rank))
    points[0], points[1], points[2, -1] = 0, 1, np.nan
    return points


def _nodes(rng: np.random.Generator, count: int) -> np.ndarray[Any, Any]:
    nodes = np.cumsum(rng.uniform(0.5, 1.5, count))
    return np.asarray((nodes - nodes[0]) / (nodes[-1] - nodes[0]))


def _spline(
    rank: int,
    degree: int,
    dtype: str,
    uniform: bool,
    gradient: bool,
    rng: np.random.Generator,
    upload: Upload,
) -> list[Array]:
    # Long enough in 1-d to cut the solve into segments, and large enough in 3-d for several tiles.
    counts = [{1: 1500, 3: 37}.get(rank, 6) + axis for axis in range(rank)]
    grid = [Uniform(0, 1, n) if uniform else _nodes(rng, n) for n in counts]
    values = upload(rng.random(counts).astype(dtype))
    f = Interpolator(grid, values, method=degree, outside="linear" if uniform else "fill")
    points = upload(_points(rng, rank)[: _POINTS // 30 if rank > 3 else None])
    return list(f.value_and_gradient(points)) if gradient else [f(points)]


def _table(method: str, call: str, rng: np.random.Generator, upload: Upload) -> list[Array]:
    grid, values = [_nodes(rng, 7)[::-1], Uniform(0, 0.9, 10)], rng.random((7, 10, 9))
    options: dict[str, Any] = {"method": method, "period": [None, 1]}
    if method == "skipna":
        values[values < 0.3] = np.nan
        options |= {"method": "linear", "skipna": True}
    points = _points(rng, 2)
    if call == "plan":
        plan = Plan(grid, upload(points), **options)
        return [plan(upload(values)), plan.adjoint(upload(rng.random(_POINTS)))]
    f = Interpolator(grid, upload(values), **options)
    return [f(upload(points)) if call == "points" else f.on_grid(*np.sort(points[:50].T))]


def _columns(rng: np.random.Generator, upload: Upload) -> list[Array]:
    x, values = np.cumsum(rng.random((2, 20, 70)), axis=1)
    return [interp_along(_points(rng, 1)[:99, 0] * 9, upload(x), upload(values), axis=0)]


def _polynomial(rank: int, rng: np.random.Generator, upload: Upload) -> list[Array]:
    pieces = [40, 3, 4, 2, 2][:rank]
    c = upload(rng.random([4, 2, 3, 1, 2][:rank] + pieces + [2]))
    p = NdPPoly(c, [_nodes(rng, m + 1) for m in pieces])
    points = upload(_points(rng, rank))
    return [p(points), p(points, nu=[1] + [0] * (rank - 1), extrapolate=False)]


def _calculus(rng: np.random.Generator, upload: Upload) -> list[Array]:
    p = PPoly(upload(rng.normal(size=(4, 700))), _nodes(rng, 701), extrapolate="periodic")
    points = upload(_points(rng, 1))
    return [p.derivative()(points), p.antiderivative(2)(points), p.integrate(-1.3, 2), p.roots()]


def _resize(
    channels: int, method: str, dtype: str, adjoint: bool, rng: np.random.Generator, upload: Upload
) -> list[Array]:
    x = upload((256 * rng.random((2, 38, 52, channels))).astype(dtype))
    function = resize_adjoint if adjoint else resize
    return [function(x, size, axes=(1, 2), method=method) for size in ((19, 26), (45, 61))]


def _small_planes(rng: np.random.Generator, upload: Upload) -> list[Array]:
    x = upload(rng.random((37, 7, 9), np.float32))
    return [resize(x, size, axes=(1, 2), method="cubic") for size in ((1, 2), (15, 11))]


def _steep_shrink(method: str, rng: np.random.Generator, upload: Upload) -> list[Array]:
    cotangents = (upload(rng.random(shape)) for shape in [(40, 1, 1), (3, 5, 7, 2)])
    options: dict[str, Any] = {"axes": (1, 2), "method": method, "antialias": False}
    return [resize_adjoint(y, (31, 47), **options) for y in cotangents]


def _volumes(method: str, rng: np.random.Generator, upload: Upload) -> list[Array]:
    x = upload(rng.random((5, 7, 9, 11), np.float32))
    return [f(x, (10, 6, 13), axes=(1, 2, 3), method=method) for f in (resize, resize_adjoint)]


def _crops(dtype: str, rng: np.random.Generator, upload: Upload) -> list[Array]:
    x = upload((256 * rng.random((5, 38, 52, 3))).astype(dtype))
    ends = rng.uniform(0, 15, (5, 2, 2)) + np.array([0, 20])
    return [resize(x, (19, 26), axes=(1, 2), window=rng.permuted(ends, axis=2))]


def _labels(rng: np.random.Generator, upload: Upload) -> list[Array]:
    labels, scores = upload(rng.integers(0, 3, (7, 9, 40))), upload(rng.random((6, 9, 40), "f"))
    return [
        resize(labels, (10, 13, 71), labels=True),
        warp(labels, matrix=np.eye(3, 4) + rng.uniform(-0.2, 0.2, (3, 4)), labels=True),
        resize(scores, (20, 71), axes=(1, 2), argmax=0),
    ]


def _frames(method: str, dtype: str, rng: np.random.Generator, upload: Upload) -> list[Array]:
    x = upload((256 * rng.random((2, 38, 53, 3))).astype(dtype))
    homography = np.eye(3) + rng.uniform(-1, 1, (3, 3)) * [[0.2], [0.2], [0.002]]
    return [warp(x, matrix=own, axes=(1, 2), method=method) for own in (homography, homography[:2])]


def _coordinates(rank: int, order: int, rng: np.random.Generator, upload: Upload) -> list[Array]:
    x, points = rng.random((6, 7, 8, 9, 5, 4)[:rank], np.float32), 7 * _points(rng, rank).T
    return [ndimage.map_coordinates(upload(x), upload(points), order=order, mode="nearest")]


def _affine(
    rank: int, order: int, dtype: str, rng: np.random.Generator, upload: Upload
) -> list[Array]:
    x = upload(
        (256 * rng.random((11, 19, 70)[-rank:] if rank <= 3 else (4, 5, 6, 7))).astype(dtype)
    )
    matrix = np.eye(rank) + rng.uniform(-0.2, 0.2, (rank, rank))
    modes = "constant", "grid-constant", "reflect"
    return [ndimage.affine_transform(x, matrix, -1.3, order=order, mode=mode) for mode in modes]


def _grid_sample(
    rank: int, degree: int, dtype: str, rng: np.random.Generator, upload: Upload
) -> list[Array]:
    """Through the bindings, since the public call needs PyTorch."""
    shape, points = (2, 3, *(9, 12, 14)[-rank:]), (7, 9, 40)[-rank:]
    x, cotangent = (upload(rng.random(s).astype(dtype)) for s in (shape, (2, 3, *points)))
    grid = rng.uniform(-1.2, 1.2, (2, *points, rank)).astype(dtype)
    mapping = (
        _core.SamplingGrid(upload(grid), _core.Align.centers),
        _core.WarpOptions(degree, boundary=_core.Boundary.constant, like_torch=True),
    )
    results = [_core.warp("check", x, *mapping, (2, 3, *points), None, None)]
    for is_repeatable in (False, True):
        results += [upload(np.zeros(shape, dtype)), upload(np.zeros_like(grid))]
        _core.warp_backward(x, *mapping, cotangent, results[-2], results[-1], is_repeatable)
    return results


def _transposed_slice(rng: np.random.Generator, upload: Upload) -> list[Array]:
    by_cell = _core.PPoly.make(upload(rng.random((40, 70))), (_nodes(rng, 71),), False)
    return [slicing.slice(by_cell.arrays()[0], [1], [None])]


def _slice(dtype: str, rng: np.random.Generator, upload: Upload) -> list[Array]:
    x = upload((256 * rng.random((3, 70, 90))).astype(dtype))
    bounds = [None, 60, 1], [None, 2, -2], [1, -3, 1]
    y = slicing.slice(x, *bounds)
    return [y, slicing.slice_backward(y, x.shape, *bounds)]


def _routines(dtype: str, rng: np.random.Generator, upload: Upload) -> list[Array]:
    values = (100 * rng.random((3, 70, 900))).astype(dtype)
    x, conditions = upload(values), [upload(values < 30), upload(values > 80)]
    reductions = product((knp.mean, knp.min, knp.argmax), (None, 1, (0, 2)))
    return [
        *(reduce(x, axis, keepdims=True) for reduce, axis in reductions),
        knp.piecewise(x, conditions, [1, lambda selected: selected, 2]),
        knp.polyval([0.001, -0.1, 3], x),
        knp.sort_complex(upload(values.reshape(21, -1))),
    ]


def _cases() -> Iterator[Case]:
    """Each engine adds its cases here."""
    for rank, degree, dtype, uniform in product(
        range(1, 6), range(6), ("float32", "float64"), (True, False)
    ):
        axes = "uniform" if uniform else "uneven"
        name = f"{rank}-d {dtype} spline of degree {degree} on {axes} axes"
        spline = partial(_spline, rank, degree, dtype, uniform)
        yield Case(name, dtype, partial(spline, False))
        if degree % 2:
            yield Case(f"gradient of a {name}", dtype, partial(spline, True))
    for method, call in product(("linear", "cubic", "pchip", "skipna"), ("points", "grid", "plan")):
        if call != "plan" or method in ("linear", "cubic"):
            yield Case(f"periodic {method} table: {call}", "float64", partial(_table, method, call))
    yield Case("interp_along", "float64", _columns)
    for rank in range(1, 6):
        yield Case(f"{rank}-d piecewise polynomial", "float64", partial(_polynomial, rank))
    yield Case("piecewise calculus", "float64", _calculus)
    for channels, method, dtype, adjoint in product(
        (1, 3, 32), ("nearest", "linear", "cubic"), _TOLERANCE, (False, True)
    ):
        name = f"{method} {dtype} resize{'_adjoint' * adjoint} of {channels} channels"
        yield Case(name, dtype, partial(_resize, channels, method, dtype, adjoint))
    yield Case("resize of small planes", "float32", _small_planes)
    for method in "nearest", "cubic":
        yield Case(f"{method} resize of volumes", "float32", partial(_volumes, method))
        yield Case(f"adjoint of a steep {method} shrink", "float64", partial(_steep_shrink, method))
    yield Case("labels and argmax", "float64", _labels)
    for dtype in "uint8", "float32":
        yield Case(f"{dtype} crops", dtype, partial(_crops, dtype))
        for method in "nearest", "linear", "cubic":
            yield Case(f"{method} warp of {dtype} frames", dtype, partial(_frames, method, dtype))
    for rank, degree in product(range(1, 7), range(2)):
        name = f"{rank}-d warp of degree {degree}, at a list of points"
        yield Case(name, "float32", partial(_coordinates, rank, degree))
    for rank, degree, dtype in product(range(1, 5), range(6), ("uint8", "float32", "float64")):
        name = f"{rank}-d {dtype} warp of degree {degree}"
        yield Case(f"{name}, by a matrix", dtype, partial(_affine, rank, degree, dtype))
        if dtype != "uint8" and degree <= 3 and rank <= 3:
            yield Case(f"{name}, by a grid", dtype, partial(_grid_sample, rank, degree, dtype))
    for dtype in _TOLERANCE:
        yield Case(f"{dtype} slice", dtype, partial(_slice, dtype))
        yield Case(f"{dtype} routines", dtype, partial(_routines, dtype))
    yield Case("transposed slice", "float64", _transposed_slice)


def _results(case: Case, device: int) -> list[np.ndarray[Any, Any]]:
    kind = _arrays.NUMPY if device == HOST else _arrays.kind_named("owned")
    results = case.run(np.random.default_rng(0), lambda a: _core.move(a, kind, device))
    return [_arrays.to_numpy(result) for result in results]


def _agrees(found: np.ndarray[Any, Any], expected: np.ndarray[Any, Any], dtype: str) -> bool:
    found, expected = found.astype(complex), expected.astype(complex)
    tolerance = _TOLERANCE[dtype] * max(np.nanmax(np.abs(expected)), 255 * (dtype == "uint8"))
    return found.shape == expected.shape and np.allclose(found, expected, 0, tolerance, True)


def check() -> bool:
    """Print a progress bar and a line for each kernel, and return whether all ran and agree."""
    devices = [HOST, *range(_core.cuda_device_count())]
    cases = list(_cases())
    runs = Counter[tuple[int, Kernel]]()
    mismatches: dict[str, set[Kernel]] = {}
    for done, case in enumerate(cases, 1):
        with strategy("reference"):
            expected = _results(case, HOST)
        for device in devices:
            for found, launched in with_each_kernel(partial(_results, case, device), device):
                runs.update((device, kernel) for kernel in launched)
                pairs = zip(found, expected, strict=True)
                if not all(_agrees(*pair, case.dtype) for pair in pairs):
                    where = f"{case.name} on {_arrays.device_name(device)}"
                    mismatches.setdefault(where, set()).update(launched)
        bar = "#" * (40 * done // len(cases))
        print(f"\r[{bar:<40}] {done}/{len(cases)}", end="", file=sys.stderr, flush=True)
    print(file=sys.stderr)

    kernels = [(device, kernel) for device in devices for kernel in _core.kernel_launches(device)]
    for device, (engine, name) in kernels:
        count = runs[device, (engine, name)]
        outcome = f"{count} runs" if count else "NOT REACHED"
        print(f"{_arrays.device_name(device):<8}{engine:<17}{name:<11}{outcome}")
    for where, launched in mismatches.items():
        print(f"MISMATCH: {where}, through {', '.join(map('/'.join, sorted(launched)))}")
    return all(runs[kernel] for kernel in kernels) and not mismatches
