"""Every public name is called by some property test."""

import contextlib
import enum
import importlib
import inspect
import runpy
import sys
import warnings
from pathlib import Path

from properties import CASES, REFUSALS, Draw, clean

HERE = Path(__file__).parent
REFERENCE = HERE.parents[1] / "scripts" / "python_reference.py"


def public_names():
    """Yield each name with its class or its code. A stand-in's methods count too."""
    for module in map(importlib.import_module, runpy.run_path(REFERENCE)["MODULES"]):
        for name in module.__all__:
            item, name = getattr(module, name), f"{module.__name__}.{name}"
            if inspect.isfunction(item):
                yield name, inspect.unwrap(item).__code__
            elif inspect.isclass(item) and not isinstance(item, enum.EnumType):
                yield name, item
                for member, method in inspect.getmembers(item):
                    method = getattr(method, "fget", getattr(method, "__func__", method))
                    is_public = member == "__call__" or not member.startswith("_")
                    if is_public and inspect.isfunction(method):
                        yield f"{name}.{member}", method.__code__


def called_by_properties():
    """The code that the cases enter from outside knotwork, and the classes that it belongs to."""
    called = set()

    def record(frame, event, _):
        if event == "call" and not frame.f_back.f_globals["__name__"].startswith("knotwork"):
            called.update([frame.f_code, type(frame.f_locals.get("self"))])

    modules = [importlib.import_module(path.stem) for path in HERE.glob("test_properties_*.py")]
    makers = [t.make_case for m in modules for t in vars(m).values() if hasattr(t, "make_case")]
    for case in [make(Draw(make.__name__, seed)) for make in makers for seed in range(CASES)]:
        sys.setprofile(record)
        try:
            with contextlib.suppress(*REFUSALS):
                case.call(*clean(case.arguments))
        finally:
            sys.setprofile(None)
    return called


def test_every_public_name_has_a_property():
    with warnings.catch_warnings(action="ignore"):
        called = called_by_properties()
    missed = {name for name, item in public_names() if item not in called}
    refusals = "extend", "from_bernstein_basis", "from_spline"  # as in SciPy, these always raise
    assert missed == {f"knotwork.scipy.interpolate.Akima1DInterpolator.{n}" for n in refusals}
