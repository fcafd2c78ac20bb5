include(GNUInstallDirs)
include(CMakePackageConfigHelpers)

set(package_dir ${CMAKE_INSTALL_LIBDIR}/cmake/knotwork)
install(TARGETS knotwork EXPORT knotwork-targets INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
install(DIRECTORY include/knotwork TYPE INCLUDE)
install(EXPORT knotwork-targets NAMESPACE knotwork:: DESTINATION ${package_dir})

configure_file(cmake/knotwork-config.cmake.in knotwork-config.cmake @ONLY)
write_basic_package_version_file(knotwork-config-version.cmake COMPATIBILITY AnyNewerVersion)
install(FILES ${PROJECT_BINARY_DIR}/knotwork-config.cmake
              ${PROJECT_BINARY_DIR}/knotwork-config-version.cmake DESTINATION ${package_dir})
