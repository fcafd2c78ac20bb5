"""Two worker processes, and a volume that is four times their memory."""

import os
import signal
import time
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose

import knotwork as kw
from knotwork.scipy import ndimage

da = pytest.importorskip("dask.array")
distributed = pytest.importorskip("distributed")
zarr = pytest.importorskip("zarr")

WORKER_BYTES = 384 << 20
SHAPE, CHUNKS = (6144, 256, 256), (64, 128, 128)
WHOLE = np.s_[:, :]


@pytest.fixture(scope="module")
def client():
    with (
        distributed.LocalCluster(
            n_workers=2,
            threads_per_worker=1,
            memory_limit=WORKER_BYTES,
            host="127.0.0.1",
            dashboard_address=None,
        ) as cluster,
        distributed.Client(cluster) as connected,
    ):
        yield connected


def slab(first, count, crop=WHOLE):
    """Rough along every axis, and yet quick to make and to compress."""
    depth = np.random.default_rng(0).random(SHAPE[0])[first : first + count]
    rows, columns = np.random.default_rng(1).random((2, 8))
    return depth[:, None, None] + np.outer(np.resize(rows, 256), np.resize(columns, 256))[crop]


@pytest.fixture(scope="module")
def volume(tmp_path_factory):
    path = tmp_path_factory.mktemp("zarr") / "volume.zarr"
    stored = zarr.create_array(path, shape=SHAPE, chunks=CHUNKS, dtype="f8")
    for first in range(0, SHAPE[0], CHUNKS[0]):
        stored[first : first + CHUNKS[0]] = slab(first, CHUNKS[0])
    assert stored.nbytes >= 4 * 2 * WORKER_BYTES
    return da.from_zarr(path)


def assert_matches_in_memory(function, found, crop=WHOLE):
    """Compare all of a result of a quarter the depth, in slabs with generous margins."""
    for first in range(0, SHAPE[0], 512):
        low, high = max(first - 64, 0), min(first + 576, SHAPE[0])
        expected = function(slab(low, high - low, crop))[(first - low) // 4 :][:128]
        assert_allclose(found[first // 4 :][:128], expected, 0, 1e-12)


def test_a_volume_outlives_the_loss_of_a_worker(client, volume, tmp_path):
    def shrink(x):
        return kw.resize(x, scale=0.25, method="lanczos")

    workers = client.run(os.getpid)
    assert len(set(workers.values()) - {os.getpid()}) == 2
    job = client.compute(shrink(volume).to_zarr(tmp_path / "small.zarr", compute=False))
    while len(list((tmp_path / "small.zarr").glob("c/*/*/*"))) < 64 and not job.done():
        time.sleep(0.01)
    assert not job.done()
    os.kill(min(workers.values()), signal.SIGKILL)
    job.result(timeout=300)
    client.wait_for_workers(2)
    assert len(set(client.run(os.getpid).values()) & set(workers.values())) == 1
    assert_matches_in_memory(shrink, zarr.open_array(tmp_path / "small.zarr"))


def test_a_spline_warp_of_a_column_of_the_volume(client, volume):
    def warp(x):
        matrix = [[4, 0, 0.05], [0, 6, 2], [0, -2, 6]]
        return ndimage.affine_transform(
            x, matrix, (0.3, -5, 9), (len(x) // 4, 9, 8), order=2, mode="nearest"
        )

    column = np.s_[100:150, :40]
    found = client.compute(warp(volume[:, *column])).result(timeout=300)
    assert_matches_in_memory(warp, found, column)


def test_regridding_and_new_levels_by_name(client, volume):
    xr, kx = pytest.importorskip("xarray"), pytest.importorskip("knotwork.xarray")
    cells = {"lat": np.linspace(-89.5, 89.5, 256), "lon": np.arange(256) * 360 / 256}
    target = xr.Dataset(coords={"lat": [-60.0, 0, 60], "lon": [0.0, 120, 240]})

    def reduced(data):
        field = xr.DataArray(data, cells, ("time", "lat", "lon"))
        return kx.regrid(field, target), kx.interp_along(field, "lat", lat=[-3, 50.5]).mean("lon")

    workers = client.run(os.getpid)
    found = client.gather(client.compute(list(reduced(volume[4096:]))))
    assert client.run(os.getpid) == workers  # none has run out of memory
    for own, expected in zip(found, reduced(slab(6100, 44)), strict=True):
        assert_allclose(own[-44:], expected, 0, 1e-12)


class Traced(kw.Interpolator):
    """Leaves a line in a file for each process that unpickles it."""

    def __setstate__(self, state):
        super().__setstate__(state)
        with open(self.log, "a") as log:
            print(os.getpid(), file=log)


def test_an_interpolator_reaches_each_worker_once(client, rng, tmp_path):
    client.upload_file(__file__, load=False)
    f = Traced([kw.Uniform(0, 1, 200)] * 2, rng.random((200, 200)), method="cubic")
    f.log = str(tmp_path / "log")
    points = da.random.default_rng(0).random((4_000_000, 2), chunks=(50_000, 2))
    values, slopes = da.compute(f(points), f(points, nu=(1, 0)))
    arrivals = Path(f.log).read_text().split()
    assert [arrivals.count(str(pid)) for pid in client.run(os.getpid).values()] == [1, 1]
    assert_allclose(values, f(points.compute()), 1e-12, 1e-12)
    assert_allclose(slopes, f(points.compute(), nu=(1, 0)), 1e-12, 1e-10)
