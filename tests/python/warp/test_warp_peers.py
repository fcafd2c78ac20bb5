"""``kw.warp`` against OpenCV, SimpleITK and SciPy."""

import numpy as np
import pytest
import scipy.ndimage
import warp_truth as truth
from truth import assert_close
from warp_truth import turn

import knotwork as kw

BORDERS = {
    "constant": "BORDER_CONSTANT",
    "clamp": "BORDER_REPLICATE",
    "mirror": "BORDER_REFLECT_101",
    "reflect": "BORDER_REFLECT",
    "wrap": "BORDER_WRAP",
}
FLAGS = {"nearest": "INTER_NEAREST", "linear": "INTER_LINEAR", kw.Cubic(-0.75): "INTER_CUBIC"}


@pytest.fixture
def cv2():
    module = pytest.importorskip("cv2")
    if int(module.__version__.partition(".")[0]) < 5:
        pytest.skip("before version 5, OpenCV rounds positions to 1/32")
    return module


@pytest.mark.parametrize("edge", BORDERS)
@pytest.mark.parametrize("method", FLAGS, ids=str)
@pytest.mark.parametrize("dtype", ["uint8", "float32"])
def test_opencv_s_three_warps(xp, cv2, rng, dtype, method, edge):
    x, size, colour = (256 * rng.random((60, 80, 3))).astype(dtype), (90, 50), (10, 200, 90)
    affine, homography = turn(rng, (80, 60), size), turn(rng, (80, 60), size, is_projective=True)
    points = truth.positions(size, homography).astype(np.float32)
    flag = getattr(cv2, FLAGS[method])
    border = {"borderMode": getattr(cv2, BORDERS[edge]), "borderValue": colour}
    flags = {"flags": flag | cv2.WARP_INVERSE_MAP, **border}
    for mapping, theirs in [
        ({"matrix": affine}, cv2.warpAffine(x, affine, size, **flags)),
        ({"matrix": homography}, cv2.warpPerspective(x, homography, size, **flags)),
        (
            {"coordinates": xp(points)},
            cv2.remap(x, points.swapaxes(0, 1).copy(), None, flag, **border),
        ),
    ]:
        ours = kw.warp(
            xp(x), size=size, axes=(1, 0), method=method, edge=edge, fill=colour, **mapping
        )
        # OpenCV computes positions in float32, which shows at a tie, and in the last digits.
        errors = np.abs(xp.numpy(ours).astype(float) - theirs)
        assert (errors > (1 if dtype == "uint8" else 0.01)).mean() <= 1e-3 * (method == "nearest")
        assert (errors > 0.01).mean() < 5e-3


def test_opencv_s_lanczos(xp, cv2, rng):
    x = rng.random((40, 50), np.float32)
    points = (
        np.round(32 * truth.positions((30, 45), turn(rng, x.shape, (30, 45)))) / 32
    )  # as it does
    theirs = cv2.remap(
        x,
        points[..., ::-1].astype(np.float32),
        None,
        cv2.INTER_LANCZOS4,
        borderMode=cv2.BORDER_REFLECT,
    )
    ours = kw.warp(xp(x), coordinates=xp(points), method=kw.Lanczos(4), edge="reflect")
    assert_close(xp.numpy(ours), theirs, 5e-6)


def by_itk(x, matrix, size, interpolator, fill):
    """ITK lists axes from the last."""
    itk = pytest.importorskip("SimpleITK")
    reverse = matrix[::-1]
    transform = itk.AffineTransform(reverse[:, -2::-1].ravel().tolist(), reverse[:, -1].tolist())
    blank = itk.GetImageFromArray(np.zeros(size, x.dtype))
    moved = itk.Resample(
        itk.GetImageFromArray(x), blank, transform, getattr(itk, interpolator), fill
    )
    return itk.GetArrayFromImage(moved)


@pytest.mark.parametrize(("shape", "size"), [((40, 64), (45, 32)), ((24, 30, 32), (25, 21, 64))])
def test_simpleitk(xp, rng, shape, size):
    """ITK divides a row by its length, and so meets ties exactly only if that is a power of 2."""
    x, matrix = rng.random(shape), turn(rng, shape, size)
    # ITK cuts its spline's filter short, at 1e-10.
    for method, name, tolerance in [
        ("nearest", "sitkNearestNeighbor", 0),
        ("linear", "sitkLinear", 1e-12),
        ("spline", "sitkBSpline", 1e-9),
    ]:
        ours = kw.warp(xp(x), matrix=matrix, size=size, method=method, fill=-3)
        assert_close(xp.numpy(ours), by_itk(x, matrix, size, name, -3), tolerance)
    labels = truth.blobs(rng, shape, np.array([0, 2, 7, 40, 300], np.int16))
    halves = np.c_[np.eye(len(shape)) / 2, np.full(len(shape), -1)]
    for own in matrix, halves:
        ours = kw.warp(xp(labels), matrix=own, size=size, labels=True, fill=7)
        np.testing.assert_array_equal(
            xp.numpy(ours), by_itk(labels, own, size, "sitkLabelLinear", 7)
        )
    doubled = [2 * n for n in shape]
    centred = np.c_[halves[:, :-1], np.full(len(shape), -0.25)]
    np.testing.assert_array_equal(
        xp.numpy(kw.resize(xp(labels), doubled, labels=True)),
        by_itk(labels, centred, doubled, "sitkLabelLinear", 0),
    )


@pytest.mark.parametrize("degree", range(6))
@pytest.mark.parametrize(
    ("edge", "mode"),
    [
        ("constant", "grid-constant"),
        ("clamp", "nearest"),
        ("mirror", "mirror"),
        ("reflect", "reflect"),
        ("wrap", "grid-wrap"),
    ],
)
def test_scipy(xp, rng, degree, edge, mode):
    x, size = rng.random((19, 22, 21)), (17, 20, 25)
    matrix = turn(rng, x.shape, size)
    theirs = scipy.ndimage.affine_transform(
        x, matrix, output_shape=size, order=degree, mode=mode, cval=2
    )
    ours = kw.warp(xp(x), matrix=matrix, size=size, method=kw.Spline(degree), edge=edge, fill=2)
    assert_close(xp.numpy(ours), theirs, 2e-11)
