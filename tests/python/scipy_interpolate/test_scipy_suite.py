"""SciPy's own tests, run in place against our stand-ins. docs/compatibility.md counts them."""

import numpy as np
import pytest
import scipy
import scipy_suite
from scipy._lib._array_api import array_namespace

# Classes and functions, by their module in scipy.interpolate.tests.
SUITES = {
    "test_interpolate": [
        "TestAkima1DInterpolator",
        "TestBPoly",
        "TestBPolyCalculus",
        "TestBPolyFromDerivatives",
        "TestInterp1D",
        "TestNdPPoly",
        "TestPolyConversions",
        "TestPolySubclassing",
        "TestPPoly",
        "TestPPolyCommon",
        "test_complex",
        "test_pickleable_1D",
    ],
    "test_bsplines": [
        "TestBatch",
        "TestBSpline",
        "TestInsert",
        "TestInterp",
        "TestInterop",
        "TestLSQ",
        "TestMakeSplrep",
        "TestMakeSplrepPeriodic",
        "TestNdBSpline",
        "TestSmoothingSpline",
        "test_knots_multiplicity",
    ],
    "test_polyint": [
        "TestCubicSpline",
        "TestPCHIP",
        "TestZeroSizeArrays",
        "test_complex",
        "test_CubicHermiteSpline_correctness",
        "test_CubicHermiteSpline_error_handling",
        "test_deriv_shapes",
        "test_roots_extrapolate_gh_11185",
        "test_shapes",
    ],
    "test_fitpack": ["TestSmokeTests", "TestSplder", "TestSplev", "TestSplint"],
    "test_fitpack2": ["TestRectBivariateSpline", "TestUnivariateSpline"],
    "test_rgi": ["TestInterpN", "TestRegularGridInterpolator"],
}

# Patterns for the tests that are left out, by the reason.
LEFT_OUT = {
    "calls a private function": [
        "TestBPolyFromDerivatives::test_make_poly_*",
        "TestBPolyFromDerivatives::test_raise_degree",
        "TestInterp1D::test_bounds",
        "TestInterp::test_woodbury",
        "TestPPoly::test_roots_croots",
    ],
    "reads a private attribute": ["TestRegularGridInterpolator::test_concurrency"],
    "looks for SciPy's wording in a way that cannot be replaced": [
        "Test*Spline::test_invalid_input_for_*",
        "TestRectBivariateSpline::test_invalid_input",
    ],
    "smooths a surface": [
        "TestRectBivariateSpline::test_custom_matches_reference?[34]-*",
        "TestRectBivariateSpline::test_spline_large_2d*",
        "TestRectBivariateSpline::test_spline_synthetic_data*",
    ],
    "wants 2-d data to be read in Fortran's order": ["*::test_curfit_2d_array_handling"],
    "wants longdouble": ["TestInterp1D::test_linear_dtypes"],
    "wants an error for points that we sort": ["TestInterp1D::test_assume_sorted"],
    "wants a periodic spline on knots that are not": [
        "*::test_make_splrep_impl_no_optimization*periodic*",
        "TestMakeSplrepPeriodic::test_with_knots?5?",
    ],
    "depends on SciPy's rounding": [
        "TestMakeSplrep::test_s_too_small",
        "TestSplder::test_splder_vs_splev",
        "TestUnivariateSpline::test_fpknot_oob_crash",
    ],
    "a solver is accepted, but never called": ["TestRegularGridInterpolator::test_bad_solver"],
    "the values are not something that NumPy can read": ["*::test_duck_typed_values*"],
    "the case is for a name that is not provided": [
        "TestInterop::test_insert",
        "TestInterop::test_sproot",
        "*test_pickleable_1D?Barycentric*",
        "*test_pickleable_1D?FloaterHormann*",
        "*test_pickleable_1D?Krogh*",
    ],
}

if scipy.__version__.startswith("1.17."):
    LEFT_OUT["reads a private attribute"] += ["TestInsert::test_insert[[]*", "*test_insert_multi*"]

# Where a test looks for SciPy's wording of an error, it looks for ours instead.
WORDINGS = {
    "must be strictly ascending or descending": "nodes must be strictly monotone",
    "^One of the requested xi is out of bounds in dimension 0$": "grid: its coordinate 0 is",
    "The requested sample points xi have dimension 3, but this "
    "RegularGridInterpolator has dimension 1": r"xi must have shape \(\.\.\., 1\)",
    "Calling splev.. with BSpline": "a BSpline with several values is not allowed",
    "Calling splint.. with BSpline": "a BSpline with several values is not allowed",
    "Data and knots*": "each row of xvals, and k, must have 3 entries",
    "``x`` and ``y`` length must be at least 5": "a length of at least 5",
    ">=n-k-1": "need 6 coefficients",
    "Shapes of x": "y must have the 6 elements of x",
    "x to not have duplicates": "x must be strictly increasing, but element 2 is 1 after 1",
    "Expect x to be a 1D strictly": "x must be (strictly increasing|1-d)",
    "Bad boundary conditions at 0.": "a derivative at 0 must have order 1 to 3",
    "Bad boundary conditions at 6.": "a derivative at 6 must have order 1 to 3",
    "Extending a 1-D Akima interpolator is not yet implemented": "extend would not keep",
    "`method`=invalid is unsupported.": "method must be 'akima' or 'makima', but is 'invalid'",
}

globals().update(scipy_suite.collect(SUITES, WORDINGS))


@pytest.fixture(autouse=True)
def _leave_out(request):
    scipy_suite.leave_out(request, LEFT_OUT)


# SciPy's own conftest.py supplies these two.
@pytest.fixture
def xp():
    return array_namespace(np.empty(0))


@pytest.fixture
def num_parallel_threads():
    return 1
