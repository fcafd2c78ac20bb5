# Every target installs what it needs: system packages through apt, Python ones into .venv.
PYTHON ?= python3
JOBS := $(shell nproc)
BIN := .venv/bin
export PATH := $(CURDIR)/$(BIN):$(PATH)

# CuPy supplies the GPU arrays of the demo, tests and benchmarks.
CUDA_MAJOR := $(shell nvidia-smi -L >/dev/null 2>&1 && nvcc --version | sed -n 's/.*release \([0-9]*\).*/\1/p')
CUPY := $(if $(CUDA_MAJOR),cupy-cuda$(CUDA_MAJOR)x)

INSTALL := $(BIN)/pip install -q --no-build-isolation --no-deps .
SOURCES = $(shell git ls-files '*.h' '*.cpp' '*.cu' '*.cuh')

.PHONY: demo brain test test-install bench dist lint format sanitize clean developer-build

demo: .venv/demo.ready
	$(INSTALL) -Cbuild-dir=build/release
	$(BIN)/python examples/terrain.py

brain: .venv/brain.ready
	scripts/require-packages mricron-data
	$(INSTALL) -Cbuild-dir=build/release
	$(BIN)/python examples/brain.py

# The GPU tests take gigabytes and race streams against each other, so they get one process.
WORKERS ?= $(if $(CUPY),0,$(JOBS))
# Workers keep their OpenMP threads, which must not spin on a core that another worker needs.
test: developer-build
	scripts/require-packages ferret-datasets mricron-data
	$(BIN)/ctest --test-dir build/developer --output-on-failure
	OMP_WAIT_POLICY=passive $(BIN)/pytest -n $(WORKERS) --maxprocesses 4 --dist worksteal

# The wheel, the git URL and the CMake package, each used from outside the checkout.
test-install: .venv/install.ready developer-build
	scripts/require-packages ccache cmake git
	rm -rf build/developer/wheel
	$(BIN)/pip wheel -q --no-build-isolation --no-deps . -Cbuild-dir=build/developer -w build/developer/wheel
	$(BIN)/pytest tests/install

# For example: make bench ROWS="cpu/ppoly gpu --write"
ROWS ?= cpu $(if $(CUPY),gpu)
bench: .venv/bench.ready
	$(INSTALL) -Cbuild-dir=build/release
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

clean:
	rm -rf build dist .venv

# One build gives the package, the C++ tests and the examples.
developer-build: .venv/test.ready
	scripts/require-packages libgtest-dev
	$(INSTALL) -Cbuild-dir=build/developer -Ccmake.define.KNOTWORK_TESTS=ON \
	  -Ccmake.define.KNOTWORK_WERROR=ON -Ccmake.define.CMAKE_EXPORT_COMPILE_COMMANDS=ON

.venv/pip.ready:
	scripts/require-packages g++ libhwy-dev python3-dev python3-venv
	$(PYTHON) -m venv .venv
	$(BIN)/pip install -q 'pip>=25.1'
	touch $@

.venv/%.ready: pyproject.toml | .venv/pip.ready
	$(BIN)/pip install -q --group $* $(CUPY)
	touch $@
