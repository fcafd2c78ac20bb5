find_package(Python 3.11 REQUIRED COMPONENTS Interpreter Development.Module)
execute_process(COMMAND ${Python_EXECUTABLE} -m nanobind --cmake_dir
                OUTPUT_VARIABLE nanobind_ROOT OUTPUT_STRIP_TRAILING_WHITESPACE)
find_package(nanobind CONFIG REQUIRED)

# NOMINSIZE: a small call spends most of its time in this code.
nanobind_add_module(_core NB_STATIC NB_SUPPRESS_WARNINGS NOMINSIZE
  arguments.cpp
  bspline.cpp
  call.cpp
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
  ppoly.cpp
  resize.cpp
  routines.cpp
  runtime.cpp
  slicing.cpp
  tensor.cpp
  warp.cpp)
target_link_libraries(_core PRIVATE knotwork knotwork_internals)
# Keeps the static CUDA runtime apart from those that other libraries load.
target_link_options(_core PRIVATE LINKER:--exclude-libs,ALL)
set_target_properties(_core PROPERTIES INSTALL_RPATH_USE_LINK_PATH ON)
knotwork_enable_warnings(_core)
knotwork_compile_together(_core bindings "\\.cpp$")
install(TARGETS _core LIBRARY DESTINATION knotwork COMPONENT python EXCLUDE_FROM_ALL)
