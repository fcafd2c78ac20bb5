"""Conservative regridding between rectilinear grids."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any

from knotwork import _arrays, _core, _pickling
from knotwork._arrays import Array, to_bool, units
from knotwork._dask import is_lazy
from knotwork._grid import Periods
from knotwork._holes import least_weight
from knotwork._steps import framework_for, refuse_out
from knotwork._steps.regrid import StepRegrid
from knotwork._times import Clock, as_times
from knotwork._torch import is_compiling

_CALL = "Regrid"


class Regrid:
    """Moves values from the cells of one grid to those of another, and conserves their integral.

    A result is the mean of the source over the part of its cell that the source covers, and NaN
    where that is nothing. The object is immutable and thread-safe, and serves any device.

    Parameters
    ----------
    source, target : sequence of arrays
        For each axis, its cells: n + 1 edges that ascend or descend, or the bounds of n cells that
        do not overlap, with shape (n, 2). They are numbers or times.
    period : number or duration, optional
        Makes an axis wrap, so that its cells may lie in any turn: 360 for a longitude. It is one
        value, or a list with one for each axis.
    latitude : int, optional
        The grid's axis that is in degrees north. Its cells are weighed by their area on a sphere.
    total : bool
        Whether the values are amounts, such as people or tonnes. Each is then shared among the
        cells that it overlaps, and a cell that overlaps none gets 0.
    skipna : bool or float
        Whether to leave out NaNs. A cell is then NaN only if they fill all of its covered part. A
        number from 0 to 1 is the least share of that part which must be valid.
    axis : int
        The axis of the values at which the grid starts.

    Raises
    ------
    ValueError
        If edges are out of order, cells overlap, a latitude is beyond 90, or ``source`` and
        ``target`` differ in their number of axes.
    TypeError
        If an axis is not real, or an option has the wrong type.

    Notes
    -----
    PyTorch and JAX can compile its calls, and differentiate them in the values.

    Examples
    --------
    >>> import knotwork as kw
    >>> kw.Regrid([[0, 1, 2, 4]], [[0, 2, 3, 5]])([10, 20, 40]).tolist()
    [15.0, 40.0, 40.0]
    >>> kw.Regrid([[0, 1, 2, 4]], [[0, 2, 3, 5]], total=True)([10, 20, 40]).tolist()
    [30.0, 20.0, 20.0]
    """

    def __init__(
        self,
        source: Sequence[Array],
        target: Sequence[Array],
        *,
        period: Periods = None,
        latitude: int | None = None,
        total: bool = False,
        skipna: bool | float = False,
        axis: int = 0,
    ) -> None:
        if not (hasattr(source, "__len__") and hasattr(target, "__len__")):
            raise TypeError(f"{_CALL}: source and target must be sequences of axes")
        periods = list(period) if _core.is_sequence(period) else [period] * len(source)
        if not len(source) == len(target) == len(periods):
            raise ValueError(
                f"{_CALL}: source, target and any list of periods must have one entry for each "
                f"axis, but have {len(source)}, {len(target)} and {len(periods)}; "
                f"a grid of one axis is [edges]"
            )
        axes = [_read_axis(*item) for item in enumerate(zip(source, target, periods, strict=True))]
        self._build(
            [[own[side] for own in axes] for side in (0, 1)],
            {
                "period": [own[2] for own in axes],
                "latitude": None if latitude is None else _core.to_int(latitude, _CALL, "latitude"),
                "total": to_bool(total, _CALL, "total"),
                "skipna": least_weight(_CALL, skipna),
                "axis": _core.to_int(axis, _CALL, "axis"),
            },
        )

    def _build(self, cells: list[list[Array]], options: dict[str, Any]) -> None:
        self._cells, self._options = cells, options
        self._regrid = _core.Regrid.make(cells[0], cells[1], *(options[name] for name in _OPTIONS))

    @cached_property
    def _steps(self) -> StepRegrid:
        return StepRegrid(self._cells, self._options)

    def _apply(self, array: Array, is_adjoint: bool, out: Array) -> Array:
        if is_compiling():
            from knotwork._torch.compiling import call_regrid

            return call_regrid(self, array, is_adjoint, out)
        array = units.magnitude_of(array)
        if is_lazy(array):
            from knotwork._dask.columns import regrid

            return regrid(self, array, is_adjoint, out)
        try:
            return self._regrid.apply(array, is_adjoint, out)
        except TypeError as error:
            framework = framework_for(error, array)
        refuse_out(_CALL, out)
        return self._steps.apply(framework, array, is_adjoint)

    def __call__(self, values: Array, out: Array | None = None) -> Array:
        """Regrid ``values``, on the device that holds them.

        Parameters
        ----------
        values : array
            With one for each of the source's cells, from ``axis`` on. Other axes hold several
            fields. A masked one counts as NaN.
        out : array, optional
            To write to: of the result's shape, and floating, or complex if the result is.

        Returns
        -------
        array
            With the target's cells in place of the source's, and the dtype of floating values.
            Integers give float32 up to 16 bits, and else float64. A Dask array gives a lazy one.

        Raises
        ------
        ValueError
            If ``values`` or ``out`` has the wrong shape, as when centres were given for edges.
        TypeError
            If ``out`` has the wrong dtype, or ``skipna`` meets complex values.

        Examples
        --------
        >>> import knotwork as kw
        >>> coarsen = kw.Regrid([[0, 90, 180, 270, 360]], [[-90, 90, 270]], period=360, skipna=True)
        >>> coarsen([1, 2, float("nan"), 5]).tolist()
        [3.0, 2.0]
        """
        return self._apply(values, False, out)

    def adjoint(self, cotangent: Array) -> Array:
        """Apply the transpose, which is the backward pass, and not the inverse.

        Parameters
        ----------
        cotangent : array
            Shaped like a result. A cell that the source does not cover adds nothing.

        Returns
        -------
        array
            Shaped like the values.

        Raises
        ------
        ValueError
            If ``cotangent`` has the wrong shape, or with ``skipna``, which is not linear.

        Examples
        --------
        >>> import knotwork as kw
        >>> kw.Regrid([[0, 1, 4]], [[0, 4]]).adjoint([8]).tolist()
        [2.0, 6.0]
        """
        return self._apply(cotangent, True, None)

    def __repr__(self) -> str:
        source, target = ("x".join(map(str, own)) for own in self._steps.counts)
        return f"<Regrid: {source} to {target} cells>"

    def __getstate__(self) -> dict[str, Any]:
        own = ("_cells", "_options", "_regrid", "_steps")
        attributes = {name: value for name, value in vars(self).items() if name not in own}
        return _pickling.seal(cells=self._cells, options=self._options, attributes=attributes)

    def __setstate__(self, state: dict[str, Any]) -> None:
        _pickling.check_format(self, state, "cells", "options", "attributes")
        _pickling.check_fields(self, state["options"], *_OPTIONS)
        with _pickling.opening(self):
            self._build(state["cells"], state["options"])
            vars(self).update(state["attributes"])


_OPTIONS = "period", "latitude", "total", "skipna", "axis"


def _read_axis(index: int, given: tuple[Array, Array, Any]) -> tuple[Array, Array, float]:
    """Return the source, the target and the period as plain numbers. No period is 0."""
    (source, unit), (_, target, period) = units.split(given[0]), given
    what = f"axis {index}"
    target = units.magnitude_in(unit, target, _CALL, f"{what} of the target")
    period = units.magnitude_in(unit, period, _CALL, "a period")
    if (times := as_times(source, _CALL)) is not None:
        clock = Clock(times.ravel(), _CALL)
        source, target = clock.read(times), clock.read(target)
        period = None if period is None else clock.span(period)
    length = 0.0 if period is None else _arrays.to_float(period, _CALL, "period")
    if period is not None and not length > 0:
        raise ValueError(f"{_CALL}: grid {what}: a period must be positive, but is {length}")
    source, target = (
        _arrays.to_numpy(_arrays.filled(x, _CALL, what), _CALL, what) for x in (source, target)
    )
    return source, target, length
