"""Every public name is called by some property test."""

import contextlib
import enum
import importlib
import inspect
import runpy
import sys
import warnings
from itertools import product
from pathlib import Path

from properties import CASES, REFUSALS, Draw, clean

HERE = Path(__file__).parent
REFERENCE = HERE.parents[1] / "scripts" / "python_reference.py"
# As in SciPy, these only raise.
REFUSED = {
    ("knotwork.scipy.interpolate.Akima1DInterpolator", method)
    for method in ("extend", "from_bernstein_basis", "from_spline")
}


def public_functions():
    """Yield each name with its class or its function. A stand-in's methods count too."""
    for module in map(importlib.import_module, runpy.run_path(REFERENCE)["MODULES"]):
        for name in module.__all__:
            item, name = getattr(module, name), f"{module.__name__}.{name}"
            if inspect.isfunction(item):
                yield name, inspect.unwrap(item)
            elif inspect.isclass(item) and not isinstance(item, enum.EnumType):
                yield name, item
                for member, method in inspect.getmembers(item):
                    method = getattr(method, "fget", getattr(method, "__func__", method))
                    is_public = member == "__call__" or not member.startswith("_")
                    if is_public and inspect.isfunction(method) and (name, member) not in REFUSED:
                        yield f"{name}.{member}", method


def called_by(case):
    """The code that a case enters from outside knotwork, and the classes that it belongs to."""
    called = set()

    def record(frame, event, _):
        if event == "call" and not frame.f_back.f_globals["__name__"].startswith("knotwork"):
            called.update([frame.f_code, type(frame.f_locals.get("self"))])

    sys.setprofile(record)
    try:
        with contextlib.suppress(*REFUSALS):
            case.call(*clean(case.arguments))
    finally:
        sys.setprofile(None)
    return called


def test_every_public_name_has_a_property():
    modules = [importlib.import_module(path.stem) for path in HERE.glob("test_properties_*.py")]
    makers = [t.make_case for m in modules for t in vars(m).values() if hasattr(t, "make_case")]
    missed = {name: getattr(item, "__code__", item) for name, item in public_functions()}
    with warnings.catch_warnings(action="ignore"):
        for seed, make in product(range(CASES), makers):
            called = called_by(make(Draw(make.__name__, seed)))
            missed = {name: item for name, item in missed.items() if item not in called}
            if not missed:
                break
    assert list(missed) == []
