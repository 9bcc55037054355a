# NEON is optional on Armv7, so only the kernels are built for it. They need a float ABI that
# allows vector registers, and little-endian lanes.
check_symbol_exists(__ARMEL__ "" PICOINFER_ARM32)
check_symbol_exists(__ARM_FP "" PICOINFER_ARM32_FLOAT)
if(PICOINFER_ARM32 AND PICOINFER_ARM32_FLOAT AND CMAKE_SYSTEM_NAME MATCHES "Linux|Android")
  picoinfer_use_kernels(armv7)
  picoinfer_kernel_flags(armv7/*_neon.c -march=armv7-a -mfpu=neon)
endif()
