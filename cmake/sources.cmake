# Sets a property of some of a target's sources. CMake itself ignores a path that is not among them.
function(knotwork_set_source_property target)
  cmake_parse_arguments(PARSE_ARGV 1 given "" "" "SOURCES;PROPERTY")
  get_target_property(sources ${target} SOURCES)
  foreach(source IN LISTS given_SOURCES)
    if(NOT source IN_LIST sources)
      message(FATAL_ERROR "${source} is not a source of ${target}")
    endif()
  endforeach()
  set_property(SOURCE ${given_SOURCES} PROPERTY ${given_PROPERTY})
endfunction()

# Compiles a target's sources that match `pattern` as one file, since most take less time than their
# headers. CMake's own unity builds name sources by absolute paths, which defeats ccache.
function(knotwork_compile_together target name pattern)
  get_target_property(sources ${target} SOURCES)
  list(FILTER sources INCLUDE REGEX ${pattern})
  list(GET sources 0 first)
  cmake_path(GET first EXTENSION extension)
  set_property(SOURCE ${sources} PROPERTY HEADER_FILE_ONLY ON)
  list(TRANSFORM sources REPLACE ".+" "#include \"\\0\"  // NOLINT(bugprone-suspicious-include)\n")
  list(JOIN sources "" text)
  set(file ${CMAKE_CURRENT_BINARY_DIR}/${name}${extension})
  file(CONFIGURE OUTPUT ${file} CONTENT "${text}")
  target_sources(${target} PRIVATE ${file})
  set_property(SOURCE ${file} PROPERTY INCLUDE_DIRECTORIES ${CMAKE_CURRENT_SOURCE_DIR})
  # GCC inlines less in a large file, which would cost a small call a tenth of its speed.
  set_property(SOURCE ${file} PROPERTY COMPILE_OPTIONS
    $<$<COMPILE_LANG_AND_ID:CXX,GNU>:--param=inline-unit-growth=200>)
endfunction()
