"""SciPy's own ndimage tests, run in place against ours. docs/compatibility.md counts them."""

import numpy as np
import pytest
import scipy_suite
from scipy._lib._array_api import array_namespace

# Classes and functions, by their module in scipy.ndimage.tests.
SUITES = {
    "test_interpolation": [
        "TestAffineTransform",
        "TestBoundaries",
        "TestMapCoordinates",
        "TestRotate",
        "TestShift",
        "TestSpline",
        "TestZoom",
    ],
    "test_splines": ["test_spline_filter_reflect_small_n", "test_spline_filter_vs_matrix_solution"],
    "test_datatypes": ["test_map_coordinates_dts"],
}

LEFT_OUT = {
    "geometric_transform is not provided": ["TestBoundaries::test_boundaries*"],
}

globals().update(scipy_suite.collect(SUITES, {}, scipy_suite.load_ndimage))


@pytest.fixture(autouse=True)
def _leave_out(request):
    scipy_suite.leave_out(request, LEFT_OUT)


@pytest.fixture
def xp():
    return array_namespace(np.empty(0))
