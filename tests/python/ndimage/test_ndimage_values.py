"""``knotwork.scipy.ndimage`` against SciPy and against identities, on every kernel."""

from functools import partial
from itertools import product

import numpy as np
import pytest
import scipy.ndimage as theirs
from truth import assert_close, assert_same_bits

import knotwork as kw
from knotwork.scipy import ndimage

MODES = ["constant", "grid-constant", "nearest", "mirror", "reflect", "grid-wrap", "wrap"]
ORDERS = range(6)
# SciPy 1.17 starts its reflecting filter inexactly, which shows on axes shorter than these.
SHAPES = [(41,), (19, 70), (18, 17, 20)]
TOLERANCES = {"float32": 5e-6, "float64": 2e-11}


def coordinates_around(rng, shape, count=300):
    """Points inside, near the edges and far away, with nodes and ties among them."""
    size = np.array(shape)[:, None]
    unit = np.hstack([rng.uniform(low, 1 - low, (len(shape), count)) for low in (0, -0.2, -3)])
    points = unit * (size - 1)
    return np.where(rng.random(points.shape) < 0.3, np.round(2 * points) / 2, points)


def slight_turn(rng, rank):
    return np.eye(rank) + rng.uniform(-0.2, 0.2, (rank, rank)), rng.uniform(-3, 3, rank)


def factors_to(rng, shape, lengths):
    """Zoom each axis to one of `lengths` or its own, in a volume that SciPy makes quickly."""
    shapes = product(*([*lengths, n] for n in shape))
    zoomed = rng.choice([each for each in shapes if np.prod(each) < 25_000])
    return list((zoomed + 0.1) / shape)


@pytest.mark.parametrize("mode", MODES)
@pytest.mark.parametrize("order", ORDERS)
def test_map_coordinates_and_affine_transform_match_scipy(xp, each_kernel, rng, order, mode):
    for shape, dtype in product(SHAPES, TOLERANCES):
        x = rng.random(shape).astype(dtype)
        options = {"order": order, "mode": mode, "cval": -0.7, "prefilter": rng.random() < 0.8}
        points = coordinates_around(rng, shape).astype(rng.choice(["float32", "float64"]))
        matrix, offset = slight_turn(rng, len(shape))
        sampled = theirs.map_coordinates(x, points, **options)
        turned = theirs.affine_transform(x, matrix, offset, **options)

        def check(x=x, points=points, options=options, given=(matrix, offset, sampled, turned)):
            found = ndimage.map_coordinates(xp(x), xp(points), **options)
            assert found.dtype == x.dtype
            assert_close(xp.numpy(found), given[2], TOLERANCES[x.dtype.name])
            found = ndimage.affine_transform(xp(x), *given[:2], **options)
            assert_close(xp.numpy(found), given[3], TOLERANCES[x.dtype.name])

        each_kernel(check)


@pytest.mark.filterwarnings("ignore:It is recommended")
@pytest.mark.parametrize("mode", MODES)
@pytest.mark.parametrize("order", ORDERS)
def test_zoom_shift_and_rotate_match_scipy(xp, rng, order, mode):
    for shape, dtype, prefilter in product(SHAPES, TOLERANCES, (True, False)):
        x, rank = rng.random(shape).astype(dtype), len(shape)
        # Lengths whose steps are exact, so that SciPy meets ties and the last sample as we do.
        by_corners = factors_to(rng, shape, [9, 33, 129])
        by_edges = factors_to(rng, shape, [8, 32, 64])
        calls = [
            ("zoom", [by_corners], {}),
            ("zoom", [by_edges], {"grid_mode": True}),
            ("shift", [rng.uniform(-3, 3, rank)], {}),
            ("shift", [rng.choice([0, 1, -2, 0.5, -1.5, 14, 1e-9, -90.25], rank)], {}),
            ("affine_transform", [rng.choice([1, 0.5, -1, 2], rank), 1.5], {}),
            *([("rotate", [rng.uniform(-400, 400)], {"axes": (0, -1)})] if rank > 1 else []),
            *([("rotate", [90], {"reshape": False})] if rank > 1 else []),
        ]
        for name, arguments, own in calls:
            options = {"order": order, "mode": mode, "cval": 2.5, "prefilter": prefilter, **own}
            expected = getattr(theirs, name)(x, *arguments, **options)
            for strategy in ("auto", "portable", "reference"):
                with kw.strategy(strategy):
                    found = xp.numpy(getattr(ndimage, name)(xp(x), *arguments, **options))
                np.testing.assert_allclose(
                    found, expected, 0, 3 * TOLERANCES[dtype], err_msg=f"{name} {arguments}"
                )


