"""Pickles of format 1 open for good, and damaged ones are refused.

Run this file to write the fixture of a new class. Those that exist must never be written again.
"""

import contextlib
import copy
import enum
import inspect
import pickle
import pickletools
from functools import reduce
from operator import getitem
from pathlib import Path

import numpy as np
import pytest

import knotwork as kw
from knotwork import interpolation
from knotwork.scipy import interpolate

FOLDER = Path(__file__).with_name("pickles")
X, Y = np.array([0.0, 1, 2, 4]), np.array([1.0, 2, 3])
PLANE = X[:, None] + 10 * Y
BOX = [0, 1], [3, 3], [4, 3]
RAMP = np.arange(4)[:, None] + 10 * Y
RAMPS = np.stack([RAMP, -RAMP], -1)
STEP = np.array([0.0, 0, 1, 1])


def at(*arguments):
    return lambda f: f(*arguments)


def resizing(samples, size):
    return lambda method: kw.resize(np.array(samples, float), size, method=method, edge="wrap")


def lanczos_midway(lobes):
    """The weight of a sample half a step away."""
    t = np.arange(lobes) + 0.5
    weights = np.sinc(t) * np.sinc(t / lobes)
    return weights[0] / (2 * weights.sum())


# How each fixture was made, a use of it, and what the mathematics says that gives.
FIXTURES = {
    kw.Interpolator: (
        lambda new: new(
            [X, kw.Uniform(1, 3, 3)], X[:, None] ** 3 + Y, method=[3, 1], fill=-1, period=[None, 3]
        ),
        at([[3, 1.5], [3, 3.5], [5, 1]]),
        [28.5, 29, -1],
    ),
    kw.Plan: (
        lambda new: new([X, Y], np.array([[3, 1.5], [9, 2]]), outside="clamp"),
        at(PLANE),
        [18, 24],
    ),
    kw.Regrid: (
        lambda new: new([X, [0, 2, 4, 6]], [[0, 4], [[5, 7]]], period=[None, 6], skipna=0.1),
        at(PLANE[:3]),
        [[21.25]],
    ),
    kw.Uniform: (
        lambda new: new(1, 100, 3, log=True),
        lambda axis: kw.Interpolator([axis], [0, 1, 2])(50),
        np.log10(50),
    ),
    kw.Nearest: (lambda new: new("down"), resizing([1, 2, 3, 4], 2), [1, 3]),
    kw.Cubic: (
        lambda new: new(-0.75),
        lambda method: kw.resize([0.0, 1, 1, 0], 1, method=method, antialias=False),
        [1 + 0.75 / 4],
    ),
    kw.Lanczos: (
        lambda new: new(2),
        lambda method: kw.resize([0.0, 1, 0, 0], 1, method=method, antialias=False),
        [lanczos_midway(2)],
    ),
    kw.Spline: (lambda new: new(1), resizing([0, 4], 4), [1, 1, 3, 3]),
    interpolate.PPoly: (
        lambda new: new([[1, 0], [0, 2], [-4, 5]], [0, 3, 4], "periodic"),
        at([1, 3.5, 6]),
        [-3, 6, 0],
    ),
    interpolate.NdPPoly: (
        lambda new: new(np.reshape([1, 2, 3, 4], (2, 2, 1, 1)), ([0, 5], [0, 5]), False),
        at([[2, 3], [6, 0]]),
        [2 * 3 + 2 * 2 + 3 * 3 + 4, np.nan],
    ),
    interpolate.CubicSpline: (lambda new: new(X, [X**3, X], axis=1), at([3]), [[27], [3]]),
    interpolate.CubicHermiteSpline: (lambda new: new(X, X**3, 3 * X**2), at([3, 5]), [27, 125]),
    interpolate.PchipInterpolator: (lambda new: new(X, STEP), at([1.25, 3]), [5 / 32, 1]),
    interpolate.Akima1DInterpolator: (lambda new: new(X, 2 * X), at([3, 5]), [6, np.nan]),
    interpolate.BSpline: (lambda new: new([0, 0, 0, 2, 2, 2], [0, 0, 4], 2), at([1, 3]), [1, 9]),
    interpolate.NdBSpline: (
        lambda new: new(([0, 0, 1, 1], [0, 0, 0, 2, 2, 2]), [[0, 0, 0], [0, 0, 4]], (1, 2)),
        at([[0.5, 1.5]]),
        [0.5 * 1.5**2],
    ),
    interpolate.RegularGridInterpolator: (
        lambda new: new((X, Y), PLANE, bounds_error=False, fill_value=-1),
        at([[3, 1.5], [5, 1]]),
        [18, -1],
    ),
    interpolate.BPoly: (lambda new: new([[0], [0], [4]], [0, 2]), at([1, 3]), [1, 9]),
    interpolate.interp1d: (
        lambda new: new(X, X**2, "previous", bounds_error=False, fill_value=(-1, -2)),
        at([-1, 3, 5]),
        [-1, 4, -2],
    ),
    interpolate.UnivariateSpline: (
        lambda new: new(range(4), [0, 2, 1, 3], np.ones(4), k=1, ext="const"),
        at([0, 5]),
        [0.3, 2.7],
    ),
    interpolate.InterpolatedUnivariateSpline: (lambda new: new(X, X**3), at([3]), [27]),
    interpolate.LSQUnivariateSpline: (lambda new: new(X, abs(X - 2), [2], k=1), at([3.5]), [1.5]),
    interpolate.RectBivariateSpline: (
        lambda new: new(X, Y, PLANE, ky=1),
        at([3, 5], 1.5),
        [[18], [19]],
    ),
    interpolation.CubicSpline: (lambda new: new(*BOX, RAMP), at([[0.5, 1.5]]), [15.5]),
    interpolation.CubicSplines: (lambda new: new(*BOX, RAMPS), at([[0.5, 1.5]]), [[15.5, -15.5]]),
    interpolation.LinearSpline: (lambda new: new(*BOX, RAMP), at([[0.5, 1.5]]), [15.5]),
    interpolation.LinearSplines: (lambda new: new(*BOX, RAMPS), at([[0.5, 1.5]]), [[15.5, -15.5]]),
    interpolation.extrap_options: (
        list,
        lambda options: [interpolation.eval_linear((Y,), Y, [5], option) for option in options],
        [0, 3, 5],
    ),
}


