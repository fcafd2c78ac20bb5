# A project that links an installed knotwork.
# test_cpp.py copies it, and puts the programs of docs/cpp.md beside it.
cmake_minimum_required(VERSION 3.25)
project(consumer LANGUAGES CXX)
enable_testing()

find_package(knotwork 0.1 REQUIRED)

file(GLOB sources *.cpp)
foreach(source IN LISTS sources)
  cmake_path(GET source STEM program)
  add_executable(${program} ${source})
  target_link_libraries(${program} PRIVATE knotwork::knotwork)
  add_test(NAME ${program} COMMAND ${program})
endforeach()
