# Needs version 1.0 of the intrinsics (clang 17, gcc 14). Only *_rvv.c may hold V instructions.
include(CheckCSourceCompiles)
check_symbol_exists(__riscv "" PICOINFER_RISCV)
if(PICOINFER_RISCV AND CMAKE_SIZEOF_VOID_P EQUAL 8)
  set(CMAKE_REQUIRED_FLAGS -march=rv64gcv)
  check_c_source_compiles([[
    #include <riscv_vector.h>
    #include <sys/auxv.h>
    int main(void) {
        static int8_t bytes[4];
        vint8m1_t first = __riscv_vget_v_i8m1x4_i8m1(__riscv_vlseg4e8_v_i8m1x4(bytes, 1), 0);
        return __riscv_vmv_x_s_i8m1_i8(__riscv_vssra_vx_i8m1(first, 1, __RISCV_VXRM_RNU, 1));
    }]] PICOINFER_RVV)
  unset(CMAKE_REQUIRED_FLAGS)
endif()
if(PICOINFER_RVV)
  picoinfer_use_kernels(rvv)
  picoinfer_kernel_flags(rvv/*_rvv.c -march=rv64gcv)
endif()