@pytest.mark.parametrize("mode", ["mirror", "reflect", "grid-wrap"])
@pytest.mark.parametrize("order", range(2, 6))
@pytest.mark.parametrize(
    "shape", [(1,), (2, 3), (1500,), (31, 32, 33), (70, 5), (3, 600, 2), (2, 65, 1, 9)], ids=str
)
def test_the_spline_of_the_filtered_samples_passes_through_them(xp, rng, shape, order, mode):
    samples = {2: [1, 6, 1], 3: [1, 4, 1], 4: [1, 76, 230, 76, 1], 5: [1, 26, 66, 26, 1]}[order]
    x = rng.random(shape)
    for dtype, tolerance in (("float64", 1e-13), ("float32", 2e-5)):
        found = xp.numpy(ndimage.spline_filter(xp(x.astype(dtype)), order, dtype, mode))
        assert found.dtype == dtype
        for axis in range(x.ndim):
            weights = np.divide(samples, sum(samples))
            found = theirs.correlate1d(found, weights, axis, float, mode)
        assert_close(found, x, tolerance)


@pytest.mark.parametrize("mode", MODES)
def test_spline_filters_take_every_mode_as_scipy_does(xp, rng, mode):
    x = rng.random((30, 41))
    expected = theirs.spline_filter(x, mode=mode)
    assert_close(xp.numpy(ndimage.spline_filter(xp(x), mode=mode)), expected)
    expected = theirs.spline_filter1d(x, 4, 0, mode=mode)
    assert_close(xp.numpy(ndimage.spline_filter1d(xp(x), 4, 0, mode=mode)), expected)


@pytest.mark.parametrize("mode", ["mirror", "reflect", "grid-wrap", "nearest", "grid-constant"])
@pytest.mark.parametrize("order", ORDERS)
def test_short_axes_act_as_if_padded(xp, each_kernel, rng, order, mode):
    pad = {"mirror": "reflect", "reflect": "symmetric", "grid-wrap": "wrap", "nearest": "edge"}
    for shape in [(1, 2), (3, 1), (2, 2, 3)]:
        x, points = rng.random(shape), rng.uniform(-5, 8, (len(shape), 200))
        padded = np.pad(
            x, 12 if mode in ("nearest", "grid-constant") else 45, pad.get(mode, "constant")
        )
        origin = (len(padded) - len(x)) // 2
        expected = theirs.map_coordinates(padded, points + origin, order=order, mode=mode)

        def check(x=x, points=points, expected=expected, origin=origin):
            found = ndimage.map_coordinates(xp(x), xp(points), order=order, mode=mode)
            assert_close(xp.numpy(found), expected, 1e-6 if order > 1 and origin == 12 else 1e-11)

        each_kernel(check)


@pytest.mark.parametrize("order", [0, 1, 3])
def test_more_axes_and_other_output_ranks(xp, rng, order):
    x = rng.random((5, 4, 6, 3, 4))
    points = rng.uniform(-1, 5, (5, 2, 3, 2, 2, 3))
    matrix = rng.uniform(-0.3, 0.5, (5, 2))
    options = {"order": order, "mode": "mirror"}
    for name, data, arguments in [
        ("map_coordinates", x, [points]),
        ("map_coordinates", x[0, 0, 0], [points[:2, ..., ::-1]]),
        ("affine_transform", x, [matrix, 1, (7, 8)]),
        ("affine_transform", x[0, 0, 0], [matrix.T, 1, (2, 3, 2, 3, 2)]),
        ("affine_transform", x, slight_turn(rng, 5)),
        ("rotate", x, [20, (1, 3)]),
        ("zoom", x, [1.4]),
    ]:
        given = [xp(a) if name == "map_coordinates" else a for a in arguments]
        found = getattr(ndimage, name)(xp(data), *given, **options)
        assert_close(xp.numpy(found), getattr(theirs, name)(data, *arguments, **options))


