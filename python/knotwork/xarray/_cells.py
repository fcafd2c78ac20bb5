"""The cells of a coordinate, by the CF conventions."""

import re
from collections.abc import Hashable
from typing import Any

import numpy as np
import xarray as xr

from knotwork._arrays import Array
from knotwork.xarray._data import on_host

CALL = "regrid"

_ROLES = {
    "latitude": (r"degrees?_?n(orth)?", r"(nav_)?lat(itude)?s?"),
    "longitude": (r"degrees?_?e(ast)?", r"(nav_)?lon(g|gitude)?s?"),
}
_LENGTHS = r"k?m|(kilo)?met(er|re)s?|miles?|ft|feet"
_ROUNDING = 1e-4
"""What float32 may do to a longitude."""


def role_of(name: Hashable, attributes: dict[str, Any]) -> str | None:
    """Return "latitude", "longitude" or None."""
    standard, unit = (str(attributes.get(key, "")).lower() for key in ("standard_name", "units"))
    for role, (units, names) in _ROLES.items():
        if standard.removeprefix("grid_") == role or re.fullmatch(units, unit):
            return role
        if re.fullmatch(names, str(name).lower()) and not re.fullmatch(_LENGTHS, unit):
            return role
    return None


def bounds_name(holder: Any, name: Hashable) -> Hashable | None:
    """Return the variable with a coordinate's bounds, or with its edges as Ferret writes them."""
    own = holder[name]
    named = own.attrs.get("bounds") or own.encoding.get("bounds") or own.attrs.get("edges")
    return named if isinstance(holder, xr.Dataset) and named in holder.variables else None


def cells_of(holder: Any, name: Hashable, role: str | None) -> Array:
    """Return its bounds, or else edges halfway between its points and as far beyond the ends."""
    unit = str(holder[name].attrs.get("units", "")).lower()
    if role and unit and not re.search("deg|°", unit):
        raise ValueError(
            f"{CALL}: {name!r} is a {role}, so must be in degrees, but its units are {unit!r}"
        )
    centres = on_host(holder[name].variable)
    if (named := bounds_name(holder, name)) is not None:
        return _given_cells(holder[named], name, centres.astype(float), role)
    points = _ordered(name, centres.astype(float), role)
    steps = np.diff(points)
    if role:
        _refuse_a_gap(name, points)
    edges = np.concatenate(
        [points[:1] - steps[0] / 2, points[:-1] + steps / 2, points[-1:] + steps[-1] / 2]
    )
    if role == "latitude" and abs(points).max() <= 90:
        edges = _to_the_poles(edges, steps)
    if role == "longitude":
        edges = _closed(edges, steps)
    # Edges are no more exact than the points that they come from.
    if role and _was_float32(centres):
        return edges.astype(np.float32)
    return edges.astype(centres.dtype) if centres.dtype.kind == "f" else edges


def _given_cells(bounds: xr.DataArray, name: Hashable, points: Array, role: str | None) -> Array:
    cells = on_host((bounds.transpose(name, ...) if name in bounds.dims else bounds).variable)
    if cells.shape not in ((len(points), 2), (len(points) + 1,)):
        raise ValueError(
            f"{CALL}: {bounds.name!r} must have two bounds for each {name!r}, or one more edge, "
            f"but has the sizes {dict(bounds.sizes)}"
        )
    if role == "longitude" and cells.size == 2 * len(points):  # as one cell's edges are too
        cells = _across_the_seam(cells.reshape(-1, 2), points)
    pairs = (cells if cells.ndim == 2 else np.c_[cells[:-1], cells[1:]]).astype(float)
    offsets = points - pairs.mean(1)
    distances = abs((offsets + 180) % 360 - 180 if role == "longitude" else offsets)
    # A point may be on its cell's edge, or be rounded a little beyond.
    if (is_outside := distances > 0.55 * np.ptp(pairs, axis=1)).any():
        at = is_outside.argmax()
        raise ValueError(
            f"{CALL}: {name!r} = {points[at]:g} is outside its bounds, {pairs[at].tolist()}; "
            f"if the coordinate was changed, change or drop {bounds.name!r} too"
        )
    steps = abs(np.diff(np.unwrap(points, period=360)))
    is_regular = role and len(steps) > 1 and steps.max() < 1.1 * steps.min()
    if is_regular and np.ptp(pairs, axis=1).max() < 0.75 * steps.min():
        raise ValueError(
            f"{CALL}: {bounds.name!r} leaves a gap beside every cell, as after coarsen or interp; "
            f"drop it, or if the gaps are meant, use knotwork.Regrid"
        )
    return cells


