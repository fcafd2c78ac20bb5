"""On Dask arrays, `knotwork.xarray.interp` stays lazy and gives what it does in memory."""

import pickle

import numpy as np
import pytest

xr = pytest.importorskip("xarray")
dask = pytest.importorskip("dask")

from test_xarray import ONE_AXIS, SEVERAL_AXES, dataset, field  # noqa: E402, F401

from knotwork.xarray import interp  # noqa: E402

CASES = {**ONE_AXIS, **{f"several: {name}": case for name, case in SEVERAL_AXES.items()}}


@pytest.fixture(autouse=True)
def _one_thread():
    with dask.config.set(scheduler="synchronous"):
        yield


def refuse(*arguments, **keywords):
    raise AssertionError("computed while the graph was built")


def assert_lazy_and_right(obj, targets, **options):
    with dask.config.set(scheduler=refuse):
        lazy = interp(obj, targets, **options)
    assert dask.is_dask_collection(lazy)
    loaded = {dim: x.compute() if hasattr(x, "compute") else x for dim, x in targets.items()}
    found, expected = lazy.compute(), interp(obj.compute(), loaded, **options)
    xr.testing.assert_allclose(found, expected, rtol=1e-12, atol=1e-12)
    if isinstance(obj, xr.DataArray):
        assert lazy.dtype == found.dtype == expected.dtype
        last = lazy.data.blocks[(-1,) * lazy.ndim] if lazy.ndim else lazy.data
        assert last.compute().shape == last.shape
    return lazy


@pytest.mark.parametrize("method", ["linear", "nearest", "cubic"])
@pytest.mark.parametrize("chunks", [{"z": 1}, {"z": 4, "y": 3, "x": 5}], ids=str)
@pytest.mark.parametrize("case", CASES)
def test_chunked_data(field, case, chunks, method):  # noqa: F811
    assert_lazy_and_right(field.chunk(chunks), CASES[case], method=method)


@pytest.mark.parametrize("chunks", [None, {"z": 3, "x": 4}], ids=str)
@pytest.mark.parametrize("case", ["2-d", "shared and new", "several: mixed", "several: shared"])
def test_chunked_targets(field, case, chunks):  # noqa: F811
    targets = {d: x.chunk(3) if hasattr(x, "chunk") else x for d, x in CASES[case].items()}
    assert_lazy_and_right(field.chunk(chunks) if chunks else field, targets, method="zero")


@pytest.mark.parametrize(
    "options",
    [
        {"kwargs": {"fill_value": "extrapolate"}},
        {"kwargs": {"fill_value": (-1, -2)}},
        {"period": {"z": 1.25}},
        {"skipna": 0.3},
    ],
    ids=str,
)
def test_options_hold_across_chunks(field, rng, options):  # noqa: F811
    targets = {"z": [*rng.uniform(-1, 2, 20), np.nan, *field.z.values], "y": [0.3, 0.9]}
    assert_lazy_and_right(field.where(field > 0.2).chunk(z=2, y=4), targets, **options)


@pytest.mark.parametrize("rule", ["nearest", "ffill", "bfill"])
def test_datasets(dataset, rule):  # noqa: F811
    lazy = dataset.drop_vars("depth").chunk(z=2)
    assert_lazy_and_right(lazy, {"z": np.linspace(-0.2, 1.2, 15)}, method_non_numeric=rule)
    points = xr.DataArray([0.5, -1, 2, 0.1], dims="p").chunk(2)
    assert_lazy_and_right(lazy, {"z": points}, method_non_numeric=rule)


def test_lazy_dates_are_read_and_checked_when_computed():
    days = np.datetime64("2000-01-01", "s") + np.arange(4).astype("m8[D]")
    line = xr.DataArray([0, 2, 4, 6], {"time": days}).astype("f4")
    noons = xr.DataArray(days + np.timedelta64(12, "h"), dims="p").chunk(2)
    np.testing.assert_array_equal(assert_lazy_and_right(line, {"time": noons}), [1, 3, 5, np.nan])
    strict = interp(line, time=noons, kwargs={"bounds_error": True})
    with pytest.raises(ValueError, match="goes above the range 2000-01-01"):
        strict.compute()


def test_other_dimensions_keep_their_chunks(field):  # noqa: F811
    assert interp(field.chunk(z=3, y=5), x=[0.1, 0.2]).chunks == ((3, 3, 1), (5, 3), (2,))


