cmake_minimum_required(VERSION 3.18)
project(picoinfer VERSION 0.1.0 LANGUAGES C)

option(PICOINFER_WERROR "Treat warnings as errors" OFF)
option(PICOINFER_TUNED "Build the tuned kernels of this architecture" ON)
string(COMPARE NOTEQUAL "${CMAKE_SYSTEM_NAME}" Generic has_os)
option(PICOINFER_ADAPTERS "Build what needs an OS: threads, files and the Hexagon NPU" ${has_os})
string(COMPARE EQUAL "${CMAKE_SOURCE_DIR}" "${PROJECT_SOURCE_DIR}" is_top_level)
option(PICOINFER_INSTALL "Add the SDK's install rules" ${is_top_level})

if(MSVC)
  message(FATAL_ERROR "picoinfer uses GNU C extensions and flags, which cl and clang-cl do not "
    "take. Set CMAKE_GENERATOR=Ninja and CC=clang or CC=gcc, and build in a new folder.")
endif()

if(NOT CMAKE_BUILD_TYPE AND is_top_level)
  set(CMAKE_BUILD_TYPE Release)
endif()

include(cmake/core.cmake)
if(SKBUILD)
  include(cmake/python.cmake)
else()
  include(cmake/sdk.cmake)
endif()
