"""Tables, curves and their transposes, at scattered points."""

from collections.abc import Iterator
from functools import partial
from itertools import product
from typing import Any

import numpy as np
from scipy.interpolate import make_interp_spline

import knotwork as kw
from benchmarks.measure import Result, on_host
from benchmarks.sweep import Sweep
from knotwork.scipy import interpolate

NODES = {1: 1009, 2: 211, 3: 41, 4: 17, 5: 11, 6: 7}
SPACINGS = {
    "uneven": lambda x: x + 0.3 * np.sin(40 * x) * x * (1 - x) / 10,
    "clustered": lambda x: x**12,
}


def axes(sweep: Sweep, rank: int, spacing: str = "uneven") -> list[Any]:
    return [sweep.xp.asarray(SPACINGS[spacing](np.linspace(0, 1, NODES[rank])))] * rank


def scipy_spline(nodes: np.ndarray, values: np.ndarray, rank: int, degree: int) -> tuple[Any, Any]:
    """Return the knots and coefficients of SciPy's spline, where every axis has these nodes."""
    if degree == 0:  # SciPy's would take the node below
        middles = np.convolve(nodes, [0.5, 0.5], "valid")
        return np.r_[nodes[0], middles, nodes[-1]], values
    for axis in range(rank):
        spline = make_interp_spline(nodes, values, degree, axis=axis)
        values = np.moveaxis(spline.c, 0, axis)
    return spline.t, np.ascontiguousarray(values)


def uneven_table(
    sweep: Sweep, group: str, cell: str, grid: list[Any], values: Any, degree: int, points: Any
) -> Result:
    """Against a B-spline of the same function, and a table where there is one."""
    f = kw.Interpolator(grid, values, method=degree)
    fitted = scipy_spline(on_host(grid[0]), on_host(values), len(grid), degree)
    knots, coefficients = map(sweep.xp.asarray, fitted)
    spline = sweep.interpolate.NdBSpline((knots,) * len(grid), coefficients, degree)
    peers = {f"{sweep.peer} NdBSpline": partial(spline, points)}
    if degree <= 1:
        method = ("nearest", "linear")[degree]
        table = sweep.interpolate.RegularGridInterpolator(grid, values, method, False)
        peers[f"{sweep.peer} RegularGridInterpolator"] = partial(table, points)
    return sweep.race(group, cell, partial(f, points), **peers)


def even_table(
    sweep: Sweep, group: str, cell: str, values: Any, degree: int, points: Any
) -> Result:
    """Against ``map_coordinates`` and ``grid_sample``, each given the layout that it wants."""
    grid = [kw.Uniform(0, n - 1, n) for n in values.shape]
    f = kw.Interpolator(grid, values, method=degree, ends="mirror")
    indices = points * (len(values) - 1)
    fitted = sweep.ndimage.spline_filter(values, degree, values.dtype) if degree > 1 else values
    options = {"order": degree, "mode": "mirror", "prefilter": False}
    columns = indices.T.copy()
    peers = {sweep.peer: partial(sweep.ndimage.map_coordinates, fitted, columns, **options)}
    if degree <= 1 and values.ndim in (2, 3):
        where = sweep.tensor(2 * points[:, ::-1] - 1)[(None,) * values.ndim].contiguous()
        peers["PyTorch"] = partial(
            sweep.torch.nn.functional.grid_sample,
            sweep.tensor(values)[None, None],
            where,
            ("nearest", "bilinear")[degree],
            align_corners=True,
        )
    return sweep.race(group, cell, partial(f, indices), **peers)


