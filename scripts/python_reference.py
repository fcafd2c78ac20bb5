"""Writes docs/python_api.md from the signatures and docstrings of the installed package."""

import enum
import importlib
import inspect
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

PAGE = Path(__file__).parents[1] / "docs" / "python_api.md"
INTRODUCTION = """\
# Python reference

These are all the public names; `help()` says more about each. `scripts/python_reference.py` writes
this page.
"""
MODULES = {
    "knotwork": "[Splines](splines.md), [Real tables](tables.md), [Resizing](resize.md) and "
    "[Warps](warps.md)",
    "knotwork.scipy.interpolate": "[Compatibility](compatibility.md#scipyinterpolate)",
    "knotwork.scipy.ndimage": "[Warps](warps.md)",
    "knotwork.torch": "[Resizing](resize.md#pytorch) and [Warps](warps.md#grid_sample)",
    "knotwork.interpolation": "[Numba and interpolation.py](interpolation.md)",
    "knotwork.xarray": "[xarray](xarray.md)",
    "knotwork.slicing": "[Slices](slicing.md)",
    "knotwork.numpy": "[Array routines](routines.md)",
    "knotwork.numpy.polynomial": "[Array routines](routines.md#polynomials)",
}


def row(name: str, item: Any) -> str:
    if isinstance(item, enum.EnumType):
        name = ", ".join(f"{name}.{member}" for member in item.__members__)
    elif callable(item):
        given = inspect.signature(item).parameters.values()
        bare = [p.replace(annotation=p.empty) for p in given if p.name != "self"]
        name += re.sub(r"<class '(.*?)'>", r"\1", str(inspect.Signature(bare)))
    summary = inspect.getdoc(item).partition("\n\n")[0].replace("``", "`").replace("\n", " ")
    return f"| `{name}` | {summary} |"


def rows(module: Any) -> Iterator[str]:
    for name in module.__all__:
        if inspect.ismodule(item := getattr(module, name)):
            continue
        yield row(name, item)
        # The methods of a stand-in are its original's.
        owners = (
            item.__mro__[:-1] if module.__name__ == "knotwork" and inspect.isclass(item) else ()
        )
        for member in (member for owner in owners for member in vars(owner)):
            is_field = member in getattr(item, "__dataclass_fields__", ())
            if member == "__call__" or not (member.startswith("_") or is_field):
                yield row(f"{name}.{member}", getattr(item, member))


def text() -> str:
    sections = [INTRODUCTION]
    for name, pages in MODULES.items():
        table = "\n".join(["| Name | Summary |", "|---|---|", *rows(importlib.import_module(name))])
        sections.append(f"## {name}\n\nSee {pages}.\n\n{table}\n")
    return "\n".join(sections)


if __name__ == "__main__":
    PAGE.write_text(text(), "utf-8")
