"""Resizes at the limits: holes, ties, very long axes and very large arrays."""

from itertools import product

import numpy as np
import pytest
import resize_truth as truth
from numpy.testing import assert_allclose, assert_array_equal

import knotwork as kw


@pytest.mark.parametrize("dtype", ["float32", "float64", "float16"])
@pytest.mark.parametrize("method", ["linear", "cubic", "lanczos"])
@pytest.mark.parametrize("channels", [1, 3, 32])
def test_a_hole_spoils_only_the_outputs_that_weigh_it(
    xp, each_kernel, rng, method, dtype, channels
):
    for size, (function, true_function) in product(
        [(63, 81), (7, 9), (21, 81), (11, 14)],
        [(kw.resize, truth.resize), (kw.resize_adjoint, truth.adjoint)],
    ):
        x = rng.random((21, 27, channels)).astype(dtype)
        holes = np.zeros(x.shape)
        holes[0, 0] = holes[10, 13] = holes[20, 5, 0] = 1
        reach = np.abs(true_function(holes * rng.random(x.shape), size, (0, 1), method=method))
        expected = true_function(x, size, (0, 1), method=method)

        def body(x=x, holes=holes, size=size, function=function, reach=reach, expected=expected):
            for hole in np.nan, np.inf:
                spoiled = xp(np.where(holes, hole, x).astype(dtype))
                found = xp.numpy(function(spoiled, size, axes=(0, 1), method=method))
                assert_array_equal(np.isfinite(found), reach == 0)
                truth.assert_matches(found[reach == 0], expected[reach == 0], 10)

        each_kernel(body)


@pytest.mark.parametrize("method", ["nearest", "linear", "cubic", "lanczos", "area", "hamming"])
def test_the_same_size_is_a_copy(xp, method):
    x = np.array([[1, np.inf, -0.0], [np.nan, 1e-310, 5]])
    assert xp.numpy(kw.resize(xp(x), (2, 3), method=method)).tobytes() == x.tobytes()


@pytest.mark.parametrize("dtype", ["bool", "uint8", "float16", "float32", "int64", "complex128"])
@pytest.mark.parametrize("channels", [1, 3, 4, 6, 16, 21])
def test_nearest_copies_bits(xp, each_kernel, rng, dtype, channels):
    x = rng.integers(
        0, 2 if dtype == "bool" else 256, (2, 9, 14, channels * np.dtype(dtype).itemsize), "u1"
    ).view(dtype)
    rows, columns = np.arange(1, 40, 2) * 9 // 40, np.arange(1, 10, 2) * 14 // 10

    def body():
        found = xp.numpy(kw.resize(xp(x), (20, 5), axes=(1, 2), method="nearest"))
        assert found.tobytes() == x[:, rows][:, :, columns].tobytes()

    each_kernel(body)


@pytest.mark.parametrize("dtype", ["U3", "datetime64[s]", "object", "longdouble"])
def test_nearest_takes_any_numpy_dtype(dtype):
    x = np.arange(6).reshape(2, 3).astype(dtype)
    found = kw.resize(x, scale=2, method="nearest")
    assert found.dtype == x.dtype
    assert_array_equal(found, x.repeat(2, 0).repeat(2, 1))
    padded = kw.resize(x[0], 4, method="nearest", window=(-1, 3), edge="constant", fill=x[1, 2])
    assert_array_equal(padded, x.ravel()[[5, 0, 1, 2]])


