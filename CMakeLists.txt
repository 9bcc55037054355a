cmake_minimum_required(VERSION 3.18)
project(picoinfer VERSION 0.1.0 LANGUAGES C)

option(PICOINFER_WERROR "Treat warnings as errors" OFF)
option(PICOINFER_TUNED "Build the tuned kernels of this architecture" ON)

if(NOT CMAKE_BUILD_TYPE AND CMAKE_SOURCE_DIR STREQUAL PROJECT_SOURCE_DIR)
  set(CMAKE_BUILD_TYPE Release)
endif()

include(cmake/core.cmake)
if(SKBUILD)
  include(cmake/python.cmake)
else()
  include(cmake/sdk.cmake OPTIONAL)
endif()
