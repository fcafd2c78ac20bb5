"""Lists what the Python reference does."""

import enum
import importlib
import inspect
import runpy
from pathlib import Path

REFERENCE = Path(__file__).parents[3] / "scripts" / "python_reference.py"
# As in SciPy, these only raise.
REFUSED = {
    ("knotwork.scipy.interpolate.Akima1DInterpolator", method)
    for method in ("extend", "from_bernstein_basis", "from_spline")
}


def public_functions():
    """Yield each name with its class or its function. A stand-in's methods count too."""
    for module in map(importlib.import_module, runpy.run_path(str(REFERENCE))["MODULES"]):
        for name in module.__all__:
            item, name = getattr(module, name), f"{module.__name__}.{name}"
            if inspect.isfunction(item):
                yield name, inspect.unwrap(item)
            elif inspect.isclass(item) and not isinstance(item, enum.EnumType):
                yield name, item
                for member, method in inspect.getmembers(item):
                    method = getattr(method, "fget", getattr(method, "__func__", method))
                    is_public = member == "__call__" or not member.startswith("_")
                    if is_public and inspect.isfunction(method) and (name, member) not in REFUSED:
                        yield f"{name}.{member}", method
