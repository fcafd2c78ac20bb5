"""Flips, a window for each item, and options for each axis."""

from functools import partial

import numpy as np
import pytest
import resize_truth
from resize_truth import assert_matches
from truth import assert_close

import knotwork as kw


def exact_crop(x, size, axes, window, **options):
    ascending = [tuple(sorted(map(float, pair))) for pair in window]
    flipped = [axis for axis, (low, high) in zip(axes, window, strict=True) if low > high]
    return np.flip(resize_truth.resize(x, size, axes, window=ascending, **options), flipped)


def random_windows(rng, count, shape, beyond=0):
    lows, highs = (
        rng.uniform(low, low + 0.4 + beyond, (count, len(shape))) for low in (-beyond, 0.6)
    )
    windows = np.stack([lows, highs], -1) * np.array(shape)[:, None]
    windows[0] = np.round(windows[0])
    return np.where(rng.random((count, len(shape), 1)) < 0.4, windows[..., ::-1], windows)


@pytest.mark.parametrize("edge", ["drop", "clamp", "constant", "mirror", "wrap"])
@pytest.mark.parametrize("method", ["nearest", "linear", "cubic", "area", "box"])
def test_each_item_has_its_own_window(xp, each_kernel, rng, method, edge):
    for shape, axes, dtype in [
        ((3, 30, 47, 3), (1, 2), "uint8"),
        ((3, 2, 41, 30), (3, 2), "float32"),
        ((2, 9, 8, 11), (1, 2, 3), "float16"),
    ]:
        x, size = (200 * rng.random(shape)).astype(dtype), (13, 50, 6)[: len(axes)]
        windows = random_windows(rng, len(x), [shape[a] for a in axes], 0.5 * (edge != "drop"))
        options = {
            "method": method,
            "edge": edge,
            "fill": 9,
            "align": str(rng.choice(["centers", "corners"])),
        }
        own_axes = [a - 1 for a in axes]
        exact = np.stack(
            [
                exact_crop(item, size, own_axes, own, **options)
                for item, own in zip(x, windows, strict=True)
            ]
        )
        call = partial(kw.resize, xp(x), size, axes=axes, **options)

        def body(call=call, windows=windows, exact=exact):
            assert_matches(xp.numpy(call(window=windows)), exact, 400)
            out = xp(np.empty(exact.shape[::-1], np.float32)).T
            assert_matches(xp.numpy(call(window=xp(windows), out=out)), exact, 400)

        each_kernel(body)


def test_crops_keep_a_plateau_and_the_greatest_float(xp, rng):
    windows = xp(random_windows(rng, 4, (50, 60)).astype(np.float32))
    for value in np.float32(255), np.finfo(np.float32).min:
        x = xp(np.full((4, 50, 60), value))
        assert (xp.numpy(kw.resize(x, (17, 23), window=windows)) == value).all()
        np.testing.assert_allclose(
            xp.numpy(kw.resize(x, (17, 23), window=windows, method="cubic")), value, 1e-5
        )


@pytest.mark.parametrize(
    "options", [{"method": "spline"}, {"labels": True}, {"argmax": 1}, {"like": "pillow"}], ids=str
)
def test_windows_go_with_every_other_option(xp, rng, threads, options):
    threads(2)
    x, windows = (
        xp(rng.integers(0, 9, (5, 3, 90, 120), np.uint8)),
        random_windows(rng, 5, (90, 120)),
    )
    call = partial(kw.resize, size=(60, 70), axes=(2, 3), **options)
    expected = [xp.numpy(call(x[i : i + 1], window=own.tolist())) for i, own in enumerate(windows)]
    np.testing.assert_array_equal(xp.numpy(call(x, window=xp(windows))), np.concatenate(expected))


def test_a_whole_window_that_descends_is_a_flip(xp, rng):
    x = rng.random((5, 6))
    np.testing.assert_array_equal(
        xp.numpy(kw.resize(xp(x), (5, 6), window=[(0, 5), (6, 0)])), x[:, ::-1]
    )


