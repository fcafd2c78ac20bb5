# Every target installs what it needs: system packages through apt, Python ones into .venv.
PYTHON ?= python3
SHELL := bash
.SHELLFLAGS := -o pipefail -c
JOBS := $(shell nproc)
BIN := .venv/bin
OLDEST_JAX := $(CURDIR)/build/jax-floor
export PATH := $(CURDIR)/$(BIN):$(PATH)

# Set only where there is both a GPU and nvcc. CuPy supplies the GPU arrays of the demo, tests and benchmarks.
CUDA_MAJOR := $(shell nvidia-smi -L >/dev/null 2>&1 && nvcc --version | sed -n 's/.*release \([0-9]*\).*/\1/p')
CUPY := $(if $(CUDA_MAJOR),cupy-cuda$(CUDA_MAJOR)x)

export PIP_DISABLE_PIP_VERSION_CHECK := 1
SOURCES = $(shell git ls-files '*.h' '*.cpp' '*.cu' '*.cuh')

# Builds in build/$(1) with the options $(2), and installs. pip shows a build's steps only among all
# else that it says, so the rest goes to a log, which is printed on failure.
define install
@mkdir -p build
@echo "Building knotwork in build/$(1); the whole output is in build/$(1).log"
@$(BIN)/pip install -v --no-build-isolation --no-deps . -Cbuild-dir=build/$(1) $(2) 2>&1 | tee build/$(1).log \
  | sed -unE 's/^ *(\[[0-9]+\/[0-9]+\] |HIGHWAY |Successfully installed )/\1/p' || { cat build/$(1).log >&2; exit 1; }
endef

# CUDA is most of a build's time, so the demos and benchmarks leave it out where it cannot run.
ifdef CUPY
INSTALL_RELEASE = $(call install,release-cuda,-Ccmake.define.KNOTWORK_CUDA=ON)
else
INSTALL_RELEASE = $(call install,release-cpu,-Ccmake.define.KNOTWORK_CUDA=OFF)
endif

.PHONY: demo brain test test-install bench dist lint format sanitize clang clean developer-build

demo: .venv/demo.ready
	$(INSTALL_RELEASE)
	$(BIN)/python examples/terrain.py

brain: .venv/brain.ready
	scripts/require-packages mricron-data
	$(INSTALL_RELEASE)
	$(BIN)/python examples/brain.py

# The GPU tests take gigabytes and race streams against each other, so they get one process.
WORKERS ?= $(if $(CUPY),0,$(JOBS))
# Workers keep their OpenMP threads, which must not spin on a core that another worker needs.
test: developer-build
	scripts/require-packages cdo ferret-datasets mricron-data
	$(BIN)/ctest --test-dir build/developer --output-on-failure
	OMP_WAIT_POLICY=passive $(BIN)/pytest -n $(WORKERS) --maxprocesses 4 --dist worksteal
	OMP_WAIT_POLICY=passive PYTHONPATH=$(OLDEST_JAX) JAX_PLATFORMS=cpu $(BIN)/pytest -n $(JOBS) --maxprocesses 4 \
	  tests/python/frameworks/test_jax_{calls,objects,sharding}.py -k 'not derivatives'

# The wheel, the git URL and the CMake package, each used from outside the checkout.
test-install: .venv/install.ready developer-build
	scripts/require-packages ccache cmake git
	rm -rf build/developer/wheel
	$(BIN)/pip wheel -q --no-build-isolation --no-deps . -Cbuild-dir=build/developer -w build/developer/wheel
	$(BIN)/pytest tests/install

# For example: make bench ROWS="cpu/ppoly gpu --write"
ROWS ?= cpu $(if $(CUPY),gpu)
bench: .venv/bench.ready
	scripts/require-packages ferret-datasets libgsl-dev mricron-data
	$(INSTALL_RELEASE)
	$(BIN)/python -m benchmarks $(ROWS)

# For example: make dist PYTHON=python3.12 CUDAARCHS="90;120". NVCC= leaves CUDA out.
DIST ?= dist
NVCC ?= $(shell command -v nvcc)
dist: export CUDAARCHS ?= 75-real;80-real;90
dist: .venv/dist.ready
	scripts/build-dist "$(DIST)" "$(PYTHON)" "$(NVCC)"