def _refuse_a_gap(name: Hashable, points: Array) -> None:
    """The cells on either side would stretch across it, and so make up data."""
    steps = abs(np.diff(points))
    neighbours = np.maximum(np.r_[0, steps[:-1]], np.r_[steps[1:], 0])
    if len(steps) > 2 and (is_gap := steps > 5 * neighbours).any():
        at = is_gap.argmax()
        raise ValueError(
            f"{CALL}: {name!r} jumps from {points[at]:g} to {points[at + 1]:g}; give it bounds, or "
            f"roll a region that crosses the seam so that it is in one piece"
        )


def _ordered(name: Hashable, points: Array, role: str | None) -> Array:
    """Return the points, with longitudes in the turns that keep them in order."""
    if len(points) < 2:
        raise ValueError(f"{CALL}: {name!r} has one point, so it needs bounds to give its cell")
    hint = ""
    if role == "longitude":
        points = np.unwrap(points, period=360)
        hint = "; roll a region that crosses the seam so that it is in one piece"
        if abs(np.ptp(points) - 360) < abs(points[1] - points[0]) / 4:
            raise ValueError(
                f"{CALL}: the last {name!r} repeats the first, a turn later; drop one of them"
            )
    steps = np.diff(points)
    if not ((steps > 0).all() or (steps < 0).all()):
        raise ValueError(
            f"{CALL}: {name!r} must strictly ascend or descend, or else have bounds{hint}"
        )
    return points


def _was_float32(degrees: Array) -> bool:
    """Return whether these were rounded to float32, and are not just round in binary."""
    return bool((degrees == degrees.astype(np.float32)).all() and (degrees % 2**-10).any())


def _to_the_poles(edges: Array, steps: Array) -> Array:
    """Let a global grid's ends reach them. A Gaussian grid's are a quarter of a step short."""
    for end, outward in (0, -steps[0]), (-1, steps[-1]):
        pole, step = np.copysign(90, outward), abs(outward)
        if abs(pole - edges[end]) < max(0.4 * step, min(0.75 * step, 2)):
            edges[end] = pole
    return edges.clip(-90, 90)


def _closed(edges: Array, steps: Array) -> Array:
    """Let the ends meet, if the points go right round."""
    turn = np.copysign(360, steps[0])
    if abs(excess := edges[-1] - edges[0] - turn) < min(abs(steps[[0, -1]])) / 4:
        edges[0] += excess / 2
        edges[-1] = edges[0] + turn
    return edges


def _across_the_seam(bounds: Array, points: Array) -> Array:
    """Read (359, 1) as a cell of 2 degrees, unless its point is in the other 358."""
    widths, beyond = np.diff(bounds.astype(float))[:, 0], (points - bounds.min(1)) % 360
    is_within = (beyond > _ROUNDING) & (beyond < abs(widths) - _ROUNDING)
    is_wrapped = ~is_within & (abs(widths) > 180) & (abs(widths) < 360 - _ROUNDING)
    turns = np.stack([np.where(is_wrapped, np.copysign(360, widths), 0), 0 * widths], 1)
    return np.sort(bounds + turns).astype(bounds.dtype)
