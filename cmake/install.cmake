# Installing the SDK. Its files find each other by relative paths, so the folder may move.

include(CMakePackageConfigHelpers)

list(TRANSFORM kinds PREPEND picoinfer_ OUTPUT_VARIABLE libraries)
install(TARGETS picoinfer_default ${libraries} EXPORT picoinfer)
install(FILES ${public_headers} TYPE INCLUDE)
install(FILES LICENSE TYPE DOC)

set(package ${CMAKE_INSTALL_LIBDIR}/cmake/picoinfer)
install(EXPORT picoinfer NAMESPACE picoinfer:: FILE picoinfer-targets.cmake DESTINATION ${package})
configure_file(cmake/picoinfer-config.cmake.in picoinfer-config.cmake @ONLY)
write_basic_package_version_file(picoinfer-config-version.cmake COMPATIBILITY SameMinorVersion)
install(FILES
  ${PROJECT_BINARY_DIR}/picoinfer-config.cmake ${PROJECT_BINARY_DIR}/picoinfer-config-version.cmake
  DESTINATION ${package})

file(RELATIVE_PATH headers_from_libraries
  ${CMAKE_INSTALL_FULL_LIBDIR} ${CMAKE_INSTALL_FULL_INCLUDEDIR})
set(system_flags "")
if(system_libraries)
  list(TRANSFORM CMAKE_DL_LIBS PREPEND -l OUTPUT_VARIABLE loader_flag)
  set(system_flags "-pthread ${loader_flag}")
endif()
configure_file(cmake/picoinfer.pc.in picoinfer.pc @ONLY)
install(FILES ${PROJECT_BINARY_DIR}/picoinfer.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)
