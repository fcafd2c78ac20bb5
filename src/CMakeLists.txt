add_library(knotwork STATIC
  api/affine_grid.cpp
  api/bare_entry.cpp
  api/bare_spline.cpp
  api/bspline.cpp
  api/change_of_basis.cpp
  api/checks.cpp
  api/copy.cpp
  api/fit_checks.cpp
  api/fit_data.cpp
  api/hermite.cpp
  api/interp_along.cpp
  api/interp_spline.cpp
  api/interpolator.cpp
  api/mask.cpp
  api/nd_bspline.cpp
  api/nd_ppoly.cpp
  api/on_grid.cpp
  api/packed_cubic.cpp
  api/pieces.cpp
  api/piecewise.cpp
  api/plan.cpp
  api/polynomial.cpp
  api/ppoly.cpp
  api/prefilter.cpp
  api/query.cpp
  api/queue.cpp
  api/reduce.cpp
  api/resample.cpp
  api/resample_pass.cpp
  api/resize.cpp
  api/runtime.cpp
  api/sample.cpp
  api/slicing.cpp
  api/solve.cpp
  api/sort.cpp
  api/splat.cpp
  api/spline.cpp
  api/spline_basis.cpp
  api/spline_evaluation.cpp
  api/spline_grid.cpp
  api/spline_space.cpp
  api/spline_table.cpp
  api/storage.cpp
  api/tap_cache.cpp
  api/warp.cpp
  api/warp_backward.cpp
  api/warp_geometry.cpp
  api/warp_mappings.cpp
  api/warp_steps.cpp
  api/warper.cpp
  core/axis_fit.cpp
  core/axis_taps.cpp
  core/banded.cpp
  core/collocation.cpp
  core/copy.cpp
  core/error.cpp
  core/excerpt.cpp
  core/huge_pages.cpp
  core/interrupt.cpp
  core/piece_roots.cpp
  core/prefilter.cpp
  core/resize_rules.cpp
  core/spline_axis.cpp
  core/tap_layout.cpp
  core/tap_table.cpp
  core/views.cpp
  cpu/along.cpp
  cpu/bare_table.cpp
  cpu/cast.cpp
  cpu/copy.cpp
  cpu/memory.cpp
  cpu/piece_routines.cpp
  cpu/piecewise.cpp
  cpu/plan.cpp
  cpu/polynomial.cpp
  cpu/prefilter.cpp
  cpu/reduce.cpp
  cpu/resample.cpp
  cpu/resample_long.cpp
  cpu/resample_spread.cpp
  cpu/sample.cpp
  cpu/search.cpp
  cpu/solve.cpp
  cpu/sort.cpp
  cpu/splat.cpp
  cpu/table_routines.cpp
  cpu/threads.cpp
  cpu/warp.cpp
  cpu/warp_back.cpp
  cpu/warp_block.cpp
  cpu/warp_crowding.cpp
  cpu/warp_nested.cpp
  cpu/warp_rows.cpp
  cpu/warp_slabs.cpp)
add_library(knotwork::knotwork ALIAS knotwork)

# The private headers, for the library, its bindings and its tests.
add_library(knotwork_internals INTERFACE)
target_include_directories(knotwork_internals INTERFACE ${CMAKE_CURRENT_SOURCE_DIR})
target_compile_definitions(knotwork_internals INTERFACE KNOTWORK_HAS_CUDA=${knotwork_has_cuda})

target_include_directories(knotwork PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>)
target_compile_features(knotwork PUBLIC cxx_std_20)
target_link_libraries(knotwork PRIVATE $<BUILD_INTERFACE:knotwork_internals> OpenMP::OpenMP_CXX)
# Kernels fuse multiplies and adds where they say so, and uniform nodes need them not to elsewhere.
target_compile_options(knotwork PRIVATE
  "$<$<COMPILE_LANGUAGE:CXX>:-ffp-contract=off;-fno-semantic-interposition>")
