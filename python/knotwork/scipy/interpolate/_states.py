"""Checks on the pickled state of a stand-in, which compiled code must never take on trust."""

import numpy as np


def check_array(found: object, what: str, *dtypes: str) -> None:
    if not isinstance(found, np.ndarray):
        raise TypeError(f"{what} must be an array, but is a {type(found).__name__}")
    if found.dtype.name not in dtypes:
        raise TypeError(f"{what} must be {' or '.join(dtypes)}, but is {found.dtype}")
