"""What polynomials and B-splines share: arrays that users may write to, behind a compiled one."""

from types import GenericAlias
from typing import Any, ClassVar, Literal, Self, TypeAlias

from knotwork import _arrays, _core, _pickling
from knotwork._arrays import Array

Extrapolate: TypeAlias = bool | Literal["periodic"] | None

EXTEND, NAN, PERIODIC = _core.Extrapolate.extend, _core.Extrapolate.nan, _core.Extrapolate.periodic
_NOT_PICKLED = ("_core", "_shown", "_shows_tensors", "_origin")


def derives_from(instance: object, name: str) -> bool:
    """Recognise one of SciPy's classes, or our stand-in for it, without importing SciPy."""
    return any(base.__name__ == name for base in type(instance).__mro__)


class Piecewise:
    """The compiled object reads the very memory that ``c`` and ``x`` show, so writes take effect.

    At least one of ``_core`` and ``_shown`` is set. Reading ``c`` or ``x`` makes views of the
    core's storage. Assigning one drops the core, and the next call makes another that borrows them.
    """

    _core_type: ClassVar[Any]
    _axis_name: ClassVar[str] = "x"
    _settings: ClassVar[tuple[str, ...]] = ("extrapolate",)
    """The attributes that a pickle must have."""
    _core: Any = None
    _shown: list[Array] | None = None
    """The coefficients, then each axis's breakpoints or knots."""
    _shows_tensors = False
    """Whether those might come to want a gradient, which the core would know nothing of."""
    extrapolate: Extrapolate

    def __class_getitem__(cls, item: object) -> GenericAlias:
        return GenericAlias(cls, item)

    @classmethod
    def _around(cls, core: Any, extrapolate: Extrapolate) -> Self:
        self = object.__new__(cls)
        self._core = core
        self.extrapolate = extrapolate
        return self

    def _compiled(self) -> Any:
        if self._shows_tensors and self._shown and _arrays.wants_gradient(*self._shown):
            c, *x = self._shown
            _arrays.refuse_gradient(self._core_type.__name__, "c", c)
            _arrays.refuse_gradient(self._core_type.__name__, self._axis_name, x)
        if self._core is None:
            c, *x = self._show()
            self._core = self._borrowing(c, tuple(x))
        return self._core

    def _borrowing(self, c: Array, x: tuple[Array, ...]) -> Any:
        return self._core_type.make(c, x, True)

    def _show(self) -> list[Array]:
        if self._shown is None:
            core = self._core
            self._shown = [None, None] if core is None else core.arrays()
            self._shows_tensors = _arrays.is_tensor(self._shown[0])
        return self._shown

    def _assign(self, c: Array, x: list[Array]) -> None:
        if c is not None:
            call, what = self._core_type.__name__, self._axis_name
            c = _core.make_borrowable(c, None, call, "c")
            x = [axis if axis is None else _core.make_borrowable(axis, c, call, what) for axis in x]
        self._shown = [c, *x]
        self._shows_tensors = any(map(_arrays.is_tensor, self._shown))
        self._core = None

    @property
    def c(self) -> Array:
        """The coefficients."""
        return self._show()[0]

    @c.setter
    def c(self, c: Array) -> None:
        self._assign(c, self._show()[1:])

    def __copy__(self) -> Self:
        other = object.__new__(type(self))
        other.__dict__.update(self.__dict__)
        return other

    def __getstate__(self) -> dict[str, Any]:
        core = self._compiled()
        return _pickling.seal(
            arrays=[_arrays.to_numpy(array) for array in self._show()],
            kind=core.kind.name,
            device=core.device,
            attributes={k: v for k, v in self.__dict__.items() if k not in _NOT_PICKLED},
        )

    def __setstate__(self, state: dict[str, Any]) -> None:
        _pickling.check_format(self, state, "arrays", *_pickling.PLACEMENT)
        _pickling.check_fields(self, state["attributes"], *self._settings)
        self.__dict__.update(state["attributes"])
        kind = _arrays.kind_named(state["kind"])
        c, *x = (_core.move(array, kind, state["device"]) for array in state["arrays"])
        self._assign(c, x)
