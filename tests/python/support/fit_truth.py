"""A penalised least-squares spline, from SciPy's B-splines and a direct solve."""

from functools import reduce

import numpy as np
from scipy import sparse
from scipy.interpolate import BSpline
from scipy.sparse.linalg import splu
from truth import nodes_of

import knotwork as kw


def even(*counts):
    return [kw.Uniform(0, 1, count) for count in counts]


class Basis:
    def __init__(self, axis, degree, period):
        self.edges, self.degree, self.period = np.sort(nodes_of(axis)), degree, period
        if period:
            turn = self.edges[self.edges < self.edges[0] + period * (1 - 1e-9)]
            self.edges = np.r_[turn, turn[0] + period]
            knots = (turn + period * np.arange(-degree, degree + 2)[:, None]).ravel()
            columns = np.eye(len(turn))[np.arange(len(knots) - degree - 1) % len(turn)]
        else:
            knots = np.pad(self.edges, degree, "edge")
            columns = np.eye(len(knots) - degree - 1)
        self.splines = BSpline(knots, columns, degree)

    def at(self, x, order=0):
        x = self.edges[0] + (x - self.edges[0]) % self.period if self.period else x
        return sparse.csr_array(self.splines(x, order))

    def integrals(self, order):
        x, w = np.polynomial.legendre.leggauss(4)
        widths = np.diff(self.edges)[:, None]
        rows = self.at((self.edges[:-1, None] + widths * (x + 1) / 2).ravel(), order)
        return rows.T @ sparse.diags_array((widths * w / 2).ravel()) @ rows


def _by_rows(a, b):
    left = sparse.kron(a, np.ones((1, b.shape[1])), "csr")
    return left * sparse.kron(np.ones((1, a.shape[1])), b, "csr")


class Truth:
    def __init__(self, grid, points, weights=1, method=3, period=None):
        each = zip(grid, *(np.broadcast_to(x, len(grid)) for x in (method, period)), strict=True)
        self.bases = [Basis(*own) for own in each]
        self.weights = np.broadcast_to(weights, len(points))
        self.rows = self.design(points)
        self.gram = self.rows.T @ sparse.diags_array(self.weights, dtype=float) @ self.rows

    def design(self, points):
        columns = np.reshape(points, (len(points), -1)).T
        return reduce(_by_rows, (basis.at(x) for basis, x in zip(self.bases, columns, strict=True)))

    def factors(self, smooth):
        matrix = self.gram
        for own, amount in zip(self.bases, np.broadcast_to(smooth, len(self.bases)), strict=True):
            parts = (
                basis.integrals((basis is own) * (basis.degree + 1) // 2) for basis in self.bases
            )
            matrix = matrix + amount * reduce(sparse.kron, parts)
        return splu(sparse.csc_array(matrix), "MMD_AT_PLUS_A", 0)

    def at(self, points, values, smooth):
        sides = self.rows.T @ (self.weights * values.T).T
        return self.design(points) @ self.factors(smooth).solve(sides)

    def cross_validation(self, values, smooth):
        factors = self.factors(smooth)
        residuals = values - self.rows @ factors.solve(self.rows.T @ (self.weights * values))
        freedom = np.trace(factors.solve(self.gram.toarray()))
        return self.weights @ residuals**2 / (1 - freedom / len(values)) ** 2
