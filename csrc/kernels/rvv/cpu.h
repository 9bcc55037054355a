#ifndef PINF_RVV_CPU_H
#define PINF_RVV_CPU_H

enum { PINF_RVV = 1 << 0 };

#endif
