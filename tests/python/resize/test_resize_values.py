"""Every option, layout and dtype of a resize and its adjoint, against dense matrices."""

from itertools import cycle, product

import numpy as np
import pytest
import resize_truth as truth
from resize_truth import assert_matches

import knotwork as kw

METHODS = [
    *map(kw.Nearest, ["up", "down", "floor", "ceil"]),
    "linear",
    "cubic",
    kw.Cubic(-0.75),
    kw.Cubic(-1.25),
    *map(kw.Lanczos, [2, 3, 4, 5]),
    "area",
    "box",
    "hamming",
]
ALIGNS = ["centers", "corners", "asymmetric", "symmetric"]
EDGES = ["clamp", "drop", "constant", "mirror", "reflect", "wrap"]
TUNED_DTYPES = ["float32", "float64", "float16", "uint8", "uint16", "int16"]


def noise(rng, shape, dtype):
    if np.dtype(dtype).kind in "iu":
        limits = np.iinfo(dtype)
        return rng.integers(max(limits.min, -(2**40)), min(limits.max, 2**40), shape, dtype, True)
    return rng.uniform(-1, 1, shape).astype(dtype)


@pytest.fixture
def check(xp, each_kernel, rng):
    """Checks a resize, and for floats its adjoint, under every kernel."""

    def run(shape, size, axes, dtype="float32", **options):
        x = noise(rng, shape, dtype)
        exact = truth.resize(x, size, axes, **options)
        given = None if options.get("scale") else size
        each_kernel(
            lambda: assert_matches(xp.numpy(kw.resize(xp(x), given, axes=axes, **options)), exact)
        )
        if x.dtype.kind == "f":
            y, back = noise(rng, exact.shape, dtype), [shape[a] for a in axes]
            spread = truth.adjoint(np.ones(y.shape), back, axes, **options).max()
            exact = truth.adjoint(y, back, axes, **options)
            each_kernel(
                lambda: assert_matches(
                    xp.numpy(kw.resize_adjoint(xp(y), back, axes=axes, **options)), exact, spread
                )
            )

    return run


@pytest.mark.parametrize(
    ("x", "size", "options", "expected"),
    [
        (
            [0, 1, 4, 9],
            6,
            {"method": kw.Cubic(-0.75), "edge": "clamp"},
            [-0.086806, 0.218750, 1.430556, 3.152778, 6.781250, 9.434028],
        ),
        (
            [0, 1, 4, 9],
            6,
            {"method": "cubic"},
            [-0.065789, 0.294118, 1.361111, 3.361111, 6.823529, 9.328947],
        ),
        (
            [0, 1, 4, 9],
            6,
            {"method": "lanczos"},
            [-0.006580, 0.259169, 1.276150, 3.116148, 7.029340, 9.374989],
        ),
        ([0, 1, 2, 3, 4], 3, {"method": "area"}, [0.4, 2, 3.6]),
        ([0, 1, 2, 3, 4], 3, {"method": "area", "like": "torch"}, [0.5, 2, 3.5]),
        ([0, 1, 4, 9], 2, {"antialias": False}, [0.5, 6.5]),
        ([0, 1, 4, 9], 2, {}, [1, 5.714286]),
        ([0, 1, 4, 9], 2, {"edge": "clamp"}, [0.875, 6.125]),
    ],
)
def test_known_values(xp, x, size, options, expected):
    found = xp.numpy(kw.resize(xp(np.array(x, float)), size, **options))
    np.testing.assert_allclose(found, expected, atol=1e-6)


@pytest.mark.parametrize("method", METHODS, ids=str)
def test_every_option_on_small_sizes(check, rng, method):
    for align, edge, antialias in product(ALIGNS, EDGES, (True, False)):
        shape, size = rng.choice([1, 2, 3, 4, 6, 7, 12, 19], (2, 2)).tolist()
        options = {"method": method, "align": align, "edge": edge, "antialias": antialias}
        check(shape, size, (0, 1), "float64", fill=2.5, **options)


