"""Calls that JAX and PyTorch must trace, each with its arrays. On NumPy's they are the truth."""

import numpy as np

import knotwork as kw
from knotwork.scipy import ndimage

_RANDOM = np.random.default_rng(22)


def noise(*shape, low=0.0, high=1.0):
    return _RANDOM.uniform(low, high, shape)


UNEVEN = [0.0, 0.13, 0.3, 0.55, 0.7, 0.86, 1.0]
ROUGH = np.array([0, 0.01, 0.2, 0.4, 0.6, 0.8, 1])
GRID = [UNEVEN, kw.Uniform(1, 0, 6)]
TABLE, FIELDS, POINTS = noise(7, 6), noise(2, 7, 6, 3), noise(9, 2, low=-0.1, high=1.1)
INSIDE, LINE = noise(5, 2), noise(4)
SITES = np.random.default_rng(24).random((20, 2))
LISTED_SITES = SITES.tolist()
IMAGE = noise(8, 9, 2)
TURN = np.array([[0.9, 0.21, 0.33], [-0.17, 1.05, 0.41]])
LEVELS = np.cumsum(noise(3, 6, low=0.5), 1) * [[1], [-1], [1]] + [[0], [5], [0]]
LABELS = _RANDOM.integers(0, 4, (8, 9)).astype(np.uint8)

CUBIC = kw.Interpolator(GRID, TABLE, method="cubic", fill=-2)
MIXED = kw.Interpolator(GRID, TABLE, method=[3, 2])
PCHIP = kw.Interpolator(GRID, TABLE, method="pchip", outside="clamp")
PLAN = kw.Plan(GRID, POINTS, method="cubic", fill=3)
LATE_PLAN = kw.Plan(GRID, (POINTS[:, :1], LINE), axis=-3, fill=0)
CELLS = [np.linspace(90, -90, 8), np.arange(0, 361, 60)], [[-60, 10, 80], [-200, -50, 20, 160]]
REGRID = kw.Regrid(*CELLS, period=[None, 360], latitude=0, axis=-3)
PAST_THE_END = kw.Regrid([np.arange(8.0)], [[0.5, 3, 7.5, 9]])
AROUND_HOLES = kw.Regrid(*CELLS, period=[None, 360], skipna=True)


def cubic(values, **options):
    return kw.Interpolator(GRID, values, method="cubic", fill=-2, **options)


def warp_by(**options):
    return lambda x, matrix: kw.warp(x, matrix=matrix, axes=(0, 1), **options)


