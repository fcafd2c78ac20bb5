add_library(knotwork STATIC
  api/array.cpp
  api/arrays/copy.cpp
  api/arrays/mask.cpp
  api/arrays/piecewise.cpp
  api/arrays/polynomial.cpp
  api/arrays/reduce.cpp
  api/arrays/slicing.cpp
  api/arrays/sort.cpp
  api/checks.cpp
  api/executor.cpp
  api/files/file.cpp
  api/files/safetensors.cpp
  api/files/save.cpp
  api/files/table_file.cpp
  api/fitting/axis_bands.cpp
  api/fitting/conjugate_gradients.cpp
  api/fitting/cross_validation.cpp
  api/fitting/direct.cpp
  api/fitting/equations.cpp
  api/fitting/fit.cpp
  api/fitting/fit_input.cpp
  api/fitting/multigrid.cpp
  api/fitting/observations.cpp
  api/fitting/patches.cpp
  api/fitting/separable_matrix.cpp
  api/fitting/vectors.cpp
  api/gpu.cpp
  api/interpolator/change_of_basis.cpp
  api/interpolator/coefficient_table.cpp
  api/interpolator/device_grid.cpp
  api/interpolator/fit_checks.cpp
  api/interpolator/grid_spec.cpp
  api/interpolator/integral.cpp
  api/interpolator/interp_along.cpp
  api/interpolator/interpolator.cpp
  api/interpolator/inverse.cpp
  api/interpolator/lent_table.cpp
  api/interpolator/linear_maps.cpp
  api/interpolator/on_grid.cpp
  api/interpolator/one_shot.cpp
  api/interpolator/one_shot_entry.cpp
  api/interpolator/plan.cpp
  api/interpolator/point_reader.cpp
  api/resample/axis_map.cpp
  api/resample/nonlinear.cpp
  api/resample/part.cpp
  api/resample/pass.cpp
  api/resample/regrid.cpp
  api/resample/resample.cpp
  api/resample/resize.cpp
  api/resample/tap_cache.cpp
  api/resample/windows.cpp
  api/runtime.cpp
  api/sample/packed_cubic.cpp
  api/sample/query.cpp
  api/sample/sample.cpp
  api/sample/splat.cpp
  api/solve.cpp
  api/splines/bspline.cpp
  api/splines/bspline_data.cpp
  api/splines/bspline_evaluation.cpp
  api/splines/fit_data.cpp
  api/splines/hermite.cpp
  api/splines/interp_spline.cpp
  api/splines/lsq_spline.cpp
  api/splines/nd_bspline.cpp
  api/splines/nd_ppoly.cpp
  api/splines/ppoly.cpp
  api/splines/ppoly_data.cpp
  api/splines/ppoly_maps.cpp
  api/storage.cpp
  api/warp/affine_grid.cpp
  api/warp/backward.cpp
  api/warp/bounds.cpp
  api/warp/geometry.cpp
  api/warp/mappings.cpp
  api/warp/options.cpp
  api/warp/prefilter.cpp
  api/warp/setup.cpp
  api/warp/steps.cpp
  api/warp/transform.cpp
  api/warp/warp.cpp
  core/arrays/copy.cpp
  core/banded.cpp
  core/error.cpp
  core/fitting/basis.cpp
  core/fitting/triangle.cpp
  core/huge_pages.cpp
  core/interpolator/axis_fit.cpp
  core/interpolator/axis_taps.cpp
  core/interpolator/quadrature.cpp
  core/interpolator/spline_axis.cpp
  core/interrupt.cpp
  core/resample/chunk.cpp
  core/resample/overlaps.cpp
  core/resample/resize_rules.cpp
  core/resample/tap_layout.cpp
  core/resample/tap_table.cpp
  core/splines/adaptive_knots.cpp
  core/splines/collocation.cpp
  core/splines/least_squares.cpp
  core/splines/piece_roots.cpp
  core/views.cpp
  core/warp/prefilter.cpp
  cpu/along.cpp
  cpu/arrays/cast.cpp
  cpu/arrays/copy.cpp
  cpu/arrays/piecewise.cpp
  cpu/arrays/polynomial.cpp
  cpu/arrays/reduce.cpp
  cpu/arrays/search.cpp
  cpu/arrays/sort.cpp
  cpu/fit_routines.cpp
  cpu/inverse.cpp
  cpu/memory.cpp
  cpu/one_shot.cpp
  cpu/point_jets.cpp
  cpu/resample/row_sums.cpp
  cpu/resample/labels.cpp
  cpu/resample/long_axis.cpp
  cpu/resample/resample.cpp
  cpu/resample/spread.cpp
  cpu/sample/plan.cpp
  cpu/sample/sample.cpp
  cpu/sample/scatter.cpp
  cpu/sample/splat.cpp
  cpu/solve.cpp
  cpu/spline_routines.cpp
  cpu/table_routines.cpp
  cpu/threads.cpp
  cpu/warp/backward.cpp
  cpu/warp/block.cpp
  cpu/warp/crowding.cpp
  cpu/warp/labels.cpp
  cpu/warp/nested.cpp
  cpu/warp/prefilter.cpp
  cpu/warp/rows.cpp
  cpu/warp/runs.cpp
  cpu/warp/slabs.cpp
  cpu/warp/warp.cpp)
