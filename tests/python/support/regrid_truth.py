"""Conservative regridding from its definition, with dense matrices."""

import numpy as np


def bounds_of(cells):
    cells = np.asarray(cells, float)
    return np.sort(cells if cells.ndim == 2 else np.stack([cells[:-1], cells[1:]], 1))


def overlaps(source, target, period=None, is_latitude=False):
    """Return the size that each pair of cells shares, and that of each source cell."""
    measure = (lambda x: np.sin(np.radians(x))) if is_latitude else (lambda x: x)
    source, target = bounds_of(source), bounds_of(target)
    shared = 0
    for shift in period * np.arange(-8, 9) if period else [0]:
        low = np.maximum(source[:, 0] + shift, target[:, :1])
        high = np.minimum(source[:, 1] + shift, target[:, 1:])
        shared = shared + np.where(high - low > 1e-11, measure(high) - measure(low), 0)
    return shared, measure(source[:, 1]) - measure(source[:, 0])


def regrid(source, target, values, period=None, latitude=None, total=False, skipna=False, axis=0):
    values = np.asarray(values).astype(np.result_type(values, float))
    periods = period if isinstance(period, list) else [period] * len(source)
    pairs = [overlaps(source[a], target[a], periods[a], a == latitude) for a in range(len(source))]

    def summed(x, by_share=False):
        for a, (shared, sizes) in enumerate(pairs, axis % values.ndim):
            x = np.moveaxis(np.tensordot(shared / sizes if by_share else shared, x, (1, a)), 0, a)
        return x

    is_hole = np.isnan(values)
    covered, valid = summed(np.ones(values.shape)), summed(~is_hole)
    with np.errstate(all="ignore"):
        sums = summed(np.where(is_hole, 0, values), total)
        least = 0 if skipna is True else skipna
        is_lost = (valid == 0) | (valid < least * covered) if skipna else summed(is_hole) > 0
        return np.where(is_lost & (covered > 0), np.nan, sums if total else sums / valid)
