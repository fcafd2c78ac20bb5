"""piecewise, trim_zeros, sort_complex, shape and who, against NumPy."""

import numpy as np
import pytest
from layouts import NUMBERS, assert_identical, random_bits, random_shape, scatter, small_numbers

from knotwork import numpy as knp


def reverse(selected, *_):
    return selected[::-1]


@pytest.mark.parametrize("dtype", ["bool", "uint8", "float16", "int32", "float64", "complex128"])
def test_piecewise_with_random_pieces(xp, rng, dtype):
    for _ in range(60):
        shape = random_shape(rng, longest=5000, least_rank=0)
        x = scatter(rng, xp, random_bits(rng, shape, dtype))
        covered = shape if rng.random() < 0.7 else shape[: rng.integers(1, 5)]
        count = int(rng.choice([1, 2, 3, 40]))
        masks = [rng.random(covered) < rng.choice([0, 0.02, 0.5, 1]) for _ in range(count)]
        numbers = [*small_numbers(rng, (3,), dtype), 2.7]
        choices = numbers + [reverse] * 3 * (count < 9 and rng.random() < 0.6)
        pieces = [choices[k] for k in rng.integers(len(choices), size=count + rng.integers(2))]
        found = knp.piecewise(x.own, [scatter(rng, xp, mask).own for mask in masks], pieces)
        assert_identical(xp.numpy(found), np.piecewise(x.host, masks, pieces))


def test_piecewise_calls_a_function_with_its_selection_only(library):
    x = np.linspace(-2, 2, 9, dtype="float32")
    seen = []

    def record(selected, offset, *, scale):
        seen.append(library.numpy(selected))
        return library(scale * seen[-1].astype(float) + offset)

    masks = [x < -1, x > 9, x > 0.7]
    found = knp.piecewise(
        library(x), [*map(library, masks)], [record, record, 7, record], 1, scale=2
    )
    assert [part.tolist() for part in seen] == [[-2, -1.5], [-1, -0.5, 0, 0.5]]
    assert_identical(library.numpy(found), np.float32([-3, -2, -1, 0, 1, 2, 7, 7, 7]))


def test_piecewise_takes_each_result_before_the_next_call(xp):
    x, buffer = xp(np.arange(4.0)), xp(np.zeros(2))
    functions = [lambda v: xp.module.add(v, 1, buffer), lambda v: xp.module.multiply(v, 10, buffer)]
    assert xp.numpy(knp.piecewise(x, [x < 2], functions)).tolist() == [1, 2, 20, 30]


def test_piecewise_with_reductions_and_masks(xp):
    x = xp(np.arange(4, dtype="float32"))
    found = knp.piecewise(x, [x < 1, x > 2], [knp.max(x), xp([5, 6])[1], knp.mean(x)])
    assert xp.numpy(found).tolist() == [3, 1.5, 1.5, 6]
    masked = np.ma.array([1.0, 2, 3], mask=[0, 1, 0])
    assert knp.piecewise(masked, [masked > 0, masked < 0], [1, -1]).tolist() == [1, 1, 1]


def test_piecewise_on_long_runs_of_one_condition(xp):
    x = np.linspace(-1, 1, 17_000_003, dtype="float32")
    own = xp(x)
    found = knp.piecewise(own, [own < -0.3], [lambda v: -v, lambda v: v + 1])
    assert_identical(xp.numpy(found), np.where(x < -0.3, -x, x + 1))


