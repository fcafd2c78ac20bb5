"""The functions as ``@njit`` code calls them. Each overload gets Numba types, and returns code."""

from functools import cache, partial
from typing import Any

import numpy as np
from numba import TypingError, literally, types
from numba.cpython.unsafe.tuple import tuple_setitem
from numba.extending import overload, register_jitable

from knotwork.interpolation import _functions, _intrinsics
from knotwork.interpolation._arguments import check_degree, extrap_options, outside_of, slopes_of
from knotwork.interpolation._intrinsics import is_batch
from knotwork.interpolation.splines import eval_cubic_numba

_LINEAR, _NEAREST = extrap_options.LINEAR.value, extrap_options.NEAREST.value
_REAL = types.Boolean, types.Integer, types.Float
_MOST_AXES = 12

# Inlining lets LLVM hoist the grid's checks and the reference counting out of the caller's loop.
# A caller's fastmath would optimise the tests for NaN away.
_INLINED = {"forceinline": True, "fastmath": False}
_overload = partial(overload, jit_options=_INLINED, strict=False)
_jitable = register_jitable(**_INLINED)


def _is_none(given: Any) -> bool:
    return given is None or isinstance(given, types.NoneType | types.Omitted)


def _is_real(array: Any, *ranks: int) -> bool:
    return isinstance(array, types.Array) and isinstance(array.dtype, _REAL) and array.ndim in ranks


def _is_numbers(items: Any, count: int) -> bool:
    is_tuple = isinstance(items, types.BaseTuple) and len(items) == count
    return is_tuple and all(isinstance(item, _REAL) for item in items)


def _rank_of(call: str, grid: Any, table: Any, degree: int) -> int:
    if not (isinstance(grid, types.BaseTuple) and 1 <= len(grid) <= _MOST_AXES):
        raise TypingError(f"{call}: the grid must be a tuple of 1 to 12 axes, but is {grid}")
    for axis in grid:
        is_uniform = _is_numbers(axis, 3) and isinstance(axis[2], types.Integer)
        if not (is_uniform or (degree == 1 and _is_real(axis, 1))):
            arrays = " or a real 1-d array" * (degree == 1)
            raise TypingError(f"{call}: an axis must be (low, high, count){arrays}, but is {axis}")
    if not _is_real(table, (rank := len(grid)), rank + 1):
        raise TypingError(
            f"{call}: the table must be real, {rank}-d or {rank + 1}-d, but is {table}"
        )
    return rank


def _check_out(call: str, out: Any, rank: int) -> None:
    if not (_is_real(out, rank) and isinstance(out.dtype, types.Float) and out.mutable):
        raise TypingError(f"{call}: out must be a writable {rank}-d floating array, but is {out}")


def _constant(given: Any) -> Any:
    """Return None for a value that is not known until the code runs."""
    if isinstance(given, types.Literal):
        return given.literal_value
    return getattr(given, "value", None) if isinstance(given, types.Type) else given


@cache
def _evaluator(
    call: str, degree: int, slopes: tuple[int, ...] | None, grid: Any, C: Any, points: Any, out: Any
) -> Any:
    """Make ``f(grid, C, points, outside, out)`` for arguments of these types."""
    rank = _rank_of(call, grid, C, degree)
    if not (_is_real(points, 1, 2) or _is_numbers(points, rank)):
        raise TypingError(
            f"{call}: points must be a tuple of {rank} numbers, or a real 1-d or 2-d array, "
            f"but are {points}"
        )
    if _is_none(out) and C.ndim == rank and not is_batch(points):
        at_point = _intrinsics.numbers_at_point(call, degree, slopes)
        return _jitable(lambda grid, C, points, outside, out: at_point((grid, C, points, outside)))

    write = _intrinsics.writer(call, degree, slopes)
    terms = () if slopes is None else (len(slopes),)
    if is_batch(points):
        shape_of = _jitable(lambda C, points: points.shape[:1] + C.shape[rank:] + terms)
        widened = _jitable(lambda points: np.asarray(points, np.float64))
    else:
        shape_of = _jitable(lambda C, points: C.shape[rank:] + terms)
        widened = _jitable(lambda points: points)

    def allocating(grid: Any, C: Any, points: Any, outside: int, out: None) -> Any:
        result = np.empty(shape_of(C, points))
        write((grid, C, widened(points), outside, result))
        return result

    if _is_none(out):
        return _jitable(allocating)
    _check_out(call, out, is_batch(points) + C.ndim - rank + len(terms))
    is_narrow = out.dtype != types.float64

    def in_place(grid: Any, C: Any, points: Any, outside: int, out: Any) -> None:
        if is_narrow:
            result = np.empty(out.shape)
            write((grid, C, widened(points), outside, result))
            # Numba takes seconds to compile an assignment of a whole array.
            for index in np.ndindex(out.shape):
                out[index] = result[index]
        else:
            write((grid, C, widened(points), outside, out))

    return _jitable(in_place)


def _overload_evaluation(function: Any, degree: int) -> None:
    call = function.__name__
    option_type = types.EnumMember(extrap_options, types.int64)

    def choose(grid: Any, C: Any, points: Any, out: Any = None, option: Any = None) -> Any:
        takes_place = out == option_type and _is_none(option)
        run = _evaluator(call, degree, None, grid, C, points, None if takes_place else out)
        if takes_place:
            return lambda grid, C, points, out=None, option=None: run(
                grid, C, points, out.value, None
            )
        if _is_none(option):
            return lambda grid, C, points, out=None, option=None: run(grid, C, points, _LINEAR, out)
        if option != option_type:
            raise TypingError(f"{call}: the option must be one of extrap_options, but is {option}")
        return lambda grid, C, points, out=None, option=None: run(
            grid, C, points, option.value, out
        )

    _overload(function)(choose)


