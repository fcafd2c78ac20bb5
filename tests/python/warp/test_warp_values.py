"""``kw.warp`` and its transpose against their definitions, on every kernel."""

from functools import partial
from itertools import product

import numpy as np
import pytest
import warp_truth as truth
from resize_truth import assert_matches
from truth import assert_close, assert_same_bits
from warp_truth import EDGES, turn

import knotwork as kw
from knotwork._kernels import launches_of

METHODS = "nearest", "linear", "cubic", "lanczos", "spline"
TUNED = (
    kw.Nearest("down"),
    kw.Nearest("floor"),
    kw.Nearest("ceil"),
    kw.Cubic(-0.75),
    kw.Lanczos(2),
    kw.Lanczos(5),
    kw.Spline(2),
    kw.Spline(5),
)


def mappings(rng, shape, size, scale=1.0):
    """One of each kind. Stored coordinates have nodes, ties and far points among them."""
    rank = len(size)
    points = truth.positions(size, turn(rng, shape, size, scale))
    wobble = np.sin(points / 3).astype(np.float32)
    rough = np.where(rng.random(points.shape) < 0.2, np.round(2 * points) / 2, points)
    rough[rng.random(size) < 0.02] *= 9
    rates = rng.choice([-1, 1], rank) * rng.uniform(0.5, 1.5, rank) * scale
    return [
        {"matrix": turn(rng, shape, size, scale)},
        {"matrix": turn(rng, shape, size, scale, is_projective=True)},
        {"matrix": np.c_[np.diag(rates), np.divide(shape, 2.1) - rates * size / 2]},
        {"displacement": 3 * wobble},
        {"displacement": wobble.astype(float), "matrix": turn(rng, shape, size, scale, True)},
        {"coordinates": rough.astype(np.float32)},
        {"coordinates": rough},
    ]


def on(xp, mapping):
    """A matrix stays on the host."""
    return {name: array if name == "matrix" else xp(array) for name, array in mapping.items()}


def check(xp, each_kernel, x, size, mapping, spread=1.0, **options):
    exact = truth.warp(x, size, **mapping, **options)
    call = partial(kw.warp, xp(x), size=size, axes=range(len(size)), **on(xp, mapping), **options)

    def body():
        found = xp.numpy(call())
        assert found.dtype == x.dtype
        assert_matches(found, exact, spread)

    return each_kernel(body)


@pytest.mark.parametrize("edge", EDGES)
@pytest.mark.parametrize("method", METHODS)
def test_frames_match_the_definition(xp, each_kernel, rng, method, edge):
    shape, size = (37, 90), (41, 70)
    layouts = list(product(["uint8", "float32"], [(), (3,), (4,)]))
    for mapping in mappings(rng, shape, size):
        for dtype, channels in layouts[:: 1 if "matrix" in mapping and method != "lanczos" else 4]:
            x = (256 * rng.random(shape + channels)).astype(dtype)
            fill = rng.integers(0, 256, channels) if rng.random() < 0.5 else 7
            check(xp, each_kernel, x, size, mapping, 512, method=method, edge=edge, fill=fill)
        rng.shuffle(layouts)


@pytest.mark.parametrize("method", [*METHODS, *TUNED], ids=str)
@pytest.mark.parametrize(
    ("shape", "size"), [((31,), (50,)), ((9, 1), (12, 11)), ((6, 7, 9), (3, 4, 11))]
)
def test_any_rank_matches_the_definition(xp, each_kernel, rng, method, shape, size):
    edges = rng.permutation([*EDGES, "fill"])
    for mapping, edge in zip(mappings(rng, shape, size), edges, strict=True):
        x = rng.random((*shape, 2)).astype(rng.choice(["float32", "float64"]))
        check(xp, each_kernel, x, size, mapping, 40, method=method, edge=str(edge), fill=[0.5, -2])


@pytest.mark.parametrize("method", ["nearest", "linear", "cubic"])
def test_four_axes(xp, each_kernel, rng, method):
    shape, size = (4, 5, 4, 6), (3, 2, 4, 5)
    for mapping in mappings(rng, shape, size):
        check(
            xp, each_kernel, rng.random((*shape, 2)), size, mapping, 40, method=method, fill=[1, 2]
        )