set_target_properties(knotwork PROPERTIES POSITION_INDEPENDENT_CODE ON)
knotwork_compile_together(knotwork api "^api/")
set_property(SOURCE ${CMAKE_CURRENT_BINARY_DIR}/api.cpp
  PROPERTY COMPILE_DEFINITIONS KNOTWORK_VERSION="${PROJECT_VERSION}")
# GCC vectorises a choice between floats only if comparing them cannot trap.
set_property(SOURCE cpu/cast.cpp cpu/reduce.cpp cpu/search.cpp cpu/warp_back.cpp cpu/warp_block.cpp
  cpu/warp_nested.cpp cpu/warp_rows.cpp PROPERTY COMPILE_OPTIONS -fno-trapping-math)
knotwork_enable_warnings(knotwork)

if(knotwork_highway)
  target_sources(knotwork PRIVATE cpu/blend_tiles.cpp cpu/resample_simd.cpp cpu/sample_simd.cpp
    cpu/warp_grid_simd.cpp)
  target_link_libraries(knotwork PRIVATE ${knotwork_highway})
  set_property(SOURCE cpu/resample.cpp cpu/sample.cpp cpu/warp.cpp
    PROPERTY COMPILE_DEFINITIONS KNOTWORK_HAS_HIGHWAY)
endif()

if(knotwork_has_cuda)
  target_sources(knotwork PRIVATE
    cuda/along.cu
    cuda/configuration.cu
    cuda/copy.cu
    cuda/copy_packs.cu
    cuda/device.cpp
    cuda/memory.cpp
    cuda/piece_routines.cu
    cuda/piecewise.cu
    cuda/plan.cu
    cuda/polynomial.cu
    cuda/prefilter.cu
    cuda/reduce.cu
    cuda/reduce_short.cu
    cuda/resample.cu
    cuda/resample_crowd.cu
    cuda/resample_deep.cu
    cuda/resample_direct.cu
    cuda/resample_gather.cu
    cuda/resample_long.cu
    cuda/resample_march.cu
    cuda/resample_pick.cu
    cuda/resample_shrink.cu
    cuda/resample_spread.cu
    cuda/retirement.cpp
    cuda/sample.cu
    cuda/sample_even.cu
    cuda/sample_nested.cu
    cuda/sample_pairs.cu
    cuda/sample_planned.cu
    cuda/sample_powers.cu
    cuda/sample_quads.cu
    cuda/sample_teams.cu
    cuda/sample_tiles.cu
    cuda/sample_unrolled.cu
    cuda/search.cu
    cuda/solve.cu
    cuda/sort.cu
    cuda/splat.cu
    cuda/table_routines.cu
    cuda/tiling.cu
    cuda/usage.cpp
    cuda/warp.cu
    cuda/warp_back.cu
    cuda/warp_corners.cu
    cuda/warp_grid.cu
    cuda/warp_listed.cu
    cuda/warp_nested.cu
    cuda/warp_unrolled.cu)
  target_link_libraries(knotwork PRIVATE CUDA::cudart_static ${CMAKE_DL_LIBS})
  # One kernel reads bytes as subnormal floats, so those must survive a user's --use_fast_math.
  target_compile_options(knotwork PRIVATE
    "$<$<COMPILE_LANGUAGE:CUDA>:--expt-relaxed-constexpr;--ftz=false>")
  # NumPy rounds each product and each sum, and these match it bit for bit.
  set_property(SOURCE cuda/polynomial.cu PROPERTY COMPILE_OPTIONS --fmad=false)
  cmake_path(GET CUDAToolkit_BIN_DIR PARENT_PATH cuda_root)
  set_property(SOURCE cuda/configuration.cu PROPERTY COMPILE_DEFINITIONS
    KNOTWORK_CUDA_ROOT="${cuda_root}" KNOTWORK_NVCC="${CMAKE_CUDA_COMPILER}")
endif()
