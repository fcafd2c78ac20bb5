"""Slices, array routines and settings on messy input and with wild options, against NumPy."""

import contextlib
import io
from types import SimpleNamespace

import numpy as np
from properties import Case, holds, magnitude, rounding, stand_in

import knotwork as kw
import knotwork.numpy.polynomial
from knotwork import slicing

POLYNOMIAL = SimpleNamespace(**vars(np.polynomial.polynomial) | vars(np.polynomial.polyutils))


def random_array(draw, longest=40):
    return draw.values((*draw.shape(2), draw.pick(0, 1, *[draw.integer(2, longest)] * 8)))


def with_zeros(draw, array):
    return np.where(draw.rng.random(array.shape) < 0.4, array.dtype.type(0), array)


def random_bounds(draw, shape):
    """Return bounds, which may be wild, and the index that they were before."""
    begin, end = ([draw.pick(None, None, draw.integer(-n, n)) for n in shape] for _ in range(2))
    bounds = begin, end, [draw.pick(1, 1, 2, -1, -3) for _ in shape]
    return draw.option(bounds), tuple(map(slice, *bounds))


@holds
def test_reading_slices(draw):
    x, name = random_array(draw), draw.pick("slice", "slice_axis", "slice_like")
    options, index = random_bounds(draw, x.shape)
    if name == "slice_axis":
        end = draw.integer(min(1, len(x)), len(x))
        options, index = draw.option((0, 0, end)), slice(end)
    if name == "slice_like":
        like = np.zeros([draw.integer(n // 2, n) for n in x.shape])
        options, index = (like, draw.option([*range(x.ndim)])), tuple(map(slice, like.shape))
    out = draw.out(x[index].shape, x.dtype) if draw.chance(0.4) else None
    adds = out is not None and draw.chance(0.5)

    def call(x, out):
        return getattr(slicing, name)(x, *options, out=out, accumulate=adds)

    peer = draw.if_tame(lambda x, out: out + x[index] if adds else x[index], but_for=["values"])
    return Case(call, (x, out), peer=peer, widens=False)


@holds
def test_writing_slices(draw):
    x, name = random_array(draw), draw.pick("assign", "backward", "like_backward")
    (bounds, index), shape = random_bounds(draw, x.shape), draw.option(x.shape)
    if name == "like_backward":
        index = tuple(slice(draw.integer(n // 2, n)) for n in x.shape)

    def call(part, whole):
        if name == "assign":
            return slicing.slice_assign(whole, part, *bounds)
        if name == "backward":
            return slicing.slice_backward(part, shape, *bounds)
        return slicing.slice_like_backward(part, shape)

    def peer(part, whole):
        whole = whole if name == "assign" else np.zeros_like(whole)
        whole[index] = part
        return whole

    arguments = x[index], draw.out(x.shape, x.dtype)
    return Case(call, arguments, peer=draw.if_tame(peer, but_for=["values"]), widens=False)


@holds
def test_reductions(draw):
    name = draw.pick("sum", "prod", "mean", "min", "max", "argmin", "argmax")
    x = random_array(draw, 3 if name == "prod" else 300)
    axis, keepdims = draw.option(draw.pick(None, -1, draw.integer(0, x.ndim - 1))), draw.chance(0.3)

    def call(module, x):
        return getattr(module, name)(x, axis, keepdims=keepdims)

    error, is_floating = 0, x.dtype.kind in "fc"
    if name == "mean" or (name == "sum" and is_floating):
        error = rounding(x.dtype if is_floating else float, magnitude(x), x.size**0.5)
    if name == "prod" and is_floating:
        sizes = np.fmax(np.abs(x.astype(complex)), 1)
        error = rounding(x.dtype, np.prod(sizes, None if draw.spoilt else axis, keepdims=keepdims))
    # NumPy rounds halves at every step.
    theirs = draw.if_tame(np, but_for=["values"], unless=x.dtype == "float16" and np.any(error))
    return stand_in(call, kw.numpy, theirs, (x,), error, widens=False)


@holds
def test_piecewise(draw):
    x = random_array(draw)
    conditions = [draw.values(x.shape, "bool") for _ in range(draw.integer(1, 3))]
    count = len(conditions) + draw.integer(0, 1)
    pieces = [draw.pick(draw.option(3), lambda selected: selected[::-1]) for _ in range(count)]

    def call(module, x, conditions):
        return module.piecewise(x, conditions, pieces)

    theirs = draw.if_tame(np, but_for=["values"])
    return stand_in(call, kw.numpy, theirs, (x, conditions), widens=False)


@holds
def test_sorts_trims_and_shapes(draw):
    x, name = with_zeros(draw, random_array(draw)), draw.pick("sort_complex", "trim_zeros", "shape")
    options = (draw.pick("f", "b", "fb"), draw.option(draw.pick(None, -1))) * (name == "trim_zeros")

    def call(module, x):
        result = getattr(module, name)(x, *options)
        if isinstance(x, list) and name == "trim_zeros":  # which has no shape or dtype when empty
            return module.trim_zeros(np.array(x), *options)
        return result

    return stand_in(call, kw.numpy, draw.if_tame(np, but_for=["values"]), (x,), widens=False)


@holds
def test_polynomial_values(draw):
    name, count = draw.pick("highest_first", "polyval", "polyvander"), draw.length(1, 4)
    x = draw.values(draw.shape(2, 30))
    c = draw.values((count, *draw.shape(name == "polyval")))
    degree = draw.option(count)

    def call(modules, x, c):
        if name == "highest_first":
            return modules[0].polyval(c, x)
        return modules[1].polyval(x, c) if name == "polyval" else modules[1].polyvander(x, degree)

    dtype = x.dtype if name == "polyvander" else np.result_type(x, c)
    error = (dtype.kind == "c") * rounding(dtype, magnitude(c, 1), magnitude(x, 1) ** count)
    theirs = draw.if_tame((np, POLYNOMIAL), but_for=["values"], unless=dtype == "float16")
    ours = kw.numpy, knotwork.numpy.polynomial
    return stand_in(call, ours, theirs, (x, c), np.nan_to_num(error, posinf=np.inf), widens=False)


@holds
def test_series(draw):
    name = draw.pick("as_series", "polycompanion", "trimcoef", "trimseq")
    c, other = (with_zeros(draw, draw.values((draw.length(2, 9),))) for _ in range(2))
    tolerance = draw.option(draw.pick(0, 2.5))

    def call(module, c, other):
        if name == "trimseq":
            return len(module.trimseq(c))
        arguments = {"as_series": ([c, other],), "trimcoef": (c, tolerance)}.get(name, (c,))
        return getattr(module, name)(*arguments)

    # Only a complex quotient is rounded in more ways than one.
    is_rounded = name == "polycompanion" and c.dtype.kind == "c" and c.any()
    error = rounding(c.dtype, magnitude(c) / np.abs(c[c != 0][-1])) if is_rounded else 0
    ours = knotwork.numpy.polynomial
    return stand_in(call, ours, draw.if_tame(POLYNOMIAL), (c, other), error, widens=False)


@holds
def test_settings_and_reports(draw):
    x, threads = random_array(draw), draw.option(draw.integer(1, 3))
    name = draw.option(draw.pick("auto", "reference"))

    def call(x):
        before = kw.get_num_threads()
        try:
            kw.set_num_threads(threads)
            with kw.strategy(name), contextlib.redirect_stdout(io.StringIO()) as report:
                kw.show_config()
                kw.numpy.who({"x": np.array(x) if isinstance(x, list) else x})
            return kw.get_num_threads(), int(report.getvalue().split()[-1])
        finally:
            kw.set_num_threads(before)

    peer = draw.if_tame(lambda x: (threads, x.nbytes), but_for=["values"])
    return Case(call, (x,), peer=peer, widens=False)
