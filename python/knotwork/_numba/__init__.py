"""Interpolators in code that Numba compiles. All but `reader` and `terms` import Numba."""
