"""An interpolator as the argument of a GPU kernel."""

import math
from importlib import import_module
from pathlib import Path
from sys import modules
from typing import Any, NamedTuple, NoReturn, Self

import numpy as np

from knotwork import _arrays, _core


def get_include() -> str:
    """Return the folder to search for ``<knotwork/spline_view.h>``.

    Examples
    --------
    >>> from pathlib import Path
    >>> import knotwork as kw
    >>> Path(kw.get_include(), "knotwork", "spline_view.h").exists()
    True
    """
    return str(Path(__file__).with_name("include"))


class ViewTraits(NamedTuple):
    dtype: str
    degrees: tuple[int, ...]
    field_shape: tuple[int, ...]

    @property
    def type_name(self) -> str:
        degrees = self.degrees[:1] if len(set(self.degrees)) == 1 else self.degrees
        names = ["knotwork::kPchip" if k == _core.Method.pchip.value else k for k in degrees]
        parts = "float" if self.dtype == "float32" else "double", len(self.degrees), *names
        arguments = ", ".join(map(str, parts))
        if not self.field_shape:
            return f"knotwork::SplineView<{arguments}>"
        return f"knotwork::VectorView<{math.prod(self.field_shape)}, {arguments}>"


class View(np.ndarray[Any, Any]):
    """The bytes of a C++ view, as an array of one struct, which is what CuPy passes by value."""

    traits: ViewTraits
    _spline: _core.Interpolator

    @classmethod
    def of(cls, spline: _core.Interpolator) -> Self:
        data, *parts = spline.view()
        traits = ViewTraits(*parts)
        # Numba tells arguments apart by their dtypes, so this one names the view's type.
        label = f"{traits} on {spline.device}"
        words = [(f"{label if index == 0 else index}", "u8") for index in range(len(data) // 8)]
        self = np.frombuffer(data, words).view(cls)
        self.traits, self._spline = traits, spline
        return self

    @property
    def is_on_gpu(self) -> bool:
        return self._spline.device != _arrays.HOST

    @property
    def type_name(self) -> str:
        """The C++ type that a kernel must declare."""
        return self.traits.type_name

    @property
    def __numba_array_subtype_dispatch__(self) -> bool:
        """Numba looks for this before it asks for the type, which is the time to register that."""
        if "numba.cuda" in modules:
            import_module("knotwork._numba.kernels")
        return True

    def __repr__(self) -> str:
        return f"<{self.type_name}>"

    __str__ = __repr__

    def __reduce__(self) -> NoReturn:
        raise TypeError("View: it holds addresses, so pickle the interpolator instead")