# Differentiable in every array.
SMOOTH = {
    "linear": (lambda v, p: kw.Interpolator(GRID, v, outside="linear")(p), TABLE, POINTS),
    "fields": (lambda v, p: cubic(v, axis=1)(p, nu=(0, 1)), FIELDS, POINTS),
    "broadcast points": (lambda v, x, y: cubic(v)((x[:, None], y)), TABLE, LINE, noise(3)),
    "constant points": (lambda v: cubic(v)([[0.13, 1], [1, 0.3]]), TABLE),
    "periodic curve": (
        lambda v, x: kw.Interpolator([UNEVEN], v, method=4, period=1.2)(x),
        noise(7),
        3 * LINE,
    ),
    "complex": (lambda v, p: cubic(v)(p), TABLE + 1j * noise(7, 6), POINTS),
    "made outside": (lambda p: CUBIC(p), POINTS),
    "pchip": (lambda p: PCHIP(p), POINTS),
    "with_values": (lambda v, p: CUBIC.with_values(v).value_and_gradient(p), TABLE, POINTS),
    "hessian": (lambda v, p: cubic(v, axis=-3).hessian(p), FIELDS, INSIDE),
    "on_grid": (lambda v, x: cubic(v, axis=1).on_grid(None, x, nu=(1, 0)), FIELDS, LINE),
    "integrate": (
        lambda v, box: kw.Interpolator(GRID, v, method=3, axis=1).integrate([box, CUBIC.bounds[1]]),
        FIELDS,
        np.array([0.8, 0.21]),
    ),
    "integrate in part": (
        lambda v, x: cubic(v, axis=-3).integrate([None, (0.2, 1.5)])(x),
        FIELDS,
        np.array([0.3, 1.2]),
    ),
    "integrate outside": (
        lambda box, x: MIXED.integrate([box, None])(x),
        np.array([0.1, 0.9]),
        LINE,
    ),
    "solve": (
        lambda v, t, x: cubic(v).solve(t, (x[:, None], None)),
        TABLE / 9 + np.arange(6),
        np.array([0.7, 2.9, 4.4]),
        LINE,
    ),
    "fit": (
        lambda v, p: kw.fit(GRID, LISTED_SITES, v, smooth=[0.01, 0.1])(p),
        noise(20, 2),
        INSIDE,
    ),
    "coefficients": (lambda v: kw.Interpolator([ROUGH], v, method=3).coefficients, TABLE),
    "from_coefficients": (
        lambda c, p: kw.Interpolator.from_coefficients(GRID, c, method=(3, 2), fill=0)(p),
        noise(9, 8),
        POINTS,
    ),
    "plan": (lambda v, c: (PLAN(v), PLAN.adjoint(c)), TABLE, noise(9)),
    "plan of fields": (lambda v: LATE_PLAN(v), FIELDS),
    "new plan": (lambda v, p: kw.Plan(GRID, p, method=3, fill=1)(v), TABLE, POINTS),
    "new adjoint": (lambda c, p: kw.Plan(GRID, p, method=3).adjoint(c), noise(9, 2), POINTS),
    "regrid": (lambda v, c: (REGRID(v), REGRID.adjoint(c)), FIELDS, noise(2, 3, 1)),
    "regrid, in part": (lambda v: PAST_THE_END(v)[:2], TABLE),
    "regrid, skipna": (lambda v: AROUND_HOLES(v), TABLE),
    "along": (
        lambda new, x, v: kw.interp_along(new, x, v, outside="clamp"),
        noise(3, 8, high=6),
        LEVELS,
        noise(3, 6),
    ),
    "log levels": (
        lambda new, x, v: kw.interp_along(new, x, v, log=True, outside=("fill", "linear"), fill=2),
        noise(3, 8, low=2, high=9),
        LEVELS + 3,
        noise(3, 6),
    ),
    "crossings": (
        lambda new, x, v: kw.interp_along(new, x, v, crossing="last", fill=(-1, 3)),
        noise(5),
        noise(3, 6),
        noise(6),
    ),
    "shared targets": (
        lambda new, x, v: kw.interp_along(new, x, v, axis=0, fill=4),
        noise(5, high=6),
        LEVELS.T.copy(),
        noise(6, 3),
    ),
    "resize": (
        lambda x: kw.resize(
            x, (5, 12), axes=(0, 1), method=kw.Cubic(-0.75), edge="constant", fill=2
        ),
        IMAGE,
    ),
    "scale": (lambda x: kw.resize(x, scale=1.3, axes=(-2, 0), method=["spline", "area"]), IMAGE),
    "crops": (
        lambda x: kw.resize(x, 4, axes=1, window=[[[k, 8.7 - k]] for k in range(8)]),
        IMAGE,
    ),
    "skipna": (lambda x: kw.resize(x, 5, axes=1, skipna=True), IMAGE),
    "resize_adjoint": (lambda x: kw.resize_adjoint(x, 6, axes=0, method="lanczos"), IMAGE),
    "affine": (warp_by(method="spline", fill=[1, 2]), IMAGE, TURN),
    "homography": (
        warp_by(method="cubic", edge="constant", fill=0.5, size=(5, 6)),
        IMAGE,
        np.vstack([TURN, [0.01, -0.02, 1]]),
    ),
    "antialias": (
        lambda x: kw.warp(x, matrix=2 * TURN, axes=(1, 0), size=(4, 3), antialias=True),
        IMAGE,
    ),
    "displacement": (
        lambda x, m, d: kw.warp(x, matrix=m, displacement=d, axes=(1, 2), method="cubic"),
        noise(2, 6, 7),
        np.stack([TURN, 0.8 * TURN]),
        noise(4, 5, 2),
    ),
    "warp_adjoint": (
        lambda c, at: kw.warp_adjoint(c, (5, 6), coordinates=at, axes=(0, 1), method="cubic"),
        noise(3, 4, 2),
        noise(3, 4, 2, high=4),
    ),
    "map_coordinates": (lambda x, at: ndimage.map_coordinates(x, at), TABLE, noise(2, 7, high=5.5)),
    "affine_transform": (
        lambda x, m, b: ndimage.affine_transform(x, m, b, mode="mirror"),
        TABLE,
        TURN[:, :2].copy(),
        noise(2),
    ),
    "shift": (lambda x, by: ndimage.shift(x, by, order=2, mode="nearest"), TABLE, noise(2)),
    "rotate": (
        lambda x, angle: ndimage.rotate(x, angle, reshape=False, mode="reflect"),
        IMAGE,
        np.array(112.0),
    ),
    "constant mappings": (
        lambda x: (ndimage.zoom(x, 1.5), ndimage.rotate(x, 30), ndimage.shift(x, 0.4, cval=2)),
        TABLE,
    ),
    "spline_filter": (lambda x: (ndimage.spline_filter(x), ndimage.spline_filter1d(x, 4)), TABLE),
}

