"""The slice family against NumPy's indexing."""

from itertools import product

import numpy as np
import pytest
from layouts import NUMBERS, assert_identical, random_bits, random_shape, scatter, small_numbers

import knotwork as kw
from knotwork import slicing

ROUNDS = 120
WORD_SIZES = ["uint8", "float16", "float32", "int64", "complex64", "complex128"]


def random_index(rng, shape):
    def bound(length, sign):
        near_the_edge = sign * int(rng.integers(0, 4)) - (sign < 0)
        return rng.choice([None, None, near_the_edge, int(rng.integers(-length - 2, length + 3))])

    def entry(length):
        step = rng.choice([None, 1, 1, 1, -1, -1, 2, -2, 3, 7])
        sign = -1 if step and step < 0 else 1
        return slice(bound(length, sign), bound(length, -sign), step)

    return tuple(entry(length) for length in shape[: rng.integers(0, len(shape) + 3)])


def bounds(index):
    return [s.start for s in index], [s.stop for s in index], [s.step for s in index]


@pytest.fixture
def each_copy_kernel(xp):
    """Calls a test body as the library chooses, and with each kernel that can serve it."""

    def run(body):
        names = ["prefer portable", "prefer packs", "prefer transpose"] if xp.on_gpu else []
        for name in ["auto", *names]:
            with kw.strategy(name):
                body()

    return run


def test_the_index_rule_is_pythons():
    entries = [None, *range(-7, 8), 2**70, -(2**70)]
    steps = [-3, -2, -1, 1, 2, 3, 2**70, -(2**70)]
    for length, begin, end, step in product(range(6), entries, entries, steps):
        found = slicing.slice(np.arange(length), [begin], [end], [step])
        assert found.tolist() == list(range(length))[begin:end:step]


@pytest.mark.parametrize("dtype", WORD_SIZES)
@pytest.mark.parametrize("operation", ["read", "assign", "fill", "backward"])
def test_random_selections_move_exactly_their_bits(xp, each_copy_kernel, rng, operation, dtype):
    def case():
        shape = random_shape(rng)
        index = random_index(rng, shape)
        whole = scatter(rng, xp, random_bits(rng, shape, dtype))
        part = scatter(rng, xp, random_bits(rng, whole.host[index].shape, dtype))
        written = part if operation == "read" else whole
        before = xp(written.host_buffer.copy())
        if operation == "read":
            part.host[...] = whole.host[index]
        else:
            if operation == "backward":
                whole.host[...] = 0
            scalar = random_bits(rng, (), dtype)[()]
            whole.host[index] = scalar if operation == "fill" else part.host

        def body():
            written.own_buffer[...] = before
            if operation == "read":
                found = slicing.slice(whole.own, *bounds(index))
                slicing.slice(whole.own, *bounds(index), out=part.own)
            elif operation == "backward":
                found = slicing.slice_backward(part.own, shape, *bounds(index))
                slicing.slice_backward(part.own, shape, *bounds(index), out=whole.own)
            else:
                value = scalar if operation == "fill" else part.own
                found = slicing.slice_assign(whole.own, value, *bounds(index))
            assert found is whole.own or found.flags.c_contiguous
            assert_identical(xp.numpy(found), written.host)
            assert_identical(xp.numpy(written.own_buffer), written.host_buffer)

        each_copy_kernel(body)

    for _ in range(ROUNDS):
        case()


@pytest.mark.parametrize("dtype", ["uint8", "float16", "float32"])
@pytest.mark.parametrize("step", [1, -1])
def test_every_alignment_of_both_ends(xp, rng, dtype, step):
    source = random_bits(rng, (5, 131), dtype)
    own = xp(source)
    for skipped, lead in product(range(17), repeat=2):
        expected = np.zeros((5, 150), dtype)
        expected[:, lead : lead + 100] = source[:, skipped : skipped + 100][:, ::step]
        place = [None, lead], [None, lead + 100]
        value = own[:, skipped : skipped + 100][:, ::step]
        assigned = slicing.slice_assign(xp(np.zeros_like(expected)), value, *place)
        assert_identical(xp.numpy(assigned), expected)
        assert_identical(xp.numpy(slicing.slice_backward(value, (5, 150), *place)), expected)


@pytest.mark.parametrize("dtype", WORD_SIZES)
@pytest.mark.parametrize("shape", [(64, 64), (65, 31), (17, 200), (3, 33, 2, 70)])
def test_transposes_around_the_size_of_a_tile(xp, each_copy_kernel, rng, dtype, shape):
    x = random_bits(rng, shape, dtype)

    def body():
        found = slicing.slice(xp(x).T, [None], [None], [-1])
        assert_identical(xp.numpy(found), x.T[::-1])

    each_copy_kernel(body)


