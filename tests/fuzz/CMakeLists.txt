# libFuzzer's targets. They need Clang.
cmake_minimum_required(VERSION 3.18)
project(fuzz C)

set(sanitizers address,undefined,float-cast-overflow)
add_compile_options(-O1 -g1 -fsanitize=fuzzer-no-link,${sanitizers} -fno-sanitize-recover=all)
add_compile_definitions(PINF_INSTRUMENTED)
add_link_options(-fsanitize=fuzzer,${sanitizers})
add_subdirectory(../.. picoinfer EXCLUDE_FROM_ALL)

# Tracing every comparison of a kernel's inner loop would leave little time for anything else.
file(GLOB_RECURSE kernels ../../csrc/kernels/*.c ../../csrc/core/checksum.c)
get_filename_component(root ../.. ABSOLUTE)
list(TRANSFORM kernels REPLACE "^.*/csrc/" "${root}/csrc/")
set_property(SOURCE ${kernels} TARGET_DIRECTORY picoinfer_objects
  APPEND PROPERTY COMPILE_OPTIONS -fno-sanitize-coverage=trace-cmp)

foreach(name model tokenizer)
  add_executable(fuzz_${name} fuzz_${name}.c)
  target_link_libraries(fuzz_${name} PRIVATE picoinfer::static)
endforeach()