@pytest.mark.parametrize("mode", MODES)
@pytest.mark.parametrize(("rank", "order"), list(product((4, 5, 6), (0, 1))))
def test_lists_of_points_on_many_axes(xp, each_kernel, rng, rank, order, mode):
    x = rng.random((5, 4, 3, 6, 2, 3)[:rank])
    points = coordinates_around(rng, x.shape)
    options = {"order": order, "mode": mode, "cval": -0.7}
    expected = theirs.map_coordinates(x, points, **options)
    call = partial(ndimage.map_coordinates, xp(x), xp(points), **options)
    each_kernel(lambda: assert_close(xp.numpy(call()), expected))


@pytest.mark.parametrize("channels", [3, 8, 17, 150])
@pytest.mark.parametrize("order", [0, 1, 3, 4])
def test_an_axis_that_a_matrix_leaves_alone_keeps_its_values(xp, each_kernel, rng, order, channels):
    x = rng.random((20, 23, channels), np.float32)
    matrix = np.eye(4)
    matrix[:2, :2], matrix[:2, 3] = slight_turn(rng, 2)
    options = {"order": order, "mode": "grid-constant", "cval": 3}
    expected = theirs.affine_transform(x, matrix, **options)
    each_kernel(
        lambda: assert_close(
            xp.numpy(ndimage.affine_transform(xp(x), matrix, **options)), expected, 5e-6
        )
    )


@pytest.mark.parametrize("dtype", ["uint8", "int8", "uint16", "int16", "int32", "uint32", "int64"])
@pytest.mark.parametrize("order", [0, 1, 3])
def test_integers_round_away_from_zero_and_saturate(xp, rng, dtype, order):
    limits = np.iinfo(dtype)
    x = rng.integers(max(limits.min, -(2**40)), min(limits.max, 2**40), (33, 40), dtype, True)
    for name, argument in [("shift", (0.5, -0.25)), ("rotate", 17), ("zoom", (65 / 33, 1))]:
        expected = getattr(theirs, name)(x, argument, order=order, cval=9)
        found = xp.numpy(getattr(ndimage, name)(xp(x), argument, order=order, cval=9))
        assert found.dtype == dtype
        is_exact = order == 0 or (order == 1 and name != "rotate")
        assert np.abs(found.astype(float) - expected).max() <= (0 if is_exact else 1)
        assert np.mean(found != expected) < 0.02


def test_nearest_keeps_every_bit_of_a_label(xp, rng):
    x = rng.integers(2**60, 2**63, (9, 9))
    assert_same_bits(xp.numpy(ndimage.rotate(xp(x), 90, order=0)), np.rot90(x).copy())
    assert_same_bits(
        xp.numpy(ndimage.shift(xp(x), 2, order=0, mode="grid-wrap")), np.roll(x, 2, (0, 1))
    )


def test_a_mask_is_true_where_it_is_wholly_true(xp, rng):
    x = rng.random((30, 30)) < 0.8
    for name, argument in [("rotate", 10), ("zoom", 1.7), ("shift", 0.3)]:
        exact = getattr(theirs, name)(x, argument, output=float, order=1, mode="nearest")
        found = getattr(ndimage, name)(xp(x), argument, order=1, mode="nearest")
        assert_same_bits(xp.numpy(found), exact > 1 - 1e-13)


@pytest.mark.parametrize("dtype", ["complex64", "complex128"])
def test_complex_data_has_a_complex_fill(xp, rng, dtype):
    x = (rng.random((20, 21)) + 1j * rng.random((20, 21))).astype(dtype)
    for name, argument in [("rotate", 10), ("shift", 1.3), ("spline_filter", 3)]:
        options = {"output": dtype} | ({} if name == "spline_filter" else {"cval": 2 - 3j})
        found = xp.numpy(getattr(ndimage, name)(xp(x), argument, **options))
        assert_close(
            found, getattr(theirs, name)(x, argument, **options), 100 * np.finfo(dtype).eps
        )


