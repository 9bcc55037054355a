/* The Arm extensions that a kernels.def can ask for. */
#ifndef PINF_NEON_CPU_H
#define PINF_NEON_CPU_H

enum { PINF_NEON = 1, PINF_DOTPROD = 2, PINF_I8MM = 4 };

#endif
