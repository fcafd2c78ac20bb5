"""Routines that read only the metadata of arrays."""

import sys
from collections.abc import Mapping
from math import prod
from typing import Any

from knotwork._arrays import Array, kind_of, shape_of


def shape(a: Array) -> tuple[int, ...]:
    """Return the shape of an array, a nested list or a number.

    Parameters
    ----------
    a : array, nested list or number
        An array's elements are not read, so one on a GPU stays there.

    Returns
    -------
    tuple of int
        Empty for a number.

    Raises
    ------
    ValueError
        If nested lists differ in length.

    Examples
    --------
    >>> import knotwork.numpy as knp
    >>> knp.shape([[1, 2, 3], [4, 5, 6]]), knp.shape(7)
    ((2, 3), ())
    """
    return shape_of(a)


def who(vardict: Mapping[str, Any] | None = None) -> None:
    """Print the name, shape, size and dtype of each array in a dictionary, and their total size.

    A second name for an array is shown with the first, and adds nothing to the total. A view counts
    in full, which is why the total is an upper bound.

    Parameters
    ----------
    vardict : mapping, optional
        From names to objects, of which only arrays are listed. By default, the caller's globals.

    Raises
    ------
    TypeError
        If ``vardict`` is not a mapping.

    Examples
    --------
    >>> import numpy as np
    >>> import knotwork.numpy as knp
    >>> knp.who({"image": np.zeros((2, 3)), "title": "not an array"})
    Name     Shape    Bytes    Type
    ==================================
    image    2 x 3    48       float64
    <BLANKLINE>
    Upper bound on total bytes = 48
    """
    if vardict is None:
        vardict = sys._getframe(1).f_globals
    if not hasattr(vardict, "keys"):
        raise TypeError(f"who: vardict must be a mapping, but is a {type(vardict).__name__}")
    rows = [("Name", "Shape", "Bytes", "Type")]
    first_names: dict[int, str] = {}
    total = 0
    for name in sorted(vardict, key=str):
        array = vardict[name]
        if kind_of(array) is None or isinstance(array, type) or not hasattr(array, "dtype"):
            continue
        size = prod(array.shape) * getattr(array.dtype, "itemsize", 0)
        first = first_names.setdefault(id(array), name)
        total += size if first == name else 0
        label = f"{name}" if first == name else f"{name} ({first})"
        extents = " x ".join(map(str, array.shape))
        rows.append((label, extents, str(size), str(array.dtype).removeprefix("torch.")))

    if first_names:
        widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
        header, *lines = ("    ".join(map(str.ljust, row, widths)) for row in rows)
        print(header.rstrip(), "=" * len(header), *map(str.rstrip, lines), "", sep="\n")
    print(f"Upper bound on total bytes = {total}")
