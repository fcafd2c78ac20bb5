"""Whatever holds an argument of a public call, it gives the clean result or says what is wrong.

Masked elements count as NaN, and nothing lazy is computed twice.
"""

import collections
import re
import tempfile
import warnings
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, partial

import numpy as np
import pytest
from public_calls import (
    AT,
    FAMILIES,
    ROWS,
    TABLE,
    arguments_of,
    code_of,
    public_parameters,
    torch,
    xr,
)

import knotwork as kw
from knotwork.scipy import interpolate as ki

da = pytest.importorskip("dask.array")
netCDF4 = pytest.importorskip("netCDF4")
pd = pytest.importorskip("pandas")
pint = pytest.importorskip("pint")

READS = collections.Counter()
UNKNOWN = -12345.0
"""Stands for each number of a fake result."""


def hole_of(array):
    return np.arange(array.size).reshape(array.shape) == array.size // 2


def masked(array):
    return np.ma.array(np.where(hole_of(array), -999, array), mask=hole_of(array))


def rows(array):
    return [tuple(rows(row)) if row.ndim else row.item() for row in array]


def in_netcdf(array):
    file = netCDF4.Dataset("unwritten.nc", "w", memory=1024)
    names = [file.createDimension(f"axis{a}", n).name for a, n in enumerate(array.shape)]
    variable = file.createVariable("variable", array.dtype, names, fill_value=-999)
    variable[...] = array
    return variable


def in_file(array):
    with tempfile.TemporaryFile() as file:
        mapped = np.memmap(file, array.dtype, "w+", shape=array.shape)
    mapped[...] = array
    return mapped


def in_dask(array):
    def read(chunk):
        READS["chunks"] += 1
        return chunk

    whole = da.from_array(array, -1, asarray=False)
    return whole.map_blocks(read, meta=whole._meta)


class OnDemand:
    """Like the arrays of h5py and Zarr."""

    def __init__(self, array):
        self._array, self.shape, self.dtype, self.ndim = array, array.shape, array.dtype, array.ndim

    def __len__(self):
        return len(self._array)

    def __getitem__(self, index):
        return self._array[index]

    def __array__(self, dtype=None, copy=None):
        READS["whole"] += 1
        return np.array(self._array, dtype)


class Subclass(torch.Tensor):
    pass


def masked_tensor(array):
    return torch.masked.masked_tensor(
        torch.tensor(masked(array).data), ~torch.tensor(hole_of(array))
    )


def fake_tensor(array):
    return torch._subclasses.FakeTensorMode().from_tensor(torch.tensor(array))


@cache
def metre():
    return pint.UnitRegistry().metre


@dataclass
class Container:
    holding: Callable
    cause: str = ""
    """A pattern for the errors that it may give, even as an input."""
    has_hole: bool = False
    ranks: range = range(9)
    is_tensor: bool = False


ARRAYS = range(1, 9)
HOLE = r"mask|finite|nan|NaN"
NO_MEMORY = r"MaskedTensor|FakeTensor|memory"
CONTAINERS = {
    "masked": Container(masked, HOLE, True),
    "masked_nowhere": Container(np.ma.array),
    "masked_big_endian": Container(lambda a: masked(a).astype(">f8"), HOLE, True),
    "masked_in_list": Container(lambda a: list(masked(a)), HOLE, True, ARRAYS),
    "masked_in_tuples": Container(lambda a: [*map(tuple, masked(a))], HOLE, True, range(2, 9)),
    "netcdf": Container(in_netcdf, ranks=ARRAYS),
    "netcdf_masked": Container(lambda a: in_netcdf(masked(a)), HOLE, True, ARRAYS),
    "nested": Container(rows, ranks=ARRAYS),
    "arrays_in_list": Container(list, ranks=ARRAYS),
    "on_demand": Container(OnDemand, ranks=ARRAYS),
    "dask": Container(in_dask, ranks=ARRAYS),
    "dask_masked": Container(lambda a: in_dask(masked(a)), HOLE, True, ARRAYS),
    "dask_in_list": Container(lambda a: [in_dask(a[0]), *a[1:]], ranks=range(2, 9)),
    "data_array": Container(xr.DataArray),
    "data_array_of_dask": Container(lambda a: xr.DataArray(in_dask(a)), ranks=ARRAYS),
    "series": Container(lambda a: pd.Series(a, np.arange(len(a))[::-1]), ranks=range(1, 2)),
    "data_frame": Container(pd.DataFrame, ranks=range(2, 3)),
    "matrix": Container(np.matrix, ranks=range(2, 3)),
    "memmap": Container(in_file, ranks=ARRAYS),
    "pint": Container(lambda a: a * metre(), "meter"),
    "pint_in_list": Container(lambda a: list(a * metre()), "meter", ranks=ARRAYS),
    "pint_in_data_array": Container(lambda a: xr.DataArray(a * metre()), "meter"),
    "parameter": Container(lambda a: torch.nn.Parameter(torch.tensor(a), False), is_tensor=True),
    "tensor_subclass": Container(lambda a: torch.tensor(a).as_subclass(Subclass), is_tensor=True),
    "masked_tensor": Container(masked_tensor, NO_MEMORY, True, is_tensor=True),
    "fake_tensor": Container(fake_tensor, NO_MEMORY, is_tensor=True),
}


def places_in(item, path=()):
    """Yield the path to each array and float within lists, tuples and dictionaries."""
    if isinstance(item, np.ndarray | torch.Tensor | xr.DataArray | float):
        yield path, item
    elif isinstance(item, dict | list | tuple):
        for key in item if isinstance(item, dict) else range(len(item)):
            yield from places_in(item[key], (*path, key))


