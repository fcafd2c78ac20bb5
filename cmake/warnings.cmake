function(knotwork_enable_warnings target)
  target_compile_options(${target} PRIVATE
    "$<$<COMPILE_LANGUAGE:CXX>:-Wall;-Wextra;-Wshadow>"
    "$<$<COMPILE_LANGUAGE:CUDA>:-Xcompiler=-Wall>")
  set_target_properties(${target} PROPERTIES COMPILE_WARNING_AS_ERROR ${KNOTWORK_WERROR})
endfunction()
