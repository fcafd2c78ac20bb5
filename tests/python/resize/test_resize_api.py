"""What a resize takes, gives and refuses."""

import pickle
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import resize_truth as truth
from numpy.testing import assert_allclose, assert_array_equal

import knotwork as kw

CUBIC = {"axes": (1, 2), "method": "cubic"}


def test_each_library_gets_its_own_kind(library, rng):
    x = rng.random((2, 9, 12, 3), np.float32)
    y = kw.resize(library(x), (14, 5), **CUBIC)
    truth.assert_matches(library.numpy(y), truth.resize(x, (14, 5), **CUBIC))
    back = library.numpy(kw.resize_adjoint(y, (9, 12), **CUBIC))
    truth.assert_matches(back, truth.adjoint(library.numpy(y), (9, 12), **CUBIC))
    labels = kw.resize(library(np.int32([1, 2**31 - 1])), 4, method="nearest")
    assert library.numpy(labels).tolist() == [1, 1, 2**31 - 1, 2**31 - 1]


@pytest.mark.parametrize("size", [(45, 70), (8, 9)])
@pytest.mark.parametrize("dtype", ["float32", "uint8", "float16"])
@pytest.mark.parametrize(
    "index",
    [
        np.s_[:, 1:, 1:-2],
        np.s_[..., :-8, :],
        np.s_[..., :3],
        np.s_[..., ::-1],
        np.s_[::-1, ::-1],
        np.s_[:, ::2, ::-3],
        np.s_[..., 1],
    ],
    ids=str,
)
def test_strided_views(xp, each_kernel, rng, index, dtype, size):
    x = (200 * rng.random((2, 31, 40, 8))).astype(dtype)
    for method in "cubic", "nearest":
        options = {"axes": (1, 2), "method": method}
        exact = truth.resize(x[index], size, **options)

        def body(options=options, exact=exact):
            truth.assert_matches(xp.numpy(kw.resize(xp(x)[index], size, **options)), exact)

        each_kernel(body)


@pytest.mark.parametrize("dtype", ["float32", "uint8", "float16"])
def test_unaligned_arrays(xp, each_kernel, rng, dtype):
    flat = (200 * rng.random(1 + 20 * 24 * 8)).astype(dtype)
    for size, method in ((10, 12), "linear"), ((33, 30), "nearest"):
        exact = truth.resize(flat[1:].reshape(20, 24, 8), size, (0, 1), method=method)

        def body(size=size, method=method, exact=exact):
            out = xp(np.zeros(exact.size + 3, dtype))[3:].reshape(exact.shape)
            kw.resize(xp(flat)[1:].reshape(20, 24, 8), size, axes=(0, 1), method=method, out=out)
            truth.assert_matches(xp.numpy(out), exact)

        each_kernel(body)


@pytest.mark.parametrize("order", [(0, 3, 1, 2), (3, 2, 1, 0), (1, 0, 2, 3)])
def test_the_result_has_the_inputs_order_in_memory(xp, rng, order):
    x = rng.random((2, 9, 12, 3))
    axes = (order.index(1), order.index(2))
    found = kw.resize(xp(x).transpose(order), (14, 5), axes=axes, method="cubic")
    restored = found.transpose(*np.argsort(order).tolist())
    assert restored.flags.c_contiguous
    truth.assert_matches(xp.numpy(restored), truth.resize(x, (14, 5), **CUBIC))


def test_untidy_numpy_input():
    x = np.arange(12.0).reshape(3, 4)
    expected = kw.resize(x[::-1, ::2].copy(), (5, 3))
    untidy = x.astype(">f8")[::-1, ::2]
    untidy.flags.writeable = False
    for given in untidy, untidy.tolist():
        assert_array_equal(kw.resize(given, np.array([5, 3])), expected)
    rows = kw.resize(np.broadcast_to(x[0], (6, 4)), (2, 8))
    assert_allclose(rows, [kw.resize(x[0], 8)] * 2)
    assert kw.resize([0, 1, 4, 9], 2, antialias=False).tolist() == [1, 7]