add_library(knotwork::knotwork ALIAS knotwork)

# The private headers, for the library, its bindings and its tests.
add_library(knotwork_internals INTERFACE)
target_include_directories(knotwork_internals INTERFACE ${CMAKE_CURRENT_SOURCE_DIR})
target_compile_definitions(knotwork_internals INTERFACE KNOTWORK_HAS_CUDA=${knotwork_has_cuda})

target_include_directories(knotwork PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>)
target_compile_features(knotwork PUBLIC cxx_std_20)
target_link_libraries(knotwork PRIVATE $<BUILD_INTERFACE:knotwork_internals>
  $<BUILD_INTERFACE:nlohmann_json::nlohmann_json> OpenMP::OpenMP_CXX)
# Kernels fuse multiplies and adds where they say so, and uniform nodes need them not to elsewhere.
target_compile_options(knotwork PRIVATE
  "$<$<COMPILE_LANGUAGE:CXX>:-ffp-contract=off;-fno-semantic-interposition>")
set_target_properties(knotwork PROPERTIES POSITION_INDEPENDENT_CODE ON)
knotwork_compile_together(knotwork api "^api/(sample/|[a-z_]+\\.cpp)")
foreach(subject arrays files fitting interpolator resample splines warp)
  knotwork_compile_together(knotwork api_${subject} "^api/${subject}/")
endforeach()
knotwork_set_source_property(knotwork SOURCES ${CMAKE_CURRENT_BINARY_DIR}/api.cpp
  PROPERTY COMPILE_DEFINITIONS KNOTWORK_VERSION="${PROJECT_VERSION}")
# GCC vectorises a choice between floats only if comparing them cannot trap.
knotwork_set_source_property(knotwork
  SOURCES cpu/along.cpp cpu/arrays/cast.cpp cpu/arrays/reduce.cpp cpu/arrays/search.cpp
          cpu/warp/backward.cpp cpu/warp/block.cpp cpu/warp/nested.cpp cpu/warp/rows.cpp
          cpu/warp/runs.cpp cpu/resample/row_sums.cpp cpu/inverse.cpp
  PROPERTY COMPILE_OPTIONS -fno-trapping-math)
knotwork_enable_warnings(knotwork)

if(knotwork_highway)
  target_sources(knotwork PRIVATE cpu/along_merge.cpp cpu/resample/blend_tiles.cpp
    cpu/resample/simd.cpp cpu/sample/simd.cpp cpu/warp/frames_simd.cpp cpu/warp/grid_simd.cpp)
  target_link_libraries(knotwork PRIVATE ${knotwork_highway})
  knotwork_set_source_property(knotwork
    SOURCES cpu/along.cpp cpu/resample/resample.cpp cpu/sample/sample.cpp cpu/sample/scatter.cpp
            cpu/warp/warp.cpp
    PROPERTY COMPILE_DEFINITIONS KNOTWORK_HAS_HIGHWAY)
endif()

