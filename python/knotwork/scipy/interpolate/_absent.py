"""What to use in place of each name of ``scipy.interpolate`` that has no stand-in."""

_ADVICE = {
    "knotwork.fit makes a smooth spline from scattered points, on a grid of your choice": (
        "griddata LinearNDInterpolator NearestNDInterpolator CloughTocher2DInterpolator bisplrep "
        "RBFInterpolator Rbf SmoothBivariateSpline LSQBivariateSpline BivariateSpline"
    ),
    "knotwork.fit and knotwork.Interpolator take a period for the longitude": (
        "RectSphereBivariateSpline SmoothSphereBivariateSpline LSQSphereBivariateSpline"
    ),
    "use RectBivariateSpline or RegularGridInterpolator": "interp2d",
    "use NdBSpline": "bisplev",
    "use make_interp_spline or make_lsq_spline, with a column for each coordinate": (
        "splprep make_splprep"
    ),
    "use the knots of make_splrep": "generate_knots",
    "use BSpline.insert_knot": "insert",
    "use PPoly.from_spline(tck).roots()": "sproot",
    "use splev with der": "spalde",
    "make_interp_spline or CubicHermiteSpline is piecewise, and may serve": (
        "AAA BarycentricInterpolator FloaterHormannInterpolator KroghInterpolator pade lagrange "
        "barycentric_interpolate krogh_interpolate approximate_taylor_polynomial"
    ),
}


def missing(module: str, name: str) -> Exception:
    """An import would hide the message of an AttributeError."""
    for advice, names in _ADVICE.items():
        if name in names.split():
            return ImportError(f"{module} has no {name}; import SciPy's own. Or else {advice}")
    return AttributeError(f"module {module!r} has no attribute {name!r}")
