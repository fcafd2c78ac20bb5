find_package(GTest REQUIRED)
include(GoogleTest)

add_executable(knotwork_tests
  array_view_test.cpp
  bspline_test.cpp
  chunks_test.cpp
  engine_test.cpp
  frames_test.cpp
  interpolator_test.cpp
  labels_test.cpp
  linear_maps_test.cpp
  memory_test.cpp
  one_shot_test.cpp
  ppoly_test.cpp
  resize_test.cpp
  routines_test.cpp
  slicing_test.cpp
  smoothing_test.cpp
  spline_view_test.cpp
  table_file_test.cpp
  table_test.cpp
  warp_test.cpp)
target_link_libraries(knotwork_tests PRIVATE knotwork::knotwork knotwork_internals GTest::gtest_main)
if(knotwork_highway)
  target_sources(knotwork_tests PRIVATE simd_targets_test.cpp)
  target_link_libraries(knotwork_tests PRIVATE ${knotwork_highway})
endif()
# Optimizing the tests further would cost more time than it saves.
target_compile_options(knotwork_tests PRIVATE $<$<CONFIG:Release>:-O1>)
target_compile_definitions(knotwork_tests PRIVATE
  KNOTWORK_TEST_DATA="${PROJECT_SOURCE_DIR}/tests/data")
knotwork_enable_warnings(knotwork_tests)
knotwork_compile_together(knotwork_tests tests "\\.cpp$")
gtest_discover_tests(knotwork_tests DISCOVERY_MODE PRE_TEST NO_PRETTY_VALUES)

add_executable(knotwork_fast_math_tests fast_math_test.cpp)
target_link_libraries(knotwork_fast_math_tests PRIVATE knotwork::knotwork GTest::gtest_main)
target_compile_options(knotwork_fast_math_tests PRIVATE -ffast-math)
knotwork_enable_warnings(knotwork_fast_math_tests)
gtest_discover_tests(knotwork_fast_math_tests DISCOVERY_MODE PRE_TEST)
