"""Random arrays in random layouts, held on the host and on a device at once."""

from dataclasses import dataclass

import numpy as np

INTEGERS = [f"{sign}int{bits}" for sign in ("", "u") for bits in (8, 16, 32, 64)]
REALS = ["bool", *INTEGERS, "float16", "float32", "float64"]
NUMBERS = [*REALS, "complex64", "complex128"]


def random_shape(rng, longest=300, size=20_000, least_rank=1):
    """Mix lengths around the widths of vectors and tiles with very short and empty ones."""
    shape = []
    for _ in range(rng.integers(least_rank, 6)):
        room = min(longest, size // int(np.prod(np.maximum(shape, 1))))
        choices = [1, 2, 3, 4, 8, 16, 32, 64, *rng.integers(1, room + 1, 6)]
        shape.append(0 if rng.random() < 0.02 else min(room, int(rng.choice(choices))))
    return tuple(shape[axis] for axis in rng.permutation(len(shape)))


def random_bits(rng, shape, dtype):
    """Every pattern of bits, and so signalling NaNs and subnormals too."""
    if dtype == "bool":
        return np.asarray(rng.random(shape) < 0.5)
    size = int(np.prod(shape)) * np.dtype(dtype).itemsize
    return np.frombuffer(rng.bytes(size), dtype).reshape(shape).copy()


def small_numbers(rng, shape, dtype):
    """Whole numbers, which tie often and add up exactly."""
    kind = np.dtype(dtype).kind
    real, imag = rng.integers(0 if kind in "ub" else -4, 5, (2, *shape))
    return np.asarray(real + 1j * imag if kind == "c" else real).astype(dtype)


@dataclass
class Twin:
    """The same view of the same buffer, on the host and in the library under test."""

    host: np.ndarray
    own: object
    host_buffer: np.ndarray
    own_buffer: object


def scatter(rng, xp, data):
    """Lay the data out with a random offset, and often with random gaps, order and directions."""
    data = np.asarray(data)
    is_dense = rng.random() < 0.5
    order = np.arange(data.ndim) if rng.random() < 0.6 else rng.permutation(data.ndim)
    steps = [1 if is_dense else int(rng.choice([1, 1, 1, -1, 2, -3])) for _ in order]
    gaps = [0 if is_dense else int(rng.choice([0, 0, 1, 4])) for _ in order]
    shape = [data.shape[a] * abs(s) + gap for a, s, gap in zip(order, steps, gaps, strict=True)]
    offset = int(rng.choice([0, 0, 0, *range(1, 8)]))

    def view(buffer):
        block = buffer[offset : offset + int(np.prod(shape))].reshape(shape)
        block = block[(*(slice(None, None, step) for step in steps), ...)]
        block = block[(*(slice(data.shape[axis]) for axis in order), ...)]
        return block.transpose(np.argsort(order).tolist())

    host = random_bits(rng, (offset + int(np.prod(shape)) + 3,), data.dtype)
    view(host)[...] = data
    own = xp(host.copy())
    return Twin(view(host), view(own), host, own)


def assert_identical(found, expected):
    """The same shape, dtype and bits."""
    found, expected = np.asarray(found), np.asarray(expected)
    assert (found.shape, found.dtype) == (expected.shape, expected.dtype)
    if found.tobytes() != expected.tobytes():
        np.testing.assert_array_equal(found, expected)
        raise AssertionError("equal values have different bits")


def fetch(xp, result):
    """Download a result, which from NumPy may be a scalar."""
    return np.asarray(result) if isinstance(result, np.generic) else xp.numpy(result)
