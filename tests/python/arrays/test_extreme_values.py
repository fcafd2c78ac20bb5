"""Values near the ends of their dtype, plateaus, and very long sums."""

import numpy as np
import pytest
from scipy import ndimage as scipy_ndimage
from truth import assert_close, assert_same_bits, uneven

import knotwork as kw
from knotwork import numpy as knp
from knotwork.interpolation import filter_cubic
from knotwork.scipy import interpolate, ndimage

FLOATS = "float32", "float64"
FILTERS = "linear", "cubic", "lanczos", "area", "hamming", "spline"


def assert_constant(found, constant, ulps=0):
    limit = ulps * np.finfo(found.dtype).eps * abs(float(constant))
    assert np.abs(found.astype(np.longdouble) - constant).max() <= limit


@pytest.mark.parametrize(
    ("shape", "constant"),
    [
        ((86400, 64), np.uint16(65001)),
        ((250_000, 16), np.float32(288.15)),
        ((70_001, 3), np.uint8(251)),
        ((1_200_000, 1), np.float32(0.1)),
    ],
)
@pytest.mark.parametrize("is_transposed", [False, True])
def test_the_mean_of_a_long_constant(xp, each_kernel, shape, constant, is_transposed):
    order = slice(None, None, -1 if is_transposed else 1)
    x, size = xp(np.full(shape[order], constant)), (1, shape[1])[order]

    @each_kernel
    def _():
        assert (xp.numpy(kw.resize(x, size, method="area")) == constant).all()


@pytest.mark.parametrize("seed", range(12))
def test_long_sums_keep_the_precision_of_float32(xp, seed):
    rng = np.random.default_rng(seed)
    shape = [int(10 ** rng.uniform(3.5, 5.3)), int(rng.choice([1, 3, 20]))]
    size = [int(rng.integers(1, 4)), shape[1]]
    if seed % 2:
        shape, size = shape[::-1], size[::-1]
    x, method = rng.uniform(280, 290, shape).astype(np.float32), FILTERS[seed % 5]
    expected = kw.resize(x.astype(float), size, method=method)
    assert_close(xp.numpy(kw.resize(xp(x), size, method=method)), expected, 1e-6)
    back = kw.resize_adjoint(x.astype(float), size, method=method)
    assert_close(xp.numpy(kw.resize_adjoint(xp(x), size, method=method)), back, 1e-6)


def test_many_points_in_one_cell_add_up(xp, rng):
    points, ones = rng.random(2_000_000), np.full(2_000_000, 0.1, np.float32)
    found = xp.numpy(kw.Plan([[0, 1]], xp(points)).adjoint(xp(ones)))
    assert_close(found, float(ones[0]) * np.array([(1 - points).sum(), points.sum()]), 1e-6)
    assert xp.numpy(knp.mean(xp(ones), keepdims=True)) == pytest.approx(0.1, rel=1e-6)


@pytest.mark.parametrize(("rank", "order"), [(4, 5), (3, 5), (3, 4), (4, 3), (2, 5)])
def test_a_16_bit_checkerboard_is_within_one_of_scipy(xp, rank, order):
    odd = np.indices((12 if rank > 2 else 40,) * rank).sum(axis=0) % 2
    x = np.where(odd, 65000, 500).astype(np.uint16)
    expected = scipy_ndimage.shift(x, 0.01, order=order)
    found = xp.numpy(ndimage.shift(xp(x), 0.01, order=order))
    assert np.abs(found.astype(int) - expected).max() <= 1


