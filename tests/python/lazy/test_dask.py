"""Lazy results equal the ones in memory, and read only what they need."""

import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import ndimage as scipys

import knotwork as kw
from knotwork.scipy import ndimage

dask = pytest.importorskip("dask")
da = pytest.importorskip("dask.array")

MODES = ["constant", "grid-constant", "nearest", "mirror", "reflect", "grid-wrap", "wrap"]
EDGES = ["drop", "clamp", "mirror", "reflect", "wrap", "constant"]
FILTERS = [
    "nearest",
    "linear",
    "cubic",
    "lanczos",
    "area",
    "box",
    "hamming",
    "spline",
    kw.Spline(5),
]

pytestmark = pytest.mark.filterwarnings("ignore:It is recommended")


@pytest.fixture(autouse=True)
def _one_thread():
    with dask.config.set(scheduler="synchronous"):
        yield


def assert_lazily_equal(xp, function, data, chunks, atol=1e-13):
    expected = xp.numpy(function(xp(data)))
    lazy = function(da.from_array(xp(data), chunks, asarray=False))
    assert isinstance(lazy, da.Array)
    assert (lazy.shape, lazy.dtype) == (expected.shape, expected.dtype)
    assert_allclose(xp.numpy(lazy.compute()), expected, 0, atol)


@pytest.mark.parametrize("edge", EDGES)
@pytest.mark.parametrize("method", FILTERS, ids=str)
def test_a_resize_has_no_seams(xp, rng, method, edge):
    if edge == "drop" and "spline" in str(method).lower():
        edge = None
    x = rng.random((400, 3, 30))
    beyond = (10.5, 390) if edge == "drop" else (-290.25, 700)
    for options in [
        {"size": (147, 71), "axes": (0, 2)},
        {"scale": 1.7, "axes": 0, "align": "corners"},
        {"size": 9, "axes": 0, "antialias": True},
        {"size": 500, "axes": 0, "window": beyond, "align": "asymmetric"},
    ]:
        assert_lazily_equal(
            xp,
            lambda x, options=options: kw.resize(x, method=method, edge=edge, fill=3, **options),
            x,
            (45, 2, 16),
        )


@pytest.mark.parametrize("like", ["torch", "pillow", "opencv", "onnx", "jax"])
@pytest.mark.parametrize("method", ["nearest", "linear", "cubic", "area"])
def test_a_resize_keeps_each_library_s_habits(xp, rng, like, method):
    image = rng.integers(0, 256, (90, 120, 3), np.uint8)
    is_exact = method == "nearest" or (like == "pillow" and method != "area")
    for scale in (0.37, 0.6), (1.5, 0.5):

        def resize(x, scale=scale):
            return kw.resize(x, scale=scale, axes=(0, 1), method=method, like=like)

        assert_lazily_equal(xp, resize, image * 1.0, ((1, 40, 0, 49), 50, 3), 1e-11)
        assert_lazily_equal(xp, resize, image, (32, 50, 3), 0 if is_exact else 1)


@pytest.mark.parametrize("mode", MODES)
@pytest.mark.parametrize("order", range(6))
def test_a_warp_has_no_seams(xp, rng, order, mode):
    x = rng.random((330, 12))
    options = {"order": order, "mode": mode, "cval": 2}
    for warp in [
        lambda x: ndimage.zoom(x, (0.7, 1), **options),
        lambda x: ndimage.zoom(x, (1.5, 0.5), grid_mode=True, **options),
        lambda x: ndimage.shift(x, (-170.5, 0), **options),
        lambda x: ndimage.shift(x, (200.3, 1), prefilter=False, **options),
        # Tenths make ties and edges that only the last bit decides.
        lambda x: ndimage.affine_transform(x, [[1.1, 0.1], [0, 0.9]], (-0.7, 0.3), **options),
        lambda x: ndimage.affine_transform(x, [-2.5, 1], (1000, 0), (800, 12), **options),
    ]:
        assert_lazily_equal(xp, warp, x, (40, 7), 1e-12)


@pytest.mark.parametrize("order", [0, 1, 3])
def test_rotations_and_changes_of_rank(xp, rng, order):
    x = rng.random((100, 3, 90)).astype(np.float32)
    for warp in [
        lambda x: ndimage.rotate(x, 30, (0, 2), order=order),
        lambda x: ndimage.rotate(x, 90, (0, 2), False, np.float64, order),
        lambda x: ndimage.affine_transform(
            x, [[1, 0.2], [0.01, 0], [0, 1]], 0.5, (80, 70), order=order
        ),
        lambda x: ndimage.zoom(x, 1, np.float64, order),
        lambda x: ndimage.zoom(x > 0.5, (1.3, 1, 0.5), order=0),
        lambda x: ndimage.zoom(x, (0, 1, 2), order=order),
    ]:
        assert_lazily_equal(xp, warp, x, (30, 2, 30), 2e-6)


