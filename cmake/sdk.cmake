# The C SDK: picoinfer::static, picoinfer::shared, and picoinfer::picoinfer, which is one of them.

include(GNUInstallDirs)

add_library(picoinfer_static STATIC $<TARGET_OBJECTS:picoinfer_objects>)
target_link_libraries(picoinfer_static PRIVATE ${system_libraries})
set(kinds static)

get_property(has_shared GLOBAL PROPERTY TARGET_SUPPORTS_SHARED_LIBS)
if(has_shared)
  picoinfer_add_shared_library(picoinfer_shared)
  # pinf_config may grow in any minor version, so each has a library name of its own.
  set_target_properties(picoinfer_shared PROPERTIES
    VERSION ${PROJECT_VERSION} SOVERSION ${PROJECT_VERSION_MAJOR}.${PROJECT_VERSION_MINOR})
  if(WIN32 AND NOT MINGW)
    # The import library would take the static library's name.
    set_target_properties(picoinfer_shared PROPERTIES ARCHIVE_OUTPUT_NAME picoinfer_dll)
  endif()
  list(APPEND kinds shared)
endif()

foreach(kind ${kinds})
  set_target_properties(picoinfer_${kind} PROPERTIES OUTPUT_NAME picoinfer EXPORT_NAME ${kind})
  target_include_directories(picoinfer_${kind} INTERFACE
    $<BUILD_INTERFACE:${csrc}/include> $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)
  add_library(picoinfer::${kind} ALIAS picoinfer_${kind})
  if(NOT PICOINFER_INSTALL AND NOT is_top_level)
    set_target_properties(picoinfer_${kind} PROPERTIES EXCLUDE_FROM_ALL ON)
  endif()
endforeach()

add_library(picoinfer_default INTERFACE)
set_target_properties(picoinfer_default PROPERTIES EXPORT_NAME picoinfer)
if(BUILD_SHARED_LIBS AND has_shared)
  target_link_libraries(picoinfer_default INTERFACE picoinfer_shared)
else()
  target_link_libraries(picoinfer_default INTERFACE picoinfer_static)
endif()
add_library(picoinfer::picoinfer ALIAS picoinfer_default)

if(PICOINFER_INSTALL)
  include(cmake/install.cmake)
endif()
