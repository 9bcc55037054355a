cmake_minimum_required(VERSION 3.18)
project(run_model C)

find_package(picoinfer 0.1 REQUIRED)
add_executable(run_model main.c)
target_link_libraries(run_model PRIVATE picoinfer::picoinfer)