def test_lazy_splines_are_scipy_s(rng):
    x, matrix = rng.random((150, 140)) + 1j, [[0.8, 0.3], [-0.3, 0.8]]
    found = ndimage.affine_transform(da.from_array(x, 32), matrix, 5, order=5, mode="mirror")
    assert_allclose(found, scipys.affine_transform(x, matrix, 5, order=5, mode="mirror"), 0, 1e-12)


@pytest.mark.parametrize(
    ("function", "index", "expected"),
    [
        (lambda x: kw.resize(x, 500), 0, {0, 1}),
        (lambda x: kw.resize(x, 500, method="spline"), 5, {4, 5, 6}),
        (lambda x: kw.resize(x, 2000, edge="wrap"), 0, {9, 0, 1}),
        (lambda x: ndimage.zoom(x, 2, mode="wrap"), 9, {8, 9}),
        (lambda x: ndimage.affine_transform(x, [1], -750, mode="mirror"), 0, {5, 6, 7}),
    ],
)
def test_a_chunk_reads_only_its_window(function, index, expected):
    read = set()

    def load(block_id):
        read.add(block_id[0])
        return np.zeros(100)

    lazy = function(da.map_blocks(load, chunks=((100,) * 10,), meta=np.empty(0)))
    assert not read
    lazy.blocks[index].compute()
    assert read == expected


def test_chunks_follow_the_input_s_and_stay_bounded():
    x = da.zeros((4096, 4096, 7), chunks=(512, 512, (3, 4)), dtype="f4")
    assert kw.resize(x, scale=0.25, axes=(0, 1)).chunks == ((128,) * 8, (128,) * 8, (3, 4))
    assert kw.resize(x, scale=8, axes=(0, 1)).chunksize == (1024, 1024, 4)


@pytest.mark.parametrize("order", [1, 3])
def test_thin_chunks_do_not_multiply(rng, order):
    assert (
        ndimage.rotate(da.zeros((4000, 4000), chunks=(10, 4000)), 30, order=order).npartitions
        < 1000
    )
    x = rng.random((60, 60))
    turned = ndimage.rotate(da.from_array(x, (1, 60)), 30, order=order)
    assert_allclose(turned.compute(), ndimage.rotate(x, 30, order=order), 0, 1e-13)


def test_later_changes_to_arguments_do_not_matter():
    window, nu = [[0, 4]], [1, 0]
    cropped = kw.resize(da.arange(8.0), 4, window=window)
    slopes = kw.Interpolator([[0, 1]] * 2, [[0, 1], [2, 3]])(da.zeros((1, 2)), nu=nu)
    window[0][:], nu[:] = (4, 8), (0, 1)
    assert (cropped.compute().tolist(), slopes.compute().tolist()) == ([0, 1, 2, 3], [2])


def test_empty_chunks_of_points_broadcast():
    f = kw.Interpolator([[0, 1]] * 2, [[0, 1], [2, 3]])
    assert f((da.zeros(4, chunks=3), da.ones(1, chunks=((0, 1),)))).compute().tolist() == [1] * 4


def test_faults_are_found_before_anything_is_computed():
    x = da.map_blocks(pytest.fail, chunks=((4, 4),), meta=np.empty(0))
    for call, error, message in [
        (lambda: kw.resize(x, 3, method="best"), ValueError, "method must be one of"),
        (lambda: kw.resize(x.astype(object), 3, method="nearest"), TypeError, "hold numbers"),
        (lambda: kw.Interpolator([[0, 1]] * 2, np.eye(2))((x, x[1:])), ValueError, "broadcast"),
        (lambda: kw.resize(x > 0, 3), TypeError, "only nearest"),
        (lambda: kw.resize(x, 3, out=np.empty(3)), TypeError, "is lazy"),
        (lambda: kw.resize(x[x > 0], 3), ValueError, "compute_chunk_sizes"),
        (lambda: ndimage.zoom(x[x > 0], 3), ValueError, "compute_chunk_sizes"),
        (lambda: ndimage.zoom(x, 2, output=np.empty(16)), TypeError, "is lazy"),
        (lambda: kw.Interpolator([[0, 1]] * 2, np.eye(2))(x), ValueError, r"shape \(\.\.\., 2\)"),
        (lambda: kw.Interpolator([[0, 1]], [1, 2])(x, nu=-1), ValueError, "negative"),
    ]:
        with pytest.raises(error, match=message):
            call()


@pytest.mark.parametrize(("shape", "axis"), [((6, 5), 0), ((2, 6, 5, 3), 1), ((2, 6, 5), -2)])
def test_an_interpolator_takes_lazy_points(xp, rng, shape, axis):
    grid = [kw.Uniform(0, 1, 6), kw.Uniform(0, 1, 5)]
    f = kw.Interpolator(grid, xp(rng.random(shape, np.float32)), method="cubic", axis=axis)
    rows = xp(rng.random((9, 8, 2)))
    lazy = da.from_array(rows, (4, 5, 1), asarray=False)
    for form in [
        lambda p: p,
        lambda p: p[0, 0],
        lambda p: (p[:, :1, 0], p[0, :, 1]),
        lambda p: (0.3, p[..., 1]),
        lambda p: (rows[0, :, 0], p[..., 1]),
    ]:

        def results(points):
            return f(points, nu=(0, 1)), *f.value_and_gradient(points), f.hessian(points)

        for found, expected in zip(results(form(lazy)), results(form(rows)), strict=True):
            assert (found.shape, found.dtype) == (expected.shape, expected.dtype)
            assert_allclose(
                xp.numpy(xp.module.asarray(found.compute())), xp.numpy(expected), 1e-5, 1e-5
            )