@pytest.mark.parametrize(
    "dtype", ["int8", "uint16", "int16", "int32", "uint64", "float16", "complex64", "complex128"]
)
def test_every_dtype(xp, each_kernel, rng, dtype):
    shape, size = (20, 45), (33, 40)
    real, imag = rng.uniform(0, 127, (2, *shape, 3))
    x = (real + 1j * imag if "complex" in dtype else real).astype(dtype)
    for method, fill in zip(METHODS, [3, [1, 2, 3], 0, 5, [4, 5, 6]], strict=True):
        fill = np.multiply(fill, 1 + 2j) if "complex" in dtype else fill
        check(
            xp,
            each_kernel,
            x,
            size,
            {"matrix": turn(rng, shape, size)},
            512,
            method=method,
            fill=fill,
        )


@pytest.mark.parametrize("fill", [2**63 - 1, np.array([2**63 - 1, -(2**62) - 1])])
def test_nearest_keeps_all_the_bits_of_wide_integers(xp, rng, fill):
    x = rng.integers(-(2**63), 2**63 - 1, (9, 11, 2))
    found = xp.numpy(
        kw.warp(xp(x), matrix=[[1, 0, 0], [0, 1, 2]], axes=(0, 1), method="nearest", fill=fill)
    )
    np.testing.assert_array_equal(found[:, :-2], x[:, 2:])
    assert (found[:, -2:] == fill).all()


@pytest.mark.parametrize("method", METHODS)
def test_the_fill_starts_half_a_sample_out(xp, each_kernel, method):
    x = np.full((12, 40), 9, np.float32)
    places = np.array([-0.5 - 1e-9, -0.5, 39.5 - 1e-9, 39.5])
    points = np.stack(np.broadcast_arrays(np.arange(12.0)[:, None], np.tile(places, 8)), -1)

    def body():
        found = kw.warp(xp(x), coordinates=xp(points), method=method, fill=-1)
        assert_close(xp.numpy(found), np.tile([-1, 9, 9, -1], (12, 8)), 1e-6)
        for place, shear in product(places, [0, 1e-30]):
            matrix = [[1, shear, 0], [0, 1, place]]
            found = xp.numpy(kw.warp(xp(x), matrix=matrix, method=method, fill=-1))
            assert_close(found[:, 0], np.full(12, 9 if -0.5 <= place < 39.5 else -1), 1e-6)

    each_kernel(body)


@pytest.mark.parametrize("method", ["nearest", "linear"])
@pytest.mark.parametrize("dtype", ["uint8", "float32", "float64"])
def test_a_right_angle_moves_samples_as_they_are(xp, each_kernel, rng, method, dtype):
    x = (256 * rng.random((40, 50, 3))).astype(dtype)
    if dtype != "uint8":
        x[rng.random(x.shape) < 0.1] = np.nan
    call = partial(
        kw.warp, xp(x), matrix=[[0, 1, 0], [-1, 0, 49]], size=(50, 40), axes=(0, 1), method=method
    )
    each_kernel(lambda: np.testing.assert_array_equal(xp.numpy(call()), np.rot90(x)))


@pytest.mark.parametrize("method", ["linear", "cubic", "lanczos", "spline"])
def test_a_plateau_of_the_greatest_float_does_not_overflow(xp, each_kernel, rng, method):
    x = np.full((30, 70), np.finfo(np.float32).min)
    call = partial(kw.warp, xp(x), matrix=turn(rng, x.shape, x.shape), method=method, edge="mirror")
    each_kernel(
        lambda: np.testing.assert_allclose(xp.numpy(call()), x, 0 if method == "linear" else 1e-5)
    )


@pytest.mark.parametrize("edge", EDGES)
@pytest.mark.parametrize(
    "options", [{"method": m} for m in METHODS] + [{"antialias": True}], ids=str
)
def test_wild_mappings_read_nothing_out_of_range(xp, each_kernel, rng, edge, options):
    """The image is cut from the middle of one that is NaN elsewhere."""
    x = xp(np.pad(np.full((20, 40), 5, np.float32), 8, constant_values=np.nan))[8:-8, 8:-8]
    wild = [np.nan, np.inf, -np.inf, 1e30, -1e19, 2.0**31, -(2.0**19), 2.0**19, 3.5]
    points = rng.choice(wild, (9, 18, 2))
    call = partial(kw.warp, x, edge=edge, fill=5, size=(9, 18), **options)

    def body():
        for dtype in ["float32", "float64"]:
            found = xp.numpy(call(coordinates=xp(points.astype(dtype))))
            is_lost = ~np.isfinite(points).all(-1) & (edge != "fill")
            assert_close(found, np.where(is_lost, np.nan, 5), 1e-5)
        for matrix in (
            np.zeros((2, 3)),
            np.ones((2, 3)),
            np.zeros((3, 3)),
            [[1, 0, 0], [0, 1, 0], [1, 0, -4]],
        ):
            assert_close(xp.numpy(call(matrix=matrix)), np.full((9, 18), 5), 1e-5)

    each_kernel(body)