def test_out_may_have_any_strides_and_lie_beside_the_input(xp, rng):
    x = rng.random((10, 8, 3), np.float32)
    exact = truth.resize(x, (10, 5), (0, 1))
    canvas = xp(np.concatenate([x, np.full((10, 6, 3), -1, np.float32)], 1))
    kw.resize(canvas[:, :8], (10, 5), axes=(0, 1), out=canvas[:, 8:13])
    truth.assert_matches(xp.numpy(canvas[:, 8:13]), exact)
    assert (xp.numpy(canvas[:, 13]) == -1).all()
    planar = xp(np.zeros((3, 10, 5), np.float32))
    kw.resize(xp(x), (10, 5), axes=(0, 1), out=planar.transpose(1, 2, 0))
    truth.assert_matches(xp.numpy(planar).transpose(1, 2, 0), exact)


def test_sizes_from_scales():
    def size(n, scale, **options):
        return len(kw.resize(np.zeros(n), scale=scale, **options))

    assert (size(100, 0.29), size(100, 0.29, like="torch")) == (29, 28)
    assert (size(5, 0.5, like="opencv"), size(7, 0.5, like="opencv")) == (2, 4)
    assert (size(10, 2, window=(1, 4.5)), size(10, 1e-300)) == (7, 0)
    assert size(100, 0.29, window=(0, 100)) == 29
    assert kw.resize(np.zeros((2, 3, 4)), scale=2).shape == (4, 6, 8)
    assert kw.resize(np.zeros((2, 3, 4)), 5, axes=(0, -1)).shape == (5, 3, 5)


def test_empty_arrays(xp):
    assert kw.resize(xp(np.zeros((0, 4, 4))), (7, 2), axes=(1, 2)).shape == (0, 7, 2)
    assert kw.resize(xp(np.zeros((0, 4))), (0, 9)).shape == (0, 9)
    assert kw.resize(xp(np.ones((3, 4))), (0, 2)).shape == (0, 2)
    assert_array_equal(xp.numpy(kw.resize_adjoint(xp(np.ones((0, 2))), (3, 4))), np.zeros((3, 4)))


def test_the_adjoint_of_integers_is_floating(xp):
    for dtype, expected in ("uint8", "float32"), ("int64", "float64"):
        back = xp.numpy(kw.resize_adjoint(xp(np.full(4, 200, dtype)), 1))
        assert (back.dtype, back.tolist()) == (expected, [800])


@pytest.mark.parametrize(
    ("error", "message", "options"),
    [
        (ValueError, "either size or scale", {"size": None}),
        (ValueError, "either size or scale", {"scale": 2}),
        (ValueError, "must not be negative", {"size": (-1, 6)}),
        (ValueError, "too large", {"size": (2**40, 2**40), "out": None}),
        (ValueError, "too large", {"size": (10**30, 1), "out": None}),
        (ValueError, "too large", {"size": None, "scale": 1e300}),
        (ValueError, "positive and finite", {"size": None, "scale": (1, np.nan)}),
        (ValueError, "positive and finite", {"size": None, "scale": 0}),
        (ValueError, "one entry for each of the 2", {"size": None, "scale": (1, 2, 3)}),
        (TypeError, "takes integers", {"size": (2.5, 6)}),
        (ValueError, "`axes` must say which", {"size": 6}),
        (ValueError, "axis 1 is repeated", {"axes": (1, -1)}),
        (ValueError, "axis 2 is out of range", {"axes": (0, 2)}),
        (ValueError, "at least one axis", {"axes": ()}),
        (ValueError, "method must be one of .* 'sinc'", {"method": "sinc"}),
        (ValueError, "tie must be one of", {"method": kw.Nearest("even")}),
        (ValueError, "2 to 5 lobes", {"method": kw.Lanczos(6)}),
        (ValueError, "a must be finite", {"method": kw.Cubic(np.inf)}),
        (ValueError, "align must be one of", {"align": True}),
        (ValueError, "edge must be one of", {"edge": "nearest"}),
        (ValueError, "like must be one of", {"like": "PIL"}),
        (TypeError, "fill must be a number", {"fill": "white"}),
        (TypeError, "fill must be real", {"fill": 1j}),
        (TypeError, "fill must be real", {"fill": 1 + 2j, "edge": "constant"}),
        (ValueError, "must have a width", {"window": [(0, 3), (2, 2)]}),
        (ValueError, "must be a pair", {"window": [(0, 3), (0, 1, 2)]}),
        (ValueError, "one entry for each of the 2", {"window": (0, 3)}),
        (ValueError, "too far beyond", {"window": [(0, 3), (0, 1e15)], "edge": "wrap"}),
        (ValueError, "choose another edge", {"window": [(0, 3), (-5, 4)]}),
        (ValueError, "at least 1 wide", {"window": [(0, 3), (1, 1.5)], "align": "corners"}),
        (ValueError, r"out must have shape \(5, 7\)", {"size": (5, 7)}),
    ],
)
def test_bad_options_write_nothing(xp, error, message, options):
    out = xp(np.full((5, 6), -1.0))
    with pytest.raises(error, match=message):
        kw.resize(xp(np.ones((3, 4))), **{"size": (5, 6), "out": out} | options)
    assert (xp.numpy(out) == -1).all()


