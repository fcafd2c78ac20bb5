"""warp and its transpose on messy input, against their definitions."""

import numpy as np
import warp_truth
from properties import Case, holds, magnitude, rounding

import knotwork as kw


class Warp:
    def __init__(self, draw):
        rank = draw.pick(1, 2, 2, 2, 3)
        self.before, self.after = (
            tuple(draw.length(1, 60 // rank**2 + 3) for _ in range(rank)) for _ in range(2)
        )
        self.channels = draw.shape(1)
        self.options = {
            "method": draw.pick("nearest", "linear", "linear", "cubic", kw.Lanczos(2), "spline"),
            "edge": draw.pick(*warp_truth.EDGES),
            "fill": draw.option(2),
        }
        self.axes = draw.option(tuple(range(rank)))
        self.name = draw.pick("matrix", "coordinates", "displacement")
        if self.name == "matrix":
            self.where = draw.coordinates([-0.37, 0.83], (rank, rank + 1), "float64", beyond=0.5)
        else:
            self.where = draw.points([range(n) for n in self.before], self.after, beyond=1)

    def error(self, x, terms=1):
        rank = len(self.before)
        size, gain = magnitude(x, 2), terms * 4**rank
        return rounding(x.dtype, size, gain) + rounding(
            float, size, gain * 60 * rank * magnitude(self.where)
        )


@holds
def test_warp(draw):
    warp = Warp(draw)
    x, size = draw.values(warp.before + warp.channels), draw.option(warp.after)
    out = draw.out(warp.after + warp.channels, x.dtype) if draw.chance(0.25) else None

    def call(x, where, out):
        return kw.warp(x, size=size, axes=warp.axes, out=out, **{warp.name: where}, **warp.options)

    def exact(x, where, out):
        return warp_truth.warp(x, warp.after, **{warp.name: where}, **warp.options)

    # A matrix's ties and edges are judged with some slack.
    peer = draw.if_tame(exact, unless=x.dtype == bool or warp.name == "matrix")
    return Case(call, (x, warp.where, out), warp.error(x), peer)


@holds
def test_warp_adjoint(draw):
    warp = Warp(draw)
    cotangent, size = draw.values(warp.after + warp.channels), draw.option(warp.before)

    def call(cotangent, where):
        return kw.warp_adjoint(
            cotangent, size, axes=warp.axes, **{warp.name: where}, **warp.options
        )

    def exact(cotangent, where):
        rank, count = len(warp.before), np.prod(warp.before)
        impulses = np.eye(count).reshape(*warp.before, count)
        options = {**warp.options, "fill": 0, warp.name: where}
        matrix = warp_truth.warp(impulses, warp.after, **options)
        return np.tensordot(matrix, cotangent, [range(rank)] * 2).reshape(
            warp.before + warp.channels
        )

    error = warp.error(cotangent.astype(np.result_type(cotangent, "float32")), np.prod(warp.after))
    peer = draw.if_tame(exact, unless=cotangent.dtype == bool or warp.name == "matrix")
    return Case(call, (cotangent, warp.where), error, peer)