# These have integers, holes or arrays with no gradient.
OTHERS = {
    "traced axes": (
        lambda x, y, v, p: kw.Interpolator([x, y], v, method=3, period=(None, 1.5))(p),
        ROUGH,
        np.linspace(0, 1, 6),
        TABLE,
        POINTS,
    ),
    "traced mesh": (
        lambda x, v: kw.Interpolator([x, GRID[1]], v, method=3).on_grid(None, 0.3),
        ROUGH,
        TABLE,
    ),
    "traced margin": (
        lambda x, v, t: (
            kw.Interpolator([GRID[1], x], v.T, method=3).integrate([(0, 1), None]).solve(t)
        ),
        ROUGH,
        TABLE,
        LINE,
    ),
    "fit around holes": (
        lambda x, w, v: kw.fit([UNEVEN], x, v, weights=w, smooth=1e-3, period=1.5)(x),
        SITES[:, 0].copy(),
        noise(20),
        np.where(SITES < 0.2, np.nan, SITES),
    ),
    "nearest": (
        lambda v, p: kw.Interpolator(GRID, v, method=0, fill=2**63 - 1)(p),
        (TABLE * 2.0**62).astype(np.int64),
        POINTS,
    ),
    "holes": (
        lambda v, p: kw.Interpolator(GRID, v, skipna=True)(p),
        np.where(TABLE < 0.3, np.nan, TABLE),
        POINTS,
    ),
    "pchip levels": (lambda x, v: kw.interp_along([2.5], x, v, method="pchip"), LEVELS, noise(6)),
    "one target": (lambda x, v: kw.interp_along(2.5, x, v), LEVELS, LABELS[:3, :6].copy()),
    "photo": (lambda x: kw.resize(x, scale=0.7, like="opencv", axes=(0, 1)), LABELS * 60),
    "labels": (lambda x, m: kw.warp(x, matrix=m, labels=True, fill=9), LABELS, TURN),
    "argmax": (lambda x: kw.resize(x, (11, 13), axes=(0, 1), argmax=-1), IMAGE),
    "traced windows": (
        lambda x, w: kw.resize(x, 4, axes=1, window=w),
        IMAGE,
        noise(8, 1, 2, high=9),
    ),
    "integer output": (lambda x: ndimage.zoom(x, 2, np.int16), 100 * TABLE),
}
CALLS = SMOOTH | OTHERS


def as_tuple(results):
    return results if isinstance(results, tuple) else (results,)


def assert_same(found, expected, to_numpy=np.asarray):
    for own, truth in zip(as_tuple(found), as_tuple(expected), strict=True):
        check = np.testing.assert_array_equal if truth.dtype.kind in "iu" else _assert_close
        check(to_numpy(own), truth, strict=True)


def _assert_close(found, expected, strict):
    np.testing.assert_allclose(found, expected, rtol=1e-11, atol=1e-11, strict=strict)


def batch_of(array):
    """Three arrays that the same call takes."""
    return np.stack(
        [array] * 3 if array.dtype.kind in "iu" else [array, array * 0.97, array * 1.02]
    )


# These calls use objects that are on the CPU.
ON_HOST = "made outside", "pchip", "plan", "plan of fields", "integrate outside", "with_values"