if(knotwork_has_cuda)
  target_sources(knotwork PRIVATE
    cuda/along.cu
    cuda/arrays/copy.cu
    cuda/arrays/copy_packs.cu
    cuda/arrays/piecewise.cu
    cuda/arrays/polynomial.cu
    cuda/arrays/reduce.cu
    cuda/arrays/reduce_short.cu
    cuda/arrays/search.cu
    cuda/arrays/sort.cu
    cuda/fit_routines.cu
    cuda/inverse.cu
    cuda/resample/argmax.cu
    cuda/resample/crops.cu
    cuda/resample/crowd.cu
    cuda/resample/deep.cu
    cuda/resample/direct.cu
    cuda/resample/gather.cu
    cuda/resample/row_sums.cu
    cuda/resample/labels.cu
    cuda/resample/long_axis.cu
    cuda/resample/march.cu
    cuda/resample/pick.cu
    cuda/resample/resample.cu
    cuda/resample/shrink.cu
    cuda/resample/spread.cu
    cuda/runtime/configuration.cu
    cuda/runtime/device.cpp
    cuda/runtime/memory.cpp
    cuda/runtime/retirement.cpp
    cuda/runtime/usage.cpp
    cuda/sample/even.cu
    cuda/sample/nested.cu
    cuda/sample/pairs.cu
    cuda/sample/pchip.cu
    cuda/sample/plan.cu
    cuda/sample/planned.cu
    cuda/sample/powers.cu
    cuda/sample/quads.cu
    cuda/sample/sample.cu
    cuda/sample/scatter.cu
    cuda/sample/scatter_tiles.cu
    cuda/sample/splat.cu
    cuda/sample/teams.cu
    cuda/sample/tiles.cu
    cuda/sample/tiling.cu
    cuda/sample/unrolled.cu
    cuda/solve.cu
    cuda/solve_tiles.cu
    cuda/spline_routines.cu
    cuda/table_routines.cu
    cuda/warp/backward.cu
    cuda/warp/byte_frames.cu
    cuda/warp/corners.cu
    cuda/warp/frames.cu
    cuda/warp/grid.cu
    cuda/warp/listed.cu
    cuda/warp/nested.cu
    cuda/warp/prefilter.cu
    cuda/warp/unrolled.cu
    cuda/warp/volumes.cu
    cuda/warp/warp.cu)
  # nvcc takes several seconds over any file. The slowest stay apart, so that more cores still help.
  knotwork_compile_together(knotwork cuda "^cuda/[a-z_]+\\.cu")
  knotwork_compile_together(knotwork cuda_arrays
    "^cuda/arrays/(copy|copy_packs|piecewise|reduce_short|search|sort)\\.cu")
  knotwork_compile_together(knotwork cuda_resample
    "^cuda/resample/(argmax|crops|crowd|deep|direct|gather|labels|long_axis|pick|resample|row_sums|spread)\\.cu")
  knotwork_compile_together(knotwork cuda_sample_linear
    "^cuda/sample/(even|nested|pairs|planned|powers|teams)\\.cu")
  knotwork_compile_together(knotwork cuda_sample_cubic "^cuda/sample/(pchip|quads|unrolled)\\.cu")
  knotwork_compile_together(knotwork cuda_sample_grouped
    "^cuda/sample/(plan|scatter|scatter_tiles|splat|tiles|tiling)\\.cu")
  knotwork_compile_together(knotwork cuda_warp
    "^cuda/warp/(corners|grid|listed|nested|prefilter|unrolled|volumes|warp)\\.cu")
  knotwork_compile_together(knotwork cuda_frames "^cuda/warp/(byte_frames|frames)\\.cu")
  target_link_libraries(knotwork PRIVATE CUDA::cudart_static ${CMAKE_DL_LIBS})
  # One kernel reads bytes as subnormal floats, so those must survive a user's --use_fast_math.
  target_compile_options(knotwork PRIVATE
    "$<$<COMPILE_LANGUAGE:CUDA>:--expt-relaxed-constexpr;--ftz=false>")
  # NumPy rounds each product and each sum, and these match it bit for bit.
  knotwork_set_source_property(knotwork SOURCES cuda/arrays/polynomial.cu
    PROPERTY COMPILE_OPTIONS --fmad=false)
  cmake_path(GET CUDAToolkit_BIN_DIR PARENT_PATH cuda_root)
  knotwork_set_source_property(knotwork SOURCES cuda/runtime/configuration.cu
    PROPERTY COMPILE_DEFINITIONS KNOTWORK_CUDA_ROOT="${cuda_root}"
                                 KNOTWORK_NVCC="${CMAKE_CUDA_COMPILER}")
endif()