def path_of(owner):
    return FOLDER / f"{owner.__module__}.{owner.__name__}.pickle"


def name_of(owner):
    return path_of(owner).stem


each_class = pytest.mark.parametrize("owner", FIXTURES, ids=name_of)
each_state = pytest.mark.parametrize(
    "owner", [owner for owner in FIXTURES if not issubclass(owner, enum.Enum)], ids=name_of
)


def state_of(owner):
    return pickle.loads(path_of(owner).read_bytes()).__getstate__()


def use_with(owner, state):
    """Open a pickle that holds this state, and use the object."""

    class Forged:
        def __reduce__(self):
            return object.__new__, (owner,), state

    return FIXTURES[owner][1](pickle.loads(pickle.dumps(Forged())))


def parts_of(item, path=()):
    """Yield the path to everything in nested dictionaries and sequences, and what is there."""
    if isinstance(item, dict | list | tuple):
        for key in item if isinstance(item, dict) else range(len(item)):
            yield (*path, key), item[key]
            yield from parts_of(item[key], (*path, key))


def replaced(item, path, part):
    if not path:
        return part
    whole = dict(item) if isinstance(item, dict) else list(item)
    whole[path[0]] = replaced(item[path[0]], path[1:], part)
    return type(item)(whole)


def test_every_public_class_has_a_fixture():
    public = [getattr(m, name) for m in (kw, interpolate, interpolation) for name in m.__all__]
    assert set(filter(inspect.isclass, public)) == set(FIXTURES)
    assert set(FOLDER.iterdir()) == set(map(path_of, FIXTURES))


@each_class
def test_a_fixture_gives_known_values(owner):
    make, use, expected = FIXTURES[owner]
    loaded = pickle.loads(path_of(owner).read_bytes())
    assert type(loaded) is type(make(owner))
    for each in loaded, pickle.loads(pickle.dumps(make(owner))):
        np.testing.assert_allclose(use(each), expected, rtol=1e-14, atol=1e-14)


@each_class
def test_a_fixture_names_only_what_every_version_has(owner):
    """The modules of knotwork that are public, and the part of NumPy 2 that 1.26 has too."""
    texts = [text for _, text, _ in pickletools.genops(path_of(owner).read_bytes())]
    modules = {text for text in map(str, texts) if text.startswith(("numpy", "knotwork"))}
    assert modules <= {owner.__module__, "knotwork", "numpy", "numpy._core.multiarray"}


@each_class
def test_a_truncated_pickle_is_refused(owner):
    data = path_of(owner).read_bytes()
    for length in range(len(data)):
        with pytest.raises((pickle.UnpicklingError, EOFError), match=r"truncated|Ran out of input"):
            pickle.loads(data[:length])


@each_state
def test_a_later_format_is_refused(owner):
    for state in state_of(owner) | {"format": 3}, {"format": 3}:
        with pytest.raises(ValueError, match=f"{owner.__name__}: .* has format 3; upgrade"):
            use_with(owner, state)


@each_state
def test_a_missing_field_is_named(owner):
    state = state_of(owner)
    for (*path, field), _ in parts_of(state):
        # A class of interpolation.py has what it needs without its attributes.
        is_spare = path == ["attributes"] and owner.__module__.endswith("splines")
        if isinstance(field, str) and not is_spare and field != "smooth":  # which format 1 lacks
            damaged = copy.deepcopy(state)
            del reduce(getitem, path, damaged)[field]
            with pytest.raises(ValueError, match=f"{owner.__name__}: .* lacks .*'{field}'"):
                use_with(owner, damaged)
    with pytest.raises(ValueError, match="damaged"):
        use_with(owner, list(state.values()))


@each_state
def test_inconsistent_shapes_are_refused(owner):
    """On opening or, as after an assignment, at the first use."""
    state = state_of(owner)
    for path, array in parts_of(state):
        if not isinstance(array, np.ndarray):
            continue
        emptied, without_axes = array[..., :0][:0], np.array(array.flat[0])
        changes = [emptied, without_axes]
        if path[:2] != ("cells", 1):  # a target may have any number of edges, or of bounds
            changes += [array.ravel() if array.ndim > 1 else array[None]]
        # Of coefficients and points, these lengths are free.
        if path not in (("arrays", 0), ("c",), ("points",)) and path[:2] != ("cells", 1):
            changes += [array[:-1], np.concatenate([array, array[-1:] + 1])]
        for changed in changes:
            with pytest.raises(ValueError, match=r"^\w+: "):
                use_with(owner, replaced(state, path, changed))


@each_state
def test_no_part_of_a_state_can_crash(owner):
    state = state_of(owner)
    for path, _ in parts_of(state):
        for junk in None, -1, 2**62, np.nan, "int8", [], np.ones((2, 0)), np.ones((3, 2), bool):
            with contextlib.suppress(Exception):
                use_with(owner, replaced(state, path, junk))


if __name__ == "__main__":
    for owner, (make, _, _) in FIXTURES.items():
        if not path_of(owner).exists():
            # Under protocol 5, NumPy 2 names a module that 1.26 lacks.
            path_of(owner).write_bytes(pickle.dumps(make(owner), protocol=4))
