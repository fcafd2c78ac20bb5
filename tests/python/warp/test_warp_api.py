"""The arguments of ``kw.warp``: axes, batches, layouts, kinds of array, and what it refuses."""

from functools import partial
from itertools import permutations

import numpy as np
import pytest
import warp_truth as truth
from layouts import scatter
from truth import assert_close, assert_same_bits
from warp_truth import turn

import knotwork as kw

SHIFT = [[1, 0, 0.5], [0, 1, 0.25]]


def test_every_library_gets_its_own_kind(library, rng):
    x, matrix = rng.random((9, 12, 3)), turn(rng, (9, 12), (9, 12))
    expected = truth.warp(x, (9, 12), matrix=matrix, fill=[1, 2, 3])
    points = truth.positions((9, 12), matrix)
    for mapping in (
        {"matrix": matrix},
        {"matrix": library(matrix)},
        {"coordinates": points.tolist()},
    ):
        for fill in (1, 2, 3), library([1.0, 2, 3]):
            found = kw.warp(library(x), axes=(0, 1), fill=fill, **mapping)
            assert_close(library.numpy(found), expected)
    assert library.numpy(kw.warp_adjoint(library(x), (4, 5), matrix=matrix, axes=(0, 1))).shape == (
        4,
        5,
        3,
    )


@pytest.mark.parametrize("method", ["nearest", "linear", "spline"])
def test_axes_go_in_any_order_and_the_result_keeps_its_layout(xp, rng, method):
    x, size = rng.random((8, 9, 10, 2)), (11, 12, 13)
    matrix, moves = turn(rng, x.shape[:3], size, is_projective=True), rng.normal(size=(*size, 3))
    for mapping in {"matrix": matrix}, {"matrix": matrix[:3], "displacement": moves}:
        expected = truth.warp(x, size, method=method, fill=[3, 4], **mapping)
        own = {name: xp(array) for name, array in mapping.items()}
        for order in permutations(range(4)):
            axes = [order.index(a) for a in range(3)]
            for given in xp(x).transpose(order), xp(x.transpose(order).copy()):
                found = kw.warp(given, size=size, axes=axes, method=method, fill=[3, 4], **own)
                assert_close(xp.numpy(found), expected.transpose(order))
                assert np.argsort(found.strides).tolist() == np.argsort(given.strides).tolist()


@pytest.mark.parametrize("dtype", ["uint8", "float32"])
@pytest.mark.parametrize("method", ["nearest", "linear", "cubic"])
def test_any_strides_give_the_same_result(xp, rng, method, dtype):
    for _ in range(12):
        x = (256 * rng.random((2, 21, 37, rng.integers(1, 6)))).astype(dtype)
        # Every other point is a tie.
        points = np.round(2 * truth.positions((19, 40), turn(rng, (21, 37), (19, 40)))) / 2
        mapping = [{"coordinates": points}, {"matrix": [[0.5, 0.1, 0], [-0.1, 0.7, 3]]}][
            rng.integers(2)
        ]
        call = partial(kw.warp, axes=(1, 2), size=(19, 40), method=method)
        expected = xp.numpy(call(xp(x), **{name: xp(own) for name, own in mapping.items()}))
        out = scatter(rng, xp, expected * 0)
        given = {name: scatter(rng, xp, own).own for name, own in mapping.items()}
        assert call(scatter(rng, xp, x).own, out=out.own, **given) is out.own
        tolerance = 0 if method == "nearest" else 1 if dtype == "uint8" else 2e-4
        np.testing.assert_allclose(xp.numpy(out.own).astype(float), expected, 0, tolerance)
        out.host[...] = xp.numpy(out.own)
        assert_same_bits(xp.numpy(out.own_buffer), out.host_buffer)


