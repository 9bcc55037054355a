/* Only in the Python package's library: `picoinfer export` chooses kernels ahead of time. */
#ifndef PINF_PYTHON_TRAITS_H
#define PINF_PYTHON_TRAITS_H

#include "../include/picoinfer.h"

/* What the operation's check finds out about an operator (see core/kernel.h), or an error. */
PINF_API int pinf_operator_traits(const pinf_model *model, uint32_t operator_index);

#endif
