# What differs on Windows.

include(CheckCCompilerFlag)

# GCC spills 32-byte vectors with aligned moves, but aligns Windows stacks only to 16 bytes.
if(PICOINFER_TUNED AND CMAKE_C_COMPILER_ID STREQUAL GNU)
  check_c_compiler_flag(-Wa,-muse-unaligned-vector-move PICOINFER_UNALIGNED_MOVES)
  if(PICOINFER_UNALIGNED_MOVES)
    target_compile_options(picoinfer_objects PRIVATE -Wa,-muse-unaligned-vector-move)
  else()
    message(WARNING "picoinfer gets only its portable kernels: with GCC on Windows, the tuned "
      "ones need binutils 2.38 or later. Upgrade, or build with Clang.")
    set(PICOINFER_TUNED OFF)
  endif()
endif()

# A list, not dllexport: the same objects make the static library, which must export nothing.
function(picoinfer_list_exports library)
  set(headers ${public_headers})
  if(NOT PICOINFER_ADAPTERS)
    list(FILTER headers EXCLUDE REGEX "_(pool|reader|qnn)[.]h$")
  endif()
  set(exports "EXPORTS\n")
  foreach(header ${headers})
    file(READ ${header} text)
    string(REGEX MATCHALL "\nPINF_API [^(]+" declarations "${text}")
    foreach(declaration ${declarations})
      string(REGEX MATCH "pinf_[a-z0-9_]+$" function "${declaration}")
      string(APPEND exports "  ${function}\n")
    endforeach()
  endforeach()
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${headers})
  file(CONFIGURE OUTPUT ${PROJECT_BINARY_DIR}/picoinfer.def CONTENT "${exports}")
  target_sources(${library} PRIVATE ${PROJECT_BINARY_DIR}/picoinfer.def)
  if(MINGW)
    # The DLL then loads without the compiler's own DLLs beside it.
    target_link_options(${library} PRIVATE -static)
  endif()
endfunction()
