# Compiles a target's sources that match `pattern` as one file, since most take less time than their
# headers. CMake's own unity builds name sources by absolute paths, which defeats ccache.
function(knotwork_compile_together target name pattern)
  get_target_property(sources ${target} SOURCES)
  list(FILTER sources INCLUDE REGEX ${pattern})
  set_property(SOURCE ${sources} PROPERTY HEADER_FILE_ONLY ON)
  list(TRANSFORM sources REPLACE ".+" "#include \"\\0\"  // NOLINT(bugprone-suspicious-include)\n")
  list(JOIN sources "" text)
  set(file ${CMAKE_CURRENT_BINARY_DIR}/${name}.cpp)
  file(CONFIGURE OUTPUT ${file} CONTENT "${text}")
  target_sources(${target} PRIVATE ${file})
  set_property(SOURCE ${file} PROPERTY INCLUDE_DIRECTORIES ${CMAKE_CURRENT_SOURCE_DIR})
  # GCC inlines less in a large file, which would cost a small call a tenth of its speed.
  set_property(SOURCE ${file} PROPERTY COMPILE_OPTIONS
    $<$<CXX_COMPILER_ID:GNU>:--param=inline-unit-growth=200>)
endfunction()
