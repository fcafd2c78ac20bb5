"""A `View` in a ``numba.cuda`` kernel. Its calls are the C++ view's, compiled by NVRTC.

A launch can pass only the kinds of argument that Numba knows, so the type is that of a tuple which
holds a tuple of words. Link-time optimisation inlines the calls.
"""

import math
import re
from functools import cache
from pathlib import Path
from typing import Any

from llvmlite import ir
from numba import cuda
from numba.cuda import cgutils, types
from numba.cuda.core.errors import TypingError
from numba.cuda.descriptor import cuda_target
from numba.cuda.extending import (
    core_models,
    infer_getattr,
    lower_builtin,
    register_model,
    typeof_impl,
)
from numba.cuda.typing.templates import AttributeTemplate, bound_function, signature

from knotwork._numba import terms
from knotwork._view import View, ViewTraits, get_include

_METHODS = "operator()", "value_and_gradient", "hessian"
"""By the highest order of derivative."""
_C_TYPES = {
    "float32": "float",
    "float64": "double",
    "int64": "long long",
    "uint64": "unsigned long long",
}


class ViewType(types.UniTuple):  # type: ignore[misc]
    def __init__(self, traits: ViewTraits, words: int) -> None:
        self.traits = traits
        super().__init__(types.UniTuple(types.uint64, words), 1)
        self.name = f"{traits.type_name} of shape {traits.field_shape}"

    @property
    def key(self) -> Any:
        return self.traits

    @property
    def mangling_args(self) -> Any:
        return self.name, ()

    def __reduce__(self) -> Any:
        return ViewType, (self.traits, len(self.dtype))

    def __unliteral__(self) -> "ViewType":
        return self

    def can_convert_to(self, context: Any, other: Any) -> None:
        """Tuples of one length convert, but views of two types must not."""

    def unify(self, context: Any, other: Any) -> None:
        """Nor do they unify."""


register_model(ViewType)(core_models.UniTupleModel)


@typeof_impl.register(View)
def _type_of(view: View, context: Any) -> ViewType:
    if not view.is_on_gpu:
        raise TypeError('View: a kernel cannot read the host; use f.to("cuda").view()')
    if context.purpose.name != "argument":
        raise TypingError("View: pass it to the kernel as an argument, and not as a global")
    return ViewType(view.traits, len(view.dtype))


def _indices_of(traits: ViewTraits, derivatives: int) -> Any:
    """Return where each number of a result is, in the C++ view's."""
    rank = len(traits.degrees)

    def over(shape: tuple[int, ...], start: int, steps: list[int]) -> Any:
        return (
            tuple(over(shape[1:], start + i * steps[0], steps[1:]) for i in range(shape[0]))
            if shape
            else start
        )

    def for_each_field(size: int, start: int, own: tuple[int, ...]) -> Any:
        fields = traits.field_shape
        steps = [size * math.prod(fields[a + 1 :]) for a in range(len(fields))]
        return over(fields + own, start, steps + [rank, 1][2 - len(own) :])

    if derivatives == 1:
        return for_each_field(1 + rank, 0, ()), for_each_field(1 + rank, 1, (rank,))
    return for_each_field(rank**derivatives, 0, (rank,) * derivatives)


def _typing(derivatives: int, view: ViewType, coordinates: Any, keywords: Any) -> Any:
    rank = len(view.traits.degrees)
    are_real = all(isinstance(x, types.Integer | types.Float) for x in coordinates)
    if keywords or len(coordinates) != rank or not are_real:
        raise TypingError(f"View: a call takes {rank} numbers, not {coordinates}")
    wide = [types.unliteral(x) for x in coordinates]
    wide = [x if x in (types.int64, types.uint64) else types.float64 for x in wide]
    element = getattr(types, view.traits.dtype)
    return signature(
        terms.nested_type(types, element, _indices_of(view.traits, derivatives)), *wide
    )


@infer_getattr
class _Methods(AttributeTemplate):  # type: ignore[misc]
    key = ViewType

    @bound_function("knotwork.View.__call__")
    def resolve___call__(self, view: ViewType, coordinates: Any, keywords: Any) -> Any:
        return _typing(0, view, coordinates, keywords)

    @bound_function("knotwork.View.value_and_gradient")
    def resolve_value_and_gradient(self, view: ViewType, coordinates: Any, keywords: Any) -> Any:
        return _typing(1, view, coordinates, keywords)

    @bound_function("knotwork.View.hessian")
    def resolve_hessian(self, view: ViewType, coordinates: Any, keywords: Any) -> Any:
        return _typing(2, view, coordinates, keywords)


@cache
def _header() -> str:
    """Return the view's headers as one text, since Numba cannot be given a path to search."""
    seen = set()

    def text_of(name: str) -> str:
        if name in seen:
            return ""
        seen.add(name)
        text = Path(get_include(), name).read_text("utf-8").replace("#pragma once", "")
        return re.sub(r'#include "(.*)"', lambda match: text_of(match[1]), text)

    return text_of("knotwork/spline_view.h")


@cache
def _device_function(
    traits: ViewTraits, derivatives: int, dtypes: tuple[str, ...]
) -> tuple[str, Any]:
    """Return the name and the source of ``void name(view, result, coordinates...)``."""
    name = re.sub(r"\W+", "_", f"{traits.type_name} {derivatives} {' '.join(dtypes)}")
    parameters = ", ".join(f"{_C_TYPES[dtype]} x{a}" for a, dtype in enumerate(dtypes))
    call = f"view->{_METHODS[derivatives]}({', '.join(f'x{a}' for a in range(len(dtypes)))})"
    source = f"""{_header()}
extern "C" __device__ void {name}(const {traits.type_name}* view, void* result, {parameters}) {{
  *static_cast<decltype({call})*>(result) = {call};
}}"""
    return name, cuda.CUSource(source, f"{name}.cu")


def _lowering(derivatives: int) -> Any:
    def lower(context: Any, builder: Any, own: Any, arguments: Any) -> Any:
        traits, pointer = own.args[0].traits, cgutils.voidptr_t
        name, source = _device_function(traits, derivatives, tuple(x.name for x in own.args[1:]))
        context.active_code_library.add_linking_file(source)
        rank = len(traits.degrees)
        count = math.prod(traits.field_shape) * [1, 1 + rank, rank**2][derivatives]
        element = context.get_value_type(getattr(types, traits.dtype))
        result = cgutils.alloca_once(builder, ir.ArrayType(element, count))
        view = cgutils.alloca_once_value(builder, arguments[0])
        given = [builder.bitcast(view, pointer), builder.bitcast(result, pointer), *arguments[1:]]
        function_type = ir.FunctionType(ir.VoidType(), [x.type for x in given])
        builder.call(cgutils.get_or_insert_function(builder.module, function_type, name), given)
        numbers = cgutils.unpack_tuple(builder, builder.load(result))
        return terms.gathered(
            context, builder, own.return_type, numbers, _indices_of(traits, derivatives)
        )

    return lower


for _order, _key in enumerate(
    [ViewType, "knotwork.View.value_and_gradient", "knotwork.View.hessian"]
):
    lower_builtin(_key, ViewType, types.VarArg(types.Any))(_lowering(_order))

cuda_target.typing_context.refresh()
cuda_target.target_context.refresh()
