"""Masks and holes, beyond what test_containers.py asks of every call."""

from collections import deque
from functools import partial

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from truth import assert_close

import knotwork as kw
from knotwork import numpy as knp
from knotwork import slicing
from knotwork.scipy import ndimage

M = np.ma.array([1.0, 2, -999, 4], mask=[0, 0, 1, 0])
HOLED = np.array([1, 2, np.nan, 4])


@pytest.mark.parametrize(
    "given",
    [
        [[M], (M,)],
        [[[1, 2, np.ma.masked, 4]], [HOLED]],
        deque([deque([M]), [M.astype("i2")]]),
        np.array([[[1, 2, np.ma.masked, 4]]] * 2, object),
        np.ma.array([[[1, 2, None, 4]]] * 2, mask=[[M.mask]] * 2),
    ],
)
def test_a_mask_is_found_at_any_depth(given):
    assert_array_equal(slicing.slice(given, [], []), [[HOLED]] * 2)


def test_a_list_of_masked_arrays_goes_to_any_device(xp):
    f = kw.Interpolator([[0, 5]], xp(np.array([0.0, 5])), outside="clamp")
    assert_close(xp.numpy(f([M, M])), [HOLED] * 2)


def test_a_masked_constant_is_nan(xp):
    line, hole = xp(np.ones(2)), np.ma.masked
    assert np.isnan(xp.numpy(kw.Interpolator([[0, 1]], line, fill=hole)(5)))
    assert np.isnan(xp.numpy(ndimage.shift(line, 5, cval=hole))).all()
    assert np.isnan(xp.numpy(kw.resize(line, 4, edge="constant", fill=hole))[[0, -1]]).all()
    with pytest.raises(TypeError, match="resize: a masked fill for <U1"):
        kw.resize(np.array(["a"]), 2, method="nearest", edge="constant", fill=hole, window=(-1, 1))


@pytest.mark.parametrize("dtype", ["f8", "i2"])
def test_results_unmask_an_out(dtype):
    x, out = np.array([0, 5, 10], dtype), np.ma.array([7, 7], dtype, mask=[0, 1])
    assert ndimage.map_coordinates(x, [[0.5, 1.58]], out, order=1) is out
    assert out.tolist() == ndimage.map_coordinates(x, [[0.5, 1.58]], order=1).tolist()
    out[1] = np.ma.masked
    with pytest.raises(ValueError, match="map_coordinates: out has a hard mask"):
        ndimage.map_coordinates(x, [[0.5, 1.58]], out.harden_mask(), order=1)


@pytest.mark.parametrize("name", ["sum", "prod", "mean", "min", "max", "argmin", "argmax"])
def test_reductions_refuse_masked_elements(name):
    reduce = getattr(knp, name)
    for given in M, [M, M], np.ma.masked:
        with pytest.raises(TypeError, match=f"{name}: the array must not have masked elements"):
            reduce(given)
    assert reduce(M[:2]) == getattr(np, name)(M[:2])


@pytest.mark.parametrize("pieces", [[7], [7, 8], [np.negative], [7, np.negative]])
@pytest.mark.parametrize("condition", [M > 1, M < 2])
def test_piecewise_has_nan_where_numpy_masks(condition, pieces):
    expected = np.piecewise(M, [condition], pieces)
    assert_array_equal(knp.piecewise(M, [condition], pieces), expected.filled(np.nan))


@pytest.mark.parametrize(
    "attempt",
    [
        lambda: slicing.slice_assign(np.zeros(4, int), M, [], []),
        lambda: slicing.slice_assign(np.zeros(4, int), np.ma.masked, [], []),
        lambda: slicing.slice_assign(np.zeros((1, 4), bool), [M], [], []),
        lambda: slicing.slice_assign(np.zeros(4, ">f4"), M, [], []),
        lambda: slicing.slice(np.zeros(4, ">f4"), [], [], out=M.astype(">f4")),
        lambda: knp.piecewise(np.arange(4), [[True] * 4], [lambda _: M]),
        lambda: ndimage.zoom(M, 2, np.uint8, order=1),
        lambda: ndimage.shift(np.ones((2, 2)), [1, np.ma.masked]),
        lambda: ndimage.affine_transform(np.ones((2,) * 4), M),
    ],
)
def test_a_mask_is_refused_where_no_nan_would_show_it(attempt):
    with pytest.raises(TypeError, match="masked elements"):
        attempt()


