"""kw.Regrid against its definition, and on bad input."""

import pickle

import numpy as np
import pytest
import regrid_truth as truth

import knotwork as kw

NORTH = np.r_[90, np.arange(89, -90, -2.0), -90]
EAST = np.arange(-1.5, 360, 3)
SPHERE = {"period": [None, 360], "latitude": 0}
GAPS = [[7, 9], [3, 0], [4.5, 6]]

GRIDS = {
    "coarser": ([NORTH, EAST], [np.linspace(90, -90, 14), np.linspace(-5, 355, 25)], SPHERE),
    "other conventions": (
        [NORTH, EAST],
        [np.linspace(-90, 90, 11), np.linspace(-180, 180, 19)],
        SPHERE,
    ),
    "westwards": ([NORTH, EAST], [np.linspace(-90, 90, 7), np.linspace(540, 180, 8)], SPHERE),
    "a finer region": ([NORTH, EAST], [np.linspace(35, 60, 70), np.linspace(-20, 31, 90)], SPHERE),
    "from a region": ([np.linspace(35, 60, 70), np.linspace(-20, 31, 93)], [NORTH, EAST], SPHERE),
    "one cell": ([NORTH, EAST], [[-90, 90], [17, 377]], SPHERE),
    "gaps": ([GAPS], [[[8, 12], [-1, 1], [3.1, 4.4], [1, 3.1]]], {}),
    "apart": ([[0, 1, 2], [0, 1, 3]], [[5, 6, 7], [0, 2]], {}),
    "volume": ([np.arange(9) ** 2, GAPS, EAST], [[0, 5, 70], [0, 5, 8], EAST[::7]], {}),
}


def counts_of(cells):
    return [len(truth.bounds_of(axis)) for axis in cells]


@pytest.mark.parametrize("name", GRIDS)
@pytest.mark.parametrize("total", [False, True])
@pytest.mark.parametrize("skipna", [False, True, 0.613])
def test_it_follows_the_definition(xp, each_kernel, rng, name, total, skipna):
    source, target, options = GRIDS[name]
    for lead, trail, dtype, error in (
        ((3,), (), "f", 1e-5),
        ((), (), "d", 1e-11),
        ((), (2,), "d", 1e-11),
    ):
        values = rng.uniform(1, 2, (*lead, *counts_of(source), *trail)).astype(dtype)
        values[rng.random(values.shape) < (0.4 if skipna else 0.003)] = np.nan
        own = options | {"total": total, "skipna": skipna, "axis": len(lead)}
        regrid, expected = (
            kw.Regrid(source, target, **own),
            truth.regrid(source, target, values, **own),
        )

        def check(regrid=regrid, values=values, expected=expected, error=error):
            found = xp.numpy(regrid(xp(values)))
            assert found.dtype == values.dtype
            np.testing.assert_allclose(found, expected, rtol=error)

        each_kernel(check)


@pytest.mark.parametrize("name", GRIDS)
@pytest.mark.parametrize("total", [False, True])
def test_the_adjoint_is_the_transpose(xp, each_kernel, rng, name, total):
    source, target, options = GRIDS[name]
    regrid = kw.Regrid(source, target, total=total, **options)
    values = rng.random(counts_of(source)) + 1j * rng.random(counts_of(source))
    found = xp.numpy(regrid(xp(values)))
    cotangent = np.where(np.isnan(found), np.nan, rng.random(found.shape))

    def check():
        back = xp.numpy(regrid.adjoint(xp(cotangent)))
        assert (back * values).sum() == pytest.approx(np.nansum(cotangent * found), rel=1e-12)

    each_kernel(check)


@pytest.mark.parametrize("dtype", ["f", "d"])
def test_rounded_edges_leave_no_slivers(dtype):
    fine = (0.1 * np.arange(3601) + 0.05).astype(dtype)
    values = np.where(np.arange(3600) // 5 % 2, np.nan, 1)
    for skipna in False, True:
        regrid = kw.Regrid([fine], [np.arange(-360, 361) / 2 + 0.05], period=360, skipna=skipna)
        np.testing.assert_allclose(regrid(values), np.tile([1, np.nan], 360), rtol=1e-12)


def test_a_cap_at_the_pole_keeps_its_digits():
    found = kw.Regrid(
        [[90 - 2**-16, 90]], [[90 - 2**-16, 90 - 2**-17, 90]], latitude=0, total=True
    )([4])
    np.testing.assert_allclose(found, [3, 1], rtol=1e-12)


def test_times_and_wide_integers():
    days = np.arange("2024-01-01", "2024-03-02", dtype="M8[D]")
    months = np.arange("2024-01", "2024-04", dtype="M8[M]")
    assert kw.Regrid([days], [months], total=True)(np.ones(60)).tolist() == [31, 29]
    stamps = 2**60 + np.array([0, 1, 3])
    assert kw.Regrid([stamps], [stamps[::2]])([3, 6]) == pytest.approx(5)


def test_dask_stays_lazy_and_keeps_its_chunks_small(rng):
    da = pytest.importorskip("dask.array")
    source, target, options = GRIDS["coarser"]
    regrid = pickle.loads(pickle.dumps(kw.Regrid(source, target, axis=1, skipna=True, **options)))
    values = np.ma.masked_less(rng.random((12, *counts_of(source)), "f"), 0.2)
    found = regrid(da.from_array(values, (12, 46, 40), asarray=False))
    assert (found.dtype, found.chunksize) == ("f", (2, 13, 24))
    np.testing.assert_array_equal(found.compute(), regrid(values))


@pytest.mark.parametrize(
    ("source", "options", "message"),
    [
        ([[0, 2, 1]], {}, "axis 0 of the source: edges must be strictly monotone, but edge 2"),
        ([[0, np.nan]], {}, "must be finite"),
        ([[[0, 2], [1, 3]]], {}, "axis 0 of the source: cells must not overlap, but cells 0 and 1"),
        ([[0, 200, 361]], {"period": 360}, "overlap.*under a period of 360"),
        ([[[350, 10]]], {"period": 360}, r"either way round; write \(350, 370\).*\(10, 350\)"),
        ([[270, 100]], {"period": 360}, "one cell from 270 to 100 may go either way round"),
        ([[[350, 10], [10, 20]]], {"period": 360}, "cells must not overlap"),
        ([[[1, 1]]], {}, "cell 0 has no width"),
        ([[0, 91]], {"latitude": 0}, "axis 0 of the source: a latitude lies from -90 to 90"),
        ([[0, 1]], {"latitude": 0, "period": 360}, "a latitude, which has no period"),
        ([[0, 1]], {"latitude": 1}, "axis 1 is out of range"),
        ([[0, 1]], {"period": 0}, "period must be positive"),
        ([[0, 1]], {"skipna": 2}, "share from 0 to 1"),
        ([[0]], {}, "there must be 1 to"),
        ([0], {}, r"a grid of one axis is \[edges\]"),
        ([[0, 1]] * 2, {}, "one entry for each axis"),
        ([[0, 1, 2]], {}, "axis 0 has 2 cells.*edges, and not their centres"),
    ],
)
def test_bad_input_names_its_cause(source, options, message):
    with pytest.raises(ValueError, match=message):
        kw.Regrid(source, [[0, 1]], **options)([1, 2, 3])
