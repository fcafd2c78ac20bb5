"""NumPy's argument conventions for ``piecewise``."""

from collections.abc import Sequence
from math import prod
from typing import Any

import numpy as np

from knotwork import _core
from knotwork._arrays import Array, dtypes, is_masked, kind_of, shape_of, unpacked


def piecewise(x: Array, condlist: Array, funclist: Sequence[Any], *args: Any, **kw: Any) -> Array:
    """Give each element the piece of the last condition that holds for it.

    It stands in for ``numpy.piecewise``.

    Parameters
    ----------
    x : array
        The argument of the function. Masked elements give NaN where NumPy's result is masked.
    condlist : array of bool, or a sequence of them
        Each has the shape of ``x``, or of its leading axes.
    funclist : sequence
        A piece for each condition: a number, an array that broadcasts to ``x[condition]``, or a
        function, which is called with ``x[condition]`` unless that is empty. One further piece is
        for the elements that no condition selects, which otherwise are 0.
    *args, **kw
        Passed on to each function.

    Returns
    -------
    array
        With the library, shape and dtype of ``x``, in C order. So integers truncate the pieces.

    Raises
    ------
    ValueError
        If the number of pieces, or the shape of a condition or a piece, does not fit.
    TypeError
        If a piece is complex and ``x`` is real, or a tensor requires a gradient.

    Examples
    --------
    >>> import numpy as np
    >>> import knotwork.numpy as knp
    >>> x = np.array([-2, 0, 3])
    >>> knp.piecewise(x, [x < 0, x > 0], [-1, lambda v: 10 * v]).tolist()
    [-1, 0, 30]
    """
    x = dtypes.typed(unpacked(x, "piecewise", "x"))
    dtype = dtypes.held(x, "piecewise", "x")
    rank = len(shape_of(x))
    conditions, pieces = _conditions(condlist, rank), list(funclist)
    count = len(conditions)
    has_default = len(pieces) > count
    if len(pieces) not in (count, count + 1):
        raise ValueError(
            f"piecewise: {count} conditions take {count} or {count + 1} pieces, "
            f"but there are {len(pieces)}"
        )
    otherwise = 0
    if has_default and _is_number(pieces[-1]):
        otherwise = pieces.pop()
    elif has_default:
        covered = max((len(shape_of(condition)) for condition in conditions), default=rank)
        conditions.append(_core.piecewise(x, covered, conditions, [False] * count, True, "bool"))

    used, values = [], []
    if is_masked(x) and not has_default:  # in NumPy, unselected elements stay masked
        used, values = [np.ma.getmask(x)], [np.nan]
    for k, (condition, piece) in enumerate(zip(conditions, pieces, strict=True)):
        if callable(piece):
            selected = _core.extract(x, condition)
            if prod(selected.shape) == 0:
                continue
            piece = unpacked(piece(selected, *args, **kw), "piecewise", "a piece")
            if kind_of(piece) is not None and any(map(callable, pieces[k + 1 :])):
                # A later function may write to the same buffer.
                piece = _core.cast(piece, dtypes.held(piece, "piecewise", "a piece"), "piecewise")
        used.append(condition)
        values.append(dtypes.assignable(piece, dtype, "piecewise"))
    otherwise = dtypes.assignable(otherwise, dtype, "piecewise")
    return _core.piecewise(x, rank, used, values, otherwise, dtype)


def _is_number(item: Any) -> bool:
    return not callable(item) and kind_of(item) is None and not isinstance(item, Sequence)


def _conditions(condlist: Array, rank: int) -> list[Array]:
    """Tell a list of conditions from a lone one, as NumPy does."""
    if isinstance(condlist, Sequence):
        is_lone = rank > 0 and len(condlist) > 0 and _is_number(condlist[0])
    else:
        condlist = _without_mask(condlist)
        is_lone = len(shape_of(condlist)) <= (rank > 0)
    conditions = [condlist] if is_lone else [condlist[k] for k in range(len(condlist))]
    return [*map(_without_mask, conditions)]


def _without_mask(condition: Array) -> Array:
    """As in NumPy, a mask plays no part in a condition."""
    condition = unpacked(condition, "piecewise", "a condition")
    return np.asarray(condition) if is_masked(condition) else condition
