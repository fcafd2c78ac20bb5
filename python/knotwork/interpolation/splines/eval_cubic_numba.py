"""The older spelling of `eval_cubic`, with one function for each number of axes from 1 to 4.

They take a uniform grid as its bounds and counts, write to ``out``, and work in ``@njit`` code.
"""

from knotwork._arrays import Array
from knotwork.interpolation._functions import eval_cubic

__all__ = [
    "vec_eval_cubic_spline_1",
    "vec_eval_cubic_spline_2",
    "vec_eval_cubic_spline_3",
    "vec_eval_cubic_spline_4",
]


def vec_eval_cubic_spline_1(
    a: Array, b: Array, orders: Array, coefs: Array, points: Array, out: Array
) -> None:
    """Write the values of a cubic spline on 1 axis to ``out``: an older spelling of `eval_cubic`.

    Parameters
    ----------
    a, b, orders
        Sequences of length 1: each axis's lower bound, upper bound and number of nodes.
    coefs
        The coefficients from `filter_cubic`, of shape (orders[0] + 2,).
    points
        Of shape (N, 1). Beyond the grid, the tangent is continued.
    out
        A floating array of shape (N,).

    Raises
    ------
    ValueError
        If ``coefs``, ``points`` or ``out`` has the wrong shape.
    TypeError
        If ``out`` is not a floating array.

    Examples
    --------
    >>> import numpy as np
    >>> from knotwork.interpolation import filter_cubic, vec_eval_cubic_spline_1
    >>> coefs = filter_cubic(((0, 1, 2),), [0, 1])  # x
    >>> vec_eval_cubic_spline_1([0], [1], [2], coefs, [[0.25]], out := np.empty(1))
    >>> out.round(9).tolist()
    [0.25]
    """
    eval_cubic(((a[0], b[0], int(orders[0])),), coefs, points, out)


def vec_eval_cubic_spline_2(
    a: Array, b: Array, orders: Array, coefs: Array, points: Array, out: Array
) -> None:
    """Write the values of a cubic spline on 2 axes to ``out``: an older spelling of `eval_cubic`.

    Parameters
    ----------
    a, b, orders
        Sequences of length 2: each axis's lower bound, upper bound and number of nodes.
    coefs
        The coefficients from `filter_cubic`, of shape (orders[0] + 2, orders[1] + 2).
    points
        Of shape (N, 2). Beyond the grid, the tangent is continued.
    out
        A floating array of shape (N,).

    Raises
    ------
    ValueError
        If ``coefs``, ``points`` or ``out`` has the wrong shape.
    TypeError
        If ``out`` is not a floating array.

    Examples
    --------
    >>> import numpy as np
    >>> from knotwork.interpolation import filter_cubic, vec_eval_cubic_spline_2
    >>> coefs = filter_cubic(((0, 1, 2),) * 2, np.indices((2, 2)).sum(0))  # x + y
    >>> vec_eval_cubic_spline_2([0] * 2, [1] * 2, [2] * 2, coefs, [[0.25] * 2], out := np.empty(1))
    >>> out.round(9).tolist()
    [0.5]
    """
    eval_cubic(((a[0], b[0], int(orders[0])), (a[1], b[1], int(orders[1]))), coefs, points, out)


def vec_eval_cubic_spline_3(
    a: Array, b: Array, orders: Array, coefs: Array, points: Array, out: Array
) -> None:
    """Write the values of a cubic spline on 3 axes to ``out``: an older spelling of `eval_cubic`.

    Parameters
    ----------
    a, b, orders
        Sequences of length 3: each axis's lower bound, upper bound and number of nodes.
    coefs
        The coefficients from `filter_cubic`, of shape (orders[0] + 2, ..., orders[2] + 2).
    points
        Of shape (N, 3). Beyond the grid, the tangent is continued.
    out
        A floating array of shape (N,).

    Raises
    ------
    ValueError
        If ``coefs``, ``points`` or ``out`` has the wrong shape.
    TypeError
        If ``out`` is not a floating array.

    Examples
    --------
    >>> import numpy as np
    >>> from knotwork.interpolation import filter_cubic, vec_eval_cubic_spline_3
    >>> coefs = filter_cubic(((0, 1, 2),) * 3, np.indices((2, 2, 2)).sum(0))  # x + y + z
    >>> vec_eval_cubic_spline_3([0] * 3, [1] * 3, [2] * 3, coefs, [[0.25] * 3], out := np.empty(1))
    >>> out.round(9).tolist()
    [0.75]
    """
    grid = (a[0], b[0], int(orders[0])), (a[1], b[1], int(orders[1])), (a[2], b[2], int(orders[2]))
    eval_cubic(grid, coefs, points, out)


def vec_eval_cubic_spline_4(
    a: Array, b: Array, orders: Array, coefs: Array, points: Array, out: Array
) -> None:
    """Write the values of a cubic spline on 4 axes to ``out``: an older spelling of `eval_cubic`.

    Parameters
    ----------
    a, b, orders
        Sequences of length 4: each axis's lower bound, upper bound and number of nodes.
    coefs
        The coefficients from `filter_cubic`, of shape (orders[0] + 2, ..., orders[3] + 2).
    points
        Of shape (N, 4). Beyond the grid, the tangent is continued.
    out
        A floating array of shape (N,).

    Raises
    ------
    ValueError
        If ``coefs``, ``points`` or ``out`` has the wrong shape.
    TypeError
        If ``out`` is not a floating array.

    Examples
    --------
    >>> import numpy as np
    >>> from knotwork.interpolation import filter_cubic, vec_eval_cubic_spline_4
    >>> coefs = filter_cubic(((0, 1, 2),) * 4, np.indices((2, 2, 2, 2)).sum(0))  # x + y + z + w
    >>> vec_eval_cubic_spline_4([0] * 4, [1] * 4, [2] * 4, coefs, [[0.25] * 4], out := np.empty(1))
    >>> out.round(9).tolist()
    [1.0]
    """
    first = (a[0], b[0], int(orders[0])), (a[1], b[1], int(orders[1])), (a[2], b[2], int(orders[2]))
    eval_cubic((*first, (a[3], b[3], int(orders[3]))), coefs, points, out)
