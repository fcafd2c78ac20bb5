"""Stand-ins for SciPy's grid interpolation, on NumPy, CuPy, PyTorch, JAX and Numba arrays.

`knotwork.scipy.interpolate` has interpolation on grids, splines and piecewise polynomials.
`knotwork.scipy.ndimage` samples, shifts, zooms and rotates images and volumes.
"""
