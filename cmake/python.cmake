# The wheel's shared library, and the cffi declarations of its public headers.

find_package(Python REQUIRED COMPONENTS Interpreter)

add_library(picoinfer_python SHARED $<TARGET_OBJECTS:picoinfer_objects>)
target_link_libraries(picoinfer_python PRIVATE Threads::Threads)
set_target_properties(picoinfer_python PROPERTIES
  OUTPUT_NAME picoinfer PREFIX lib SUFFIX .so WINDOWS_EXPORT_ALL_SYMBOLS ON)

file(GLOB headers CONFIGURE_DEPENDS ${csrc}/include/*.h)
set(declarations ${PROJECT_BINARY_DIR}/_ffi.py)
set(script ${PROJECT_SOURCE_DIR}/cmake/write_ffi.py)
add_custom_command(OUTPUT ${declarations}
  COMMAND Python::Interpreter ${script} ${declarations} ${headers}
  DEPENDS ${script} ${headers})
add_custom_target(picoinfer_ffi ALL DEPENDS ${declarations})

install(TARGETS picoinfer_python
  LIBRARY DESTINATION picoinfer/runtime RUNTIME DESTINATION picoinfer/runtime)
install(FILES ${declarations} DESTINATION picoinfer/runtime)
