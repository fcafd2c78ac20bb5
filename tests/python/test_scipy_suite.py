"""SciPy's own PPoly and NdPPoly tests, run from the installed package against our classes."""

import importlib.util
import inspect
from unittest import mock

import numpy as np
import pytest
import scipy.interpolate

from knotwork.scipy import interpolate

SUITES = [
    "TestPPolyCommon",
    "TestPolySubclassing",
    "TestPPoly",
    "TestPolyConversions",
    "TestNdPPoly",
]

# These are listed, with the reasons, in docs/compatibility.md.
USES_PRIVATE_PARTS = {
    "TestPPoly.test_roots_croots",
    "TestPolySubclassing.test_conversions",
    "TestPolyConversions.test_bp_from_pp",
    "TestPolyConversions.test_bp_from_pp_random",
    "TestPolyConversions.test_pp_from_bp",
}


def load_against_our_classes():
    spec = importlib.util.find_spec("scipy.interpolate.tests.test_interpolate")
    module = importlib.util.module_from_spec(spec)
    with (
        mock.patch.multiple(
            scipy.interpolate, PPoly=interpolate.PPoly, NdPPoly=interpolate.NdPPoly
        ),
        # This decorator picks array backends from a table of SciPy's own classes.
        mock.patch("scipy._lib._array_api.make_xp_test_case", return_value=lambda test: test),
    ):
        spec.loader.exec_module(module)
    assert (module.PPoly, module.NdPPoly) == (interpolate.PPoly, interpolate.NdPPoly)
    return module


MODULE = load_against_our_classes()
NAMES = [
    f"{s}.{name}" for s in SUITES for name in vars(getattr(MODULE, s)) if name.startswith("test")
]


@pytest.mark.parametrize("name", NAMES)
def test_scipy(name):
    if name in USES_PRIVATE_PARTS:
        pytest.skip("uses SciPy's private parts")
    suite, method = name.split(".")
    test = getattr(getattr(MODULE, suite)(), method)
    test(*[np] * ("xp" in inspect.signature(test).parameters))
