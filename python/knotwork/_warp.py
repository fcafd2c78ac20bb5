"""The options of a warp, as the bindings take them."""

from collections.abc import Sequence
from enum import IntEnum
from typing import NamedTuple


class Boundary(IntEnum):
    FILL = 0
    CONSTANT = 1
    CLAMP = 2
    MIRROR = 3
    REFLECT = 4
    WRAP = 5
    LOOP = 6


class Options(NamedTuple):
    degree: int
    prefilter: bool
    keys: float | None
    boundary: int
    fill: complex
    nu: Sequence[int] = ()
    like_torch: bool = False
