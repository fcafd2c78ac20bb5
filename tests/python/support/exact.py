"""Interpolating splines in rational arithmetic, which has no rounding to blame."""

from bisect import bisect_right
from fractions import Fraction
from math import perm


def _solve(rows):
    """Gauss-Jordan elimination. The last column is the right side."""
    for k in range(len(rows)):
        pivot = rows.pop(next(i for i in range(k, len(rows)) if rows[i][k]))
        pivot = [entry / pivot[k] for entry in pivot]
        rows = [[a - row[k] * b for a, b in zip(row, pivot, strict=True)] for row in rows]
        rows.insert(k, pivot)
    return [row[-1] for row in rows]


def exact_spline(nodes, values, degree, ends="not-a-knot"):
    """Return the function of a float and an order, for an odd degree and ascending nodes."""
    nodes, half = [Fraction(float(x)) for x in nodes], degree // 2
    inner = nodes[1 + half : -1 - half] if ends == "not-a-knot" else nodes[1:-1]

    def truncated_powers(x, order):
        def power(start, exponent):
            return perm(exponent, order) * (x - start) ** max(exponent - order, 0)

        begun = bisect_right(inner, x)
        polynomial = [power(nodes[0], exponent) for exponent in range(degree + 1)]
        pieces = [power(knot, degree) if i < begun else 0 for i, knot in enumerate(inner)]
        return [*map(Fraction, polynomial + pieces)]

    zeros = {"not-a-knot": [], "flat": range(1, half + 1), "natural": range(half + 1, degree)}[ends]
    rows = [
        [*truncated_powers(x, 0), Fraction(float(y))] for x, y in zip(nodes, values, strict=True)
    ]
    rows += [[*truncated_powers(x, n), Fraction(0)] for x in (nodes[0], nodes[-1]) for n in zeros]
    weights = _solve(rows)

    def spline(x, order=0):
        powers = truncated_powers(Fraction(float(x)), order)
        return float(sum(w * p for w, p in zip(weights, powers, strict=True)))

    return spline