@pytest.mark.parametrize("dtype", NUMBERS)
def test_accumulation_adds_only_to_the_selection(xp, rng, dtype):
    for _ in range(ROUNDS // 6):
        shape = random_shape(rng)
        index = random_index(rng, shape)
        make = small_numbers if np.dtype(dtype).kind in "fc" else random_bits
        whole = scatter(rng, xp, make(rng, shape, dtype))
        part = scatter(rng, xp, make(rng, whole.host[index].shape, dtype))
        slicing.slice(whole.own, *bounds(index), out=part.own, accumulate=True)
        part.host += whole.host[index]
        slicing.slice_backward(part.own, shape, *bounds(index), out=whole.own, accumulate=True)
        whole.host[index] += part.host
        assert_identical(xp.numpy(part.own_buffer), part.host_buffer)
        assert_identical(xp.numpy(whole.own_buffer), whole.host_buffer)


@pytest.mark.parametrize("dtype", ["float16", "float32", "float64"])
def test_accumulation_rounds_as_numpy_does(xp, rng, dtype):
    x, y = (rng.normal(size=(2, 5000)) * 10.0 ** rng.integers(-7, 4, (2, 5000))).astype(dtype)
    found = slicing.slice(xp(x), [], [], out=xp(y.copy()), accumulate=True)
    assert_identical(xp.numpy(found), x + y)


@pytest.mark.parametrize("source", NUMBERS)
def test_a_value_is_cast_as_numpy_casts_it(xp, rng, source):
    for target in NUMBERS:
        if "complex" in source and "complex" not in target:
            continue
        value = rng.uniform(0, 120, (7, 300)).astype(source)
        if "int" in source and ("int" in target or target == "float64"):
            value = random_bits(rng, value.shape, source)
        x = scatter(rng, xp, np.zeros(value.shape, target))
        slicing.slice_assign(x.own, scatter(rng, xp, value).own, [], [])
        assert_identical(xp.numpy(x.own), value.astype(target))


@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_float16_conversions_are_exact_for_every_value_and_tie(xp, dtype):
    halves = np.arange(2**16, dtype=np.uint16).view(np.float16)
    wide = slicing.slice(xp(halves), [], [], out=xp(np.zeros(2**16, dtype)))
    np.testing.assert_array_equal(xp.numpy(wide), halves.astype(dtype))
    finite = np.append(halves[:0x7C00].astype(float), 2.0**16).astype(dtype)
    ties = (finite[:-1] + finite[1:]) / 2
    values = np.concatenate([finite, ties, np.nextafter(ties, 0), np.nextafter(ties, 1e9)])
    values = np.concatenate([values, -values, [3e38, np.inf, -np.inf, 1e-45]]).astype(dtype)
    found = slicing.slice(xp(values), [], [], out=xp(np.zeros(len(values), "float16")))
    with np.errstate(over="ignore"):
        assert_identical(xp.numpy(found), values.astype("float16"))
    assert np.isnan(xp.numpy(slicing.slice(xp(np.full(1, np.nan, dtype)), [], [], out=found[:1])))


def test_overlap_gives_numpys_result(xp, rng):
    for _ in range(ROUNDS):
        x = scatter(rng, xp, small_numbers(rng, (40, 40), "float32"))
        first, second = (
            tuple(slice(k, k + 30) if rng.random() < 0.7 else slice(k + 30, k, -1) for k in starts)
            for starts in rng.integers(0, 9, (2, 2)).tolist()
        )
        turn = (lambda a: a.T) if rng.random() < 0.3 else (lambda a: a)
        slicing.slice_assign(x.own, turn(x.own[first]), *bounds(second))
        x.host[second] = turn(x.host[first]).copy()
        slicing.slice(x.own, *bounds(second), out=x.own[first], accumulate=True)
        x.host[first] += x.host[second].copy()
        assert_identical(xp.numpy(x.own_buffer), x.host_buffer)
        slicing.slice_backward(x.own[first], (40, 40), *bounds(second), out=x.own)
        expected = np.zeros((40, 40), "float32")
        expected[second] = x.host[first]
        assert_identical(xp.numpy(x.own), expected)


def test_every_library_gets_its_own_kind(library):
    x = np.arange(24, dtype="int16").reshape(2, 3, 4)
    y = slicing.slice(library(x), [None, 2], [None, None], [1, -2])
    assert_identical(library.numpy(y), x[:, 2::-2])
    assert_identical(library.numpy(slicing.slice_axis(library(x), -1, 1, -1)), x[..., 1:-1])
    corner = slicing.slice_like(library(x), library(np.zeros((1, 2, 9))), [0, -2])
    assert_identical(library.numpy(corner), x[:1, :2])
    back = slicing.slice_like_backward(corner, x.shape)
    assert_identical(library.numpy(back), np.pad(x[:1, :2], [(0, 1), (0, 1), (0, 0)]))
    if library.name == "jax":
        with pytest.raises(ValueError, match="x is a JAX array, which cannot be written"):
            slicing.slice_assign(y, 0, [], [])
    else:
        slicing.slice_assign(y, [[[7, 8, 9, 10]]], [1, 1], [None, None])
        assert library.numpy(y)[1].tolist() == [[20, 21, 22, 23], [7, 8, 9, 10]]


def test_thirty_two_axes(xp, rng):
    x = random_bits(rng, (2,) * 14 + (1,) * 17 + (3,), "complex64")
    index = tuple(slice(None, None, (-1) ** axis) for axis in range(32))
    assert_identical(xp.numpy(slicing.slice(xp(x), *bounds(index))), x[index])


@pytest.mark.parametrize(
    "dtype", [">f4", ">i8", "S5", "U3", "V300", "M8[ns]", "longdouble", "clongdouble", "i2,f8"]
)
def test_any_dtype_of_fixed_size(rng, dtype):
    size = np.dtype(dtype).itemsize
    raw = random_bits(rng, (6, 7, size), "uint8")
    x, index = raw.view(dtype)[..., 0], np.s_[::-2, 1:5]
    y = slicing.slice(x, *bounds(index))
    assert y.dtype == x.dtype
    assert_identical(y[..., None].view("uint8"), raw[index])
    assert slicing.slice(x, [3], [3]).shape == (0, 7)

    expected = np.zeros_like(raw)
    expected[index] = raw[index]
    back = slicing.slice_backward(y, x.shape, *bounds(index))
    assert_identical(back[..., None].view("uint8"), expected)
    slicing.slice_assign(back, x[0, 0, ...], [4], [None])
    slicing.slice_assign(back, x[:2], [None], [2])
    expected[4:], expected[:2] = raw[0, 0], raw[:2]
    assert_identical(back[..., None].view("uint8"), expected)
    with pytest.raises(ValueError, match="bounds for 3 axes"):
        slicing.slice(x, [0] * 3, [1] * 3)


def test_unaligned_and_big_endian_numbers_accumulate(rng):
    record = np.zeros(9, "u1,f8,>i4")
    for field in "f1", "f2":
        slicing.slice_assign(record[field], 5, [1], [None], [2])
        slicing.slice_backward([1, 2], [9], [0], [2], out=record[field], accumulate=True)
        assert slicing.slice(record[field], [0], [4]).tolist() == [1, 7, 0, 5]
    assert not record["f0"].any()


def test_scalars_keep_every_bit(xp):
    for dtype, value in ("int64", 2**63 - 1), ("uint64", 2**64 - 1), ("complex64", 1 - 2j):
        x = slicing.slice_assign(xp(np.zeros(3, dtype)), value, [1], [None])
        assert xp.numpy(x).tolist() == [0, value, value]
    assert xp.numpy(slicing.slice_assign(xp([0, 0]), xp(2.9), [1], [2])).tolist() == [0, 2]


def test_slice_axis_takes_an_empty_axis_whatever_the_bounds(xp):
    assert slicing.slice_axis(xp(np.zeros((2, 0))), 1, 5, -9).shape == (2, 0)


@pytest.mark.parametrize(
    ("attempt", "error", "message"),
    [
        (lambda x: slicing.slice_assign(x, 1, [0], [2], [0]), ValueError, "step must not be 0"),
        (lambda x: slicing.slice_assign(x, 1, [0] * 3, [1] * 3), ValueError, "bounds for 3 axes"),
        (lambda x: slicing.slice_assign(x, 1, [0], [1, 1]), ValueError, "equally long"),
        (lambda x: slicing.slice_assign(x, 1, [0], [1], [1, 1]), ValueError, "equally long"),
        (lambda x: slicing.slice_assign(x, 1, [0.5], [1]), TypeError, "begin takes integers"),
        (lambda x: slicing.slice_assign(x, x[0], [], []), ValueError, r"shape \(3, 4\), but has"),
        (lambda x: slicing.slice_assign(x, x * 1j, [], []), TypeError, "cannot be cast to uint8"),
        (lambda x: slicing.slice_assign(x, 256, [], []), OverflowError, "256"),
        (lambda x: slicing.slice(x, [1], [2], out=x), ValueError, "out must have shape"),
        (lambda x: slicing.slice(x / 2, [], [], out=x), TypeError, "able to hold float"),
        (lambda x: slicing.slice(x, [], [], accumulate=True), ValueError, "needs an out"),
        (lambda x: slicing.slice(x[0, 0, ...], [], []), ValueError, "at least one axis"),
        (lambda x: slicing.slice_axis(x, 2, 0, 1), np.exceptions.AxisError, "axis 2 is out of"),
        (lambda x: slicing.slice_axis(x, 0, 0, 4), ValueError, "inside axis 0, of length 3"),
        (lambda x: slicing.slice_axis(x, 1, 2, 2), ValueError, "not be empty, but is 2:2"),
        (lambda x: slicing.slice_like(x, x[0]), ValueError, "ranks must match"),
        (lambda x: slicing.slice_like(x, x[0], [-1]), ValueError, "out of range for like"),
        (lambda x: slicing.slice_like(x, x.T), ValueError, "no longer than the array on axis 0"),
        (lambda x: slicing.slice_backward(x, (3, 4), [1], [3], out=x), ValueError, "cotangent"),
        (lambda x: slicing.slice_backward(x, (3, 5), [], [], out=x), ValueError, "out must have"),
        (lambda x: slicing.slice_backward(x, (3, -4), [], []), ValueError, "negative extent"),
    ],
)
def test_bad_input_is_named_and_writes_nothing(xp, attempt, error, message):
    data = np.arange(12, dtype="uint8").reshape(3, 4)
    x = xp(data.copy())
    with pytest.raises(error, match=message):
        attempt(x)
    assert_identical(xp.numpy(x), data)


@pytest.mark.parametrize("dtype", ["float32", ">f4"])
def test_a_read_only_destination_is_refused(dtype):
    x = np.zeros(4, dtype)
    x.flags.writeable = False
    with pytest.raises(ValueError, match="slice_assign: x is read-only"):
        slicing.slice_assign(x, 1, [], [])
    with pytest.raises(ValueError, match="slice: out is read-only"):
        slicing.slice(np.ones(4, dtype), [], [], out=x)
    with pytest.raises(TypeError, match="x must be an array, but is a list"):
        slicing.slice_assign([0], 1, [], [])


def test_lists_keep_every_bit(xp):
    for dtype, value in ("uint64", [2**64 - 1, 1]), ("int64", [2**62 + 1, 1.0]), ("int8", []):
        x = slicing.slice_assign(xp(np.zeros(len(value), dtype)), value, [], [])
        assert xp.numpy(x).tolist() == value


def test_a_view_of_some_fields_leaves_the_others():
    records = np.ones(3, "f8,i4,i4")
    view = records[["f0", "f2"]]
    slicing.slice_assign(view, (5, 6), [0], [2])
    assert records.tolist() == [(5, 1, 6), (5, 1, 6), (1, 1, 1)]
    slicing.slice_backward(view[1:], 3, [0], [2], out=view)
    assert records.tolist() == [(5, 1, 6), (1, 1, 1), (0, 1, 0)]


@pytest.mark.parametrize(
    "x",
    [
        np.ma.array([1, 2], mask=[0, 1]),
        np.array([1, 2**70]),
        np.ma.array([1, 2], ">f4", mask=[0, 1]),
    ],
)
def test_arrays_that_would_be_converted_are_not_updated(x):
    before = x.tolist()
    for attempt in (
        lambda: slicing.slice_assign(x, 9, [0], [1]),
        lambda: slicing.slice([1, 1], [], [], out=x, accumulate=True),
        lambda: slicing.slice_backward([1], [2], [0], [1], out=x, accumulate=True),
    ):
        with pytest.raises(TypeError, match=r"masked elements|in dtype object"):
            attempt()
    assert x.tolist() == before


def test_text_and_dates_are_not_cast():
    with pytest.raises(TypeError, match="out must have dtype <U1, but has <U5"):
        slicing.slice(np.array(["a"]), [], [], out=np.zeros(1, "U5"))
    found = slicing.slice_backward(np.array([1, 2.5], object), [3], [0], [2])
    assert_identical(found, [1, 2.5, 0])


def test_strides_of_part_of_an_element_are_refused_on_a_gpu(cupy):
    with pytest.raises(ValueError, match=r"strides of whole elements on a GPU, but has \(12, 8\)"):
        slicing.slice(cupy.ndarray((4, 1), "c8", cupy.zeros(6).data, (12, 8)), [], [])