def test_bad_arrays(xp):
    x = xp(np.ones((4, 4)))
    with pytest.raises(ValueError, match="axis 0 is empty"):
        kw.resize(xp(np.ones((0, 4))), (2, 2))
    with pytest.raises(ValueError, match="axis 0 is empty"):
        kw.resize_adjoint(x, (0, 2))
    with pytest.raises(ValueError, match=r"cannot resize shape \(3, 3\) to \(4, 4\)"):
        kw.resize_adjoint(x, (3, 3), scale=2)
    for out in x[:2, :2], x[2:, 1:3], x.ravel()[5:9].reshape(2, 2):
        with pytest.raises(ValueError, match="must not overlap"):
            kw.resize(x, (2, 2), out=out)
    with pytest.raises(TypeError, match="floating dtype"):
        kw.resize(x, (2, 2), out=xp(np.zeros((2, 2), np.uint8)))
    with pytest.raises(TypeError, match="only nearest"):
        kw.resize(xp(np.ones(4, bool)), 2)
    with pytest.raises(ValueError, match="cannot be filled with nan"):
        kw.resize(xp(np.ones(4, np.uint8)), 2, edge="constant", fill=np.nan)
    assert (xp.numpy(x) == 1).all()


def test_tensors_that_need_care():
    torch = pytest.importorskip("torch")
    z = torch.tensor([1 + 2j, 3 + 4j])
    for _ in range(2):  # the first call loads the quicker way in
        assert kw.resize(z.conj(), 1).tolist() == [2 - 3j]
        assert kw.resize(z.conj().imag, 1).tolist() == [-3]
        assert kw.resize(torch.ones(2, requires_grad=True), 1).requires_grad
        with pytest.raises(TypeError, match="meta"):
            kw.resize(torch.ones(2, device="meta"), 1)


@pytest.mark.parametrize("dtype", ["float32", "uint8"])
def test_the_bits_are_the_same_at_any_thread_count(xp, rng, threads, dtype):
    x = xp((255 * rng.random((700, 500, 3))).astype(dtype))
    results = set()
    for count in 1, 2, 7:
        threads(count)
        y = kw.resize(x, (1501, 777), axes=(0, 1), method="cubic")
        back = kw.resize_adjoint(y, (700, 500), axes=(0, 1), method="cubic")
        small = kw.resize(x, (99, 101), axes=(0, 1))
        results.add(b"".join(xp.numpy(a).tobytes() for a in (y, back, small)))
    assert len(results) == 1


def test_threads_share_the_tables(xp, rng):
    x = xp(rng.random((40, 50)))

    def round_trip(size):
        return xp.numpy(kw.resize_adjoint(kw.resize(x, (size, size + 1)), (40, 50)))

    sizes = [size for size in range(200, 260) for _ in range(4)]
    with ThreadPoolExecutor(8) as pool:
        for size, found in zip(sizes, pool.map(round_trip, sizes), strict=True):
            assert_array_equal(found, round_trip(size))


def test_methods_are_values():
    for method in kw.Nearest("ceil"), kw.Cubic(-0.6), kw.Lanczos(4):
        assert {pickle.loads(pickle.dumps(method))} == {method}


@pytest.mark.parametrize("like", ["opencv", "pillow", "torch"])
def test_a_single_scale_like_an_image_library_asks_for_axes(xp, like):
    rgb = xp(np.ones((4, 6, 3), np.float32))
    with pytest.raises(ValueError, match=r"resize: .* `axes` must say .* shape \(4, 6, 3\)"):
        kw.resize(rgb, scale=0.5, like=like)
    assert kw.resize(rgb, scale=0.5, like=like, axes=(0, 1)).shape == (2, 3, 3)
    assert kw.resize(rgb, scale=(0.5, 0.5, 1), like=like).shape == (2, 3, 3)
    assert kw.resize(rgb[..., 0], scale=0.5, like=like).shape == (2, 3)