@pytest.mark.parametrize(
    ("x", "conditions", "pieces"),
    [
        ([0, 1, 2], [True, False, True], [5]),
        ([0, 1, 2], np.array([1, 0, 2]), [[7, 8], 9]),
        ([0, 1, 2], np.array([[1, 0, 1], [0, 0, 1]], bool), [[7], 2**62 + 1]),
        ([0, 1, 2], True, [1]),
        ([0.0, 1, 2], [[True, False, False]], [1, [5, 6]]),
        (3, [True, False], [len, 2]),
        (3.0, False, [1, abs]),
        ([[1, 2], [3, 4]], [[False, True]], [[8, 9], lambda v: -v]),
        (np.zeros((3, 0)), [[True, False, True]], [np.zeros((2, 0))]),
    ],
)
def test_piecewise_reads_its_arguments_as_numpy_does(xp, x, conditions, pieces):
    expected = np.piecewise(x, conditions, pieces)
    assert_identical(knp.piecewise(x, conditions, pieces), expected)
    conditions, *pieces = (xp(a) if type(a) is np.ndarray else a for a in (conditions, *pieces))
    assert_identical(xp.numpy(knp.piecewise(xp(x), conditions, pieces)), expected)


@pytest.mark.parametrize(
    ("conditions", "pieces", "error", "message"),
    [
        ([[1, 0, 1]], [], ValueError, "1 conditions take 1 or 2 pieces, but there are 0"),
        ([[1, 0, 1]], [1, 2, 3], ValueError, "but there are 3"),
        ([[1, 0]], [1], ValueError, r"condition must be the start of \(3,\), but is \(2,\)"),
        ([[1, 0, 1]], [[1, 2, 3]], ValueError, r"its condition selects, \(2,\), but has"),
        ([[1, 0, 1]], [1j], TypeError, "cannot be cast to float64"),
        ([[1, 0, 1]], [lambda v: None], TypeError, "a piece must hold numbers"),
    ],
)
def test_piecewise_names_bad_input(xp, conditions, pieces, error, message):
    with pytest.raises(error, match=message):
        knp.piecewise(xp(np.zeros(3)), conditions, pieces)


def box_of_nonzeros(x, trim, axes):
    def along(axis):
        found = np.nonzero(x)[axis]
        if axis not in axes:
            return slice(None)
        if found.size == 0:
            return slice(0)
        return slice(found.min() if "f" in trim else 0, found.max() + 1 if "b" in trim else None)

    return tuple(map(along, range(x.ndim)))


@pytest.mark.parametrize("dtype", NUMBERS)
def test_trim_zeros_gives_a_view_of_the_box(xp, rng, dtype):
    kind = np.dtype(dtype).kind
    marks = {
        "f": [1, np.nan, np.finfo(dtype).smallest_subnormal] if kind == "f" else 0,
        "c": [1, 1j],
    }
    for _ in range(25):
        x = -np.zeros(random_shape(rng, longest=9000)).astype(dtype if kind in "fc" else int)
        if x.size:
            x.flat[rng.integers(x.size, size=rng.integers(4))] = rng.choice(marks.get(kind, [1]))
        twin = scatter(rng, xp, x.astype(dtype))
        trim = rng.choice(["fb", "BF", "f", "b"])
        axes = rng.permutation(x.ndim)[: rng.integers(x.ndim + 1)].tolist()
        found = knp.trim_zeros(twin.own, trim, None if len(axes) == x.ndim else axes)
        assert_identical(xp.numpy(found), twin.host[box_of_nonzeros(x, trim.lower(), axes)])
        assert found.size == 0 or xp.module.may_share_memory(found, twin.own)


def test_trim_zeros_agrees_with_numpy_on_odd_input():
    for x in [0, 1, 0, 2, 0], (0, 0), [], np.array(0), np.zeros((2, 3)), np.pad(np.eye(2), 2):
        for trim in "fb", "f", "b":
            found, expected = knp.trim_zeros(x, trim), np.trim_zeros(x, trim)
            assert type(found) is type(expected)
            assert_identical(found, expected)
    with pytest.raises(ValueError, match="trim must be 'f', 'b' or 'fb', but is 'fx'"):
        knp.trim_zeros([1], "fx")
    with pytest.raises(np.exceptions.AxisError, match="trim_zeros: axis 1 is out of range"):
        knp.trim_zeros([1], axis=1)