# clang-tidy 22 does not search system headers, where older ones spend most of their time.
lint: .venv/lint.ready developer-build
	scripts/require-packages clang-format-19 clang-tidy-22 libomp-22-dev
	clang-format-19 --dry-run --Werror $(SOURCES)
	$(BIN)/ruff format --check
	$(BIN)/ruff check
	$(BIN)/mypy
	run-clang-tidy-22 -quiet -j $(JOBS) -p build/developer '^(?!.*/site-packages/).*\.cpp$$'

format: .venv/lint.ready
	scripts/require-packages clang-format-19
	clang-format-19 -i $(SOURCES)
	$(BIN)/ruff format

# The C++ tests under ASan and UBSan, on the CPU. Optimizing would cost more time than it saves.
sanitize: .venv/build.ready
	scripts/require-packages libgtest-dev
	$(BIN)/cmake -S . -B build/sanitize -G Ninja -DKNOTWORK_CUDA=OFF -DKNOTWORK_TESTS=ON -DCMAKE_BUILD_TYPE=None \
	  -DCMAKE_CXX_FLAGS="-O0 -fsanitize=address,undefined -fno-sanitize-recover=all"
	$(BIN)/cmake --build build/sanitize -j $(JOBS)
	$(BIN)/ctest --test-dir build/sanitize --output-on-failure -j $(JOBS)

# The CPU library under Clang, for its warnings. It shares its packages with lint.
clang: .venv/build.ready
	scripts/require-packages clang-22 libomp-22-dev
	$(BIN)/cmake -S . -B build/clang -G Ninja -DCMAKE_CXX_COMPILER=clang++-22 -DKNOTWORK_CUDA=OFF \
	  -DKNOTWORK_WERROR=ON -DCMAKE_BUILD_TYPE=None
	$(BIN)/cmake --build build/clang -j $(JOBS)

clean:
	rm -rf build dist .venv

# One build gives the package, the C++ tests and the examples. It compiles CUDA even with no GPU.
developer-build: .venv/test.ready $(OLDEST_JAX)
	scripts/require-packages libgtest-dev
	$(call install,developer,-Ccmake.define.KNOTWORK_TESTS=ON -Ccmake.define.KNOTWORK_WERROR=ON \
	  -Ccmake.define.CMAKE_EXPORT_COMPILE_COMMANDS=ON -Ccmake.define.KNOTWORK_JAXLIB=$(OLDEST_JAX)/jaxlib)

$(OLDEST_JAX): | .venv/pip.ready
	$(BIN)/pip install -q --no-deps --no-compile --target $@ jax==0.8.0 jaxlib==0.8.0

# A Python from pyenv or conda has its own headers and ensurepip, and no use for the system's.
IS_COMPLETE := import ensurepip, os, sysconfig; os.stat(sysconfig.get_path("include") + "/Python.h")
.venv/pip.ready:
	scripts/require-packages g++ libhwy-dev nlohmann-json3-dev $(shell $(PYTHON) -c '$(IS_COMPLETE)' 2>/dev/null || echo python3-dev python3-venv)
	$(PYTHON) -m venv .venv
	$(BIN)/pip install -q 'pip>=25.1'
	touch $@

# This is new when a GPU appears, so that the groups are installed again, with CuPy.
DEVICE_STAMP := .venv/$(or $(CUPY),cpu).seen
$(DEVICE_STAMP): | .venv/pip.ready
	@touch $@

# The demo imports little of SciPy and matplotlib, so compiling all of their modules would be wasted.
.venv/demo.ready: PIP_OPTIONS := --no-compile
.venv/%.ready: pyproject.toml $(DEVICE_STAMP)
	@echo "Installing the Python packages of the group $* into .venv"
	@$(BIN)/pip install $(PIP_OPTIONS) --group $* $(CUPY) | sed -unE 's/^(Collecting [[:alnum:]._-]+|Installing collected packages).*/  \1/p'
	@touch $@
