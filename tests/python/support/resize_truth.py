"""Resizing as dense matrices, from the definitions, with positions as exact fractions."""

import math
from fractions import Fraction
from functools import cache

import numpy as np
from truth import assert_within

import knotwork as kw

HALF = Fraction(1, 2)
DEFAULTS = {"nearest": kw.Nearest("up"), "cubic": kw.Cubic(-0.5), "lanczos": kw.Lanczos(3)}


def positions(n, m, align, scale, window):
    low, high = map(Fraction, window or (0, n))
    r = 1 / Fraction(str(scale)) if scale and not window else (high - low) / m
    at = {
        "centers": lambda j: low + (j + HALF) * r - HALF,
        "asymmetric": lambda j: low + j * r,
        "corners": lambda j: low + j * (high - low - 1) / max(m - 1, 1),
        "symmetric": lambda j: (low + high - 1) / 2 + (j - (m - 1) * HALF) * r,
    }[align]
    return [at(j) for j in range(m)], r


def sinc(p, q):
    angle = math.pi * (p / q)
    return float(p == 0) if p % q == 0 else math.sin(angle) / angle


def filter_at(method, p, q):
    """The weight at a distance of p / q. Integers are as exact as a Fraction, and far quicker."""
    u = abs(p)
    if method == "box":
        return float(-q < 2 * p <= q)
    if method == "linear":
        return max(0, q - u) / q
    if method == "hamming":
        return (u < q) * sinc(p, q) * (0.54 + 0.46 * math.cos(math.pi * (p / q)))
    if isinstance(method, kw.Lanczos):
        return (u < method.lobes * q) * sinc(p, q) * sinc(p, method.lobes * q)
    a, one = method.a.as_integer_ratio()
    inner = (a + 2 * one) * u**3 - (a + 3 * one) * u**2 * q + one * q**3
    outer = a * (u - q) * (u - 2 * q) ** 2
    return (inner if u <= q else outer * (u < 2 * q)) / (one * q**3)


def raw_weights(method, x, r, antialias):
    if isinstance(method, kw.Nearest):
        rounded = {
            "up": math.floor(x + HALF),
            "down": math.ceil(x - HALF),
            "floor": math.floor(x),
            "ceil": math.ceil(x),
        }
        return {rounded[method.tie]: 1.0}
    s = max(r, 1) if antialias else 1

    def weight(i):
        if method == "area":
            return max(0, min(x + r / 2, i + HALF) - max(x - r / 2, i - HALF))
        # (i - x) / s
        p, q = (i * x.denominator - x.numerator) * s.denominator, x.denominator * s.numerator
        return filter_at(method, p, q)

    lobes = getattr(method, "lobes", 2 if isinstance(method, kw.Cubic) else 1)
    reach = lobes * max(r, 1) + 1
    weights = {i: float(weight(i)) for i in range(math.floor(x - reach), math.ceil(x + reach))}
    return {i: w for i, w in weights.items() if w}


def fold(i, n, edge):
    """Return the index that sample `i` reads; `n` stands for the fill value."""
    if edge == "constant":
        return i if 0 <= i < n else n
    if edge == "wrap":
        return i % n
    if edge == "reflect":
        return min(i % (2 * n), -(i + 1) % (2 * n))
    if edge == "mirror" and n > 1:
        return min(i % (2 * n - 2), -i % (2 * n - 2))
    return min(max(i, 0), n - 1)


@cache
def matrix(
    n, m, method="linear", antialias=True, align="centers", edge="drop", scale=None, window=None
):
    """Return the m by n + 1 weights. The last column is for the fill value."""
    result = np.zeros((m, n + 1))
    places, r = positions(n, m, align, scale, window)
    for row, x in zip(result, places, strict=True):
        weights = raw_weights(DEFAULTS.get(method, method), x, r, antialias)
        if edge == "drop":
            weights = {i: w for i, w in weights.items() if 0 <= i < n} or {round(x): 1}
        total = sum(weights.values())
        for i, w in weights.items():
            row[fold(i, n, edge)] += w / total
    return result


def matrices(shape, size, axes, scale=None, window=None, **options):
    for k, axis in enumerate(axes):
        own = {"scale": scale and scale[k], "window": window and tuple(window[k])}
        yield axis, matrix(shape[k], size[k], **own, **options)


def along(axis, weights, x):
    return np.moveaxis(np.tensordot(weights, x, (1, axis)), 0, axis)


def resize(x, size, axes, fill=0, **options):
    x = x.astype(np.result_type(x, np.float64))
    for axis, weights in matrices([x.shape[a] for a in axes], size, axes, **options):
        padding = np.full_like(x.take([0], axis), fill)
        x = along(axis, weights, np.concatenate([x, padding], axis))
    return x


def adjoint(y, input_size, axes, fill=0, **options):
    y = y.astype(np.result_type(y, np.float64))
    for axis, weights in matrices(input_size, [y.shape[a] for a in axes], axes, **options):
        y = along(axis, weights[:, :-1].T, y)
    return y


def assert_matches(found, exact, spread=1.0):
    """Integers are the saturated result, rounded either way if it is within 0.1 of a tie."""
    assert found.shape == exact.shape
    if found.dtype.kind in "iu":
        limits = np.iinfo(found.dtype)
        assert_within(found, exact.clip(limits.min, limits.max), 0, 0.6)
    else:
        epsilon = np.finfo(found.dtype).eps
        rounding, summing = (epsilon, 2e-6) if epsilon > 1e-6 else (0, 32 * epsilon)
        size = max(spread, np.abs(exact).max(initial=0))
        assert_within(found, exact, rounding, summing * size)
