find_package(Python 3.11 REQUIRED COMPONENTS Interpreter Development.Module)
execute_process(COMMAND ${Python_EXECUTABLE} -m nanobind --cmake_dir
                OUTPUT_VARIABLE nanobind_ROOT OUTPUT_STRIP_TRAILING_WHITESPACE)
find_package(nanobind CONFIG REQUIRED)

# NOMINSIZE: a small call spends most of its time in this code.
nanobind_add_module(_core NB_STATIC NB_SUPPRESS_WARNINGS NOMINSIZE
  arguments.cpp
  bspline.cpp
  call.cpp
  files.cpp
  fits.cpp
  grid.cpp
  interp_along.cpp
  interpolator.cpp
  linear_maps.cpp
  module.cpp
  one_shot.cpp
  operand.cpp
  options.cpp
  owned_array.cpp
  plan.cpp
  point_reader.cpp
  ppoly.cpp
  regrid.cpp
  resize.cpp
  routines.cpp
  runtime.cpp
  slicing.cpp
  steps/grids.cpp
  steps/images.cpp
  steps/step.cpp
  steps/tables.cpp
  steps/xla.cpp
  tensor.cpp
  warp.cpp)
target_link_libraries(_core PRIVATE knotwork knotwork_internals)
target_include_directories(_core PRIVATE .)
# Keeps the static CUDA runtime apart from those that other libraries load.
target_link_options(_core PRIVATE LINKER:--exclude-libs,ALL)
set_target_properties(_core PROPERTIES INSTALL_RPATH_USE_LINK_PATH ON)
knotwork_enable_warnings(_core)
knotwork_compile_together(_core bindings "^[a-z_]+\\.cpp$")
knotwork_compile_together(_core steps "^steps/")

# JAX's compiled code calls in through XLA's C header, which comes with jaxlib.
execute_process(
  COMMAND ${Python_EXECUTABLE} -c
          "from importlib.util import find_spec; print(*find_spec('jaxlib').submodule_search_locations)"
  OUTPUT_VARIABLE jaxlib OUTPUT_STRIP_TRAILING_WHITESPACE ERROR_QUIET)
set(KNOTWORK_JAXLIB "" CACHE PATH "The jaxlib package to take XLA's header from, if not Python's own")
find_path(xla_include xla/ffi/api/c_api.h PATHS ${KNOTWORK_JAXLIB} ${jaxlib} PATH_SUFFIXES include
          NO_DEFAULT_PATH NO_CACHE)
if(xla_include)
  target_include_directories(_core SYSTEM PRIVATE ${xla_include})
  target_compile_definitions(_core PRIVATE KNOTWORK_HAS_XLA)
else()
  message(STATUS "Building without jaxlib, so calls under JAX's transformations will raise")
endif()
install(TARGETS _core LIBRARY DESTINATION knotwork COMPONENT python EXCLUDE_FROM_ALL)
# For `get_include`.
install(DIRECTORY ${PROJECT_SOURCE_DIR}/include DESTINATION knotwork COMPONENT python EXCLUDE_FROM_ALL)
