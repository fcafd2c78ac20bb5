"""Slices and routines past 2^31 elements, where any 32-bit offset would go wrong."""

import os

import numpy as np
import pytest

from knotwork import numpy as knp
from knotwork import slicing

ROWS, COLUMNS = 2**15 + 3, 2**16 + 1


@pytest.fixture
def x(xp):
    """Zeros, which the host maps lazily, with a few marks. The last is past 2^31."""
    if os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") < 12 << 30:
        pytest.skip("needs 12 GiB of memory")
    x = xp.module.zeros((ROWS, COLUMNS), "uint8")
    x[1, 2], x[ROWS // 2, 7], x[-2, -3] = 1, 2, 3
    return x


def marks(xp, array):
    """The nonzero elements, found by the array's own library."""
    rows = xp.numpy(xp.module.flatnonzero(array.max(axis=1))).tolist()
    columns = {row: np.flatnonzero(xp.numpy(array[row])).tolist() for row in rows}
    return {(row, c): int(array[row, c]) for row in rows for c in columns[row]}


@pytest.mark.parametrize("step", [1, -1])
def test_slices_and_their_transposes(xp, x, step):
    bounds = [None, 1 if step > 0 else -2], [None, None], [step, step]
    y = slicing.slice(x, *bounds)
    forward = {(1, 1): 1, (ROWS // 2, 6): 2, (ROWS - 2, COLUMNS - 4): 3}
    backward = {(ROWS - 2, COLUMNS - 4): 1, (ROWS // 2, COLUMNS - 9): 2, (1, 1): 3}
    assert marks(xp, y) == (forward if step > 0 else backward)
    assert marks(xp, slicing.slice_backward(y, x.shape, *bounds)) == marks(xp, x)


def test_a_transpose(xp, x):
    y = slicing.slice(x.T, [], [])
    assert marks(xp, y) == {(column, row): mark for (row, column), mark in marks(xp, x).items()}


def test_assignment_and_accumulation_far_apart(xp, x):
    slicing.slice_assign(x, 5, [1, 2], [None, 3], [ROWS - 3, 1])
    corners = [-2, -3], [None, None], [3 - ROWS, 5 - COLUMNS]
    slicing.slice_backward([[10, 20], [30, 40]], x.shape, *corners, out=x, accumulate=True)
    assert xp.numpy(slicing.slice(x, *corners)).tolist() == [[13, 25], [30, 45]]
    assert len(marks(xp, x)) == 5


def test_reductions(xp, x):
    assert int(knp.sum(x)) == 6
    assert int(knp.argmax(x)) == x.size - COLUMNS - 3
    assert xp.numpy(knp.max(x, 0))[[2, 7, -3, -1]].tolist() == [1, 2, 3, 0]
    assert knp.trim_zeros(x.reshape(-1)).size == x.size - 2 * COLUMNS - 4


def test_elementwise_routines(xp, x):
    expected = {place: 2 * value for place, value in marks(xp, x).items()}
    assert marks(xp, knp.polyval(xp(np.uint8([2, 0])), x)) == expected
    assert marks(xp, knp.piecewise(x, [x.view(bool)], [lambda v: 2 * v])) == expected
