"""Every public name is called by some property test."""

import contextlib
import importlib
import inspect
import sys
import warnings
from itertools import product
from pathlib import Path

from properties import CASES, REFUSALS, Draw, clean
from public_names import public_functions

HERE = Path(__file__).parent


def code_of(item):
    if inspect.isfunction(item) and "function" in item.__code__.co_freevars:
        item = item.__wrapped__
    return getattr(item, "__code__", item)


def called_by(case):
    """The code that a case enters from outside knotwork, and the classes that it belongs to."""
    called = set()

    def record(frame, event, _):
        if event == "call" and not frame.f_back.f_globals["__name__"].startswith("knotwork"):
            called.update([frame.f_code, type(frame.f_locals.get("self"))])
            called.add(getattr(frame.f_locals.get("function"), "__code__", None))  # a wrapper's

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
    missed = {name: code_of(item) for name, item in public_functions()}
    with warnings.catch_warnings(action="ignore"):
        for seed, make in product(range(CASES), makers):
            called = called_by(make(Draw(make.__name__, seed)))
            missed = {name: item for name, item in missed.items() if item not in called}
            if not missed:
                break
    assert list(missed) == []
