"""Installs knotwork in every way that the manual offers. `make test-install` runs these tests.

To be quick, new builds are unoptimised and CPU-only, and share one ccache. The CUDA backend comes
from the developer build.
"""

import pytest
from commands import ROOT, SYSTEM_CMAKE, run


@pytest.fixture(scope="session", autouse=True)
def build_settings(tmp_path_factory):
    base = tmp_path_factory.getbasetemp()
    settings = {
        # For ccache to match, all builds need one CMake, one generator and one name for GCC.
        "CMAKE_EXECUTABLE": SYSTEM_CMAKE,
        "CMAKE_GENERATOR": "Ninja",
        "CXX": "g++",
        "CMAKE_CXX_COMPILER_LAUNCHER": "ccache",
        "CCACHE_DIR": ROOT / "build" / "ccache",
        "CCACHE_DEPEND": 1,
        # And each copy of the sources must lie under here, and be built in its own build/.
        "CCACHE_BASEDIR": base,
        "TMPDIR": base,
    }
    with pytest.MonkeyPatch.context() as patch:
        for name, value in settings.items():
            patch.setenv(name, str(value))
        patch.chdir(base)
        yield


@pytest.fixture(scope="session")
def dist(tmp_path_factory):
    dist = tmp_path_factory.mktemp("dist")
    run("make", "dist", f"DIST={dist}", "NVCC=", "SKBUILD_CMAKE_BUILD_TYPE=None", cwd=ROOT)
    return dist


@pytest.fixture(scope="session")
def sdist(dist):
    (sdist,) = dist.glob("*.tar.gz")
    return sdist
