"""Loads SciPy's test modules, from the installed package, against our stand-ins."""

import importlib.util
import warnings
from contextlib import ExitStack
from fnmatch import fnmatchcase
from unittest import mock

import pytest
import scipy.interpolate
import scipy.ndimage

from knotwork.scipy import interpolate, ndimage

# Private tables that the modules read from a class as they are imported, to list their cases.
LISTS_OF_CASES = {"RegularGridInterpolator": "_ALL_METHODS"}


def load_ndimage(name):
    """Return a fresh copy of a module, whose ``ndimage`` has our functions and no other warps."""
    spec = importlib.util.find_spec(f"scipy.ndimage.tests.{name}")
    module = importlib.util.module_from_spec(spec)
    _execute(spec, module)
    module.ndimage = ndimage
    return module


def _execute(spec, module):
    with (
        # This decorator picks array backends from a table of SciPy's own classes.
        mock.patch("scipy._lib._array_api.make_xp_test_case", return_value=lambda test: test),
        warnings.catch_warnings(action="ignore", category=pytest.PytestUnknownMarkWarning),
    ):
        spec.loader.exec_module(module)


def load(name):
    """Return a fresh copy of a module, in which every name that we provide is ours."""
    spec = importlib.util.find_spec(f"scipy.interpolate.tests.{name}")
    module = importlib.util.module_from_spec(spec)
    ours = {name: getattr(interpolate, name) for name in interpolate.__all__}
    ours["pchip"] = interpolate.PchipInterpolator  # SciPy's tests use this older name
    with ExitStack() as patches:
        for owner in LISTS_OF_CASES.keys() & ours.keys():
            table = LISTS_OF_CASES[owner]
            cases = getattr(getattr(scipy.interpolate, owner), table)
            patches.enter_context(mock.patch.object(ours[owner], table, cases, create=True))
        patches.enter_context(mock.patch.multiple(scipy.interpolate, **ours))
        for private in "_fitpack_py", "_fitpack2":  # from which some tests import
            holder = importlib.import_module(f"scipy.interpolate.{private}")
            shared = ours.keys() & vars(holder).keys()
            patches.enter_context(
                mock.patch.multiple(holder, **{name: ours[name] for name in shared})
            )
        _execute(spec, module)
    assert all(getattr(module, name, value) is value for name, value in ours.items())
    return module


def collect(suites, wordings, load=load):
    """Return the chosen classes and functions, under names that pytest collects.

    A function's name starts with its module's, since two modules may use the same one.
    """
    tests = {}
    for module_name, names in suites.items():
        module = load(module_name)
        module.assert_raises = raises = _rewording(wordings)
        module.pytest = _Pytest(raises)
        for name in names:
            is_class = name.startswith("Test")
            tests[name if is_class else f"{module_name}__{name}"] = getattr(module, name, _absent)
    return tests


def leave_out(request, patterns_by_reason):
    name = request.node.nodeid.partition("::")[2]
    for reason, patterns in patterns_by_reason.items():
        if any(fnmatchcase(name, pattern) for pattern in patterns):
            pytest.skip(reason)


def _absent():
    pytest.skip(f"SciPy {scipy.__version__} has no such test")


def _rewording(wordings):
    def raises(error, *arguments, **options):
        if options.get("match") in wordings:
            options["match"] = wordings[options["match"]]
        return pytest.raises(error, *arguments, **options)

    return raises


class _Pytest:
    """pytest, with another ``raises``."""

    def __init__(self, raises):
        self.raises = raises

    def __getattr__(self, name):
        return getattr(pytest, name)