def replaced(item, path, part):
    if not path:
        return item.copy(data=part) if isinstance(item, xr.DataArray) else part
    whole = dict(item) if isinstance(item, dict) else list(item)
    whole[path[0]] = replaced(item[path[0]], path[1:], part)
    return type(item)(whole)


def numbers_of(result):
    """Evaluate an object, compute what is lazy, and give NaN for what is masked."""
    if isinstance(result, kw.Uniform):
        return [np.array([result.first, result.last])]
    if isinstance(result, kw.Plan):
        return numbers_of(result(TABLE))
    if isinstance(result, kw.Regrid):
        return numbers_of(result(TABLE[1:, 1:]))
    if isinstance(result, ki.RectBivariateSpline):
        return numbers_of(result(AT, AT))
    if hasattr(result, "toarray"):
        return numbers_of(result.toarray())
    if callable(result):
        is_plane = not isinstance(result, ki.PPoly | ki.BSpline)
        is_plane &= not isinstance(result, ki.NdPPoly) or len(result.x) == 2
        return numbers_of(result(ROWS if is_plane else AT))
    if isinstance(result, list | tuple):
        return [np.concatenate([[], *(a.ravel() for part in result for a in numbers_of(part))])]
    if isinstance(result, torch._subclasses.FakeTensor):
        return [np.full(result.numel(), UNKNOWN)]
    result = result.data if isinstance(result, xr.DataArray) else result
    result = result.magnitude if isinstance(result, pint.Quantity) else result
    result = result.compute() if isinstance(result, da.Array) else result
    result = np.asanyarray(np.nan if result is None else result)
    return [np.ma.filled(result.astype(complex), np.nan).view(np.ndarray).ravel()]


def outcome(example, path, part):
    """Return the numbers that a call gives or writes, or its error."""
    function, bound = arguments_of(example)
    bound.arguments = replaced(bound.arguments, path, part)
    try:
        READS.clear()
        result = function(*bound.args, **bound.kwargs)
        assert max(READS.values(), default=0) <= 1, f"computed more than once: {READS}"
        if result is None:
            written = [*bound.arguments.values()][-1]
            result = getattr(function, "__self__", written)
        return np.concatenate(numbers_of(result))
    except (TypeError, ValueError) as error:
        return error


def fault_in(example, path, original, container):
    clean = np.array(original)
    is_output = clean.size > 1 and bool(np.all(clean == 1))  # as `blank` makes them
    needs_tensor = isinstance(original, torch.Tensor)
    if not is_output and "accumulate" not in example.keywords:  # which a lazy call would refuse
        keywords = {k: v for k, v in example.keywords.items() if k not in ("out", "output")}
        example = partial(example.func, *example.args, **keywords)
    expected = np.where(hole_of(clean) & (container.has_hole and not is_output), np.nan, clean)
    expected = torch.tensor(expected) if needs_tensor else expected
    expected = outcome(example, path, expected if clean.ndim else expected.item())
    found = outcome(example, path, container.holding(clean))
    if needs_tensor and container.holding is fake_tensor:  # as with PyTorch's own operators
        expected = np.full(expected.shape, UNKNOWN)
    if not isinstance(found, Exception):
        is_same = not isinstance(expected, Exception) and found.shape == expected.shape
        is_same = is_same and np.allclose(found, expected, 1e-13, 1e-13, equal_nan=True)
        return None if is_same else f"gave {found}, not {expected}"
    causes = [container.cause] * bool(container.cause)
    causes += [r"must be .*an array"] * is_output
    causes += [r"must be (a )?tensor"] * (needs_tensor and not container.is_tensor)
    is_named = re.match(r"[\w.]+: ", str(found)) and any(re.search(c, str(found)) for c in causes)
    return None if is_named or str(found) == str(expected) else f"raised {found!r}"


def can_hold(container, original):
    array = np.asarray(original)
    if isinstance(original, xr.DataArray):  # xarray itself converts the others
        return container in (CONTAINERS[name] for name in ("dask", "dask_masked", "memmap", "pint"))
    return array.ndim in container.ranks and array.dtype == float


@pytest.mark.parametrize("family", FAMILIES)
@pytest.mark.parametrize("name", CONTAINERS)
def test_every_call_reads_it_or_says_why_not(name, family):
    container, faults = CONTAINERS[name], []
    with warnings.catch_warnings(action="ignore"):
        for example in FAMILIES[family]:
            for path, original in places_in(arguments_of(example)[1].arguments):
                if not can_hold(container, original):
                    continue
                try:
                    fault = fault_in(example, path, original, container)
                except Exception as error:
                    fault = f"raised {error!r}"
                if fault:
                    faults.append(f"{example.func.__qualname__} {path}: {fault}"[:300])
    assert not faults, "\n".join(faults)


@pytest.mark.parametrize("family", FAMILIES)
def test_the_clean_calls_give_numbers(family):
    for example in FAMILIES[family]:
        found = outcome(example, (), arguments_of(example)[1].arguments)
        assert not isinstance(found, Exception), found
        assert np.isfinite(found).any(), example


def test_every_array_parameter_is_replaced():
    """Arrays are annotated as Any or Tensor, as are a few things that hold no numbers."""
    others = {"args", "kw", "dtype", "bp", "pp", "vardict", "der", "path", "k", "orders"}
    covered = {
        (code_of(example.func), path[0])
        for examples in FAMILIES.values()
        for example in examples
        for path, _ in places_in(arguments_of(example)[1].arguments)
    }
    missed = [
        f"{name}({parameter})"
        for name, code, parameter in public_parameters("Any", "Tensor", "complex")
        if (code, parameter) not in covered and parameter not in others
    ]
    assert missed == []
