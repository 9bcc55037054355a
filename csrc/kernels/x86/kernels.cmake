check_symbol_exists(__x86_64__ "" PICOINFER_X86_64)
if(PICOINFER_X86_64)
  picoinfer_use_kernels(x86)
  picoinfer_kernel_flags(x86/*_avx2.c -mavx2 -mfma -mf16c)
  # VNNI is only in assembly. With too old a toolchain, these files call the AVX2 kernel.
  check_c_compiler_flag(-mavxvnni PICOINFER_VNNI)
  picoinfer_kernel_flags(x86/*vnni.c -mavx2 -mfma -mf16c
    $<$<BOOL:${PICOINFER_VNNI}>:-DPINF_ASSEMBLES_VNNI>)
endif()
