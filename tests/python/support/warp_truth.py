"""``kw.warp`` from its definition, in NumPy and float64, with the warped axes first."""

from itertools import product

import numpy as np
from scipy.interpolate import BSpline
from scipy.linalg import expm

import knotwork as kw

EDGES = "fill", "constant", "clamp", "mirror", "reflect", "wrap"
NAMED = {
    "nearest": kw.Nearest("up"),
    "cubic": kw.Cubic(-0.5),
    "lanczos": kw.Lanczos(3),
    "spline": kw.Spline(3),
}
MARGIN = 12


def positions(size, matrix=None, coordinates=None, displacement=None):
    """Return where each output reads, with shape (*size, d)."""
    if coordinates is not None:
        return np.asarray(coordinates, float)
    points = np.moveaxis(np.indices(size, float), 0, -1)
    points = points if displacement is None else points + displacement
    if matrix is None:
        return points
    matrix = np.asarray(matrix, float)
    whole = points @ matrix[:, :-1].T + matrix[:, -1]
    with np.errstate(all="ignore"):
        return whole if len(matrix) == len(size) else whole[..., :-1] / whole[..., -1:]


def profile(method):
    """Return a filter's radius, and its weight at a distance."""
    if method == "linear":
        return 1, lambda u: np.maximum(1 - np.abs(u), 0)
    if isinstance(method, kw.Lanczos):
        lobes = method.lobes
        return lobes, lambda u: np.sinc(u) * np.sinc(u / lobes) * (np.abs(u) < lobes)
    if isinstance(method, kw.Spline):
        radius = (method.degree + 1) / 2
        basis = BSpline.basis_element(np.arange(method.degree + 2) - radius, extrapolate=False)
        return radius, lambda u: np.nan_to_num(basis(u))

    def keys(u, a=method.a):
        u = np.abs(u)
        outer = a * (u - 1) * (u - 2) ** 2 * (u < 2)
        return np.where(u <= 1, (a + 2) * u**3 - (a + 3) * u**2 + 1, outer)

    return 2, keys


def fold(index, n, edge):
    if edge == "wrap":
        return index % n
    if edge == "reflect":
        return np.minimum(index % (2 * n), -(index + 1) % (2 * n))
    if edge == "mirror" and n > 1:
        return np.minimum(index % (2 * n - 2), -index % (2 * n - 2))
    return index.clip(0, n - 1)


def coefficients(x, rank, method, edge, fill):
    """Solve for a spline. Edges that do not repeat are padded first, as in SciPy."""
    if edge in ("clamp", "constant"):
        widths = [(MARGIN, MARGIN)] * rank + [(0, 0)] * (x.ndim - rank)
        inside = np.pad(np.ones(x.shape, bool), widths)
        x = np.where(inside | (edge == "clamp"), np.pad(x, widths, "edge"), fill)
    folding = {"clamp": "reflect", "constant": "mirror"}.get(edge, edge)
    for axis, n in enumerate(x.shape[:rank]):
        system = np.zeros((n, n))
        for k in range(-3, 4):
            np.add.at(system, (range(n), fold(np.arange(n) + k, n, folding)), profile(method)[1](k))
        x = np.moveaxis(np.tensordot(np.linalg.inv(system), x, (1, axis)), 0, axis)
    return x


def jacobians(points, matrix=None):
    """Of a matrix alone, by its derivative; and of anything else, by differences."""
    size, rank = points.shape[:-1], points.shape[-1]
    if matrix is None:
        slopes = [np.gradient(points, axis=b) if size[b] > 1 else 0 * points for b in range(rank)]
        return np.stack(slopes, -1)
    matrix = np.asarray(matrix, float)
    last = matrix[rank] if len(matrix) > rank else np.eye(rank + 1)[rank]
    divisors = positions(size) @ last[:-1] + last[-1]
    return (matrix[:rank, :-1] - points[..., None] * last[:-1]) / divisors[..., None, None]


