"""`Interpolator.save` and `kw.load`, and their files as the safetensors package sees them."""

import errno
import json
import os
import pickle
import resource
import signal
import struct
import tracemalloc
from pathlib import Path

import numpy as np
import pytest
import table_kinds
from table_kinds import X, Y, make, points_for
from test_pickles import parts_of, replaced
from truth import assert_close, assert_same_bits

import knotwork as kw

FIXTURE = Path(__file__).parents[2] / "data" / "version-1.safetensors"
"""It must never be written again. The C++ tests read it too."""
DAYS = np.datetime64("2024-01-01") + np.array([0, 1, 3, 7])


@pytest.fixture
def path(tmp_path):
    return tmp_path / "table.safetensors"


def test_the_first_version_opens():
    f = kw.load(FIXTURE)  # of (days**3 + log10(y)) * (1, -1), with a third axis that is constant
    found = f((np.datetime64("2024-01-03T12"), [10**1.5, 1e4], 725))
    assert_close(found, np.array([[17.125, -17.125], [-9, -9]]), 1e-13)
    assert f.method == ("cubic", "linear", "nearest")
    assert f.bounds == ((DAYS[0], DAYS[-1]), (1, 100), (0, 360))


@pytest.mark.parametrize("name", table_kinds.ALL)
def test_every_kind_of_table_comes_back(xp, path, name):
    f = make(name, xp.put)
    f.save(path)
    g, points = kw.load(path, f.device), xp.put(points_for(f).squeeze())
    assert (g.device, g.method, g.bounds) == (f.device, f.method, f.bounds)
    np.testing.assert_array_equal(
        xp.get(g(points)), xp.get(pickle.loads(pickle.dumps(f))(points)), strict=True
    )
    values = xp.put(table_kinds.ALL[name][1])
    assert_same_bits(
        *(xp.get(own.with_values(values).on_grid(*[None] * len(f.grid))) for own in (f, g))
    )
    first = path.read_bytes()
    g.save(os.fsencode(path))
    assert path.read_bytes() == first


@pytest.mark.parametrize(
    ("axis", "period", "step"),
    [
        (DAYS.astype("M8[ns]") + np.arange(4), np.timedelta64(9, "D"), np.timedelta64(1, "ns")),
        (np.datetime64("2024-01") + np.array([7, 3, 1, 0]), None, np.timedelta64(0, "D")),
        (np.array([0, 1, 3, 7], "m8[M]"), None, 0),
        (np.array([0, 1, 3, 7], "m8[5m]"), None, np.timedelta64(1, "s")),
        (2**63 + np.array([0, 10, 30, 70], np.uint64), None, np.uint64(1)),
        (np.array([0, 1, 3, 7], ">i2"), 8, 0.5),
        (np.float16([0.1, 1, 3, 7]), None, -5e-5),
    ],
    ids=str,
)
def test_axes_keep_their_dtype_and_every_tick(path, axis, period, step):
    f = kw.Interpolator([axis], np.float16([3, 1, 4, 2]), method="cubic", period=period)
    f.save(path)
    g = kw.load(path)
    np.testing.assert_array_equal(g.grid[0], f.grid[0], strict=True)
    np.testing.assert_array_equal(g(axis + step), f(axis + step), strict=True)
    assert g.bounds == f.bounds


def test_zones_units_and_smoothing_come_back(path):
    pd, pint = pytest.importorskip("pandas"), pytest.importorskip("pint")
    times, units = pd.date_range("2024", periods=3, tz="Asia/Tokyo"), pint.UnitRegistry()
    kw.Interpolator([times, X * units.micrometer], np.arange(3.0)[:, None] + X).save(path)
    f = kw.load(path)
    assert f(("2024-01-01T15:00Z", 2 * units.micrometer)) == pytest.approx(3)
    with pytest.raises(TypeError, match="with a time zone"):
        f(("2024-01-01T15:00", 2))
    with pytest.raises(ValueError, match="micrometer"):
        f((times[1], 2 * units.second))
    kw.fit([X], X, X**2, smooth=0.25).save(path)
    assert kw.load(path).smooth == (0.25,)


def test_the_safetensors_package_reads_and_rewrites_it(path):
    safetensors = pytest.importorskip("safetensors")
    from safetensors.numpy import save_file

    f = make("complex")
    f.save(path)
    with safetensors.safe_open(path, "np") as file:
        arrays, metadata = {name: file.get_tensor(name) for name in file.keys()}, file.metadata()  # noqa: SIM118
    assert_same_bits(arrays["axis.0"], X)
    assert_same_bits(arrays["coefficients"].view(complex)[..., 0], f.coefficients)
    assert json.loads(metadata["table"])["axes"][1]["uniform"]["count"] == Y.count
    save_file(arrays | {"notes": np.ones(3, "u1")}, path, metadata | {"author": "someone"})
    assert_same_bits(kw.load(path).coefficients, f.coefficients)