@pytest.mark.parametrize("method", METHODS, ids=str)
def test_scale_factors_space_the_samples(check, method):
    for align, edge in product(ALIGNS, ("drop", "wrap")):
        options = {"method": method, "align": align, "edge": edge}
        if align != "corners":
            check((13, 100), (16, 29), (0, 1), scale=(1.3, 0.29), **options)
        check((7, 5), (10, 5), (0, 1), scale=(1.5, 1.1), **options)


@pytest.mark.parametrize("edge", EDGES)
@pytest.mark.parametrize("method", ["nearest", "linear", "cubic", "area"])
def test_windows(check, method, edge):
    options = {"method": method, "edge": edge, "fill": -3}
    for align in ALIGNS:
        window = [(0.3, 17.9), (10.25, 14.125)]
        check((2, 20, 31), (7, 40), (1, 2), "float64", window=window, align=align, **options)
    if edge != "drop":
        for window in ([(-3.5, 9.25), (2, 40.5)], [(-45.5, 70), (50, 61.5)]):
            check((20, 31, 3), (33, 14), (0, 1), window=window, **options)


@pytest.mark.parametrize("dtype", TUNED_DTYPES)
@pytest.mark.parametrize("channels", [1, 2, 3, 4, 5, 8, 17, 72, 264])
def test_channels_and_dtypes(check, dtype, channels):
    for method, size in product(("linear", "cubic", "nearest"), [(67, 90), (9, 8), (20, 51)]):
        check((2, 37, 40, channels), size, (1, 2), dtype, method=method)
    check((37, 41, channels), (30, 19), (0, 1), dtype, method="lanczos", edge="clamp")


@pytest.mark.parametrize("dtype", ["int8", "int32", "uint32", "int64", "complex64", "complex128"])
def test_other_dtypes(check, dtype):
    for method, fill in product(("nearest", "cubic"), (0, 7)):
        check((9, 12), (14, 5), (0, 1), dtype, method=method, edge="constant", fill=fill)


