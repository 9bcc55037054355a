cmake_minimum_required(VERSION 3.18)
project(run_on_hexagon C)

find_package(picoinfer 0.1 REQUIRED)
add_executable(run_on_hexagon main.c)
target_link_libraries(run_on_hexagon PRIVATE picoinfer::picoinfer)
