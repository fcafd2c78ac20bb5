"""Checks on the pickled state of a stand-in, which compiled code must never take on trust."""

from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np


@contextmanager
def opening(owner: object) -> Iterator[None]:
    """Report as damage whatever refuses a part of the state."""
    try:
        yield
    except (TypeError, ValueError) as error:
        raise ValueError(f"{type(owner).__name__}: this pickle is damaged ({error})") from error


def check_array(found: object, what: str, *dtypes: str) -> None:
    if not isinstance(found, np.ndarray):
        raise TypeError(f"{what} must be an array, but is a {type(found).__name__}")
    if found.dtype.name not in dtypes:
        raise TypeError(f"{what} must be {' or '.join(dtypes)}, but is {found.dtype}")
