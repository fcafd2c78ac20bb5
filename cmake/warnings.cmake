function(knotwork_enable_warnings target)
  target_compile_options(${target} PRIVATE
    "$<$<COMPILE_LANGUAGE:CXX>:-Wall;-Wextra;-Wshadow>"
    # Kernels join conditions with & and | so as not to branch.
    "$<$<COMPILE_LANG_AND_ID:CXX,Clang>:-Wno-bitwise-instead-of-logical>"
    "$<$<COMPILE_LANGUAGE:CUDA>:-Xcompiler=-Wall>")
  set_target_properties(${target} PROPERTIES COMPILE_WARNING_AS_ERROR ${KNOTWORK_WERROR})
endfunction()