@pytest.mark.parametrize(
    "options",
    [{"method": "nearest"}, {}, {"method": "spline", "edge": "constant"}, {"antialias": True}],
    ids=str,
)
@pytest.mark.parametrize("batch", [(2,), (2, 3), (1, 3), (2, 1), (1,)])
def test_each_sample_has_its_own_mapping(xp, each_kernel, rng, options, batch):
    x, size = rng.random((2, 3, 4, 14, 18), np.float32), (9, 20)
    count = int(np.prod(batch))
    matrices = np.reshape(
        [turn(rng, (14, 18), size, 1.3, True) for _ in range(count)], (*batch, 3, 3)
    )
    moves, fills = rng.normal(size=(2, *size, 2)) / 4, rng.random((3, 4))
    for mapping in (
        {"matrix": matrices},
        {"matrix": xp(matrices[..., :2, :])},
        {"matrix": matrices, "displacement": xp(moves)},
    ):
        expected = np.empty((2, 3, 4, *size))
        for i, j in np.ndindex(2, 3):
            matrix = matrices[tuple(k % n for k, n in zip((i, j), batch, strict=False))]
            own = {"matrix": matrix[: mapping["matrix"].shape[-2]]}
            own |= {"displacement": moves[i]} if "displacement" in mapping else {}
            image = np.moveaxis(x[i, j], 0, -1)
            expected[i, j] = np.moveaxis(
                truth.warp(image, size, fill=fills[j], **own, **options), -1, 0
            )
        call = partial(kw.warp, xp(x), size=size, axes=(-2, -1), fill=fills, **mapping, **options)
        each_kernel(lambda c=call, e=expected: assert_close(xp.numpy(c()), e, 1e-5))


def test_a_colour_may_also_be_shaped_like_the_input(rng):
    x = rng.random((2, 3, 5, 6))
    call = partial(kw.warp, x, matrix=[[1, 0, 9], [0, 1, 0]], axes=(2, 3))
    colour = np.array([1.0, 2, 3])
    assert (call(fill=colour) == colour[:, None, None]).all()
    assert (call(fill=colour[None, :, None, None]) == colour[:, None, None]).all()
    with pytest.raises(ValueError, match="against the axes that are not warped"):
        call(fill=colour[:, None, None])


def test_a_floating_out_gets_integers_unrounded(xp):
    x, out = (
        xp(np.tile(np.array([[[0, 2, 4]], [[1, 3, 5]]], np.uint8), (9, 40, 1))),
        xp(np.zeros((18, 40, 3), np.float32)),
    )
    kw.warp(x, matrix=[[1, 1e-30, 0.25], [0, 1, 0]], axes=(0, 1), out=out)
    assert_close(xp.numpy(out)[0], np.tile([0.25, 2.25, 4.25], (40, 1)), 1e-6)


def test_nearest_moves_bools_text_and_dates():
    call = partial(kw.warp, matrix=[[1, 1]], method="nearest")
    assert call(np.array([False, True, True])).tolist() == [True, True, False]
    assert call(np.array(["a", "b", "c"]), fill="-").tolist() == ["b", "c", "-"]
    assert call(np.array(["a", "b"])).tolist() == ["b", ""]
    with pytest.raises(ValueError, match="too long for dtype <U1"):
        call(np.array(["a", "b"]), fill="none")
    days = np.array(["2020-01-01", "2020-01-02"], "datetime64[D]")
    assert call(days, fill=np.datetime64("NaT", "D")).tolist() == [days[1].item(), None]
    assert kw.warp(np.array([False, True, True]), matrix=[[0.4, 0]], labels=True).tolist() == [
        False,
        False,
        True,
    ]


def test_a_masked_matrix_is_refused():
    with pytest.raises(TypeError, match="the matrix must not have masked elements"):
        kw.warp([1.0, 2.0], matrix=np.ma.masked_equal([[0.9, 1]], 1))


def test_a_masked_sample_is_a_hole():
    x = np.ma.masked_equal([1, 9, 3, 5], 9)
    assert_close(kw.warp(x, matrix=[[1, 0.5]], size=3), [np.nan, np.nan, 4])
    with pytest.raises(TypeError, match="must not have masked elements"):
        kw.warp(x, matrix=[[1, 0.5]], labels=True)