def test_nearest_ties_are_exact(xp):
    for n, m in product((2, 14, 26, 94, 128), (7, 22, 41, 110)):
        ramp, j = xp(np.arange(n)), np.arange(m)
        floor = kw.resize(ramp, m, method=kw.Nearest("floor"), align="asymmetric")
        assert_array_equal(xp.numpy(floor), j * n // m)
        assert_array_equal(
            xp.numpy(kw.resize(ramp, m, method="nearest")), (2 * j + 1) * n // (2 * m)
        )


def test_bytes_saturate(xp, each_kernel):
    def body():
        found = kw.resize(xp(np.uint8([0, 0, 255, 255])), 8, method=kw.Cubic(-0.75), edge="clamp")
        assert xp.numpy(found).tolist() == [0, 0, 0, 58, 197, 255, 255, 255]

    each_kernel(body)


@pytest.mark.parametrize("dtype", ["uint8", "uint16", "int16", "int64"])
def test_integers_round_half_up_and_stay_flat(xp, each_kernel, dtype):
    ramp = np.tile(np.arange(128, dtype=dtype), (8, 1))
    flat = np.full((300, 200), min(np.iinfo(dtype).max, 2**40), dtype)

    def body():
        halved = kw.resize(xp(ramp), (4, 64), method="box")
        assert_array_equal(xp.numpy(halved), ramp[::2, 1::2])
        assert (xp.numpy(kw.resize(xp(flat), (37, 61), method="lanczos")) == flat[0, 0]).all()

    each_kernel(body)


def test_a_vanishing_window_is_its_sample(xp):
    found = kw.resize(xp(np.arange(9.0)), 1000, window=(3.5, 3.5 + 1e-15), method="area")
    assert (xp.numpy(found) == 3).all()
    beside = kw.resize(xp(np.ones(9)), 1000, window=(3, 3 + 1e-15), method="area", edge="clamp")
    assert_allclose(xp.numpy(beside), 1)


def test_the_address_of_out_does_not_change_how_bytes_round(rng):
    for _ in range(60):
        x, size = rng.integers(0, 256, (40, 150), np.uint8), rng.integers(130, 260, 2).tolist()
        shifted = np.empty(3 + size[0] * size[1], np.uint8)[3:].reshape(size)
        np.testing.assert_array_equal(kw.resize(x, size, out=shifted), kw.resize(x, size))


def test_a_long_axis_keeps_its_phase(xp):
    x = (np.arange(2**22 + 8) % 2).astype(np.float32)
    assert xp.numpy(kw.resize(xp(x), scale=2))[-5:].tolist() == [0.75, 0.25, 0.25, 0.75, 1]


@pytest.mark.parametrize("edge", ["clamp", "drop", "constant", "mirror", "reflect", "wrap"])
@pytest.mark.parametrize(
    ("method", "ratio"), [("cubic", 2), ("lanczos", 0.2), ("nearest", 3), ("linear", 1.5)]
)
def test_axes_too_long_for_a_table(xp, rng, edge, method, ratio):
    """Their ends must be those of a short axis, and their adjoint the transpose."""
    n, options = 1_100_000, {"method": method, "edge": edge, "scale": ratio}
    x = rng.random(n)
    y = xp.numpy(kw.resize(xp(x), **options, fill=3))
    ends = kw.resize(np.r_[x[:100], x[-100:]], **options, fill=3)
    count = int(50 * ratio)
    assert_allclose(np.r_[y[:count], y[-count:]], np.r_[ends[:count], ends[-count:]], 1e-13, 1e-14)
    cotangent = rng.normal(size=y.shape)
    back = xp.numpy(kw.resize_adjoint(xp(cotangent), n, **options))
    assert back @ x == pytest.approx(cotangent @ xp.numpy(kw.resize(xp(x), **options)), abs=1e-9)
    short = kw.resize_adjoint(
        np.r_[cotangent[: 2 * count], cotangent[-2 * count :]], 200, **options
    )
    assert_allclose(np.r_[back[:50], back[-50:]], np.r_[short[:50], short[-50:]], 1e-13, 1e-14)


@pytest.mark.parametrize("size", [50_021, 1_100_003, 2_345_677])
@pytest.mark.parametrize("mode", ["nearest", "nearest-exact", "linear", "area"])
def test_long_signals_and_their_gradients_are_exact(noise, mode, size):
    """Against the positions in whole numbers, where PyTorch's own have rounded."""
    from knotwork.torch import interpolate

    n, j = 1_200_007, np.arange(size)
    x, cotangent = noise(2, 1, n).requires_grad_(), noise(2, 1, size)
    if mode == "area":
        first, end = j * n // size, -(-(j + 1) * n // size)
        taps = [
            (np.minimum(first + k, n - 1), (first + k < end) / (end - first)) for k in range(25)
        ]
    elif mode == "linear":
        first, phase = np.divmod(((2 * j + 1) * n - size).clip(0), 2 * size)
        taps = [(first, 1 - phase / (2 * size)), (np.minimum(first + 1, n - 1), phase / (2 * size))]
    else:
        taps = [((2 * j + (mode == "nearest-exact")) * n // (2 * size), 1)]
    y = interpolate(x, size, mode=mode)
    y.backward(cotangent)
    x, y, given, back = (t.detach()[1, 0].cpu().numpy() for t in (x, y, cotangent, x.grad))
    assert_allclose(y, sum(w * x[i] for i, w in taps), 0, 1e-14)
    assert_allclose(back, sum(np.bincount(i, w * given, n) for i, w in taps), 0, 1e-14)


@pytest.mark.parametrize("tie", ["up", "down", "floor", "ceil"])
@pytest.mark.parametrize(
    "options",
    [{}, {"align": "corners"}, {"align": "asymmetric"}, {"window": (-30.5, 500_000.25)}],
    ids=str,
)
def test_a_long_nearest_adjoint_returns_each_term_to_its_sample(xp, rng, tie, options):
    n, options = 700_001, {"method": kw.Nearest(tie), "edge": "clamp", **options}
    for size in 2 * n, 2 * n - 1, 1_234_567:
        samples = kw.resize(np.arange(n), size, **options)
        cotangent = rng.integers(-99, 99, size).astype(float)
        found = xp.numpy(kw.resize_adjoint(xp(cotangent), n, **options))
        np.testing.assert_array_equal(found, np.bincount(samples, cotangent, n))


@pytest.mark.parametrize("method", ["nearest", "linear"])
@pytest.mark.parametrize("channels", [1, 3])
@pytest.mark.parametrize(
    "options",
    [{}, {"align": "corners"}, {"window": (-30.5, 500_000.25)}, {"window": (9_000.5, 600_040)}],
    ids=str,
)
def test_a_long_float32_adjoint_reads_only_what_has_weight(xp, rng, method, channels, options):
    n, options = 600_001, {"method": method, "edge": "clamp", "antialias": False, **options}
    for size in 200_001, 1_200_001, 1_999_993:
        cotangent = rng.integers(-99, 99, (size, channels)).astype(np.float32)
        cotangent[rng.integers(0, size, 999)] = np.inf
        with kw.strategy("reference"):
            expected = kw.resize_adjoint(cotangent.astype(float), n, axes=0, **options)
        found = xp.numpy(kw.resize_adjoint(xp(cotangent), n, axes=0, **options))
        assert_allclose(found, expected, 1e-6, 1e-4)


def test_a_long_axis_beside_a_short_one(xp, rng):
    x = rng.random((1_100_000, 2), np.float32)
    found = xp.numpy(kw.resize(xp(x), (550_000, 1), method="box"))
    assert_allclose(found[:, 0], x.reshape(-1, 4).mean(1), 1e-6)


def test_a_large_volume_of_bytes(xp, rng):
    x = np.tile(rng.integers(0, 256, (4, 1, 512), np.uint8), (128, 512, 1))
    found = xp.numpy(kw.resize(xp(x), (500, 511, 510)))
    truth.assert_matches(found[:, 255], truth.resize(x[:, 0], (500, 510), (0, 1)))


class TestPastTwoToThe31:
    SHAPE = (65538, 32768)

    def test_a_large_input(self, xp):
        x = xp.module.zeros(self.SHAPE, np.uint8)
        x[-2:, -2], x[-2:, -1] = 100, 200
        rows, columns = self.SHAPE
        small = kw.resize(x, (rows // 2, columns // 2), method="box")
        assert (int(small[-1, -1]), int(small.sum())) == (150, 150)
        crop = {"window": [(rows - 2, rows), (columns - 2, columns)], "antialias": False}
        assert xp.numpy(kw.resize(x, (1, 1), **crop)).tolist() == [[150]]
        assert xp.numpy(kw.resize(x, (1, 1), method="nearest", **crop)).tolist() == [[200]]
        line = x.reshape(-1)
        tail = kw.resize(line, 1, window=(line.size - 2, line.size), method="box")
        assert xp.numpy(tail).tolist() == [150]

    @pytest.mark.parametrize("method", ["linear", "nearest"])
    @pytest.mark.parametrize("planes", [1, 3])
    def test_a_large_output(self, xp, rng, method, planes):
        x = rng.integers(0, 256, (planes, 5, 7), np.uint8)
        size = (65538 // planes + 2, 32768)
        y = kw.resize(xp(x), size, axes=(1, 2), method=method)
        # Two short resizes reach the same rows.
        rows = kw.resize(x[-1].astype(float), size[0], axes=0, method=method)[-9001::4500]
        expected = kw.resize(rows, size[1], axes=1, method=method)
        truth.assert_matches(xp.numpy(y[-1, -9001::4500]), expected)

    def test_a_large_cotangent(self, xp):
        y = xp.module.zeros(self.SHAPE, np.uint8)
        y[-1, -1], y[-2, -2] = 7, 5
        back = kw.resize_adjoint(y, (32769, 512), method="nearest")
        assert (float(back[-1, -1]), float(back.sum())) == (12, 12)
