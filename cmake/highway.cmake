# Sets knotwork_highway to the target that provides Highway: the system's, else a pinned download,
# else nothing.
option(KNOTWORK_HIGHWAY "Build the SIMD kernels if Highway can be had" ON)
set(knotwork_highway "")

function(knotwork_download_highway)
  set(version 1.2.0)
  set(sha256 7e0be78b8318e8bdbf6fa545d2ecb4c90f947df03f7aadc42c1967f019e63343)
  set(archive ${PROJECT_BINARY_DIR}/highway-${version}.tar.gz)
  set(root ${PROJECT_BINARY_DIR}/highway-${version})
  if(NOT EXISTS ${root})
    # Not FetchContent: it cannot carry on after a failed download.
    file(DOWNLOAD https://github.com/google/highway/archive/refs/tags/${version}.tar.gz ${archive}
         INACTIVITY_TIMEOUT 20 STATUS status)
    list(GET status 0 error)
    if(error)
      return()
    endif()
    file(SHA256 ${archive} found)
    if(NOT found STREQUAL sha256)
      message(WARNING "The Highway download has SHA-256 ${found}, not ${sha256}, and is ignored.")
      return()
    endif()
    file(ARCHIVE_EXTRACT INPUT ${archive} DESTINATION ${PROJECT_BINARY_DIR})
  endif()
  # Run-time dispatch needs only these, so they join the library and nothing else is installed.
  add_library(knotwork_hwy INTERFACE)
  target_sources(knotwork_hwy INTERFACE ${root}/hwy/abort.cc ${root}/hwy/per_target.cc
                 ${root}/hwy/targets.cc)
  target_include_directories(knotwork_hwy SYSTEM INTERFACE ${root})
  set(knotwork_highway $<BUILD_INTERFACE:knotwork_hwy> PARENT_SCOPE)
endfunction()

if(KNOTWORK_HIGHWAY)
  find_package(hwy 1.0.3 CONFIG QUIET)
  if(hwy_FOUND)
    set(knotwork_highway hwy::hwy)
  else()
    knotwork_download_highway()
  endif()
  if(NOT knotwork_highway)
    message(WARNING
      "HIGHWAY IS NEITHER INSTALLED NOR DOWNLOADABLE, SO THE CPU KERNELS WILL BE MANY TIMES SLOWER. "
      "Install Highway 1.0.3 or newer (Debian and Ubuntu: libhwy-dev) and build again.")
  endif()
endif()
