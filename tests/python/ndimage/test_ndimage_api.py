"""The arrays, outputs and errors of ``knotwork.scipy.ndimage``."""

import inspect

import numpy as np
import pytest
import scipy.ndimage as theirs
from layouts import scatter
from truth import assert_close, assert_same_bits

from knotwork.scipy import ndimage

MATRIX = np.array([[0.9, 0.2, 1.5], [-0.1, 1.1, -2], [0, 0, 1]])
POINTS = np.random.default_rng(0).uniform(-1, 20, (2, 21, 26))
CALLS = {
    "map_coordinates": POINTS,
    "affine_transform": MATRIX,
    "shift": (1.25, -2.5),
    "zoom": (1.5, 0.5),
    "rotate": 25,
    "spline_filter": 3,
    "spline_filter1d": 5,
}


@pytest.fixture
def image(rng):
    return rng.random((21, 26))


def run(name, library, x, **options):
    argument = library(CALLS[name]) if name == "map_coordinates" else CALLS[name]
    return getattr(ndimage, name)(x, argument, **options)


@pytest.mark.parametrize("name", ndimage.__all__)
def test_the_signature_is_scipys(name):
    def parameters(module):
        found = inspect.signature(getattr(module, name)).parameters.values()
        return [(p.name, p.default, p.kind) for p in found]

    assert parameters(ndimage) == parameters(theirs)


@pytest.mark.parametrize("name", CALLS)
def test_every_library_gets_its_own_kind(library, image, name):
    found = library.numpy(run(name, library, library(image)))
    assert_close(found, getattr(theirs, name)(image, CALLS[name]))


def test_a_matrix_may_be_on_the_device(library, image):
    for matrix, offset in [(MATRIX, 0.0), (MATRIX[:2, :2], [1, 2.5]), (MATRIX[0, :2], [1.5, 2])]:
        expected = theirs.affine_transform(image, matrix, offset)
        for arguments in ((library(matrix), offset), (matrix, library(offset))):
            found = ndimage.affine_transform(library(image), *arguments)
            assert_close(library.numpy(found), expected)


def test_coordinates_may_be_a_list_of_arrays_or_of_lists(library, image):
    expected = theirs.map_coordinates(image, POINTS)
    lists = [POINTS.tolist()] + [[library(p) for p in POINTS]] * (library.name != "numba")
    for points in lists:
        assert_close(library.numpy(ndimage.map_coordinates(library(image), points)), expected)


@pytest.mark.parametrize("order", [0, 1, 3])
def test_any_layout_gives_the_same_result(xp, rng, order):
    for _ in range(25):
        shape = tuple(rng.integers(1, 14, rng.integers(2, 5)))
        x = (200 * rng.random(shape)).astype(rng.choice(["uint8", "float32", "float64"]))
        points = rng.uniform(-1, 9, (x.ndim, *rng.integers(1, 6, rng.integers(1, 6))))
        for name, argument in [
            ("map_coordinates", points),
            ("affine_transform", np.eye(x.ndim) + 0.1 * rng.random((x.ndim, x.ndim))),
            ("rotate", 33),
            ("zoom", 1.3),
            ("shift", 0.7),
        ]:
            options = {"order": order, "mode": "reflect"}
            is_stored = name == "map_coordinates"
            function = getattr(ndimage, name)
            expected = function(x, argument, output=float, **options)
            out = scatter(rng, xp, np.zeros_like(expected))
            given = scatter(rng, xp, argument).own if is_stored else argument
            assert function(scatter(rng, xp, x).own, given, output=out.own, **options) is out.own
            out.host[...] = expected
            np.testing.assert_allclose(xp.numpy(out.own_buffer), out.host_buffer, 1e-12, 1e-10)


@pytest.mark.parametrize("name", CALLS)
def test_odd_memory_and_lists(image, name):
    expected = run(name, np.asarray, image)
    odd = image[::-1].astype(">f8")[::-1]
    odd.flags.writeable = False
    for x in (odd, image.tolist(), np.asfortranarray(image)):
        assert_close(run(name, np.asarray, x), expected)
    out = np.zeros(expected.shape, ">f8")
    assert run(name, np.asarray, image, output=out) is out
    assert_close(out, expected)


@pytest.mark.parametrize("name", ["map_coordinates", "affine_transform", "shift", "spline_filter"])
@pytest.mark.parametrize("order", [1, 3])
def test_the_output_may_be_the_input(xp, image, name, order):
    options = {} if name == "spline_filter" else {"order": order}
    x = xp(image.copy())
    run(name, xp, x, output=x, **options)
    assert_close(xp.numpy(x), getattr(theirs, name)(image, CALLS[name], **options))


