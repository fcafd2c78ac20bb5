"""The older spelling of `eval_cubic`: a grid from ``a`` to ``b`` with ``orders`` nodes."""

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
    """Write the values of a cubic on 1 axis to ``out``."""
    eval_cubic(((a[0], b[0], int(orders[0])),), coefs, points, out)


def vec_eval_cubic_spline_2(
    a: Array, b: Array, orders: Array, coefs: Array, points: Array, out: Array
) -> None:
    """Write the values of a cubic on 2 axes to ``out``."""
    eval_cubic(((a[0], b[0], int(orders[0])), (a[1], b[1], int(orders[1]))), coefs, points, out)


def vec_eval_cubic_spline_3(
    a: Array, b: Array, orders: Array, coefs: Array, points: Array, out: Array
) -> None:
    """Write the values of a cubic on 3 axes to ``out``."""
    grid = (a[0], b[0], int(orders[0])), (a[1], b[1], int(orders[1])), (a[2], b[2], int(orders[2]))
    eval_cubic(grid, coefs, points, out)


def vec_eval_cubic_spline_4(
    a: Array, b: Array, orders: Array, coefs: Array, points: Array, out: Array
) -> None:
    """Write the values of a cubic on 4 axes to ``out``."""
    first = (a[0], b[0], int(orders[0])), (a[1], b[1], int(orders[1])), (a[2], b[2], int(orders[2]))
    eval_cubic((*first, (a[3], b[3], int(orders[3]))), coefs, points, out)
