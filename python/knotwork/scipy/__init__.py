"""Stand-ins for SciPy's grid interpolation, on every supported kind of array."""
