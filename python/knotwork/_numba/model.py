"""The Numba type of an `Interpolator`, and its way in and out of compiled code."""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import njit, types
from numba.core import cgutils
from numba.core.imputils import lower_constant
from numba.extending import NativeValue, box, intrinsic, models, register_model, unbox

from knotwork._numba.reader import Traits

_MEMINFO, _WORD = types.MemInfoPointer(types.voidptr), ir.IntType(64)


class InterpolatorType(types.Type):  # type: ignore[misc]
    def __init__(self, traits: Traits) -> None:
        self.traits, self.rank = traits, len(traits.origins)
        self.dtype = np.dtype(traits.dtype)
        self.words = types.UniTuple(types.int64, 1 + self.rank + traits.field_rank)
        super().__init__(f"Interpolator{tuple(traits)}")

    def __reduce__(self) -> Any:
        return InterpolatorType, (self.traits,)


@register_model(InterpolatorType)
class _Model(models.StructModel):  # type: ignore[misc]
    """The `Reader.words`, and a counted reference to the interpolator and its reader."""

    def __init__(self, manager: Any, of_type: InterpolatorType) -> None:
        super().__init__(manager, of_type, [("meminfo", _MEMINFO), ("words", of_type.words)])


def words_of(context: Any, builder: Any, of_type: InterpolatorType, value: Any) -> list[Any]:
    fields = cgutils.create_struct_proxy(of_type)(context, builder, value)
    words: list[Any] = cgutils.unpack_tuple(builder, fields.words)
    return words


def without_reference(context: Any, builder: Any, of_type: InterpolatorType, value: Any) -> Any:
    """For a callee, whose caller holds one. Threads would contend to count it."""
    fields = cgutils.create_struct_proxy(of_type)(context, builder, value)
    fields.meminfo = cgutils.get_null_value(fields.meminfo.type)
    return fields._getvalue()


@intrinsic
def borrowed(typing_context: Any, f: InterpolatorType) -> Any:
    return f(f), lambda context, builder, _, given: without_reference(context, builder, f, given[0])


@unbox(InterpolatorType)
def _unbox(of_type: InterpolatorType, interpolator: Any, c: Any) -> Any:
    fields = cgutils.create_struct_proxy(of_type)(c.context, c.builder)
    reader = c.pyapi.call_method(interpolator, "_point_reader")
    has_failed = cgutils.is_null(c.builder, reader)
    with c.builder.if_then(c.builder.not_(has_failed), likely=True):
        words = c.pyapi.object_getattr_string(reader, "words")
        fields.words = c.unbox(of_type.words, words).value
        both = c.pyapi.tuple_pack([interpolator, reader])
        address = c.builder.bitcast(interpolator, cgutils.voidptr_t)
        fields.meminfo = c.pyapi.nrt_meminfo_new_from_pyobject(address, both)
        for reference in words, reader, both:
            c.pyapi.decref(reference)
    return NativeValue(fields._getvalue(), is_error=has_failed)


@box(InterpolatorType)
def _box(of_type: InterpolatorType, value: Any, c: Any) -> Any:
    fields = cgutils.create_struct_proxy(of_type)(c.context, c.builder, value)
    address = c.context.nrt.meminfo_data(c.builder, fields.meminfo)
    interpolator = c.builder.bitcast(address, c.pyapi.pyobj)
    c.pyapi.incref(interpolator)
    c.context.nrt.decref(c.builder, of_type, value)
    return interpolator


@intrinsic
def _parts_of(typing_context: Any, f: InterpolatorType) -> Any:
    returns = types.Tuple([_MEMINFO, types.intp, f.words])

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        fields = cgutils.create_struct_proxy(f)(context, builder, arguments[0])
        context.nrt.incref(builder, _MEMINFO, fields.meminfo)
        address = builder.ptrtoint(fields.meminfo, cgutils.intp_t)
        return context.make_tuple(builder, returns, [fields.meminfo, address, fields.words])

    return returns(f), generate


@njit
def _unboxed(f: Any) -> Any:
    return _parts_of(f)


@lower_constant(InterpolatorType)
def _freeze(context: Any, builder: Any, of_type: InterpolatorType, interpolator: Any) -> Any:
    """A global lives as long as the code, which Numba does not cache, since it has an address."""
    reference, address, words = _unboxed(interpolator)
    vars(context.active_code_library).setdefault("knotwork_globals", []).append(reference)
    fields = cgutils.create_struct_proxy(of_type)(context, builder)
    # Numba looks for addresses only among those that are still used after optimisation.
    fields.meminfo, table = (
        context.add_dynamic_addr(builder, own, info="a knotwork.Interpolator")
        for own in (address, words[0])
    )
    rest = map(_WORD, words[1:])
    fields.words = cgutils.pack_array(builder, [builder.ptrtoint(table, _WORD), *rest])
    return fields._getvalue()
