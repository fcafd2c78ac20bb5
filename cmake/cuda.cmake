# Sets knotwork_has_cuda, and enables the language if it is 1.
set(knotwork_has_cuda 0)
if(KNOTWORK_CUDA)
  include(CheckLanguage)
  check_language(CUDA)
endif()

if(KNOTWORK_CUDA AND CMAKE_CUDA_COMPILER)
  if(NOT CMAKE_CUDA_ARCHITECTURES AND NOT DEFINED ENV{CUDAARCHS})
    execute_process(COMMAND nvidia-smi --query-gpu=compute_cap --format=csv,noheader
                    OUTPUT_VARIABLE capabilities ERROR_QUIET)
    # Unlike "native", a plain number adds PTX, which later GPUs compile when they first load it.
    string(REGEX MATCHALL "[0-9]+\\.[0-9]\n" capabilities "${capabilities}")
    string(REGEX REPLACE "[.\n]" "" CMAKE_CUDA_ARCHITECTURES "${capabilities}")
    list(REMOVE_DUPLICATES CMAKE_CUDA_ARCHITECTURES)
    if(NOT CMAKE_CUDA_ARCHITECTURES)
      set(CMAKE_CUDA_ARCHITECTURES 80)  # with no GPU to ask, build for Ampere
    endif()
  endif()
  set(CMAKE_CUDA_STANDARD 20)
  set(CMAKE_CUDA_RUNTIME_LIBRARY Static)
  enable_language(CUDA)
  if(CMAKE_VERSION VERSION_LESS 3.25.2)
    # Debian 12's CMake predates nvcc's C++20 flag, and would quietly ask for C++17.
    set(CMAKE_CUDA20_STANDARD_COMPILE_OPTION -std=c++20)
    set(CMAKE_CUDA20_EXTENSION_COMPILE_OPTION -std=c++20)
  endif()
  # nvcc 12.0 silently drops the designated initialisers that follow a skipped member.
  find_package(CUDAToolkit 12.1 REQUIRED)
  set(knotwork_has_cuda 1)
else()
  message(STATUS "Building without the CUDA backend")
endif()
