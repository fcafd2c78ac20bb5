"""JAX arrays. They are immutable and have no current stream, so work goes on the default one."""

from typing import Any

import jax

from knotwork import _core
from knotwork._arrays.kind import (
    Array,
    ArrayTypeError,
    ArrayValueError,
    DLPackExport,
    Kind,
    check_readable,
)

_IS_SUPPORTED = hasattr(jax, "enable_x64")  # from 0.8


def _check_version() -> None:
    if not _IS_SUPPORTED:
        raise ImportError(
            f"knotwork needs JAX 0.8 or later, but this is {jax.__version__}; "
            f"upgrade it with: pip install 'knotwork[jax]'",
            name="jax",
        )


class JaxKind(Kind):
    name = "jax"
    allocates = False
    donates = True

    def describe(self, array: Array, writing: bool) -> tuple[object, int]:
        _check_version()
        if isinstance(array, jax.core.Tracer):
            raise ArrayTypeError("is a JAX tracer, which cannot be read here; pass a constant")
        if self.is_traced(array):
            raise ArrayTypeError("is spread over several devices; move it to one")
        if writing:
            raise ArrayValueError("is a JAX array, which cannot be written")
        check_readable(array.dtype)
        cuda, default_stream = 2, 1
        on_gpu = array.__dlpack_device__()[0] == cuda
        return array.__dlpack__(stream=default_stream if on_gpu else None), 0

    def stack(self, parts: list[Array]) -> Array:
        return jax.numpy.stack([jax.numpy.asarray(part) for part in parts])

    def is_traced(self, array: Array) -> bool:
        """Only XLA can read an array that is spread over several devices."""
        if isinstance(array, jax.core.Tracer):
            return True
        return isinstance(array, jax.Array) and len(array.sharding.device_set) > 1

    def framework(self, array: Array) -> Any:
        _check_version()
        from knotwork._jax.framework import JAX

        return JAX

    def has_gpu(self) -> bool:
        return _IS_SUPPORTED and jax.default_backend() == "gpu"

    def wrap(self, owned: _core.OwnedArray) -> Array:
        _check_version()
        # By default JAX would round float64, such as breakpoints, to float32.
        with jax.enable_x64(True):
            return jax.dlpack.from_dlpack(DLPackExport(owned))


KIND = JaxKind()
