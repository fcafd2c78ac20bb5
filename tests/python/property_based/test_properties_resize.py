"""resize and its transpose on messy input, against their definitions."""

from functools import partial

import numpy as np
import resize_truth
from properties import Case, holds, magnitude, rounding

import knotwork as kw

ALIGNS = "centers", "corners", "asymmetric", "symmetric"
EDGES = "drop", "clamp", "constant", "mirror", "reflect", "wrap"
LIBRARIES = "torch", "pillow", "opencv", "onnx", "jax"
FILTERS = {kw.Nearest: "down", kw.Cubic: -0.75, kw.Lanczos: 2, kw.Spline: 3}


class Resize:
    def __init__(self, draw):
        self.draw, count = draw, draw.pick(1, 2, 2, 2, 3)
        self.before, self.after = (
            tuple(draw.length(1, 70 // count) for _ in range(count)) for _ in range(2)
        )
        self.lead, self.trail = draw.shape(1), draw.shape(1)
        self.axes = tuple(range(len(self.lead), len(self.lead) + count))
        self.method = draw.pick("nearest", "linear", "cubic", "lanczos", "area", "box", "hamming")
        self.parameter = None
        if draw.chance(0.3):
            self.method = draw.pick(*FILTERS)
            self.parameter = draw.option(FILTERS[self.method])
        self.options = {
            "axes": draw.option(self.axes),
            "antialias": self.method is not kw.Spline and draw.chance(0.5),
            "align": draw.pick(*ALIGNS),
            "edge": draw.pick(*EDGES[self.method is kw.Spline :]),
            "fill": draw.option(2),
        }
        if draw.chance(0.2) and min(self.before) > 1:
            self.options["window"] = draw.option([(n / 8, n * 0.75) for n in self.before])
        if draw.chance(0.15):
            self.options["like"] = draw.pick(*LIBRARIES)

    def shape(self, lengths):
        return *self.lead, *lengths, *self.trail

    def call(self, function, *arguments, **others):
        method = self.method if self.parameter is None else self.method(self.parameter)
        return function(*arguments, method=method, **self.options, **others)

    def peer(self, function, size, **others):
        is_defined = self.method is not kw.Spline and "like" not in self.options
        peer = partial(self.call, function, **others)
        return self.draw.if_tame(lambda x, out: peer(x, size), unless=not is_defined)

    def error(self, x, terms=1):
        steepness = magnitude(self.parameter, 1) if self.method is kw.Cubic else 1
        gain = terms * (3 * steepness) ** len(self.axes)
        error = rounding(x.dtype, magnitude(x, self.options["fill"]), gain)
        # Some libraries round integers after each axis.
        return error + gain * ("like" in self.options and x.dtype.kind in "iu")


@holds
def test_resize(draw):
    resize = Resize(draw)
    x, size = draw.values(resize.shape(resize.before)), resize.after
    given, scale = {"size": draw.option(size)}, None
    if draw.chance(0.25) and "window" not in resize.options:
        scale = tuple(draw.pick(0.5, 1, 1.25, 2) for _ in size)
        size = tuple(int(n * factor) for n, factor in zip(resize.before, scale, strict=True))
        given = {"scale": draw.option(scale)}
    out = draw.out(resize.shape(size), x.dtype) if draw.chance(0.25) else None

    def call(x, out):
        return resize.call(kw.resize, x, out=out, **given)

    peer = None if x.dtype == bool else resize.peer(resize_truth.resize, size, scale=scale)
    return Case(call, (x, out), resize.error(x), peer)


@holds
def test_resize_adjoint(draw):
    resize = Resize(draw)
    cotangent, size = draw.values(resize.shape(resize.after)), draw.option(resize.before)
    dtype = np.result_type(cotangent, "float32")
    out = draw.out(resize.shape(resize.before), dtype) if draw.chance(0.25) else None

    def call(cotangent, out):
        return resize.call(kw.resize_adjoint, cotangent, size, out=out)

    terms = np.prod(1 + 2 * np.divide(resize.after, np.maximum(resize.before, 1)))
    error = resize.error(cotangent.astype(dtype), terms)
    return Case(call, (cotangent, out), error, resize.peer(resize_truth.adjoint, size))