def test_empty_arrays(xp):
    assert kw.warp(xp(np.ones((0, 4, 5))), matrix=np.ones((0, 2, 3)), axes=(1, 2)).shape == (
        0,
        4,
        5,
    )
    assert kw.warp(xp(np.ones((4, 5))), matrix=SHIFT, size=(0, 3)).shape == (0, 3)
    assert not xp.numpy(kw.warp_adjoint(xp(np.ones((0, 3))), (4, 5), matrix=SHIFT)).any()
    with pytest.raises(ValueError, match="has nothing to sample"):
        kw.warp(xp(np.ones((0, 5))), matrix=SHIFT, size=(2, 3))


FIELD = np.zeros((5, 6, 2))


@pytest.mark.parametrize(
    ("error", "words", "arguments"),
    [
        (ValueError, "give either coordinates", {"matrix": None}),
        (ValueError, "give either coordinates", {"coordinates": FIELD}),
        (ValueError, r"matrix must have shape \(3, 4\) or \(4, 4\).*`axes`", {"axes": None}),
        (ValueError, r"matrix must have shape \(2, 3\)", {"matrix": np.eye(2)}),
        (
            ValueError,
            r"batch of the matrix is \(3,\), but that of the input is \(2,\)",
            {"matrix": [SHIFT] * 3},
        ),
        (ValueError, "axis 1 is warped", {"matrix": [[SHIFT] * 5] * 2}),
        (
            ValueError,
            r"displacement must have shape \(\*size, 2\)",
            {"displacement": np.zeros((2, 5, 6))},
        ),
        (
            ValueError,
            r"displacement must have shape \(5, 6, 2\)",
            {"displacement": FIELD[1:], "size": (5, 6)},
        ),
        (ValueError, "batch of the displacement", {"displacement": [FIELD] * 4}),
        (TypeError, "the matrix must hold real numbers", {"matrix": np.multiply(SHIFT, 1j)}),
        (ValueError, "axis 1 is repeated", {"axes": (1, -2)}),
        (np.exceptions.AxisError, "axis 3 is out of range", {"axes": (1, 3)}),
        (ValueError, "size must have one entry for each of the 2", {"size": (5, 6, 7)}),
        (ValueError, "size must not be negative", {"size": -1}),
        (ValueError, r"out must have shape \(2, 4, 4\)", {"size": 4}),
        (ValueError, "edge must be one of", {"edge": "drop"}),
        (ValueError, "use antialias", {"method": "area"}),
        (ValueError, "'lanczos', 'spline', but is 'bicubic'", {"method": "bicubic"}),
        (ValueError, "2 to 5 lobes", {"method": kw.Lanczos(6)}),
        (TypeError, "labels must be integers", {"labels": True}),
        (ValueError, r"fill must broadcast .* \(2,\), but has shape \(3,\)", {"fill": (1, 2, 3)}),
        (TypeError, "fill must", {"fill": (1j, 2)}),
        (
            ValueError,
            "fill is among them",
            {"fill": (1, np.nan), "edge": "constant", "method": "spline"},
        ),
        (
            ValueError,
            "can shrink by up to 64 here, but the matrix shrinks by more",
            {"matrix": [[0, 100, 0], [1, 0, 0]], "antialias": True},
        ),
    ],
)
def test_bad_input_is_refused_and_nothing_is_written(xp, error, words, arguments):
    out = xp(np.full((2, 5, 6), 7.0))
    given = {"matrix": SHIFT, "axes": (1, 2)} | arguments
    for name in given.keys() & {"coordinates", "displacement"}:
        given[name] = xp(given[name])
    with pytest.raises(error, match=f"^warp: .*{words}"):
        kw.warp(xp(np.ones((2, 5, 6))), out=out, **given)
    assert (xp.numpy(out) == 7).all()


