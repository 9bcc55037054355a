check_symbol_exists(__x86_64__ "" PICOINFER_X86_64)
if(PICOINFER_X86_64)
  picoinfer_use_kernels(x86)
  picoinfer_kernel_flags(x86/*_avx2.c -mavx2 -mfma)
  # Without the flags, these files build as plain AVX2.
  check_c_compiler_flag(-mavxvnni PICOINFER_AVX_VNNI)
  check_c_compiler_flag(-mavx512vnni PICOINFER_AVX512_VNNI)
  picoinfer_kernel_flags(x86/*_avxvnni.c -mavx2 $<$<BOOL:${PICOINFER_AVX_VNNI}>:-mavxvnni>)
  picoinfer_kernel_flags(x86/*_avx512vnni.c -mavx2
    $<$<BOOL:${PICOINFER_AVX512_VNNI}>:-mavx512vnni> $<$<BOOL:${PICOINFER_AVX512_VNNI}>:-mavx512vl>)
endif()
