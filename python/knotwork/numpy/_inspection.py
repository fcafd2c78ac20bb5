"""Routines that read only the metadata of arrays."""

import sys
from collections.abc import Mapping
from math import prod
from typing import Any

from knotwork._arrays import Array, kind_of, shape_of


def shape(a: Array) -> tuple[int, ...]:
    """Return the shape of an array, a nested list or a number."""
    return shape_of(a)


def who(vardict: Mapping[str, Any] | None = None) -> None:
    """Print the arrays in a dictionary, by default the caller's globals.

    A second name for an array is shown with the first, and adds nothing to the total.
    """
    if vardict is None:
        vardict = sys._getframe(1).f_globals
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