def test_what_integers_cannot_hold_is_refused(xp):
    call = partial(kw.warp, xp(np.ones((5, 6, 2), np.uint8)), matrix=SHIFT, axes=(0, 1))
    for fill in np.nan, (1, np.nan):
        with pytest.raises(ValueError, match="cannot be filled with NaN"):
            call(fill=fill)
    for fill in -1, 0.5, (1, 256):
        with pytest.raises(ValueError, match="fill must be a label of dtype uint8"):
            call(fill=fill, labels=True)
    for options in {"method": "cubic"}, {"antialias": True}:
        with pytest.raises(ValueError, match="labels need the linear or the nearest"):
            call(labels=True, **options)
    with pytest.raises(TypeError, match="out must have a floating dtype"):
        call(out=xp(np.ones((5, 6, 2), np.int32)))
    with pytest.raises(TypeError, match="only nearest and labels can give bool"):
        kw.warp(xp(np.ones((5, 6), bool)), matrix=SHIFT)
    with pytest.raises(ValueError, match="not linear"):
        kw.warp_adjoint(xp(np.ones((5, 6))), (5, 6), matrix=SHIFT, labels=True)


def test_an_out_that_overlaps_is_refused(xp):
    x, points = xp(np.ones((6, 6))), xp(np.zeros((6, 6, 2)))
    with pytest.raises(ValueError, match="out must not overlap the input"):
        kw.warp(x, matrix=SHIFT, out=x.T)
    with pytest.raises(ValueError, match="out must not overlap the mapping"):
        kw.warp(x, coordinates=points, out=points[..., 0])
    with pytest.raises(ValueError, match="out must not overlap the cotangent"):
        kw.warp_adjoint(x, (6, 6), matrix=SHIFT, out=x)


def test_only_a_diagonal_matrix_antialiases_without_limit(xp, rng):
    x = rng.random((400, 3, 3, 3))
    matrix = np.c_[np.diag([100.0, 0.5, 0.5, 0.5]), [49.5, 0, 0, 0]]
    found = kw.warp(xp(x), matrix=matrix, size=(4, 1, 1, 1), antialias=True)
    assert_close(xp.numpy(found)[:, 0, 0, 0], kw.resize(x[:, 0, 0, 0], 4, edge="clamp"))
    with pytest.raises(ValueError, match="antialias takes up to 3 warped axes"):
        kw.warp(xp(x), matrix=matrix + 0.1, antialias=True)
    # A field cannot be refused at once, so its filter stops widening.
    line, points = x[:, 0, 0, 0].copy(), np.array([[100.0], [200], [300]])
    weights = np.maximum(64 - np.abs(np.arange(400) - points), 0) / 64**2
    assert_close(
        xp.numpy(kw.warp(xp(line), coordinates=xp(points), antialias=True)), weights @ line
    )


@pytest.mark.parametrize("edge", truth.EDGES)
def test_a_dask_array_is_warped_a_chunk_at_a_time(rng, edge):
    da = pytest.importorskip("dask.array")
    x, size = rng.random((3, 90, 120, 2)), (70, 100)
    lazy = da.from_array(x, (2, 30, 50, 1))
    each = np.stack([turn(rng, (90, 120), size, is_projective=True) for _ in range(3)])
    flipped = [[-1.4, 0, 93], [0, 0.9, -20]]
    for matrix in turn(rng, (90, 120), size, 1.5), each, flipped, [[1, 0, 0], [0, 0.5, 0]]:
        for options in (
            {"method": "nearest", "fill": (1, 2)},
            {"method": "spline"},
            {"antialias": True},
        ):
            call = partial(kw.warp, matrix=matrix, size=size, axes=(1, 2), edge=edge, **options)
            found = call(lazy)
            assert isinstance(found, da.Array)
            assert_close(found.compute(scheduler="sync"), call(x))
    labels = truth.blobs(rng, (90, 120), [1, 5, 9])
    for matrix in each[0], flipped:
        call = partial(kw.warp, matrix=matrix, edge=edge, labels=True)
        assert_same_bits(call(da.from_array(labels, 40)).compute(scheduler="sync"), call(labels))
