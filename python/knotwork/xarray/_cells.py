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


def role_of(name: Hashable, attributes: dict[str, Any]) -> str | None:
    """Return "latitude", "longitude" or None."""
    standard, unit = (str(attributes.get(key, "")).lower() for key in ("standard_name", "units"))
    for role, (units, names) in _ROLES.items():
        if standard.removeprefix("grid_") == role or re.fullmatch(units, unit):
            return role
        # A usual name counts only if the unit does not contradict it.
        if re.fullmatch(names, str(name).lower()) and (not unit or unit.startswith("deg")):
            return role
    return None


def bounds_name(holder: Any, name: Hashable) -> Hashable | None:
    """Return the variable with a coordinate's bounds, or with its edges as Ferret writes them."""
    own = holder[name]
    named = own.attrs.get("bounds") or own.encoding.get("bounds") or own.attrs.get("edges")
    return named if isinstance(holder, xr.Dataset) and named in holder.variables else None


def cells_of(holder: Any, name: Hashable, role: str | None) -> Array:
    """Return its bounds, or else edges halfway between its points and as far beyond the ends."""
    if (named := bounds_name(holder, name)) is not None:
        variable = holder[named].variable
        cells = on_host(variable.transpose(name, ...) if name in variable.dims else variable)
        return _across_the_seam(cells) if role == "longitude" and cells.shape[1:] == (2,) else cells
    centres = on_host(holder[name].variable)
    if centres.dtype.kind not in "fiu":
        raise TypeError(f"{CALL}: {name!r} has dtype {centres.dtype}, so it needs bounds")
    if len(centres) < 2:
        raise ValueError(f"{CALL}: {name!r} has one point, so it needs bounds to give its cell")
    points = (
        np.unwrap(centres.astype(float), period=360)
        if role == "longitude"
        else centres.astype(float)
    )
    steps = np.diff(points)
    if not ((steps > 0).all() or (steps < 0).all()):
        raise ValueError(f"{CALL}: {name!r} must strictly ascend or descend, or else have bounds")
    edges = np.concatenate(
        [points[:1] - steps[0] / 2, points[:-1] + steps / 2, points[-1:] + steps[-1] / 2]
    )
    if role == "latitude" and abs(points).max() <= 90:
        edges = edges.clip(-90, 90)
    if role == "longitude":
        edges = _closed(edges, steps)
    # Edges are no more exact than the points that they come from.
    return edges.astype(centres.dtype) if centres.dtype.kind == "f" else edges


def _closed(edges: Array, steps: Array) -> Array:
    """Let the ends meet, if the points go right round."""
    turn = np.copysign(360, steps[0])
    if abs(excess := edges[-1] - edges[0] - turn) < min(abs(steps[[0, -1]])) / 4:
        edges[0] += excess / 2
        edges[-1] = edges[0] + turn
    return edges


def _across_the_seam(bounds: Array) -> Array:
    """Read (359, 1) as a cell of 2 degrees, where the others ascend."""
    widths = np.diff(bounds.astype(float))[:, 0]
    is_wrapped = (np.sign(widths) != np.sign(np.median(widths))) & (abs(widths) > 180)
    turns = np.stack([np.where(is_wrapped, np.copysign(360, widths), 0), 0 * widths], 1)
    return (bounds + turns).astype(bounds.dtype)