@pytest.mark.parametrize("edge", EDGES)
def test_a_divisor_of_zero_gives_the_fill(xp, each_kernel, edge):
    call = partial(
        kw.warp,
        xp(np.ones((20, 40), np.float32)),
        matrix=[[1, 0, 0], [0, 1, 0], [1, 0, -4]],
        edge=edge,
        fill=7,
    )
    each_kernel(lambda: np.testing.assert_array_equal(xp.numpy(call())[4], 7))


@pytest.mark.parametrize("method", METHODS[1:])
@pytest.mark.parametrize(
    ("shape", "size"), [((60,), (17,)), ((30, 40), (11, 13)), ((12, 9, 11), (4, 3, 5))]
)
def test_antialiasing_matches_the_definition(xp, rng, method, shape, size):
    if method == "lanczos" and len(shape) == 3:
        method = kw.Lanczos(2)
    some = mappings(rng, shape, size, 2.2 if len(shape) < 3 else 1.3)[:5]
    some.append({"coordinates": truth.positions(size, **some[4])})
    for mapping, edge in list(zip(some, rng.permutation(EDGES), strict=True))[
        :: 1 if len(shape) < 3 else 4
    ]:
        x = rng.random((*shape, 5))
        options = {"method": method, "edge": str(edge), "fill": 0.25, "antialias": True}
        found = kw.warp(xp(x), size=size, axes=range(len(size)), **on(xp, mapping), **options)
        assert_close(xp.numpy(found), truth.warp(x, size, **mapping, **options), 1e-10)


@pytest.mark.parametrize("method", METHODS)
def test_antialiasing_changes_nothing_where_nothing_shrinks(xp, rng, method):
    x, matrix = xp(rng.random((20, 30))), [[0.8, -0.6, 9], [0.6, 0.8, -3]]
    plain, smooth = (
        kw.warp(x, matrix=matrix, method=method, antialias=own) for own in (False, True)
    )
    assert_close(xp.numpy(smooth), xp.numpy(plain))


@pytest.mark.parametrize("edge", EDGES[1:])
@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("antialias", [False, True])
def test_a_diagonal_matrix_agrees_with_resize(xp, rng, method, edge, antialias):
    x, size = xp(rng.random((30, 14))), (9, 42)
    rates = np.divide(x.shape, size)
    matrix = np.c_[np.diag(rates), rates / 2 - 0.5]
    options = {"method": method, "edge": edge, "antialias": antialias, "fill": 2}
    expected = xp.numpy(kw.resize(x, size, **options))
    # The last takes the way of any other matrix.
    for given in matrix, xp(matrix), matrix + np.array([[0, 1e-30, 0], [0, 0, 0]]):
        assert_close(xp.numpy(kw.warp(x, matrix=given, size=size, **options)), expected)


@pytest.mark.parametrize("edge", EDGES)
@pytest.mark.parametrize("method", [*METHODS, "antialias"])
def test_the_adjoint_is_the_transpose(xp, each_kernel, rng, method, edge):
    options = {"antialias": True} if method == "antialias" else {"method": method}
    for shape, size in [((15, 33), (20, 21)), ((6, 5, 7), (4, 5, 6))]:
        for mapping in mappings(rng, shape, size, 1.3)[: 5 if method == "antialias" else 6]:
            x, cotangent = rng.random((2, *shape, 3)), rng.random((2, *size, 3))
            own = {"axes": range(1, 1 + len(size)), "edge": edge, **on(xp, mapping), **options}
            expected = (xp.numpy(kw.warp(xp(x), size=size, **own)) * cotangent).sum()
            dtype = rng.choice(["float32", "float64"])
            call = partial(kw.warp_adjoint, xp(cotangent.astype(dtype)), shape, fill=3, **own)
            tolerance = 1e-12 if dtype == "float64" else 1e-6
            each_kernel(
                lambda c=call, x=x, e=expected, t=tolerance: assert_close(
                    (xp.numpy(c()) * x).sum(), e, t
                )
            )
            assert_same_bits(xp.numpy(call()), xp.numpy(call()))


