"""Other CMake projects, which enable C++ alone, build and run the programs in the manual."""

import json
import re
import shutil
from pathlib import Path

import pytest
from commands import DEVELOPER_BUILD, ROOT, SYSTEM_CMAKE, code_blocks, run

PROGRAMS = code_blocks("docs/cpp.md", "cpp")

each_cmake = pytest.mark.parametrize("cmake", [SYSTEM_CMAKE, "cmake"], ids=["system", "pip"])


def unpack(sdist, directory):
    run("tar", "--extract", "--strip-components=1", "--file", sdist, "--directory", directory)
    return directory


def install_and_move(cmake, build, directory):
    run(cmake, "--install", build, "--prefix", directory / "staged")
    return (directory / "staged").rename(directory / "moved")


def configure(cmake, name, directory, build, *options):
    """Configure a copy of a project, and check that knotwork gives its programs no flags."""
    project = shutil.copytree(Path(__file__).parent / name, directory / name)
    for number, program in enumerate(PROGRAMS):
        (project / f"program_{number}.cpp").write_text(program)
    run(cmake, "-S", project, "-B", build, "-DCMAKE_EXPORT_COMPILE_COMMANDS=ON", *options)

    entries = json.loads((build / "compile_commands.json").read_text())
    commands = [entry["command"] for entry in entries if Path(entry["file"]).parent == project]
    flags = {flag for line in commands for flag in re.findall(r" (-I|-\S+)", line)}
    assert flags - {"-I", "-isystem", "-o", "-c"} == {"-std=gnu++20"}


def build_and_run(cmake, build):
    run(cmake, "--build", build)
    report = run("ctest", "--test-dir", build, "--output-on-failure")
    assert re.findall(r"Test +#\d+: (\S+)", report) == [
        f"program_{n}" for n in range(len(PROGRAMS))
    ]


def test_find_package(sdist, tmp_path, tmp_path_factory):
    sources = unpack(sdist, tmp_path_factory.mktemp("sources"))
    run(SYSTEM_CMAKE, "-B", "build", "-DKNOTWORK_CUDA=OFF", "-DCMAKE_BUILD_TYPE=None", cwd=sources)
    run(SYSTEM_CMAKE, "--build", sources / "build")
    prefix = install_and_move(SYSTEM_CMAKE, sources / "build", tmp_path)
    shutil.rmtree(sources)

    build = tmp_path / "build"
    configure(SYSTEM_CMAKE, "find_package", tmp_path, build, f"-DCMAKE_PREFIX_PATH={prefix}")
    build_and_run(SYSTEM_CMAKE, build)


@each_cmake
def test_find_package_of_the_developer_build(cmake, tmp_path):
    prefix = install_and_move("cmake", DEVELOPER_BUILD, tmp_path)
    assert not any(str(ROOT) in path.read_text() for path in prefix.rglob("*.cmake"))

    build = tmp_path / "build"
    configure(cmake, "find_package", tmp_path, build, f"-DCMAKE_PREFIX_PATH={prefix}")
    build_and_run(cmake, build)


def test_add_subdirectory(sdist, tmp_path):
    build = unpack(sdist, tmp_path) / "build"
    options = [f"-DKNOTWORK_SOURCES={tmp_path}", "-DKNOTWORK_CUDA=OFF"]
    configure(SYSTEM_CMAKE, "add_subdirectory", tmp_path, build, *options)
    build_and_run(SYSTEM_CMAKE, build)

    assert "\nCMAKE_BUILD_TYPE:STRING=\n" in (build / "CMakeCache.txt").read_text()
    run(SYSTEM_CMAKE, "--install", build, "--prefix", tmp_path / "prefix")
    assert not (tmp_path / "prefix").exists()


@each_cmake
@pytest.mark.skipif(not shutil.which("nvcc"), reason="no nvcc")
def test_add_subdirectory_configures_with_cuda(cmake, tmp_path):
    build = tmp_path / "build"
    configure(cmake, "add_subdirectory", tmp_path, build, f"-DKNOTWORK_SOURCES={ROOT}")
    assert "configuration.cu" in (build / "compile_commands.json").read_text()