def _eval_spline(
    grid: Any,
    C: Any,
    points: Any,
    out: Any = None,
    k: Any = 1,
    diff: Any = "None",
    extrap_mode: Any = "linear",
) -> Any:
    constants = [_constant(option) for option in (k, diff, extrap_mode)]
    # `literally` makes Numba compile the caller again, with that argument as a constant.
    if constants[0] is None:
        return lambda grid, C, points, out=None, k=1, diff="None", extrap_mode="linear": literally(
            k
        )
    if constants[1] is None:
        return lambda grid, C, points, out=None, k=1, diff="None", extrap_mode="linear": literally(
            diff
        )
    if constants[2] is None:
        return lambda grid, C, points, out=None, k=1, diff="None", extrap_mode="linear": literally(
            extrap_mode
        )
    degree, spelling, mode = constants
    check_degree("eval_spline", degree)
    slopes, outside = (
        slopes_of(spelling, _rank_of("eval_spline", grid, C, degree)),
        outside_of(mode),
    )
    run = _evaluator("eval_spline", degree, slopes, grid, C, points, out)
    return lambda grid, C, points, out=None, k=1, diff="None", extrap_mode="linear": run(
        grid, C, points, outside, out
    )


def _mlinterp(grid: Any, c: Any, u: Any) -> Any:
    run = _evaluator("mlinterp", 1, None, grid, c, u, None)
    return lambda grid, c, u: run(grid, c, u, _LINEAR, None)


def _interp(*args: Any) -> Any:
    tables = (i for i, array in enumerate(args) if getattr(array, "ndim", 0) > 1)
    rank = 1 if len(args) == 3 else next(tables, 0)
    after = rank + 1
    if rank == 0 or len(query := args[after:]) not in (1, rank):
        raise TypingError(f"interp: the arguments must be d axes, values and a query, not {args}")
    evaluator = partial(_evaluator, "interp", 1, None, types.Tuple(args[:rank]), args[rank])

    if all(isinstance(item, _REAL) for item in query):
        run = evaluator(types.Tuple(query), None)
        return lambda *args: run(args[:rank], args[rank], args[after:], _NEAREST, None)
    if not (len(query) == rank and all(_is_real(item, 1) for item in query)):
        run = evaluator(query[0] if len(query) == 1 else types.Tuple(query), None)
        return lambda *args: run(args[:rank], args[rank], args[after], _NEAREST, None)

    run = evaluator(types.float64[:, :], None)
    if rank == 1:
        return lambda *args: run(args[:1], args[1], args[2][:, None], _NEAREST, None)
    if rank > 2:
        raise TypingError(
            f"interp: in compiled code, at most 2 arrays combine, but there are {rank}"
        )

    def crossed(*args: Any) -> Any:
        points = np.empty((len(args[3]), len(args[4]), 2))
        for i, j in np.ndindex(points.shape[:2]):  # a loop compiles faster than a broadcast
            points[i, j, 0], points[i, j, 1] = args[3][i], args[4][j]
        values = run(args[:2], args[2], points.reshape(-1, 2), _NEAREST, None)
        return values.reshape(points.shape[:2] + values.shape[1:])

    return crossed


def _is_finite(values: Any) -> bool:
    """A no-data value such as the least float64 counts as infinite, since its fit would be."""
    holes = 0
    for value in values.flat:
        holes += not abs(float(value)) < 2.0**1020
    return holes == 0


def _fit(call: str, grid: Any, V: Any, C: Any) -> Any:
    """Make ``f(grid, V, C)`` for arguments of these types."""
    rank, fit = _rank_of(call, grid, V, 3), _intrinsics.fitter(call)

    def allocating(grid: Any, V: Any, C: None) -> Any:
        shape = V.shape
        for axis in range(rank):
            shape = tuple_setitem(shape, axis, shape[axis] + 2)
        result = np.empty(shape)
        fit((grid, V, _is_finite(V), result))
        return result

    def in_place(grid: Any, V: Any, C: Any) -> None:
        fit((grid, V, _is_finite(V), C))

    if not _is_none(C):
        _check_out(call, C, V.ndim)
    return _jitable(allocating if _is_none(C) else in_place)


def _filter_cubic(grid: Any, V: Any, C: Any = None) -> Any:
    run = _fit("filter_cubic", grid, V, C)
    return lambda grid, V, C=None: run(grid, V, C)


def _prefilter(grid: Any, V: Any, out: Any = None, k: Any = 3) -> Any:
    if (degree := _constant(k)) is None:
        return lambda grid, V, out=None, k=3: literally(k)
    check_degree("prefilter", degree)
    if degree == 1:
        return lambda grid, V, out=None, k=3: V
    run = _fit("prefilter", grid, V, out)
    return lambda grid, V, out=None, k=3: run(grid, V, out)


_jitable(_is_finite)
_overload_evaluation(_functions.eval_linear, 1)
_overload_evaluation(_functions.eval_cubic, 3)
_overload(_functions.eval_spline, prefer_literal=True)(_eval_spline)
_overload(_functions.mlinterp)(_mlinterp)
_overload(_functions.interp)(_interp)
_overload(_functions.filter_cubic)(_filter_cubic)
_overload(_functions.prefilter, prefer_literal=True)(_prefilter)
for _rank in range(1, 5):
    register_jitable(getattr(eval_cubic_numba, f"vec_eval_cubic_spline_{_rank}"))
