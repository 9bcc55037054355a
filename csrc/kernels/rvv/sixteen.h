/* The smallest register groups that hold sixteen elements. Cores take as long for a whole group as
 * for its used part, so the files that define LONG_VECTORS build the hot kernels again, with groups
 * half as large, for vectors of 256 bits or more. */
#ifndef PINF_RVV_SIXTEEN_H
#define PINF_RVV_SIXTEEN_H

#include <riscv_vector.h>

#include "../../core/kernel.h"

/* E8, E16 and E32 complete the name of an intrinsic on elements of that many bits. */
#ifdef LONG_VECTORS
#define E8(name) name##mf2
#define E16(name) name##m1
#define E32(name) name##m2
#define LOAD_QUAD __riscv_vlseg4e8_v_u8mf2x4
typedef vuint8mf2x4_t quad_vectors;
typedef vuint8mf2_t uint8x16;
typedef vint8mf2_t int8x16;
typedef vint16m1_t int16x16;
typedef vint32m2_t int32x16;
typedef vuint32m2_t uint32x16;
typedef vfloat32m2_t float32x16;
#else
#define E8(name) name##m1
#define E16(name) name##m2
#define E32(name) name##m4
#define LOAD_QUAD __riscv_vlseg4e8_v_u8m1x4
typedef vuint8m1x4_t quad_vectors;
typedef vuint8m1_t uint8x16;
typedef vint8m1_t int8x16;
typedef vint16m2_t int16x16;
typedef vint32m4_t int32x16;
typedef vuint32m4_t uint32x16;
typedef vfloat32m4_t float32x16;
#endif

pinf_compute pinf_attend_f32_long, pinf_dense_f32_long, pinf_dense_grouped_long;

PINF_INLINE bool has_long_vectors(void) {
    return __riscv_vsetvlmax_e32m2() >= 16;
}

#endif