def test_the_output_may_be_among_the_coordinates(xp, image):
    points = xp(POINTS.copy())
    found = ndimage.map_coordinates(xp(image), points, output=points[0, ::-1])
    assert_close(xp.numpy(found), theirs.map_coordinates(image, POINTS))


def test_empty_outputs(xp, image):
    assert ndimage.map_coordinates(xp(image), xp(np.zeros((2, 0)))).shape == (0,)
    assert ndimage.zoom(xp(image), 0.01).shape == (0, 0)
    for name in ("shift", "spline_filter", "zoom"):
        assert run(name, xp, xp(np.zeros((0, 4)))).size == 0


def test_results_do_not_depend_on_the_thread_count(rng, threads):
    x, results = rng.random((40, 50, 60), np.float32), []
    for count in (1, 3):
        threads(count)
        results.append(ndimage.affine_transform(x, np.eye(3) + 0.05))
    assert_same_bits(*results)


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda x: ndimage.zoom(x, 2, order=6), RuntimeError, "zoom: order must be .* but is 6"),
        (lambda x: ndimage.shift(x, 2, order=1.5), RuntimeError, "order must be an integer"),
        (lambda x: ndimage.spline_filter(x, 1), RuntimeError, "from 2 to 5, but is 1"),
        (lambda x: ndimage.rotate(x, 2, mode="edge"), RuntimeError, "mode must .* is 'edge'"),
        (lambda x: ndimage.affine_transform(x, np.eye(4)), RuntimeError, r"has shape \(4, 4\)"),
        (lambda x: ndimage.affine_transform(x, [1, 2, 3]), RuntimeError, r"has shape \(3,\)"),
        (lambda x: ndimage.affine_transform(x, 2.0), RuntimeError, r"has shape \(\)"),
        (lambda x: ndimage.affine_transform(x, np.ones((3, 3))), ValueError, "bottom row"),
        (lambda x: ndimage.affine_transform(x, [1, 1], [1, 2, 3]), RuntimeError, "offset must"),
        (lambda x: ndimage.affine_transform(x, [1j, 1]), TypeError, "matrix must hold real"),
        (lambda x: ndimage.affine_transform(x, [1, 1], 0, (-1, 2)), ValueError, "negative"),
        (lambda x: ndimage.map_coordinates(x, POINTS[:1]), RuntimeError, r"shape \(2, n, ...\)"),
        (lambda x: ndimage.map_coordinates(x, [[1j], [0]]), TypeError, "must hold real"),
        (lambda x: ndimage.map_coordinates(x[:0], [[0], [0]]), ValueError, "empty input"),
        (lambda x: ndimage.shift(x, [1, 2, 3]), RuntimeError, "each of 2 axes, but has 3"),
        (lambda x: ndimage.shift(x, 1, output=x[1:]), RuntimeError, "output must have shape"),
        (lambda x: ndimage.shift(x, 1, output="U3"), RuntimeError, "numeric dtype"),
        (lambda x: ndimage.shift(x * 1j, 1, output=x), RuntimeError, "complex dtype"),
        (lambda x: ndimage.zoom(x, -1), ValueError, "not negative, but is -1"),
        (lambda x: ndimage.zoom(x, 1e18), (ValueError, MemoryError), "too large"),
        (lambda x: ndimage.rotate(x, np.nan), ValueError, "angle must be finite"),
        (lambda x: ndimage.rotate(x, 5, (0, 2)), ValueError, "axes must be two of"),
        (lambda x: ndimage.rotate(x, 5, (0, -2)), ValueError, "both are 0"),
        (lambda x: ndimage.rotate(x[0], 5), ValueError, "at least 2 axes"),
        (lambda x: ndimage.spline_filter1d(x, axis=2), np.exceptions.AxisError, "axis 2"),
    ],
)
def test_errors_name_the_cause(xp, image, call, error, message):
    with pytest.raises(error, match=message):
        call(xp(image))


def test_coordinates_on_another_device_are_refused(cupy, image):
    with pytest.raises(ValueError, match="cuda:0 and the coordinates is on cpu"):
        ndimage.map_coordinates(cupy.asarray(image), POINTS)


@pytest.mark.filterwarnings("ignore::PendingDeprecationWarning")
def test_a_numpy_matrix(image):
    found = ndimage.affine_transform(image, np.matrix(MATRIX))
    assert_close(found, theirs.affine_transform(image, MATRIX))


@pytest.mark.parametrize("cval", [(124, 116, 104), np.ones(3), "white", None])
def test_a_cval_that_is_not_one_number_is_named(cval):
    with pytest.raises(TypeError, match=r"^rotate: cval must be a number"):
        ndimage.rotate(np.ones((4, 4, 3)), 5, cval=cval)
