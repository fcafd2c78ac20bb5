"""Includes point one way, and options cross to C++ whole."""

import pickle
import re
from pathlib import Path

import pytest

from knotwork import _core

ROOT = Path(__file__).parents[3]
MAY_INCLUDE = {
    "include": "knotwork/",
    "src/core": "knotwork/|core/",
    "src/cpu": "knotwork/|core/|cpu/|hwy/",
    "src/cuda": "knotwork/|core/|cuda/",
    "src/api": "knotwork/|core/|cpu/|cuda/|api/",
    # A signal handler must run in the usual floating-point mode.
    "python/bindings": r"knotwork/|core/\w+\.h|cpu/float_mode\.h|steps/",
}


@pytest.mark.parametrize("layer", MAY_INCLUDE)
def test_a_layer_includes_only_those_below_it(layer):
    sources = [path for path in (ROOT / layer).rglob("*.*") if path.suffix != ".txt"]
    assert sources
    for path in sources:
        for header in re.findall(r'#include "(\w+/.*)"', path.read_text("utf-8")):
            assert re.match(MAY_INCLUDE[layer], header), path


@pytest.mark.parametrize("fill", [2**63 - 1, -(2**63) + 1, 2**64 - 1, 2**63 + 1, 1.5 - 2j])
def test_options_pickle_with_every_bit(fill):
    method = _core.Filter(_core.FilterKind.cubic, a=-0.75)
    given = _core.ResizeOptions((0, -1), window=[_core.Window(1, 2)] * 2, method=method, fill=fill)
    found = pickle.loads(pickle.dumps(given.replace(like=_core.Like.jax)))
    assert (found.axes, found.window[1].high, found.method.a) == ([0, -1], 2, -0.75)
    assert (found.fill, found.like, found.edge) == (fill, _core.Like.jax, None)
