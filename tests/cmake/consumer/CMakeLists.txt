cmake_minimum_required(VERSION 3.18)
project(consumer C)

if(PICOINFER_SOURCE)
  add_subdirectory(${PICOINFER_SOURCE} picoinfer)
else()
  find_package(picoinfer 0.1 REQUIRED)
endif()

foreach(kind picoinfer static shared)
  add_executable(with_${kind} streamed.c)
  target_link_libraries(with_${kind} PRIVATE picoinfer::${kind})
endforeach()
