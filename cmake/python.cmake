# The wheel's shared library, and the cffi declarations of its public headers.

find_package(Python REQUIRED COMPONENTS Interpreter)

target_sources(picoinfer_objects PRIVATE ${csrc}/python/traits.c)
list(APPEND public_headers ${csrc}/python/traits.h)
picoinfer_add_shared_library(picoinfer_python)
# One name on every system: the loaders of macOS and Windows take any suffix.
set_target_properties(picoinfer_python PROPERTIES OUTPUT_NAME picoinfer PREFIX lib SUFFIX .so)

set(declarations ${PROJECT_BINARY_DIR}/_ffi.py)
set(script ${PROJECT_SOURCE_DIR}/cmake/write_ffi.py)
add_custom_command(OUTPUT ${declarations}
  COMMAND Python::Interpreter ${script} ${declarations} ${public_headers}
  DEPENDS ${script} ${public_headers})
add_custom_target(picoinfer_ffi ALL DEPENDS ${declarations})

install(TARGETS picoinfer_python
  LIBRARY DESTINATION picoinfer/runtime RUNTIME DESTINATION picoinfer/runtime)
install(FILES ${declarations} DESTINATION picoinfer/runtime)
