/* For tools that choose kernels ahead of time, as `picoinfer export` does. */
#ifndef PICOINFER_TRAITS_H
#define PICOINFER_TRAITS_H

#include "picoinfer.h"

#ifdef __cplusplus
extern "C" {
#endif

/* What the operation's check finds out about an operator (see core/kernel.h), or an error. */
PINF_API int pinf_operator_traits(const pinf_model *model, uint32_t operator_index);

#ifdef __cplusplus
}
#endif

#endif