def tables(device: str) -> Iterator[Result]:
    sweep = Sweep(device)
    many, xp = (1_000_003 if sweep.on_gpu else 100_003), sweep.xp
    for rank, degree in product(NODES, range(6)):
        count = min(many, 100 * many // (degree + 1) ** rank)
        values, points = sweep.random(*[NODES[rank]] * rank), sweep.random(count, rank)
        cell = f"{rank}-d, degree {degree}"
        yield uneven_table(sweep, "uneven axes", cell, axes(sweep, rank), values, degree, points)
        yield even_table(sweep, "uniform axes", cell, values, degree, points)

    for rank, degree in product((1, 2, 3), (0, 1, 3)):
        shape, cell = [NODES[rank]] * rank, f"{rank}-d, degree {degree}"
        grid, values, points = axes(sweep, rank), sweep.random(*shape), sweep.random(many, rank)
        for channels in (2, 3, 4, 5):
            fields = sweep.random(*shape, channels)
            yield uneven_table(
                sweep, "vectors", f"{cell}, {channels}", grid, fields, degree, points
            )
        crowded = axes(sweep, rank, "clustered")
        yield uneven_table(sweep, "clustered axes", cell, crowded, values, degree, points**12)
        for name, given in {
            "float32": points,
            "sorted": xp.sort(points, axis=0),
            "all equal": xp.full_like(points, 0.37),
            "transposed": points.T.copy().T,
        }.items():
            dtype = "float32" if name == "float32" else float
            table, given = values.astype(dtype), given.astype(dtype)
            yield even_table(sweep, "kinds of points", f"{cell}, {name}", table, degree, given)

    for degree, power in product((1, 3), (0, 2, 4, 6, 8)):
        values, points = sweep.random(211, 211, dtype="f4"), sweep.random(10**power, 2, dtype="f4")
        if sweep.on_gpu or 10**power * degree <= 10**8:
            cell = f"10^{power}, degree {degree}"
            yield even_table(sweep, "1 to 10^8 points", cell, values, degree, points)


def curves(device: str) -> Iterator[Result]:
    sweep = Sweep(device)
    names = "CubicSpline", "PchipInterpolator", "Akima1DInterpolator", "make_interp_spline"
    for name, (nodes, channels) in product(names, [(7, 1), (1009, 1), (1009, 5), (31, 101)]):
        x, y = sweep.xp.cumsum(0.5 + sweep.random(nodes)), sweep.random(nodes, channels)
        y, cell = y[:, 0] if channels == 1 else y, f"{name}, {nodes} nodes x {channels}"
        ours, theirs = getattr(interpolate, name), getattr(sweep.interpolate, name)
        fits = (lambda fit=fit, x=x, y=y: fit(x, y)(x[1:2] - 0.1) for fit in (ours, theirs))
        yield sweep.race("fit, and one point", cell, next(fits), **{sweep.peer: next(fits)})
        for count in (1, 1_000_003 // channels):
            points = x[0] + sweep.xp.sort(sweep.random(count)) * (x[-1] - x[0])
            case = f"{cell}, at {count}"
            yield sweep.against(sweep.peer, "evaluation", case, ours(x, y), theirs(x, y), points)

    for nodes, count in product((7, 100_003), (1, 1_000_003)):
        x, y = sweep.xp.cumsum(0.5 + sweep.random(nodes)), sweep.random(nodes)
        points, cell = x[-1] * sweep.random(count), f"{nodes} nodes, at {count}"
        f = kw.Interpolator([x], y, outside="clamp")
        peers = {"interp": partial(sweep.xp.interp, points, x, y)}
        yield sweep.race("linear", cell, partial(f, points), **peers)


def splats(device: str) -> Iterator[Result]:
    """A plan's adjoint in any order, against the gradient of ``grid_sample`` in its input."""
    sweep = Sweep(device)
    many, aten = (1_000_003 if sweep.on_gpu else 100_003), sweep.torch.ops.aten
    for rank, channels, kind in product((2, 3), (1, 3, 5), ("random", "sorted", "all equal")):
        points, shape = sweep.random(many, rank, dtype="f4") * 2 - 1, [NODES[rank]] * rank
        points = {"random": points, "sorted": sweep.xp.sort(points, axis=0)}.get(
            kind, 0 * points + 0.3
        )
        plan = kw.Plan([kw.Uniform(-1, 1, n) for n in shape], points, axis=1)
        cotangent = sweep.random(channels, many, dtype="f4")
        theirs = partial(
            aten.grid_sampler_2d_backward if rank == 2 else aten.grid_sampler_3d_backward,
            sweep.tensor(cotangent).view(1, channels, *[1] * (rank - 1), many),
            sweep.torch.zeros(1, channels, *shape, device=device),
            sweep.tensor(points[:, ::-1].copy())[(None,) * rank],
            *(0, 0, True, (True, False)),
        )
        ours = partial(plan.adjoint, cotangent, deterministic=False)
        cell = f"{rank}-d, {channels} channels, {kind}"
        yield sweep.race("Plan.adjoint", cell, ours, PyTorch=lambda run=theirs: run()[0])
