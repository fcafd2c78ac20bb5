"""``resize(method="spline")`` and its adjoint."""

import pickle

import numpy as np
import pytest
import scipy.ndimage
from truth import assert_close

import knotwork as kw

SCIPY_MODES = {
    "reflect": "reflect",
    "mirror": "mirror",
    "wrap": "grid-wrap",
    "clamp": "nearest",
    "constant": "grid-constant",
}


@pytest.mark.parametrize("edge", SCIPY_MODES)
@pytest.mark.parametrize("degree", range(6))
@pytest.mark.parametrize("align", ["centers", "corners"])
def test_it_is_scipys_zoom(xp, each_kernel, rng, align, degree, edge):
    x, size = rng.random((24, 30, 3)), (64, 16) if align == "centers" else (65, 17)
    options = {"order": degree, "mode": SCIPY_MODES[edge], "grid_mode": align == "centers"}
    # Channel by channel, since SciPy 1.17 reflects an axis of 3 inexactly.
    factors = size[0] / 24, size[1] / 30
    expected = np.dstack(
        [scipy.ndimage.zoom(x[..., c], factors, cval=2, **options) for c in range(3)]
    )
    own = {"axes": (0, 1), "method": kw.Spline(degree), "edge": edge, "align": align, "fill": 2}
    each_kernel(lambda: assert_close(xp.numpy(kw.resize(xp(x), size, **own)), expected))


def test_the_default_is_a_reflected_cubic_with_no_antialiasing(xp, rng):
    x = (255 * rng.random((40, 30))).astype(np.uint8)
    expected = scipy.ndimage.zoom(x, (0.5, 2), mode="reflect", grid_mode=True)
    found = xp.numpy(kw.resize(xp(x), (20, 60), method="spline"))
    assert found.dtype == np.uint8
    assert np.abs(found - expected.astype(int)).max() <= 1


def test_a_long_signal_is_sampled_on_its_spline(xp):
    def wave(count):
        return np.sin(2 * np.pi * 900 * (np.arange(count) + 0.5) / count)

    found = kw.resize(xp(wave(300_000)), 700_001, method=kw.Spline(5), edge="wrap")
    assert_close(xp.numpy(found), wave(700_001), 1e-11)


@pytest.mark.parametrize("edge", SCIPY_MODES)
@pytest.mark.parametrize("degree", range(2, 6))
@pytest.mark.parametrize("extra", [{}, {"antialias": True}, {"window": [(-1, 3.5)] * 3}], ids=str)
def test_the_adjoint_is_the_transpose(xp, rng, extra, degree, edge):
    for before, after in [((9, 40, 1), (20, 13, 4)), ((2, 35, 33), (2, 70, 9))]:
        x, y = rng.normal(size=before), rng.normal(size=after)
        options = {"method": kw.Spline(degree), "edge": edge, **extra}
        forward = xp.numpy(kw.resize(xp(x), after, **options))
        back = xp.numpy(kw.resize_adjoint(xp(y), before, **options))
        np.testing.assert_allclose(np.vdot(forward, y), np.vdot(x, back), 0, 1e-11)


def test_bad_options_are_named():
    with pytest.raises(ValueError, match="degree must be 0 to 5, but is 6"):
        kw.resize(np.ones(4), 8, method=kw.Spline(6))
    with pytest.raises(ValueError, match="'drop' lacks"):
        kw.resize(np.ones(4), 8, method="spline", edge="drop")


def test_a_spline_pickles():
    assert pickle.loads(pickle.dumps(kw.Spline(4))) == kw.Spline(4)
