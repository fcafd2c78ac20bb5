"""Seeded cases of messy input, and the property that every public call has on them.

A call gives the reference's result or a clear error, whatever the layout and the kernel. Set
KNOTWORK_CASES to multiply the number of cases; each keeps its seed.
"""

import faulthandler
import os
import traceback
import warnings
import zlib
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np
from layouts import NUMBERS, REALS, scatter

import knotwork as kw

CASES = 200
MULTIPLE = int(os.environ.get("KNOTWORK_CASES", "1"))
SECONDS_TO_HANG = 120
# No size in between, which would be allocated before it was refused.
WILD_OPTIONS = [np.nan, np.inf, -np.inf, 1e300, -1e300, 2**62, 2**63 - 1, -(2**63), 2**64, -1, 0]
# The SciPy and PyTorch stand-ins raise RuntimeError where their originals do.
REFUSALS = ValueError, TypeError, IndexError, OverflowError, MemoryError, RuntimeError


class Writable(np.ndarray):
    """Marks an argument that the call writes to."""


@dataclass
class Case:
    call: Callable
    arguments: tuple
    """Arrays in here, at any depth, are laid out anew for each call."""
    error: object = 0
    """The absolute error that rounding explains. It broadcasts, or is a list, one per result."""
    peer: Callable | None = None
    widens: bool = True
    """Whether the peer gets double precision. If not, its dtypes are expected too."""


def stand_in(call, ours, theirs, arguments, error=0, widens=True):
    """A case whose `call` takes a module first."""
    return Case(partial(call, ours), arguments, error, theirs and partial(call, theirs), widens)


class Draw:
    """Makes arguments. In half of the cases, it spoils some with NaN, inf and huge numbers."""

    def __init__(self, name, seed):
        self.rng = np.random.default_rng([zlib.crc32(name.encode()), seed])
        self.seed, self.spoilt = seed, set()
        self._is_wild = self.chance(0.5)

    def chance(self, probability):
        return bool(self.rng.random() < probability)

    def pick(self, *choices):
        return choices[self.rng.integers(len(choices))]

    def integer(self, least, most):
        return int(self.rng.integers(least, most + 1))

    def _spoils(self, what, probability):
        if spoils := self._is_wild and self.chance(probability):
            self.spoilt.add(what)
        return spoils

    def if_tame(self, peer, *, but_for=(), unless=False):
        """The peer, where it is defined and no documented difference applies."""
        return peer if self.spoilt <= set(but_for) and not unless else None

    def option(self, tame):
        if isinstance(tame, list | tuple):
            return type(tame)(map(self.option, tame))
        return self.pick(*WILD_OPTIONS) if self._spoils("options", 0.12) else tame

    def length(self, least, most):
        """The length of an interpolated axis."""
        return self.pick(0, 1, 1, 2) if self._spoils("lengths", 0.1) else self.integer(least, most)

    def shape(self, most_axes, longest=5):
        """Axes that are carried along, and so may be empty."""
        lengths = 1, 1, 2, 3, 4, self.integer(1, longest), self.integer(1, longest)
        rank = self.integer(0, most_axes)
        return tuple(0 if self.chance(0.04) else self.pick(*lengths) for _ in range(rank))

    def dtype(self, among=NUMBERS):
        return self.pick(*among, *[name for name in among if name in ("float32", "float64")] * 5)

    def values(self, shape, dtype=None):
        dtype = np.dtype(dtype or self.dtype())
        core = tuple(min(n, 1) if self.chance(0.06) else n for n in shape)
        real, imag = self.rng.uniform(0 if dtype.kind in "ub" else -9, 9, (2, *core))
        numbers = real + 1j * imag if dtype.kind == "c" else real > 4 if dtype.kind == "b" else real
        return np.broadcast_to(self._sprinkle("values", np.array(numbers, dtype), 0.4), shape)

    def nodes(self, count, may_descend=True):
        dtype = np.dtype(self.pick(*["float64"] * 4, "float32", "int64", "uint8"))
        is_whole = dtype.kind != "f"
        steps = self.rng.integers(2, 4, count) if is_whole else self.rng.uniform(0.6, 1.4, count)
        nodes = (np.cumsum(steps) - (0 if is_whole else 3)).astype(dtype)
        nodes = nodes[::-1] if may_descend and self.chance(0.25) else nodes
        return self._sprinkle("nodes", nodes, 0.06)

    def coordinates(self, nodes, shape, dtype=None, beyond=1.0):
        """Among the nodes, at them, and a little beyond them."""
        nodes = np.asarray(nodes, float)
        nodes = nodes[np.abs(nodes) < 1e3] if (np.abs(nodes) < 1e3).any() else np.zeros(1)
        core = tuple(min(n, 1) if self.chance(0.06) else n for n in shape)
        x = self.rng.uniform(nodes.min() - beyond, nodes.max() + beyond, core)
        x = np.where(self.rng.random(core) < 0.2, self.rng.choice(nodes, core), x)
        dtype = np.dtype(dtype or self.dtype(REALS))
        x = np.array(np.abs(x) if dtype.kind == "u" else x).astype(dtype)
        return np.broadcast_to(self._sprinkle("points", x, 0.4), shape)

    def points(self, grid, shape, beyond=1.0):
        """An array (..., d)."""
        dtype = self.dtype(REALS)
        return np.stack([self.coordinates(axis, shape, dtype, beyond) for axis in grid], -1)

    def out(self, shape, dtype):
        return np.ones(shape, dtype).view(Writable)

    def _sprinkle(self, what, array, probability):
        if array.size and array.dtype != bool and self._spoils(what, probability):
            for _ in range(self.integer(1, 3)):
                array.flat[self.rng.integers(array.size)] = self.pick(*_extremes(array.dtype))
        return array