@pytest.mark.parametrize("edge", EDGES)
@pytest.mark.parametrize("rank", [1, 2, 3, 4])
def test_labels_are_the_argmax_of_their_indicators(xp, each_kernel, rng, rank, edge):
    shape, size = (5, 7, 11, 20)[-rank:], (3, 6, 9, 37)[-rank:]
    halves = np.c_[np.eye(rank) / 2, np.full(rank, -1)]
    tied = [{"matrix": halves}, {"coordinates": truth.positions(size, halves)}]
    for mapping in [*mappings(rng, shape, size), *tied]:
        limits = np.iinfo(rng.choice(["uint8", "int16", "int32", "uint64", "int64"]))
        labels = np.unique(
            np.array([limits.min, limits.min + 1, 3, 100, limits.max - 1, limits.max], limits.dtype)
        )
        x, fill = truth.blobs(rng, shape, labels), int(rng.choice(labels))
        expected = truth.heaviest(
            labels,
            lambda own, x=x, m=mapping, f=fill: truth.warp(
                x == own, size, edge=edge, fill=own == f, **m
            ),
        )
        call = partial(
            kw.warp, xp(x), size=size, labels=True, edge=edge, fill=fill, **on(xp, mapping)
        )
        each_kernel(lambda c=call, e=expected: assert_same_bits(xp.numpy(c()), e))


@pytest.mark.parametrize("edge", EDGES)
def test_a_spline_patch_filters_only_what_it_reads(xp, rng, edge):
    x, size = rng.random((200, 260)), (9, 12)
    for corner in (90, 150), (2, 120), (194, 255), (-6, 100):
        matrix = np.c_[turn(rng, size, size)[:, :2], corner]
        points = truth.positions(size, matrix)
        diagonal = np.c_[np.diag([0.7, -1.1]), corner]
        for mapping in (
            {"matrix": matrix},
            {"coordinates": points},
            {"displacement": points - truth.positions(size)},
            {"matrix": diagonal},
        ):
            options = {"method": "spline", "edge": edge, **on(xp, mapping)}
            expected = truth.warp(x, size, method="spline", edge=edge, **mapping)
            assert_close(xp.numpy(kw.warp(xp(x), size=size, **options)), expected, 1e-11)
            spread = xp.numpy(kw.warp_adjoint(xp(np.ones(size)), x.shape, **options))
            assert_close((spread * x).sum(), expected.sum(), 1e-11)
            holed = x.copy()
            holed[100, 10] = np.nan
            if not xp.on_gpu and corner == (90, 150):
                assert_close(kw.warp(holed, size=size, **options), expected, 1e-11)
                holed[91, 151] = np.inf
                with pytest.raises(ValueError, match=r"finite values, .* index \(91, 151\) is inf"):
                    kw.warp(holed, size=size, **options)


@pytest.mark.parametrize("dtype", ["float32", "float64", "float16", "uint8", "uint16"])
@pytest.mark.parametrize("method", ["linear", "nearest", kw.Nearest("down"), kw.Nearest("ceil")])
def test_the_kernel_for_volumes_has_the_bits_of_the_general_one(cupy, rng, dtype, method):
    x = (200 * rng.random((2, 13, 19, 41))).astype(dtype)
    if x.dtype.kind == "f":
        x[:, 3::5, 2::7, 1::9] = np.nan
    halves = np.array([[0.5, 0, 0.5, -1], [0, 1, 0.5, -3.5], [0.5, -0.5, 1, 1]])  # ties and ends
    turned = np.eye(3, 4) + rng.normal(0, 0.15, (2, 3, 4))
    wild = [np.where(np.eye(3, 4, 1), own, halves) for own in (np.nan, np.inf, 1e300)]
    for matrix, edge in product([halves, turned, cupy.asarray(turned), *wild], ["fill", "clamp"]):
        options = {"axes": (1, 2, 3), "size": (11, 21, 45), "edge": edge, "fill": [3, 7]}
        found = []
        for kernel in "volumes", "unrolled":
            work = partial(kw.warp, cupy.asarray(x), matrix=matrix, method=method, **options)
            result, launched = launches_of(work, f"prefer {kernel}", 0)
            assert ("warp", kernel) in launched
            found.append(result.get())
        np.testing.assert_array_equal(*found)