def stretches(jacobian):
    squares, vectors = np.linalg.eigh(jacobian @ jacobian.swapaxes(-1, -2))
    scales = np.sqrt(np.maximum(squares, 1))
    return (vectors * scales[..., None, :]) @ vectors.swapaxes(-1, -2)


def taps(points, method, stretch=None):
    """Yield an index, with shape (*size, d), and its weight before scaling, for every tap."""
    if isinstance(method, kw.Nearest):
        rounded = {
            "up": np.floor(points + 0.5),
            "down": np.ceil(points - 0.5),
            "floor": np.floor(points),
            "ceil": np.ceil(points),
        }
        yield rounded[method.tie].astype(int), np.ones(points.shape[:-1])
        return
    radius, weigh = profile(method)
    stretch = np.eye(points.shape[-1]) if stretch is None else stretch
    inverse, cells = np.linalg.inv(stretch), np.floor(points).astype(int)
    reaches = np.ceil(radius * np.abs(stretch).sum(-1).reshape(-1, points.shape[-1]).max(0))
    for step in product(*(range(1 - int(reach), 1 + int(reach)) for reach in reaches)):
        distance = (inverse @ (cells + step - points)[..., None])[..., 0]
        yield cells + step, weigh(distance).prod(-1)


def warp(x, size, method="linear", edge="fill", fill=0, antialias=False, **mapping):
    method, rank = NAMED.get(method, method), len(size)
    points = positions(size, **mapping)
    x, stretch = x.astype(np.result_type(x, np.float64)), None
    if antialias:
        is_matrix = mapping.keys() == {"matrix"}
        stretch = stretches(jacobians(points, mapping["matrix"] if is_matrix else None))
    is_inside = ((points >= -0.5) & (points < np.array(x.shape[:rank]) - 0.5)).all(-1)
    is_kept = is_inside if edge == "fill" else np.isfinite(points).all(-1)
    points = np.where(is_kept[..., None], points, 0)
    is_spline = isinstance(method, kw.Spline) and method.degree > 1
    if edge == "fill":
        edge = "mirror" if is_spline else "clamp"
    if is_spline:
        x = coefficients(x, rank, method, edge, fill)
        points = points + MARGIN * (edge in ("clamp", "constant"))

    channels, total, weights = (..., *[None] * (x.ndim - rank)), 0, 0
    for index, weight in taps(points, method, stretch):
        samples = x[tuple(fold(index[..., a], x.shape[a], edge) for a in range(rank))]
        if edge == "constant":
            is_on = ((index >= 0) & (index < x.shape[:rank])).all(-1)
            samples = np.where(is_on[channels], samples, fill)
        with np.errstate(invalid="ignore"):
            total = total + np.where(weight[channels] == 0, 0, weight[channels] * samples)
        weights = weights + weight[channels]
    return np.where(is_kept[channels], total / weights, fill)


def heaviest(labels, interpolate):
    """Return the first of the labels whose indicator, ``interpolate(label)``, is greatest."""
    scores = np.stack([interpolate(label) for label in labels])
    return labels[(scores > scores.max(0) - 1e-9).argmax(0)]


def blobs(rng, shape, labels):
    """Return a map of patches of these labels."""
    coarse = rng.choice(labels, [-(-n // 3) for n in shape])
    return coarse[np.ix_(*(np.arange(n) // 3 for n in shape))]


def turn(rng, shape, size, scale=1.0, is_projective=False):
    """Return a random matrix that takes the middle of ``size`` to about that of ``shape``."""
    rank = len(shape)
    spin = rng.uniform(-0.4, 0.4, (rank, rank))
    linear = scale * expm(spin - spin.T) * rng.uniform(0.8, 1.2, rank)
    offset = np.divide(shape, 2) - linear @ np.divide(size, 2) + rng.uniform(-1, 1, rank)
    matrix = np.c_[linear, offset]
    if not is_projective:
        return matrix
    return rng.uniform(0.5, 2) * np.r_[matrix, [[*rng.uniform(-0.2, 0.2, rank) / size, 1]]]
