cmake_minimum_required(VERSION 3.18)
project(harness C)

add_subdirectory(../../.. picoinfer EXCLUDE_FROM_ALL)
target_compile_options(picoinfer_objects PRIVATE -include ${CMAKE_CURRENT_SOURCE_DIR}/emulated_vnni.h)
add_executable(run_models run_models.c $<TARGET_OBJECTS:picoinfer_objects>)
find_package(Threads REQUIRED)
target_link_libraries(run_models PRIVATE Threads::Threads)