@pytest.mark.parametrize("order", [0, 1, 3])
def test_halves_are_summed_in_float32(xp, rng, order):
    x = rng.random((20, 21)).astype(np.float16)
    found = xp.numpy(ndimage.rotate(xp(x), 10, order=order))
    assert found.dtype == np.float16
    assert_close(found, theirs.rotate(x.astype(float), 10, order=order), 2**-11)


@pytest.mark.parametrize("mode", MODES)
def test_a_node_beside_a_hole_keeps_its_value(xp, each_kernel, mode):
    line = np.array([4, 7, np.nan, 9, -0.0, np.inf, 1])
    for x in (line, np.array([np.roll(line, k) for k in range(7)])):

        def check(x=x):
            found = ndimage.map_coordinates(
                xp(x), xp(np.indices(x.shape)), order=1, mode=mode, cval=np.nan
            )
            np.testing.assert_array_equal(xp.numpy(found), x)
            assert np.signbit(xp.numpy(found)[x == 0]).all()

        each_kernel(check)


def test_the_last_sample_of_a_zoom_is_not_lost_to_rounding(xp):
    for length, factor, dtype in product((32, 8), (0.5, 3.25), (float, bool)):
        found = xp.numpy(ndimage.zoom(xp(np.ones((length, length), dtype)), factor))
        np.testing.assert_allclose(found, 1, 1e-14)


@pytest.mark.parametrize("mode", MODES)
@pytest.mark.parametrize("order", ORDERS)
@pytest.mark.parametrize("dtype", TOLERANCES)
def test_wild_coordinates_stay_within_the_array(xp, each_kernel, order, mode, dtype):
    huge = [2.0**31, -(2.0**31), 2.0**32 + 1, 2.0**63, -(2.0**64), 1e30, np.finfo(dtype).min]
    wild = np.array([np.nan, np.inf, -np.inf, *huge], dtype)
    x = np.full((5, 6), 3, dtype)
    outside = 7 if "constant" in mode else 3
    expected = [7 if mode == "constant" else np.nan] * 3 + [outside] * len(huge)

    def check():
        for points in ([wild, np.ones_like(wild)], [np.ones_like(wild), wild]):
            found = ndimage.map_coordinates(xp(x), xp(points), order=order, mode=mode, cval=7)
            np.testing.assert_allclose(xp.numpy(found), expected, 1e-3)

    each_kernel(check)
    for amount, value in zip(wild, expected, strict=True):
        for found in (
            ndimage.shift(xp(x), (amount, 0), order=order, mode=mode, cval=7),
            ndimage.affine_transform(xp(x), np.eye(2), (0, amount), order=order, mode=mode, cval=7),
        ):
            np.testing.assert_allclose(xp.numpy(found), value, 1e-3)


@pytest.mark.parametrize("angle", [45, -45, 225])
def test_labels_turn_diagonally_as_in_scipy(xp, rng, angle):
    x = rng.integers(-99, 99, (65, 65))  # its middle is a power of two, so the offset is exact
    options = {"reshape": False, "order": 0, "cval": -5}
    found = ndimage.rotate(xp(x), angle, **options)
    assert_same_bits(xp.numpy(found), theirs.rotate(x, angle, **options))


@pytest.mark.filterwarnings("ignore:It is recommended")
@pytest.mark.parametrize("factor", [3, 5, 7, 11])
def test_a_zoom_meets_the_samples_beside_a_seam(xp, factor):
    for length in range(2, 12):
        x = np.arange(length) ** 2.0 + 1
        found = ndimage.zoom(xp(x), factor, mode="wrap", grid_mode=True, order=1)
        assert_close(xp.numpy(found)[factor // 2 :: factor], x)


@pytest.mark.parametrize("output", ["uint8", "int8", "uint16", "int16", "int32"])
@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_nan_is_written_to_integers_as_zero(xp, each_kernel, dtype, output):
    @each_kernel
    def _():
        for shape, order in product([(3,), (7, 9), (40, 70), (9, 11, 3)], (0, 1)):
            holes = xp(np.full(shape, np.nan, dtype))
            assert not xp.numpy(ndimage.zoom(holes, 2, output, order)).any()
            assert not xp.numpy(ndimage.shift(holes, 0.2, output, order, "nearest")).any()
