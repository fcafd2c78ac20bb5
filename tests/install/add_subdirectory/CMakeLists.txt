# A project that builds knotwork from the sources at KNOTWORK_SOURCES.
# test_cpp.py copies it, and puts the programs of docs/cpp.md beside it.
cmake_minimum_required(VERSION 3.25)
project(consumer LANGUAGES CXX)
enable_testing()

add_subdirectory(${KNOTWORK_SOURCES} knotwork)

file(GLOB sources *.cpp)
foreach(source IN LISTS sources)
  cmake_path(GET source STEM program)
  add_executable(${program} ${source})
  target_link_libraries(${program} PRIVATE knotwork::knotwork)
  add_test(NAME ${program} COMMAND ${program})
endforeach()