def test_lazy_points_may_be_times_or_of_unknown_number():
    days = np.arange("2026-01-01", "2026-01-09", dtype="M8[D]")
    f = kw.Interpolator([days[::7]], [0, 14])
    lazy = da.from_array(days, 3)
    assert_allclose(f(lazy).compute(), np.arange(8) * 2)
    assert_array_equal(f(lazy[lazy > days[6]]).compute(), [14])


@pytest.mark.parametrize(("dtype", "held"), [("f4", "f4"), ("i2", "f8"), ("?", "f8")])
def test_masked_chunks_are_nan(rng, dtype, held):
    numbers = rng.integers(0, 2, (12, 2)).astype(dtype)
    masked = np.ma.array(numbers, mask=np.arange(24).reshape(12, 2) == 15)
    clean = masked.astype(held).filled(np.nan)
    f = kw.Interpolator([[0, 1]] * 2, [[0, 1], [2, 3]])
    mixed = da.concatenate([da.from_array(numbers[:6], 3), da.from_array(masked[6:], (3, 1))])
    for function in [
        lambda x: kw.resize(x, 30, axes=0),
        lambda x: kw.resize(x, 30, axes=0, method="nearest"),
        lambda x: ndimage.zoom(x, (2, 1), order=1),
        lambda x: ndimage.rotate(x, 90, order=0),
        f,
        f.hessian,
        lambda x: f.value_and_gradient((x[:, 0], x[:, 1]))[1],
        lambda x: f((x[:, 0], masked[::-1, 1])),
    ]:
        expected = function(clean)
        for lazy in map(function, (da.from_array(masked, (5, 1)), mixed)):
            assert lazy.dtype == expected.dtype
            assert_array_equal(lazy.compute(), expected, strict=True)
        assert np.isnan(expected).any()


def test_masks_that_the_array_does_not_declare():
    def lazy(dtype):
        numbers = da.from_array(np.array([1, 2, -999, 4], dtype), 2)
        return numbers.map_blocks(np.ma.masked_less, 0, meta=np.empty(0, dtype))

    assert_array_equal(kw.resize(lazy("f4"), 4).compute(), [1, 2, np.nan, 4])
    with pytest.raises(TypeError, match=r"resize: a chunk has masked entries, .* plain int16"):
        kw.resize(lazy("i2"), 4).compute()


@pytest.mark.parametrize(
    "warp",
    [
        lambda x: ndimage.rotate(x, 30, order=1),
        lambda x: ndimage.rotate(x, 90, order=1),
        lambda x: ndimage.shift(x, (2.5 * len(x), 0), order=1, mode="grid-wrap"),
        lambda x: kw.resize(x, scale=0.5, method="spline"),
    ],
)
def test_tasks_grow_in_step_with_chunks(rng, warp):
    x = rng.random((600, 600))
    few, many = (warp(da.from_array(x, (600 // count, 600))) for count in (30, 300))
    assert len(many.__dask_graph__()) < 15 * len(few.__dask_graph__())
    assert_allclose(many.compute(), warp(x), 0, 1e-12)


def test_take_is_numpy_s(rng):
    from knotwork._dask.take import take

    def chunks(total):
        cuts = rng.choice(np.arange(1, total), rng.integers(min(total, 40)), replace=False)
        return tuple(np.diff([0, *np.sort(cuts), total]).tolist())

    for _ in range(25):
        size, count = rng.integers(2, 500, 2)
        x, indices = rng.random((3, size, 2)), rng.integers(size, size=count)
        wanted = chunks(count)
        lazy = take(da.from_array(x, (2, chunks(size), 2)), indices, 1, wanted)
        assert lazy.chunks == ((2, 1), wanted, (2,))
        assert_array_equal(lazy.compute(), x[:, indices])


def test_every_lazy_call_works_under_query_planning():
    """Dask reads the setting once, as it is imported."""
    environment = os.environ | {"DASK_ARRAY__QUERY_PLANNING": "True"}
    script = Path(__file__).with_name("lazy_calls.py")
    subprocess.run([sys.executable, "-W", "error", script], env=environment, check=True)


@pytest.mark.parametrize("hole", [np.nan, np.inf, np.ma.masked])
def test_a_spline_refuses_a_hole_when_it_is_computed(hole):
    image = np.ma.ones((8, 8))
    image[5, 6] = hole
    x = da.from_array(image, 4, asarray=False)
    for lazy in ndimage.zoom(x, 2), ndimage.rotate(x, 20), kw.resize(x, scale=2, method="spline"):
        with pytest.raises(ValueError, match="needs finite values, but one is"):
            lazy.compute()
    assert np.isfinite(ndimage.zoom(x, 2, prefilter=False)[0, 0].compute())