def assert_sorts(xp, own, x):
    # With AVX-512, NumPy 2.5 leaves some float16 arrays unsorted.
    found, expected = xp.numpy(knp.sort_complex(own)), np.sort(x.astype(np.sort_complex(x).dtype))
    assert (found.shape, found.dtype) == (expected.shape, expected.dtype)
    np.testing.assert_array_equal(found.real, expected.real)
    np.testing.assert_array_equal(found.imag, expected.imag)


@pytest.mark.filterwarnings("ignore:invalid value")
@pytest.mark.parametrize("dtype", NUMBERS)
def test_sort_complex_of_random_rows(xp, rng, dtype):
    for _ in range(25):
        make = random_bits if rng.random() < 0.5 else small_numbers
        x = scatter(rng, xp, make(rng, random_shape(rng, longest=20_000), dtype))
        assert_sorts(xp, x.own, x.host)


@pytest.mark.parametrize("dtype", ["complex64", "complex128"])
@pytest.mark.parametrize("shape", [(50, 7), (3, 9001), (300_007,)])
def test_sort_complex_orders_nans_zeros_and_ties(xp, rng, dtype, shape):
    x = np.empty(shape, dtype)
    special = rng.choice([np.nan, -np.nan, np.inf, -np.inf, 0.0, -0.0, 1.0], (2, *shape))
    x.real, x.imag = np.where(
        rng.random(special.shape) < 0.6, special, rng.normal(size=special.shape)
    )
    assert_sorts(xp, xp(x), x)


@pytest.mark.parametrize("count", [25, 5000, 65_535, 65_536, 200_003])
def test_sort_complex_of_skewed_numbers(xp, rng, count):
    u, largest = rng.uniform(-1, 1, count), np.finfo(float).max
    for x in (
        u * largest,  # the range overflows
        u * 1e-320,  # and here its inverse does
        1 / u,
        np.exp(700 * u),
        np.r_[1 + u[1:] * 1e-15, 1e300],
        np.r_[u[2:], np.inf, -np.inf],
        np.round(3 * u),
    ):
        assert_sorts(xp, xp(x), x)


def test_sort_complex_needs_an_axis():
    with pytest.raises(np.exceptions.AxisError, match="sort_complex: axis -1 is out of range"):
        knp.sort_complex(1j)


def test_every_library_gets_its_own_kind(library):
    x = library(np.float32([0, 3, 0, -1, 0, 0]))
    assert library.numpy(knp.trim_zeros(x)).tolist() == [3, 0, -1]
    assert_identical(library.numpy(knp.sort_complex(x)), np.complex128([-1, 0, 0, 0, 0, 3]))
    assert (type(knp.shape(x)), knp.shape(x)) == (tuple, (6,))


def test_shape_of_lists_and_numbers():
    assert (knp.shape(1.0), knp.shape([[1, 2]]), knp.shape([])) == ((), (1, 2), (0,))
    with pytest.raises(ValueError, match="inhomogeneous"):
        knp.shape([[1], [1, 2]])


def test_who_lists_arrays_once(library, capsys):
    a = library(np.zeros((2, 3), "float32"))
    assert (
        knp.who({"b": a, "c": library(np.zeros(5, "uint8")), "a": a, "n": 3, "t": type(a)}) is None
    )
    assert [line.split() for line in capsys.readouterr().out.splitlines() if "==" not in line] == [
        ["Name", "Shape", "Bytes", "Type"],
        ["a", "2", "x", "3", "24", "float32"],
        ["b", "(a)", "2", "x", "3", "24", "float32"],
        ["c", "5", "5", "uint8"],
        [],
        ["Upper", "bound", "on", "total", "bytes", "=", "29"],
    ]


def test_who_reads_the_callers_globals(capsys):
    exec("who()", {"who": knp.who, "heights": np.zeros(4)})
    assert "heights" in capsys.readouterr().out
    knp.who({})
    assert capsys.readouterr().out == "Upper bound on total bytes = 0\n"