def _extremes(dtype):
    if dtype.kind in "iu":
        return np.iinfo(dtype).min, np.iinfo(dtype).max
    huge = {16: 6e4, 32: 1e30, 64: 1e300}[np.finfo(dtype).bits]
    return np.nan, np.nan, np.inf, -np.inf, huge, -huge, np.finfo(dtype).smallest_subnormal


def magnitude(*arrays):
    """The largest finite size."""
    sizes = np.abs(np.concatenate([np.asarray(array, complex).ravel() for array in arrays]))
    return sizes[np.isfinite(sizes)].max(initial=0)


def rounding(dtype, size, gain=1):
    """The error of a short sum of terms up to `size * gain`, in the arithmetic for `dtype`.

    It is infinite where those terms may overflow.
    """
    limits = np.finfo(np.result_type(dtype, np.float32))
    terms = 16 * np.maximum(size, 1) * np.asarray(gain, float)
    return np.where(terms < limits.max, 2 * float(limits.eps) * terms, np.inf)


def gain(nodes, x, degree, nu=0, growth=None):
    """How much a spline along one axis magnifies errors in its values, at each of `x`.

    Beyond the nodes that rises as a power of the distance: `growth`, or else the degree.
    """
    nodes, x = np.unique(np.asarray(nodes, float)), np.asarray(x, float)
    if len(nodes) < 2:
        return np.ones(x.shape)
    step, widest = np.diff(nodes).min(), np.diff(nodes).max()
    cells = np.fmax(np.fmax(nodes[0] - x, x - nodes[-1]), 0) / step
    unevenness = max(widest / step / 3, 1) ** degree
    inside = (degree + 1) * unevenness * max(2 / step, 1) ** nu
    return inside * (1 + 2 * cells) ** (degree if growth is None else growth)


def spaced(first, last, count, spacing=np.linspace):
    """The nodes between ends that may be wild."""
    return spacing(float(first) or 1e-300, float(last) or 1e-300, count)


def padded(array, count):
    """Append axes of length 1, to broadcast against a result with trailing axes."""
    return np.reshape(array, np.shape(array) + (1,) * count)


def _map_arrays(function, item):
    if type(item) in (list, tuple):
        return type(item)(_map_arrays(function, part) for part in item)
    return function(item) if isinstance(item, np.ndarray) else item


def _messy(rng, xp, array):
    is_writable, array = isinstance(array, Writable), np.asarray(array)
    style = (
        "strided" if xp.on_gpu else rng.choice(["list", "swapped", "unaligned", *["strided"] * 5])
    )
    has_python_type = array.dtype in (bool, np.int64, float, complex)
    if style == "list" and has_python_type and array.size and array.ndim and not is_writable:
        return array.tolist()
    if style == "swapped":
        return array.astype(array.dtype.newbyteorder())
    if style == "unaligned":
        return np.ndarray(array.shape, array.dtype, bytearray(b"." + array.tobytes()), 1)
    if is_writable or not array.size or 0 not in array.strides:
        return scatter(rng, xp, array).own
    core = array[tuple(slice(None if stride else 1) for stride in array.strides)]
    return xp.module.broadcast_to(scatter(rng, xp, core).own, array.shape)


def _on_host(result):
    if isinstance(result, list | tuple):
        return [array for part in result for array in _on_host(part)]
    if hasattr(result, "cpu"):
        result = result.cpu()
    return [np.asarray(result.get() if hasattr(result, "get") else result)]


def clean(arguments):
    return _map_arrays(np.array, arguments)


def _calls_in(error):
    """The names of the functions and classes of knotwork that an error came through."""
    for frame, _ in traceback.walk_tb(error.__traceback__):
        if frame.f_globals["__name__"].startswith("knotwork"):
            owner = frame.f_locals.get("cls", type(frame.f_locals.get("self")))
            yield from (frame.f_code.co_name, *(base.__name__ for base in owner.__mro__))