FILTERS = {
    "zoom": partial(ndimage.zoom, zoom=2),
    "shift": partial(ndimage.shift, shift=0.5, order=2),
    "rotate": partial(ndimage.rotate, angle=5),
    "affine_transform": partial(ndimage.affine_transform, matrix=[1, 2]),
    "map_coordinates": partial(ndimage.map_coordinates, coordinates=[[1], [1]]),
    "spline_filter": ndimage.spline_filter,
    "spline_filter1d": ndimage.spline_filter1d,
    "resize": partial(kw.resize, scale=2, method="spline"),
    "resize_adjoint": partial(kw.resize_adjoint, input_size=(2, 2), method=kw.Spline(5)),
}


@pytest.mark.parametrize("name", FILTERS)
def test_a_filter_refuses_a_hole_as_a_fit_does(library, name):
    if library.on_gpu:
        pytest.skip("the search would wait")
    for hole, dtype in (np.nan, "f4"), (np.inf, "f8"), (np.nan, "f2"):
        image = np.ones((5, 4), dtype)
        image[3, 1] = hole
        for given in library(image), np.asfortranarray(image), image.tolist():
            message = rf"{name}: a spline fit needs finite values, .* index \(3, 1\) is {hole}"
            with pytest.raises(ValueError, match=message):
                FILTERS[name](given)
    with pytest.raises(ValueError, match=r"needs finite values, .* index \(0, 2\) is nan"):
        FILTERS[name](np.ma.stack([M] * 5).astype("i2"))


@pytest.mark.parametrize("name", [*FILTERS, "grid_sample"])
def test_autograd_hides_no_hole_from_a_filter(name):
    torch = pytest.importorskip("torch")
    from knotwork.torch import grid_sample

    grid, image = torch.zeros(1, 2, 2, 2), torch.ones(5, 4)
    call = FILTERS.get(name, lambda x: grid_sample(x[None, None], grid, "spline"))
    for differentiated in (
        lambda x: call(x.clone().requires_grad_()),
        torch.func.grad(lambda x: call(x).sum()),
        lambda x: torch.func.jvp(call, (x,), (torch.ones_like(x),))[0],
        lambda x: torch.vmap(call)(torch.stack([x, x])),
    ):
        image[3, 1] = 1
        assert differentiated(image).isfinite().all()
        image[3, 1] = np.nan
        with pytest.raises(ValueError, match=f"{name}: a spline fit needs finite values.* is nan"):
            differentiated(image)


def test_a_hole_stays_local_without_a_filter(xp):
    line = xp(np.where(np.arange(20) == 9, np.nan, 1))
    for found in (
        ndimage.shift(line, 0.5, order=1, mode="nearest"),
        ndimage.shift(line, 0.5, prefilter=False, mode="nearest"),
        kw.resize(line, 21, method=kw.Spline(1)),
    ):
        assert 0 < np.isnan(xp.numpy(found)).sum() <= 4


def test_a_filter_refuses_a_margin_of_holes(xp):
    line = xp(np.ones(20))
    with pytest.raises(ValueError, match=r"zoom: a spline fit needs finite values, but cval"):
        ndimage.zoom(line, 2, mode="grid-constant", cval=np.nan)
    with pytest.raises(ValueError, match=r"resize: a spline fit needs finite values, but fill"):
        kw.resize(line, 40, method="spline", edge="constant", fill=np.nan)
    assert np.isnan(xp.numpy(ndimage.shift(line, 2, cval=np.nan))).sum() == 2


@pytest.mark.parametrize("dtype", ["Int64", "Float32", "float64"])
def test_reductions_refuse_what_pandas_would_skip(dtype):
    series = pytest.importorskip("pandas").Series([1, None, 0], dtype=dtype)
    labelled = pytest.importorskip("xarray").DataArray([1, np.nan, 0])
    for array in series, series.to_frame(), labelled:
        with pytest.raises(TypeError, match="must not have missing entries"):
            knp.argmin(array)
    assert knp.argmin(series.dropna()) == 1
