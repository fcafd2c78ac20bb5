"""The package works in a new environment that has only NumPy, however it got there."""

import re
import shutil
import sys
import tarfile
import zipfile
from pathlib import Path

import pytest
from commands import DEVELOPER_BUILD, ROOT, code_blocks, run

# What the wheel may take from the system: a part of what manylinux allows.
SYSTEM_LIBRARY = re.compile(r"lib(c|dl|gcc_s|m|pthread|rt|stdc\+\+)\.so")
USER_SCRIPT = """\
import knotwork as kw
from knotwork.scipy.interpolate import CubicSpline

f = kw.Interpolator([kw.Uniform(0, 1, 3)], [0.0, 1.0, 4.0])
device: str = f.with_values([1.0, 2.0, 3.0]).device
spline: CubicSpline = CubicSpline([0, 1, 2], [0, 1, 4])
kw.set_num_threads("two")
"""


def install(factory, *arguments):
    """Return the Python of a new environment."""
    environment = factory.mktemp("environment")
    python = environment / "bin" / "python"
    run(sys.executable, "-m", "venv", "--without-pip", environment)
    run("pip", "--python", python, "install", "--no-compile", *arguments)
    return python


@pytest.fixture(scope="module")
def wheel(dist):
    (wheel,) = dist.glob("*manylinux*.whl")
    return wheel


@pytest.fixture(scope="module")
def from_wheel(wheel, tmp_path_factory):
    return install(tmp_path_factory, wheel)


@pytest.fixture(scope="module")
def from_developer_wheel(tmp_path_factory):
    """This one is optimised, and has the CUDA backend if there is an nvcc."""
    work = tmp_path_factory.mktemp("developer")
    run("auditwheel", "repair", "--wheel-dir", work, *DEVELOPER_BUILD.glob("wheel/*.whl"))
    return install(tmp_path_factory, *work.glob("*manylinux*.whl"))


@pytest.fixture(scope="module")
def from_git(tmp_path_factory):
    """This one is the last commit, without any later edits."""
    options = ["-Cbuild-dir=build", "-Ccmake.build-type=None", "-Ccmake.define.KNOTWORK_CUDA=OFF"]
    return install(tmp_path_factory, *options, f"git+{ROOT.as_uri()}")


@pytest.fixture(params=["from_wheel", "from_developer_wheel", "from_git"])
def python(request):
    return request.getfixturevalue(request.param)


def test_the_first_example_runs(python):
    run(python, "-I", "-c", code_blocks("README.md", "python")[0])


def test_the_header_of_a_view_comes_with_the_package(python):
    folder = run(python, "-I", "-c", "import knotwork; print(knotwork.get_include(), end='')")
    run("g++", "-std=c++17", "-fsyntax-only", "-I", folder, f"{folder}/knotwork/spline_view.h")


@pytest.mark.parametrize("extra", ["torch", "xarray"])
def test_a_missing_package_names_its_extra(from_wheel, extra):
    report = run(from_wheel, "-I", "-c", f"import knotwork.{extra}", status=1)
    assert f"pip install 'knotwork[{extra}]'" in report.splitlines()[-1]


def test_interpolation_works_without_numba(from_wheel):
    code = "from knotwork.interpolation import interp; print(interp([0, 1], [2, 4], 0.25))"
    assert run(from_wheel, "-I", "-c", code) == "2.5\n"


@pytest.mark.parametrize("python", ["from_wheel", "from_developer_wheel"], indirect=True)
def test_every_kernel_agrees_with_the_reference(python):
    report = run(python, "-I", "-m", "knotwork", "check")
    assert "gather" in report, "the kernels that need Highway are missing"


def test_a_build_from_git_finds_highway(from_git):
    (core,) = from_git.parents[1].glob("lib/*/site-packages/knotwork/_core*.so")
    assert "libhwy" in run("ldd", core)


@pytest.mark.parametrize("python", ["from_wheel", "from_git"], indirect=True)
def test_mypy_sees_the_types(python):
    Path("script.py").write_text(USER_SCRIPT)
    report = run("mypy", "--strict", "--python-executable", python, "script.py", status=1)
    assert re.findall(r"(\S+): error: .*\[(.*)\]", report) == [("script.py:7", "arg-type")]


@pytest.mark.parametrize("python", ["from_wheel", "from_developer_wheel"], indirect=True)
def test_a_wheel_brings_its_own_libraries(python):
    (packages,) = python.parents[1].glob("lib/*/site-packages")
    (core,) = packages.glob("knotwork/_core*.so")
    for name, path in re.findall(r"(\S+) => (\S+)", run("ldd", core)):
        assert SYSTEM_LIBRARY.match(name) or Path(path).is_relative_to(packages), name
    for library in [core, *packages.glob("knotwork.libs/*")]:
        search_path = run("patchelf", "--print-rpath", library).replace(":", " ").split()
        assert all(entry.startswith("$ORIGIN") for entry in search_path), library


def test_the_wheel_has_a_notice_for_all_that_it_bundles(wheel):
    root = zipfile.Path(wheel)
    bundled = {path.name.split("-")[0] for path in (root / "knotwork.libs").iterdir()}
    assert bundled == {"libgomp", "libhwy"}
    (metadata,) = (path for path in root.iterdir() if path.name.endswith(".dist-info"))
    for name in ["highway", "libgomp", "nanobind", "nlohmann-json", "robin-map"]:
        assert "Copyright" in (metadata / f"licenses/bundled/{name}.txt").read_text("utf-8")


@pytest.mark.skipif(not shutil.which("nvcc"), reason="no nvcc")
def test_the_notices_of_cuda_are_found(tmp_path):
    run(ROOT / "scripts" / "collect-notices", tmp_path / "notices", "nvcc")
    for name in ["cub", "cuda"]:
        assert b"NVIDIA" in (tmp_path / "notices" / f"{name}.txt").read_bytes()


def test_the_sdist_holds_the_tracked_files_and_no_others(sdist):
    def files(*options):
        return set(run("git", "ls-files", *options, ":!.*", cwd=ROOT).splitlines())

    with tarfile.open(sdist) as archive:
        packed = {name.partition("/")[2] for name in archive.getnames()}
    assert packed - files("--others", "--exclude-standard") == files() | {"PKG-INFO"}
