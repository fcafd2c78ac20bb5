"""Answers from EconForge's interpolation.py."""

import ast

import numpy as np
import pytest


def filter_cubic(grid, values):
    """In `interpolation.splines`, a module takes this name once a cubic class has been used."""
    return pytest.importorskip("interpolation.splines.prefilter_cubic").filter_cubic(grid, values)


def eval_spline(grid, C, points, k, diff="None", extrap_mode="linear"):
    """Run the code that the original writes for these arguments. Compiling it takes seconds."""
    numba = pytest.importorskip("numba")
    write_code = pytest.importorskip("interpolation.splines.eval_splines").__eval_spline
    entries = ast.literal_eval(diff)
    out = np.zeros((len(points), *C.shape[len(grid) :], *([len(entries)] if entries else [])))
    arrays, options = (grid, C, points, out), (k, diff, extrap_mode)
    write_code(*map(numba.typeof, arrays), *map(numba.types.literal, options))(*arrays, *options)
    return out
