"""What polynomials and B-splines share: arrays that users may write to, behind a compiled one."""

from types import GenericAlias
from typing import Any, ClassVar, Literal, Self, TypeAlias

from knotwork import _arrays, _core, _pickling
from knotwork._arrays import Array
from knotwork._torch import is_parameter
from knotwork.scipy.interpolate._states import check_array

Extrapolate: TypeAlias = bool | Literal["periodic"] | None

EXTEND, NAN, PERIODIC = _core.Extrapolate.extend, _core.Extrapolate.nan, _core.Extrapolate.periodic
_NOT_PICKLED = ("_core", "_shown", "_shows_tensors", "_shows_cells", "_parameter", "_loans")


def to_setting(extrapolate: Any, call: str, default: Extrapolate = True) -> Extrapolate:
    """Read an ``extrapolate`` argument, in which None stands for the default."""
    if extrapolate is None:
        return default
    if isinstance(extrapolate, str) and extrapolate == "periodic":
        return "periodic"
    return _arrays.to_bool(extrapolate, call, "extrapolate, unless it is 'periodic',")


def derives_from(instance: object, name: str) -> bool:
    """Recognise one of SciPy's classes, or our stand-in for it, without importing SciPy."""
    return any(base.__name__ == name for base in type(instance).__mro__)


class Piecewise:
    """Base of the piecewise classes. Its compiled object and ``c`` and ``x`` share their memory.

    So a write to those arrays takes effect. At least one of ``_core`` (the compiled object) and
    ``_shown`` (the arrays that users see) is set. Reading ``c`` or ``x`` makes views of the core's
    storage. Assigning one drops the core, and the next call makes another that borrows them.
    """

    _core_type: ClassVar[Any]
    _axis_name: ClassVar[str] = "x"
    _settings: ClassVar[tuple[str, ...]] = ("extrapolate",)
    """The attributes that a pickle must have."""
    _core: Any = None
    _shown: list[Array] | None = None
    """The coefficients, then each axis's breakpoints or knots."""
    _shows_tensors = False
    """Whether any of those is a tensor, whose ``requires_grad`` must be checked at each call."""
    _shows_cells = False
    """Whether ``c`` is a view of the core's storage, where each cell's coefficients adjoin."""
    _loans: tuple[Any, ...] = ()
    """Checks that tensors viewing the core's storage have not been given other memory since."""
    _has_one_axis: ClassVar[bool] = False
    extrapolate: Extrapolate

    def __class_getitem__(cls, item: object) -> GenericAlias:
        return GenericAlias(cls, item)

    @classmethod
    def _around(cls, core: Any, extrapolate: Extrapolate) -> Self:
        self = object.__new__(cls)
        self._core = core
        self.extrapolate = extrapolate
        return self

    def _setting(self, extrapolate: Extrapolate) -> Extrapolate:
        """Read the argument of a method, which defaults to the attribute."""
        chosen = self.extrapolate if extrapolate is None else extrapolate
        return chosen is True or to_setting(chosen, type(self).__name__, False)

    def _compiled(self) -> Any:
        if self._shows_tensors and self._shown and _arrays.wants_gradient(*self._shown):
            c, *x = self._shown
            _arrays.refuse_gradient(self._core_type.__name__, "c", c)
            _arrays.refuse_gradient(self._core_type.__name__, self._axis_name, x)
        if self._core is None:
            c, *x = self._show()
            self._core = self._borrowing(c, tuple(x))
        if self._shows_tensors:
            self._core.keep_kind(is_parameter(self._show()[0]))
            for loan in self._loans:
                loan.check(self._core_type.__name__)
        return self._core

    def _borrowing(self, c: Array, x: tuple[Array, ...]) -> Any:
        return self._core_type.make(c, x, True)

    def _show(self) -> list[Array]:
        if self._shown is None:
            core = self._core
            self._shown = [None, None] if core is None else core.arrays()
            self._shows_tensors = _arrays.is_tensor(self._shown[0])
            self._shows_cells = isinstance(core, _core.PPoly | _core.NdPPoly)
            if self._shows_tensors:
                c, *x = self._shown
                loan = core.kind.loan
                self._loans = loan(c, "c"), *(loan(axis, self._axis_name) for axis in x)
        return self._shown

    def _assign(self, c: Array, x: list[Array]) -> None:
        if c is not None:
            call, what = self._core_type.__name__, self._axis_name
            c = _core.make_borrowable(c, None, call, "c")
            x = [axis if axis is None else _core.make_borrowable(axis, c, call, what) for axis in x]
        self._shown = [c, *x]
        self._shows_tensors = any(map(_arrays.is_tensor, self._shown))
        self._core, self._shows_cells, self._loans = None, False, ()

    def _lay_out_as_scipy(self) -> None:
        """Move ``c`` from the faster cell-by-cell layout to C order, so ``ravel`` is a view."""
        core, (c, *x) = self._core, self._show()
        if self._shows_cells:
            self._assign(_core.move(c, core.kind, core.device), x)
            self._compiled()  # now, so that other CUDA streams wait for the copy on this one

    @property
    def c(self) -> Array:
        """The coefficients, with any value axes last. Writing to them changes the function."""
        self._lay_out_as_scipy()
        return self._show()[0]

    @c.setter
    def c(self, c: Array) -> None:
        self._assign(c, self._show()[1:])

    def __copy__(self) -> Self:
        self._lay_out_as_scipy()  # first, or each copy would later make its own `c`
        other = object.__new__(type(self))
        other.__dict__.update(self.__dict__)
        return other

    def __getstate__(self) -> dict[str, Any]:
        core, (c, *x) = self._compiled(), self._show()
        # A trainable `c` keeps its own dtype, but a pickle holds float64 or complex128.
        c = _core.make_borrowable(_arrays.detached(c), None, self._core_type.__name__, "c")
        return _pickling.seal(
            arrays=[_arrays.to_numpy(array) for array in (c, *x)],
            kind=core.kind.name,
            device=core.device,
            attributes={k: v for k, v in self.__dict__.items() if k not in _NOT_PICKLED},
        )

    def __setstate__(self, state: dict[str, Any]) -> None:
        _pickling.check_format(self, state, "arrays", *_pickling.PLACEMENT)
        _pickling.check_fields(self, state["attributes"], *self._settings)
        with _pickling.opening(self):
            self._check_arrays(state["arrays"])
        self.__dict__.update(state["attributes"])
        kind, device = _pickling.placement(state)
        c, *x = (_core.move(array, kind, device) for array in state["arrays"])
        with _pickling.opening(self):
            self._assign(c, x)
            self._compiled()

    def _check_arrays(self, arrays: Any) -> None:
        c, *x = arrays
        if not x or (self._has_one_axis and len(x) > 1):
            raise ValueError(f"it must hold c and {self._axis_name}, but has {len(arrays)} arrays")
        check_array(c, "c", "float64", "complex128")
        for axis in x:
            check_array(axis, self._axis_name, "float64")