def test_the_adjoint_and_autograd_follow_the_windows(noise, rng):
    from gradients import check_derivatives

    x, y, windows = noise(3, 9, 11), noise(3, 5, 14), random_windows(rng, 3, (9, 11))
    for window in windows, x.new_tensor(windows), [(8, 1), (2, 9.5)]:
        options = {"window": window, "axes": (1, 2), "method": ["cubic", "spline"]}
        forward = partial(kw.resize, size=(5, 14), **options)
        product = (kw.resize_adjoint(y, (9, 11), **options) * x).sum().item()
        assert product == pytest.approx((forward(x) * y).sum().item(), 1e-12)
        check_derivatives(forward, x)
    with pytest.raises(TypeError, match="resize: window"):
        kw.resize(x, (5, 14), window=x.new_tensor(windows).requires_grad_())


@pytest.mark.parametrize("edge", ["mirror", "wrap", "clamp"])
def test_a_spline_window_filters_only_what_it_reads(xp, rng, edge):
    x = rng.random((300, 8))
    whole = xp.numpy(kw.resize(xp(x), 600, axes=0, method="spline", edge=edge))
    x[150] = np.nan
    for low, high in (0, 20), (60, 80), (270, 300):
        call = partial(
            kw.resize,
            xp(x),
            2 * (high - low),
            axes=0,
            method="spline",
            edge=edge,
            window=(low, high),
        )
        if edge != "wrap" or low == 60:
            assert_close(xp.numpy(call()), whole[2 * low : 2 * high])


def test_each_axis_has_its_own_options(xp, rng):
    x, size = rng.random((14, 17, 20)), (9, 30, 7)
    for methods, edges, antialias in [
        (["nearest", "cubic", "linear"], ["clamp", "wrap", "drop"], [None, False, True]),
        (["spline", kw.Spline(5), "spline"], ["mirror", "constant", "wrap"], [False, True, True]),
        (["area", None, "spline"], [None] * 3, [None] * 3),
    ]:
        expected = x
        for axis, own in enumerate(zip(methods, edges, antialias, strict=True)):
            expected = kw.resize(
                expected,
                size[axis],
                axes=axis,
                fill=2,
                method=own[0],
                edge=own[1],
                antialias=own[2],
            )
        found = kw.resize(xp(x), size, method=methods, edge=edges, antialias=antialias, fill=2)
        assert_close(xp.numpy(found), expected, 1e-11)


@pytest.mark.parametrize(
    ("words", "options"),
    [
        (r"must have shape \(2, 2, 2\), but has \(3, 2, 2\)", {"window": np.ones((3, 2, 2))}),
        (
            "must leave that axis out",
            {"window": np.ones((2, 2, 2)), "axes": (0, 2), "size": (2, 5)},
        ),
        (r"must have a width, but is \(1, 1\)", {"window": [[[0, 5], [0, 6]], [[0, 5], [1, 1]]]}),
        ("must have a width", {"window": [[[0, 5], [0, 6]], [[0, np.nan], [1, 3]]]}),
        ("leaves axis 2", {"window": [[[0, 5], [0, 6]], [[0, 5], [1, 30]]]}),
        ("one entry for each of the 2 resized axes", {"method": ["linear"] * 3}),
        (r"their lengths are \[2, 3\]", {"method": ["linear"] * 2, "edge": ["wrap"] * 3}),
    ],
)
def test_bad_input_is_refused_and_nothing_is_written(xp, words, options):
    out = xp(np.full((2, 5, 5), 7.0))
    with pytest.raises(ValueError, match=f"^resize: .*{words}"):
        kw.resize(xp(np.ones((2, 5, 6))), out=out, **{"size": 5, "axes": (1, 2)} | options)
    assert (xp.numpy(out) == 7).all()


def test_a_bad_window_on_a_gpu_gives_nan_or_an_error(cupy):
    windows = cupy.array(
        [[[0, 5], [0, 6]], [[0, 5], [2, 2]], [[0, np.nan], [0, 6]], [[0, 5], [0, 1e9]]]
    )
    found = kw.resize(cupy.ones((4, 5, 6), "float32"), (3, 3), window=windows).get()
    assert (found[0] == 1).all()
    assert np.isnan(found[1:]).all()
    with pytest.raises(ValueError, match="must have a width"):
        kw.resize(cupy.ones((4, 5, 6), "uint8"), (3, 3), window=windows)


def test_windows_that_want_a_gradient_are_refused_by_name():
    torch = pytest.importorskip("torch")
    windows = torch.tensor([[[0.0, 4]]], requires_grad=True)
    with pytest.raises(TypeError, match="window requires a gradient"):
        kw.resize(torch.ones(1, 5, requires_grad=True), 3, axes=1, window=windows)