def opened():
    data = FIXTURE.read_bytes()
    (length,) = struct.unpack_from("<Q", data)
    header = json.loads(data[8 : 8 + length])
    for key in "table", "labels":
        header["__metadata__"][key] = json.loads(header["__metadata__"][key])
    return header, data[8 + length :]


def write(path, header, data):
    header = dict(header)
    if isinstance(metadata := header["__metadata__"], dict):
        header["__metadata__"] = {
            key: json.dumps(own) if key in ("table", "labels") else own
            for key, own in metadata.items()
        }
    text = json.dumps(header).encode()
    path.write_bytes(struct.pack("<Q", len(text)) + text + data)


TABLE = "__metadata__", "table"


@pytest.mark.parametrize(
    ("place", "junk", "message"),
    [
        (("__metadata__", "version"), "2", "has format version '2'.* upgrade knotwork"),
        (("__metadata__", "format"), "pt", "holds safetensors, but not a knotwork table"),
        (("coefficients", "shape", 0), 2**40, "offsets of 'coefficients' do not match"),
        (("coefficients", "shape", 0), 2**62, "a shape is negative or too large"),
        (("axis.0", "data_offsets"), [8, 40], "overlap"),
        ((*TABLE, "axes", 1, "uniform", "count"), 2**31 - 9, "axis 1 has 2147483639 nodes"),
        ((*TABLE, "axes", 1, "uniform", "first"), -1, "inconsistent .*grid axis 1"),
        ((*TABLE, "axes", 1, "method"), "cubic", "inconsistent .*needs coefficients of shape"),
        ((*TABLE, "axes", 0, "ends"), "open", "'open' is unknown"),
        (("__metadata__", "labels", "axes", 0, "times"), "object", "not a dtype of times"),
    ],
)
def test_a_flaw_is_named(path, place, junk, message):
    header, data = opened()
    write(path, replaced(header, place, junk), data)
    tracemalloc.start()
    with pytest.raises(ValueError, match=f"^load: .*{path.name}.*{message}"):
        kw.load(path)
    assert tracemalloc.get_traced_memory()[1] < 1 << 20
    tracemalloc.stop()


def test_any_junk_in_the_header_is_refused_or_harmless(path):
    (header, data), refused = opened(), 0
    for place, _ in parts_of(header):
        for junk in None, -1, 2**63, 0.5, "é", [], {}, True:
            write(path, replaced(header, place, junk), data)
            try:
                repr(kw.load(path))
            except ValueError as error:
                refused += 1
                message = str(error)
                assert message.startswith("load: "), message
    assert refused > 400


def test_a_file_of_another_length_or_kind_is_refused(path):
    data = FIXTURE.read_bytes()
    cases = {data[:length]: "is cut short" for length in range(0, len(data), 7)}
    cases |= {data + b"\0": "is too long", pickle.dumps(X): "is not a table file"}
    cases |= {data.replace(b"axis.0", b"axis\xff0"): "not valid JSON"}
    for content, message in cases.items():
        path.write_bytes(content)
        with pytest.raises(ValueError, match=message):
            kw.load(path)


def test_the_system_s_errors_are_os_errors(path):
    with pytest.raises(FileNotFoundError, match=path.name):
        kw.load(path)
    with pytest.raises(FileNotFoundError):
        make("cubic").save(path / "below")
    for call in kw.load, make("cubic").save:
        with pytest.raises(IsADirectoryError):
            call(path.parent)


def test_a_save_that_fails_leaves_the_old_file(path):
    make("linear").save(path)
    before, limits = path.read_bytes(), resource.getrlimit(resource.RLIMIT_FSIZE)
    assert signal.getsignal(signal.SIGXFSZ) == signal.SIG_IGN
    resource.setrlimit(resource.RLIMIT_FSIZE, (2000, limits[1]))
    try:
        with pytest.raises(OSError, match=os.strerror(errno.EFBIG)):
            make("fields").save(path)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert (path.read_bytes(), list(path.parent.iterdir())) == (before, [path])


def test_a_save_follows_a_link_and_keeps_permissions(path):
    path.touch(0o600)
    (link := path.with_name("link")).symlink_to(path)
    make("cubic").save(link)
    assert (link.is_symlink(), path.stat().st_mode & 0o777) == (True, 0o600)
    assert kw.load(path).method == "cubic"