# Around the widths of warps, blocks, vectors and tiles, and the heights of bands and strips.
@pytest.mark.parametrize("dtype", ["float32", "uint8"])
@pytest.mark.parametrize(
    "width", [31, 32, 33, 127, 128, 129, 511, 513, 1023, 1024, 1025, 2047, 2056]
)
def test_widths_around_tile_edges(check, dtype, width):
    for channels, other in product((1, 3), (width // 5 + 1, width // 2, width - 1)):
        check((9, width, channels), (5, other), (0, 1), dtype, method="cubic")
        check((5, other, channels), (9, width), (0, 1), dtype, method="cubic")


@pytest.mark.parametrize("dtype", ["float32", "uint8"])
@pytest.mark.parametrize("height", [3, 4, 5, 15, 16, 17, 31, 32, 33, 63, 65, 511, 513, 1030])
def test_heights_around_tile_edges(check, dtype, height):
    for method, other in product(("linear", "cubic"), (height // 2, 2 * height + 1)):
        check((3, other, 12), (height, 8), (1, 2), dtype, method=method)


@pytest.mark.parametrize("channels", [1, 2, 3, 4])
@pytest.mark.parametrize("edge", EDGES)
def test_bytes_that_grow(check, channels, edge):
    methods = "linear", "cubic", kw.Lanczos(5), "area"
    for method, (width, new) in product(methods, [(1, 9), (2, 3), (45, 46), (21, 63), (7, 300)]):
        check((33, width, channels), (47, new), (0, 1), "uint8", method=method, edge=edge)
    beyond = [(-3, 35), (-9.5, 30)] if edge != "drop" else [(-0.5, 33.5), (-0.5, 21.5)]
    check((33, 21, channels), (47, 90), (0, 1), "uint8", method="cubic", edge=edge, window=beyond)


@pytest.mark.parametrize("channels", [1, 2, 3, 4])
@pytest.mark.parametrize("antialias", [False, True])
def test_bytes_that_shrink_only_across(check, channels, antialias):
    """The ratios lie around the steepest that a shuffle reaches, for each depth of pixel."""
    ratios = 1.1, 2.06, 2.99, 3, 3.02, 4, 4.02, 6, 6.02, 31, 63.4
    for (ratio, method), height in zip(product(ratios, ["linear", "cubic"]), cycle([34, 34, 45])):
        shape, size = (34, round(50 * ratio), channels), (height, 50)
        check(shape, size, (0, 1), "uint8", method=method, antialias=antialias)


@pytest.mark.parametrize("dtype", ["float32", "float64"])
@pytest.mark.parametrize("count", [1, 3, 4, 9])
def test_signals(check, dtype, count):
    for size, method in product([1, 37, 100, 333], ["linear", "cubic", "area"]):
        check((2, count, 200), (size,), (2,), dtype, method=method, antialias=False)


def test_bytes_that_grow_wider_than_a_tile(check):
    check((32, 1500, 4), (33, 4400), (0, 1), "uint8", method="cubic")


@pytest.mark.parametrize("method", ["linear", "cubic", "nearest"])
def test_a_batch_large_enough_for_the_tallest_tiles(check, method):
    check((300, 150, 132), (70, 60), (1, 2), method=method)


@pytest.mark.parametrize("antialias", [True, False])
@pytest.mark.parametrize(
    ("shape", "size"), [((4000, 7), (7, 4000)), ((1500, 1300), (3, 1)), ((1, 2), (900, 1100))]
)
def test_extreme_ratios(check, shape, size, antialias):
    check(shape, size, (0, 1), method="cubic", antialias=antialias)


@pytest.mark.parametrize("dtype", ["float32", "float16", "uint8"])
@pytest.mark.parametrize(
    ("shape", "size", "axes"),
    [
        ((50,), (73,), (0,)),
        ((4100, 2, 9), (14,), (2,)),
        ((9001, 11, 2), (4,), (1,)),
        ((12, 5000), (5,), (0,)),
        ((9, 20, 3, 5), (7, 2), (2, 3)),
        ((3, 9, 4, 10, 2), (14, 6), (1, 3)),
        ((3, 9, 4, 10), (6, 14), (-1, 1)),
        ((2, 7, 8, 9), (12, 17, 20), (1, 2, 3)),
        ((17, 18, 19, 3), (5, 30, 7), (0, 1, 2)),
        ((5, 6, 7, 8), (9, 3, 11, 4), (0, 1, 2, 3)),
    ],
)
def test_any_axes(check, shape, size, axes, dtype):
    for method in ("linear", "cubic", "nearest"):
        check(shape, size, axes, dtype, method=method)


@pytest.mark.parametrize("edge", ["drop", "mirror", "constant", "wrap"])
@pytest.mark.parametrize("planes", [1, 4, 7])
def test_batches_of_volumes(check, planes, edge):
    for method, dtype in zip(("nearest", "linear", "cubic", "area"), TUNED_DTYPES, strict=False):
        check((planes, 6, 9, 7, 2), (11, 4, 8), (1, 2, 3), dtype, method=method, edge=edge, fill=3)


@pytest.mark.parametrize("dtype", TUNED_DTYPES)
@pytest.mark.parametrize("size", [(40, 52), (7, 9)])
def test_a_floating_out_gets_the_unrounded_result(xp, each_kernel, rng, dtype, size):
    x = (100 * rng.random((21, 24, 4))).astype(dtype)
    for wanted, method in product(("float32", "float64", "float16"), ("cubic", "nearest")):
        exact = truth.resize(x, size, (0, 1), method=method)

        def body(wanted=wanted, method=method, exact=exact):
            out = xp(np.zeros(exact.shape, wanted))
            assert kw.resize(xp(x), size, axes=(0, 1), method=method, out=out) is out
            assert_matches(xp.numpy(out), exact)

        each_kernel(body)
