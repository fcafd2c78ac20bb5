"""Table files. C++ reads and writes them, and keeps the labels that only Python has a use for."""

import json
import os
from typing import Any, TypeAlias

import numpy as np

from knotwork import _core
from knotwork._grid import GridSpec, Uniform
from knotwork._times import from_ticks, in_fixed_unit, in_utc, is_zoned, read_times

Path: TypeAlias = str | bytes | os.PathLike[Any]
Smooth: TypeAlias = tuple[float, ...] | None


def write(path: Path, spec: GridSpec, spline: _core.Interpolator, smooth: Smooth) -> None:
    file = spline.file()
    axes: list[dict[str, Any]] = [{} for _ in spec.grid]
    for a, unit in spec.units.items():
        axes[a]["unit"] = unit
    for a in spec.clocks:
        times, ticks = spec.grid[a], in_fixed_unit(spec.grid[a])
        file.set_axis(a, ticks if ticks.dtype.kind == "f" else ticks.view(np.int64))
        axes[a] |= {"times": times.dtype.name, "utc": is_zoned(times)}
        if (period := spec.period_of(a)) is not None:
            period = read_times(period, "save")
            axes[a]["period"] = [int(period.astype(np.int64)), period.dtype.name]
    if smooth or any(axes):
        file.labels = json.dumps({"axes": axes, "smooth": smooth})
    file.write(os.fspath(path))


def read(path: Path) -> tuple[GridSpec, _core.Interpolator, Smooth]:
    file = _core.TableFile.read(os.fspath(path))
    grid = [Uniform(*axis) if isinstance(axis, tuple) else axis for axis in file.axes]
    options = file.options
    for name in "method", "ends", "outside":
        names = [member.name for member in options[name]]
        options[name] = names if len(set(names)) > 1 else names[0]
    fill, least = options["fill"], options["skipna"]
    options |= {
        "fill": fill.real if fill.imag == 0 else fill,
        "period": [period or None for period in options["period"]],
        "skipna": False if least is None else least or True,
    }
    try:
        smooth = _apply(json.loads(file.labels), grid, options) if file.labels else None
        spec = GridSpec("Interpolator", grid, **options)
        spline = _core.Interpolator.make(
            spec.axes(spec.grid), file.coefficients, file.knots, spec.compiled, True
        )
    except (
        ArithmeticError,
        AttributeError,
        LookupError,
        RecursionError,
        TypeError,
        ValueError,
    ) as error:
        raise ValueError(f"load: {path!r} is inconsistent ({error!r})") from error
    spline.result_dtype = file.dtype
    return spec, spline, smooth


def _apply(labels: Any, grid: list[Any], options: dict[str, Any]) -> Smooth:
    """Give the axes their times and units."""
    options["axis_units"] = {}
    for a, own in zip(range(len(grid)), labels["axes"], strict=True):
        if own.get("unit"):
            options["axis_units"][a] = str(own["unit"])
        if "times" in own:
            times = from_ticks(grid[a].numpy(), _time_dtype(own["times"]))
            grid[a] = in_utc(times) if own["utc"] else times
        if "period" in own:
            count, dtype = own["period"]
            options["period"][a] = np.array(count, np.int64).astype(_time_dtype(dtype))[()]
    return None if labels["smooth"] is None else tuple(map(float, labels["smooth"]))


def _time_dtype(name: str) -> str:
    if not name.startswith(("datetime64", "timedelta64")):
        raise ValueError(f"{name!r} is not a dtype of times")
    return name