def _attempt(call, arguments):
    """Return the results, or the error if it is a clear one."""
    try:
        return _on_host(call(*arguments))
    except REFUSALS as error:
        refusal = error
    # A call may go by the name of its family, as slice_assign does by "slice".
    named = str(refusal).partition(": ")[0].rpartition(".")[2] or "nothing"
    is_clear = any(name.startswith(named) for name in _calls_in(refusal))
    assert is_clear, f"the error does not name the call: {refusal!r}"
    return refusal


def _ask_peer(case):
    def widened(array):
        return np.array(array, np.result_type(array, float) if case.widens else None)

    try:
        return case.peer and _on_host(case.peer(*_map_arrays(widened, case.arguments)))
    except (*REFUSALS, ZeroDivisionError):
        return None


def _compare(found, expected, error, *, same_dtype):
    """Return whether the error left anything to compare."""
    assert found.shape == expected.shape, f"shape {found.shape}, not {expected.shape}"
    assert not same_dtype or found.dtype.name == expected.dtype.name, (found.dtype, expected.dtype)
    is_exact = not np.any(error)
    agrees = (found == expected) | ((found != found) & (expected != expected))
    ours, theirs = (array.astype(np.result_type(array, float)) for array in (found, expected))
    if found.dtype.kind in "iu":
        theirs = theirs.clip(np.iinfo(found.dtype).min, np.iinfo(found.dtype).max)
    if found.dtype.kind == "b":
        theirs = theirs.clip(0, 1)
    if found.dtype.kind in "fc":
        limits = np.finfo(found.dtype)
        agrees |= found == expected.astype(found.dtype)
        last_place = float(limits.eps) * np.abs(theirs) + float(limits.smallest_subnormal)
        # The order of a sum decides whether an infinite term leaves it infinite or NaN.
        is_lost = ~np.isfinite(found) & ~(np.abs(theirs) + error + last_place < limits.max)
        agrees |= is_lost & (not is_exact)
    else:
        last_place = 1
    tolerance = 0 if is_exact else error + np.where(np.isfinite(last_place), last_place, 0)
    agrees |= np.isinf(tolerance) | (not is_exact) & (np.abs(ours - theirs) <= tolerance)
    assert agrees.all(), (
        f"{found[~agrees][:4]} differ from {expected[~agrees][:4]} by over "
        f"{np.broadcast_to(tolerance, found.shape)[~agrees][:4]} "
        f"at {np.argwhere(~agrees)[:4].tolist()} of {found.shape}"
    )
    return bool(np.any(np.isfinite(theirs) & (np.abs(theirs) >= 4 * tolerance)))


def _assert_agree(found, expected, error, *, same_dtype=True):
    if isinstance(found, Exception) or isinstance(expected, Exception):
        assert isinstance(expected, Exception), f"refused: {found!r}"
        assert isinstance(found, Exception), f"only the reference refused: {expected!r}"
        return False
    errors = error if isinstance(error, list) else [error] * len(found)
    results = zip(found, expected, errors, strict=True)
    return sum(_compare(*each, same_dtype=same_dtype) for each in results) > 0


def _is_hole_on_host(outcome):
    """A GPU's filter shows NaN near a hole instead, which test_extreme_values.py checks."""
    return isinstance(outcome, ValueError) and "fill it in first" in str(outcome)


def check(make, seed, xp, each_kernel):
    """Check one case, and return what it was compared with."""
    draw = Draw(make.__name__, seed)
    case = make(draw)
    with kw.strategy("reference"):
        reference = _attempt(case.call, clean(case.arguments))
    truth = _ask_peer(case)
    judges = set()
    if truth and _assert_agree(reference, truth, case.error, same_dtype=not case.widens):
        judges.add("peer")

    @each_kernel
    def _():
        found = _attempt(case.call, _map_arrays(partial(_messy, draw.rng, xp), case.arguments))
        if xp.on_gpu and _is_hole_on_host(reference) and not isinstance(found, Exception):
            return
        if _assert_agree(found, reference, case.error):
            judges.add("reference")

    return judges


def holds(make):
    """Turn a function from a `Draw` to a `Case` into a test of many cases."""

    def test(xp, each_kernel, capfd):
        compared, faults, count = Counter(), [], CASES * MULTIPLE
        # A hang in compiled code can only be ended with the process, and its trace must be seen.
        with capfd.disabled(), warnings.catch_warnings(action="ignore"):
            for seed in range(count):
                faulthandler.dump_traceback_later(SECONDS_TO_HANG, exit=True, file=2)
                try:
                    compared.update(check(make, seed, xp, each_kernel))
                except Exception as error:
                    faults.append(f"case {seed}: {''.join(traceback.format_exception_only(error))}")
                finally:
                    faulthandler.cancel_dump_traceback_later()
        assert not faults, "".join(faults)
        assert compared["reference"] > count / 2, compared
        assert compared["peer"] > count / 5, compared

    test.make_case = make
    return test
