option(KNOTWORK_UNITY "Compile the host code of each folder as one file, in a third of the time" ON)

# Compiles a target's sources that match `pattern` as one file. Kernels are left apart, since the
# compiler inlines less in a large file.
function(knotwork_compile_together target name pattern)
  get_target_property(sources ${target} SOURCES)
  list(FILTER sources INCLUDE REGEX ${pattern})
  set_property(SOURCE ${sources} PROPERTY UNITY_GROUP ${name})
  set_target_properties(${target} PROPERTIES UNITY_BUILD ${KNOTWORK_UNITY} UNITY_BUILD_MODE GROUP)
endfunction()
