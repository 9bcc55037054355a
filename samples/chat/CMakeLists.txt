cmake_minimum_required(VERSION 3.18)
project(chat C)

find_package(picoinfer 0.1 REQUIRED)
add_executable(chat main.c)
target_link_libraries(chat PRIVATE picoinfer::picoinfer)