@pytest.mark.parametrize("order", [2, 3, 5])
@pytest.mark.parametrize("end", ["min", "max"])
def test_a_strip_of_no_data_spoils_only_its_surroundings(xp, each_kernel, end, order):
    x = np.ones((100, 400), np.float32)
    x[:, :10] = getattr(np.finfo(np.float32), end)

    @each_kernel
    def _():
        for found in (
            ndimage.zoom(xp(x), 2, order=order),
            ndimage.shift(xp(x), 0.3, order=order, mode="mirror"),
            ndimage.spline_filter(xp(x), order, np.float32),
            kw.resize(xp(x), scale=1.5, method=kw.Spline(order)),
        ):
            found = xp.numpy(found)
            assert not np.isnan(found).any()
            assert_constant(found[:, found.shape[1] // 2 :], 1, ulps=64)


@pytest.mark.parametrize("order", [2, 3, 5])
@pytest.mark.parametrize("hole", [np.nan, np.inf])
def test_a_gpu_shows_a_hole_and_is_right_elsewhere(cupy, rng, hole, order):
    x = cupy.asarray(rng.random((600, 700), np.float32))
    holed = x.copy()
    holed[150, 200] = hole
    for call in (
        lambda x: ndimage.zoom(x, 1.3, order=order),
        lambda x: ndimage.rotate(x, 10, order=order),
        lambda x: kw.resize(x, (700, 650), method=kw.Spline(order)),
    ):
        found, expected = call(holed).get(), call(x).get()
        is_kept = np.isfinite(found)
        assert 0.7 < is_kept.mean() < 1
        assert_close(found[is_kept], expected[is_kept], 1e-6)
    with pytest.raises(ValueError, match=r"index \(150, 200\)"):
        ndimage.zoom(holed, 1.3, np.uint8, order)


def test_a_fit_holds_a_strip_of_no_data(xp):
    y = np.r_[[np.finfo(np.float32).min] * 10, np.ones(200)].astype(np.float32)
    f = kw.Interpolator([np.arange(210)], xp(y), method="cubic")
    assert_constant(xp.numpy(f(xp(np.arange(150, 200) + 0.5))), 1, ulps=2)
    with pytest.raises(ValueError, match="overflows float64"):
        kw.Interpolator([np.arange(9)], xp(1.7e308 * (-1.0) ** np.arange(9)), method="cubic")


def test_a_fit_that_a_no_data_value_overflows_is_refused(xp):
    x = np.arange(99.0)
    y = np.where(x == 5, np.finfo(float).min, 1)
    for fit in interpolate.make_interp_spline, interpolate.CubicSpline:
        with pytest.raises(ValueError, match="overflows float64"):
            fit(x, xp(y))
    with pytest.raises(ValueError, match="overflows float64"):
        filter_cubic(((0, 1, 99),), y)


@pytest.mark.parametrize("method", ["cubic", "quintic"])
def test_an_unchecked_fit_on_the_host_holds_a_no_data_value(method):
    values, grid = np.ones((20, 300), np.float32), [np.arange(20), np.arange(300)]
    values[5, 10] = np.finfo(np.float32).min
    f = kw.Interpolator(grid, values, method=method, check=False)
    assert_constant(f([[5.5, 290.5]]), 1, ulps=2)


@pytest.mark.parametrize("dtype", FLOATS)
@pytest.mark.parametrize("method", FILTERS)
def test_the_ends_of_a_dtype_stay_finite_in_a_resize(xp, each_kernel, rng, method, dtype):
    info = np.finfo(dtype)
    for constant in info.min, info.max:
        x = xp(np.full((37, 90), constant))

        @each_kernel
        def _(x=x, constant=constant):
            for size in (74, 180), (50, 133), (11, 31):
                assert_constant(xp.numpy(kw.resize(x, size, method=method)), constant, ulps=32)


@pytest.mark.parametrize("dtype", FLOATS)
@pytest.mark.parametrize("seed", range(6))
def test_scaling_to_either_end_scales_the_result(xp, seed, dtype):
    """A power of two changes no bit, until a result itself overflows or turns subnormal."""
    rng, info = np.random.default_rng(seed), np.finfo(dtype)
    x, points = rng.uniform(1, 2, (23, 41)).astype(dtype), xp(rng.uniform(0, 22, (2, 99)))
    for call in (
        lambda x: kw.resize(x, (31, 29), method=FILTERS[seed]),
        lambda x: ndimage.rotate(x, 20, order=seed, mode="mirror"),
        lambda x: ndimage.map_coordinates(x, points, order=seed),
        lambda x: kw.Interpolator([range(23), range(41)], x)(points.T),
    ):
        expected = xp.numpy(call(xp(x)))
        for exponent in info.maxexp - 2, info.minexp + 24:
            found = xp.numpy(call(xp(np.ldexp(x, exponent))))
            assert_close(np.ldexp(found, -exponent), expected, 64 * info.eps)


@pytest.mark.parametrize("dtype", ["uint8", "int8", "uint16", "int16", "int32"])
@pytest.mark.parametrize("method", FILTERS)
def test_integers_saturate_at_their_ends(xp, rng, method, dtype):
    info = np.iinfo(dtype)
    x = rng.choice(np.array([info.min, info.max], dtype), (30, 70))
    expected = kw.resize(x.astype(float), (47, 99), method=method).clip(info.min, info.max)
    assert np.abs(xp.numpy(kw.resize(xp(x), (47, 99), method=method)) - expected).max() <= 0.6


@pytest.mark.parametrize("dtype", FLOATS)
@pytest.mark.parametrize("rank", [1, 2, 3, 4])
def test_linear_interpolation_gives_a_constant_exactly(xp, each_kernel, rng, rank, dtype):
    shape = (9, 12, 7, 5)[:rank]
    grids = [kw.Uniform(0, 1, n) for n in shape], [uneven(rng, n) for n in shape]
    points, lines = xp(rng.random((999, rank))), xp(rng.random((rank, 13)))
    matrix = np.eye(rank) + rng.uniform(-0.2, 0.2, (rank, rank))
    for constant in np.array([0.9, 255, np.finfo(dtype).max], dtype):
        x = xp(np.full(shape, constant))

        @each_kernel
        def _(x=x, constant=constant):
            results = [
                ndimage.zoom(x, 2.3, order=1),
                ndimage.affine_transform(x, matrix, order=1, mode="nearest"),
                ndimage.map_coordinates(x, 4 * points.T, order=1),
                kw.resize(x, scale=1.7),
                kw.resize(x, scale=0.4),
                kw.interp_along(lines[0], grids[1][0], x, axis=0),
            ]
            for grid in grids:
                f, at = kw.Interpolator(grid, x), tuple(points.T)
                value, gradient = f.value_and_gradient(at)
                assert np.abs(xp.numpy(gradient)).max() <= 1e-14 * constant
                results += [value, f(at), f.on_grid(*lines), kw.Plan(grid, at)(x)]
            for index, found in enumerate(results):
                assert (xp.numpy(found) == constant).all(), index


def test_the_drop_ins_give_a_constant_exactly(rng):
    from knotwork.interpolation import eval_linear, mlinterp

    values, points, axis = np.full((5, 5), 0.9), rng.random((999, 2)), uneven(rng, 5)
    assert (interpolate.interpn((axis, axis), values, points) == 0.9).all()
    assert (eval_linear(((0.0, 1.0, 5), axis), values, points) == 0.9).all()
    assert (mlinterp((axis, axis), values, points) == 0.9).all()


@pytest.mark.parametrize(("dtype", "fill"), [("uint64", 2**63 + 5), ("int64", -(2**62) - 3)])
@pytest.mark.parametrize("as_scalar", [False, True])
def test_a_64_bit_fill_keeps_every_bit(xp, each_kernel, dtype, fill, as_scalar):
    labels, expected = xp(np.array([7, 8, 9], dtype)), np.array([fill], dtype)
    fill = expected[0] if as_scalar else fill
    options = {"method": "nearest", "fill": fill}
    f = kw.Interpolator([[0, 1, 2]], labels, **options)

    @each_kernel
    def _():
        for found in (
            f(xp([-1.0])),
            f.on_grid(xp([-1.0])),
            kw.Plan([[0, 1, 2]], xp([-1.0]), **options)(labels),
            kw.resize(labels, 1, window=(-9, -8), edge="constant", **options),
            ndimage.shift(labels, 1, order=0, cval=fill)[:1],
            ndimage.map_coordinates(labels, xp([[-5.0]]), order=0, cval=fill),
        ):
            assert_same_bits(xp.numpy(found), expected)


@pytest.mark.parametrize("point", [-1, np.nan])
def test_integers_have_no_nan_and_so_ask_for_a_fill(xp, point):
    grid, labels, points = [[0, 1, 2]], xp([3, 7, 9]), xp([1.0, point])
    f = kw.Interpolator(grid, labels, method="nearest")
    for call in f, f.on_grid, lambda at: kw.Plan(grid, at, method="nearest")(labels):
        with pytest.raises(ValueError, match=r"index \(1,\).* give a fill"):
            call(points)
    filled = kw.Interpolator(grid, labels, method="nearest", fill=-2)
    assert xp.numpy(filled(points)).tolist() == xp.numpy(filled.on_grid(points)).tolist() == [7, -2]


@pytest.mark.parametrize("mode", ["constant", "nearest", "mirror", "grid-wrap"])
@pytest.mark.parametrize("order", [0, 1, 3])
def test_a_nan_coordinate_gives_an_integer_cval(xp, each_kernel, order, mode):
    x, points = xp(np.full((5, 6), 9, np.uint8)), xp([[2, np.nan], [1, 1]])

    @each_kernel
    def _():
        found = ndimage.map_coordinates(x, points, order=order, mode=mode, cval=77)
        assert xp.numpy(found).tolist() == [9, 77]
