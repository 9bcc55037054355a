/* The x86 extensions that kernels.def can ask for. */
#ifndef PINF_X86_CPU_H
#define PINF_X86_CPU_H

enum { PINF_AVX2 = 1, PINF_AVX_VNNI = 2, PINF_AVX512_VNNI = 4 };

#endif
