"""Interpolators with every kind of axis, option and value, and points to try them at."""

import numpy as np
from truth import uneven

import knotwork as kw

_RNG = np.random.default_rng(0)
X, Y = uneven(_RNG, 9, 0.5, 3), kw.Uniform(3, 0.5, 7)
LOG, ROUGH = kw.Uniform(0.5, 3, 8, log=True), np.array([0.5, 0.501, 0.502, 0.51, 0.6, 1, 2, 3])
HOLES = np.where(_RNG.random((9, 7)) < 0.2, np.nan, _RNG.random((9, 7)))


def _table(grid, fields=(), dtype=float, **options):
    shape = *(axis.count if isinstance(axis, kw.Uniform) else len(axis) for axis in grid), *fields
    real, imag = np.random.default_rng(1).uniform(0, 9, (2, *shape))
    values = real + 1j * imag if np.dtype(dtype).kind == "c" else real
    if "axis" in options:
        values = np.moveaxis(values, -1, 0)
    return grid, values.astype(dtype), options


WITH_VIEWS = {
    "cubic": _table([X, Y], method="cubic", ends="natural", outside="linear"),
    "linear": _table([X, Y], fill=-1.5),
    "nearest": _table([X, Y], method="nearest", outside="clamp"),
    "mixed": _table([X, Y], method=[1, 3], period=[None, 2.9], outside="extend"),
    "high degrees": _table([X, Y], method=[4, 5], ends=["mirror", "flat"], period=[2.7, None]),
    "logarithmic": _table([LOG, Y], method=[3, 2], outside="linear"),
    "pchip": _table([X, LOG], method="pchip", outside="linear"),
    "skipna": ([X, Y], HOLES, {"skipna": 0.3}),
    "one node": _table([X, [1.0]], method="cubic", outside="clamp"),
    "one axis": _table([X.astype("f")], method="cubic", ends="reflect"),
    "five axes": _table([[0.5, 3], kw.Uniform(0.5, 3, 3), X[::4], [0, 2, 4], X[::-4]]),
    "fields": _table([X, Y], (2, 3), method="cubic", axis=1),
    "float32": _table([X, Y], (2,), "float32", method="cubic"),
    "widened": _table([ROUGH, Y], (), "float32", method=[5, 3]),
}
WITHOUT_VIEWS = {
    "pchip beside cubic": _table([X, Y], method=["pchip", "cubic"]),
    "complex": _table([X, Y], (2,), complex, method="cubic", fill=1 - 2j),
    "integers": _table([X, Y], (), "int64", method="nearest", fill=2**62 + 1),
    "bools": _table([X, Y], (), bool, method="nearest", fill=0),
}
ALL = WITH_VIEWS | WITHOUT_VIEWS


def make(name, put=np.asarray):
    grid, values, options = ALL[name]
    return kw.Interpolator(grid, put(values), **options)


def points_for(f, count=60):
    """Inside, outside, at a node and NaN."""
    points = np.random.default_rng(2).uniform(0.4, 3.1, (count, len(f.grid)))
    points[0, 0], points[1], points[2] = np.nan, 0.5, 3
    return points


def jets_of(f, points):
    """The value, the gradient and the Hessian at each point, from calls in Python."""
    rows = [(f(p), f.value_and_gradient(p)[1], f.hessian(p)) for p in map(tuple, points)]
    return [np.array(own) for own in zip(*rows, strict=True)]


def assert_jets_agree(found, expected):
    for own, theirs in zip(found, expected, strict=True):
        own = np.reshape(own, theirs.shape)
        assert own.dtype == theirs.dtype
        if own.dtype.kind in "biu":
            np.testing.assert_array_equal(own, theirs)
        else:
            error = 100 * np.finfo(own.dtype).eps * np.nanmax(np.abs(theirs))
            np.testing.assert_allclose(own, theirs, 0, error)
