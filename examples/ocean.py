"""Regrids an ocean climatology across its seam, and loses no valid node beside the coast.

It also coarsens the ocean to 5 degrees, keeping its mean, and maps the depth of an isotherm.
The data is the Levitus (1982) annual climatology, from Debian's package ferret-datasets.
"""

import numpy as np
from matplotlib.figure import Figure
from scipy.interpolate import RegularGridInterpolator
from scipy.io import netcdf_file

import knotwork as kw

DATA = "/usr/share/ferret-vis/data/levitus_climatology.cdf"
PICTURE, ISOTHERM = "ocean.png", "isotherm.png"
DEPTH = 60


def load() -> tuple[list[np.ndarray], np.ndarray]:
    """Return depths, latitudes and longitudes from 20.5 to 379.5, and temperatures with holes."""
    with netcdf_file(DATA, mmap=False) as file:
        temperature = file.variables["TEMP"]
        grid = [file.variables[name].data for name in temperature.dimensions]
        is_missing = temperature.data == temperature.missing_value
        return grid, np.where(is_missing, np.nan, temperature.data)


def draw(maps: dict[str, np.ndarray], extent: tuple[float, ...]) -> None:
    figure = Figure(figsize=(11, 4.6), layout="constrained")
    panels = figure.subplots(1, len(maps), sharey=True)
    for axes, (title, field) in zip(panels, maps.items(), strict=True):
        image = axes.imshow(field, "turbo", origin="lower", extent=extent, vmin=0, vmax=24)
        axes.set(title=title, xlabel="degrees east", facecolor="0.85")
    panels[0].set_ylabel("degrees north")
    figure.colorbar(image, ax=panels, label=f"Temperature at {DEPTH} m, °C")
    figure.savefig(PICTURE, dpi=100)


def coarsen(grid: list[np.ndarray], temperature: np.ndarray) -> None:
    fine = [np.append(centres - 0.5, centres[-1] + 0.5) for centres in grid[1:]]
    coarse = [np.arange(-90, 91, 5), np.arange(-180, 181, 5)]
    sphere = {"latitude": 0, "period": [None, 360], "axis": 1}
    means = kw.Regrid(fine, coarse, skipna=True, **sphere)(temperature)
    water = kw.Regrid(fine, coarse, **sphere)(~np.isnan(temperature))
    coastal = (water > 0) & (water < 0.999)
    lost = np.isnan(means[coastal]).sum()
    print(f"At 5 degrees, {lost} of {coastal.sum():,} coastal cells are lost.")

    def surface_mean(values: np.ndarray, share: np.ndarray, latitudes: np.ndarray) -> float:
        areas = share[0] * np.diff(np.sin(np.radians(latitudes)))[:, None]
        return np.nansum(values[0] * areas) / areas.sum()

    before = surface_mean(temperature, ~np.isnan(temperature), fine[0])
    after = surface_mean(means, water, coarse[0])
    print(f"The surface's mean is {before:.5f} °C before, and {after:.5f} °C after.")


def map_isotherm(grid: list[np.ndarray], temperature: np.ndarray) -> None:
    # Temperature need not fall with depth, so this takes the shallowest place that has 20 degrees.
    depth = kw.interp_along(20, temperature, grid[0], axis=0, crossing="first")
    print(f"The 20 °C isotherm lies at most {np.nanmax(depth):.0f} m deep.")
    figure = Figure(figsize=(11, 3.2), layout="constrained")
    axes = figure.subplots()
    extent = 20, 380, -90, 90
    axes.imshow(np.isnan(temperature[0]), "Greys", origin="lower", extent=extent, vmax=4)
    image = axes.imshow(depth, "viridis_r", origin="lower", extent=extent)
    axes.set(xlabel="degrees east", ylabel="degrees north", ylim=(-50, 50))
    figure.colorbar(image, label="Depth of the 20 °C isotherm, m")
    figure.savefig(ISOTHERM, dpi=100)
    print(f"Saved {ISOTHERM}")


def main() -> None:
    grid, temperature = load()
    ours = kw.Interpolator(grid, temperature, period=[None, None, 360], skipna=0.5)
    scipys = RegularGridInterpolator(grid, temperature, bounds_error=False)

    def with_scipy(depth: np.ndarray, latitude: np.ndarray, longitude: np.ndarray) -> np.ndarray:
        return scipys(np.ix_(depth, latitude, (longitude - grid[2][0]) % 360 + grid[2][0]))

    # Twice as fine, and centred on Greenwich: every second point is a node of the old grid.
    finer = grid[0], np.arange(-89.5, 90, 0.5), np.arange(-179.5, 180, 0.5)
    known = np.roll(temperature, 200, axis=2)
    valid = ~np.isnan(known)
    for name, regridded in (("knotwork", ours.on_grid(*finer)), ("SciPy", with_scipy(*finer))):
        lost = np.count_nonzero(regridded[:, ::2, ::2][valid] != known[valid])
        print(f"{name} loses {lost:,} of {np.count_nonzero(valid):,} valid nodes.")

    # The seam, at 20 degrees east, runs through the Mediterranean and past the Cape.
    window = np.array([DEPTH]), np.linspace(-50, -10, 480), np.linspace(0, 45, 540)
    maps = {"SciPy": with_scipy(*window)[0], "knotwork": ours.on_grid(*window)[0]}
    draw(maps, (0, 45, -50, -10))
    print(f"Saved {PICTURE}")

    coarsen(grid, temperature)
    map_isotherm(grid, temperature)


if __name__ == "__main__":
    main()
