/* The portable loops of the general primitives, which the compiler vectorizes once it has V. */
#define KERNEL(operation) pinf_##operation##_rvv

#include "../vectorized_primitives.h"