@pytest.mark.parametrize("is_sorted", [False, True])
def test_the_chunks_of_a_result_suit_zarr(field, rng, tmp_path, is_sorted):  # noqa: F811
    pytest.importorskip("zarr")
    z = rng.random(50) ** 3
    lazy = interp(field.chunk(z=2), z=np.sort(z) if is_sorted else z)
    assert len(lazy.chunks[0]) > 1
    lazy.to_zarr(tmp_path, consolidated=False)
    np.testing.assert_array_equal(xr.open_zarr(tmp_path, consolidated=False).heat, lazy)


@pytest.mark.parametrize("is_pointwise", [False, True])
def test_a_local_method_reads_only_the_chunks_that_it_needs(is_pointwise):
    read = []

    def load(block, block_id=None):
        read.append(block_id[0])
        return block

    steps = xr.DataArray(np.arange(1000.0).repeat(2).reshape(-1, 2), dims=("t", "x")).chunk(t=10)
    steps.data = steps.data.map_blocks(load, meta=np.empty((0, 0)))
    t = [904.5, 15.25, 19.5, 901]
    lazy = interp(steps, {"t": ("p", t), "x": ("p", [0.5] * 4) if is_pointwise else 0.5})
    assert lazy.values.tolist() == t
    assert sorted(read) == [1, 2, 90]

    read.clear()
    assert interp(steps, t=np.arange(0, 999, 0.5))[410, 0] == 205
    assert sorted(read) == [20, 21]


def test_graphs_pickle_and_are_named_by_their_content(field):  # noqa: F811
    lazy = field.chunk(z=2)
    result = interp(lazy, z=[0.2, 0.8])
    xr.testing.assert_identical(pickle.loads(pickle.dumps(result)).compute(), result.compute())
    assert result.data.name == interp(lazy, z=[0.2, 0.8]).data.name
    assert result.data.name != interp(lazy, z=[0.2, 0.8], skipna=True).data.name
    assert result.data.name != interp(lazy, z=[0.2, 0.81]).data.name


def test_an_empty_chunk_on_a_descending_axis():
    falling = xr.DataArray(np.arange(7.0), {"x": np.arange(7)[::-1]}).chunk(x=(2, 0, 5))
    assert interp(falling, x=4).compute() == 2


def test_a_spline_refuses_a_hole_when_it_is_computed():
    table = xr.DataArray(np.where(np.eye(6), np.nan, 1), dims=("y", "x")).chunk(2)
    lazy = interp(table, x=[0.5], y=[2.5], method="cubic")
    with pytest.raises(ValueError, match="a spline fit needs finite values"):
        lazy.compute()


@pytest.mark.parametrize("dtype", ["f4", "i2", "M8[s]", "U1", "?"])
def test_masked_chunks_are_gaps(dtype):
    def lazy(values, mask, dims):
        return xr.DataArray(dask.array.from_array(np.ma.array(values, mask=mask), 2), dims=dims)

    values = np.array([2, 4, 9, 8]).astype(dtype)
    data, targets = lazy(values, [0, 0, 1, 0], "x"), lazy([0, 1, 2, 3], [0, 1, 0, 0], "p")
    for x, gaps in ([0, 1, 2, 3], [2]), (targets, [1, 2]), (targets.data, [1, 2]):
        result = interp(data, x=x)
        found = result.compute()
        assert result.dtype == found.dtype
        assert np.flatnonzero(found.isnull()).tolist() == gaps
        assert (found.values[[0, 3]] == values[[0, 3]]).all()


@pytest.mark.parametrize("shuffled", ["targets", "coordinates", "points"])
def test_shuffles_take_about_as_many_tasks_as_chunks(rng, shuffled):
    def tasks(chunks):
        x = np.arange(100.0 * chunks)
        nodes, targets = x, rng.permutation(x[1:] - 0.5)
        if shuffled == "coordinates":
            nodes, targets = rng.permutation(x), np.sort(targets)
        data = xr.DataArray(nodes[:, None] + [0, 1], {"x": nodes}, ("x", "y")).chunk(x=100)
        other = {"y": ("p", 0 * targets)} if shuffled == "points" else {"y": 0}
        lazy = interp(data, x=("p", targets), **other)
        np.testing.assert_array_equal(lazy.compute(), targets)
        assert max(lazy.chunks[0]) <= 100
        graph = dict(lazy.__dask_graph__())
        links = sum(len(dask.core.get_dependencies(graph, key)) for key in graph)
        return np.array([len(graph), links])

    assert (tasks(300) < 16 * tasks(30)).all()
