# libpicoinfer_jni.so. Gradle builds it with the NDK, and `make apk` with Debian's Clang.
cmake_minimum_required(VERSION 3.18)
project(picoinfer_jni LANGUAGES C)

get_filename_component(root ${CMAKE_CURRENT_SOURCE_DIR}/../../../../.. ABSOLUTE)
add_subdirectory(${root} picoinfer EXCLUDE_FROM_ALL)

add_library(picoinfer_jni SHARED
  bindings.c session.c text_bindings.c $<TARGET_OBJECTS:picoinfer_objects>)
set_target_properties(picoinfer_jni PROPERTIES
  C_STANDARD 99 LINK_DEPENDS ${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
target_link_libraries(picoinfer_jni PRIVATE ${CMAKE_DL_LIBS})
target_include_directories(picoinfer_jni PRIVATE ${root}/csrc/include)
# JNI passes every function the environment and the class.
target_compile_options(picoinfer_jni PRIVATE
  -Wall -Wextra -Wno-unused-parameter $<$<BOOL:${PICOINFER_WERROR}>:-Werror>)
target_link_options(picoinfer_jni PRIVATE
  LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map
  LINKER:--no-undefined,--gc-sections
  LINKER:-z,max-page-size=16384,-z,common-page-size=16384)
