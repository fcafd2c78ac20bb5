"""Regrid on messy input, against its definition, and the totals that it conserves."""

import numpy as np
import pytest
import regrid_truth
from properties import CASES, Case, Draw, holds, magnitude, rounding

import knotwork as kw


def random_cells(draw, low, high):
    """They cover [low, high], in either direction, as edges or as bounds in any order."""
    steps = np.cumsum(draw.rng.uniform(0.05, 1, draw.integer(1, 30)))
    edges = np.r_[low, low + (high - low) * steps[:-1] / steps[-1], high][:: draw.pick(1, -1)]
    if draw.chance(0.7):
        return edges
    return draw.rng.permutation(np.stack([edges[:-1], edges[1:]], 1))


def random_grids(draw):
    """Return two that cover the same space, their options, and the shape of the values."""
    rank = draw.integer(1, 3)
    latitude = draw.pick(None, *range(rank))
    periods = [360 if a != latitude and draw.chance(0.5) else None for a in range(rank)]

    def cells(period):
        start = draw.rng.uniform(-400, 400) if period else -90
        return random_cells(draw, start, start + (period or 180))

    source, target = ([cells(period) for period in periods] for _ in range(2))
    lead = draw.shape(1)
    counts = (len(regrid_truth.bounds_of(axis)) for axis in source)
    return (
        source,
        target,
        {"period": periods, "latitude": latitude, "axis": len(lead)},
        (*lead, *counts, *draw.shape(1)),
    )


@holds
def test_regrid(draw):
    source, target, options, shape = random_grids(draw)
    x = draw.values(shape, draw.dtype())
    options |= {"total": draw.chance(0.3), "skipna": draw.chance(0.3) and x.dtype.kind != "c"}
    peer = draw.if_tame(lambda x: regrid_truth.regrid(source, target, x, **options))
    error = rounding(x.dtype, magnitude(x), 30 ** (len(source) if options["total"] else 1))
    return Case(lambda x: kw.Regrid(source, target, **options)(x), (x,), error, peer)


@holds
def test_adjoint(draw):
    source, target, options, shape = random_grids(draw)
    # Sharing out amounts is the transpose of taking means the other way.
    x = draw.values(shape, draw.dtype())
    peer = draw.if_tame(lambda x: regrid_truth.regrid(source, target, x, total=True, **options))
    error = rounding(x.dtype, magnitude(x), 30 ** len(source))
    return Case(lambda x: kw.Regrid(target, source, **options).adjoint(x), (x,), error, peer)


@holds
def test_in_xarray(draw):
    xr, kx = pytest.importorskip("xarray"), pytest.importorskip("knotwork.xarray")
    edges = [np.linspace(0, 360, draw.integer(4, 40)) + draw.rng.uniform(-99, 99) for _ in range(2)]
    old, new = ((own[1:] + own[:-1]) / 2 for own in edges)
    x = draw.values((len(old), 2), draw.dtype())

    def call(x):
        return kx.regrid(xr.DataArray(x, {"lon": old}, ("lon", "k")), {"lon": new}).data

    peer = draw.if_tame(lambda x: regrid_truth.regrid(edges[:1], edges[1:], x, 360))
    return Case(call, (x,), rounding(x.dtype, magnitude(x), 40), peer)


def test_totals_are_conserved(xp):
    for seed in range(5 * CASES):
        draw = Draw("conserved", seed)
        source, target, options, shape = random_grids(draw)
        values, axes = (
            draw.rng.random(shape),
            tuple(range(options["axis"], options["axis"] + len(source))),
        )
        amounts = xp.numpy(kw.Regrid(source, target, total=True, **options)(xp(values)))
        np.testing.assert_allclose(amounts.sum(axes), values.sum(axes), rtol=1e-13)

        def integral(cells, means, options=options, axes=axes):
            for a, axis in enumerate(cells):
                sizes = regrid_truth.overlaps(axis, axis, None, a == options["latitude"])[1]
                means = np.moveaxis(np.moveaxis(means, axes[a], -1) * sizes, -1, axes[a])
            return means.sum(axes)

        means = xp.numpy(kw.Regrid(source, target, **options)(xp(values)))
        np.testing.assert_allclose(integral(target, means), integral(source, values), rtol=1e-13)
