# picoinfer_objects: the core, the adapters, the portable kernels and this architecture's own.

set(csrc ${PROJECT_SOURCE_DIR}/csrc)
file(GLOB sources CONFIGURE_DEPENDS
  ${csrc}/core/*.c ${csrc}/adapters/*.c ${csrc}/kernels/*.c ${csrc}/kernels/portable/*.c
  ${csrc}/text/*.c)
if(PICOINFER_ADAPTERS)
  file(GLOB hexagon CONFIGURE_DEPENDS ${csrc}/backends/qnn/*.c)
  list(APPEND sources ${hexagon})
else()
  list(REMOVE_ITEM sources ${csrc}/adapters/pool.c ${csrc}/adapters/reader.c)
endif()
file(GLOB public_headers CONFIGURE_DEPENDS ${csrc}/include/*.h)
add_library(picoinfer_objects OBJECT ${sources})
set_target_properties(picoinfer_objects PROPERTIES
  C_STANDARD 99 C_VISIBILITY_PRESET hidden POSITION_INDEPENDENT_CODE ${has_os})
target_compile_definitions(picoinfer_objects PRIVATE PINF_BUILTIN_KERNELS)
if(NOT WIN32)
  target_compile_definitions(picoinfer_objects PRIVATE
    "PINF_API=__attribute__((visibility(\"default\")))")
endif()
# Contraction would let a float result depend on which copy of a loop computed it.
target_compile_options(picoinfer_objects PRIVATE
  -Wall -Wextra -ffp-contract=off -fno-trapping-math $<$<BOOL:${PICOINFER_WERROR}>:-Werror>)
# A parent project that names no build type would otherwise get unoptimized kernels.
if(NOT CMAKE_C_FLAGS MATCHES "(^| )-O")
  target_compile_options(picoinfer_objects PRIVATE $<$<CONFIG:>:-O3>)
endif()

set(system_libraries "")
if(PICOINFER_ADAPTERS AND NOT WIN32)
  find_package(Threads REQUIRED)
  set(system_libraries Threads::Threads ${CMAKE_DL_LIBS})
endif()

# A shared library that exports the functions of the public headers, and nothing else.
function(picoinfer_add_shared_library name)
  add_library(${name} SHARED $<TARGET_OBJECTS:picoinfer_objects>)
  target_link_libraries(${name} PRIVATE ${system_libraries})
  if(WIN32)
    picoinfer_list_exports(${name})
  endif()
endfunction()

if(WIN32)
  include(cmake/windows.cmake)
endif()

# Each folder of tuned kernels has a kernels.cmake, which decides whether it suits the compiler.
function(picoinfer_use_kernels folder)
  file(GLOB tuned CONFIGURE_DEPENDS ${csrc}/kernels/${folder}/*.c)
  target_sources(picoinfer_objects PRIVATE ${tuned})
  target_compile_definitions(picoinfer_objects PRIVATE "PINF_TUNED_KERNELS=\"${folder}/kernels.def\"")
endfunction()

# Compile the files that match a pattern with an extension's flags.
function(picoinfer_kernel_flags pattern)
  file(GLOB matching ${csrc}/kernels/${pattern})
  set_source_files_properties(${matching} PROPERTIES COMPILE_OPTIONS "${ARGN}")
endfunction()

list(LENGTH CMAKE_OSX_ARCHITECTURES architecture_count)
if(PICOINFER_TUNED AND architecture_count GREATER 1)
  message(WARNING "A universal build of picoinfer has only the portable kernels. For the tuned "
    "ones, build each of CMAKE_OSX_ARCHITECTURES apart and join the libraries with lipo.")
elseif(PICOINFER_TUNED)
  include(CheckCCompilerFlag)
  include(CheckSymbolExists)
  file(GLOB kernel_builds CONFIGURE_DEPENDS ${csrc}/kernels/*/kernels.cmake)
  foreach(kernel_build ${kernel_builds})
    include(${kernel_build})
  endforeach()
endif()
