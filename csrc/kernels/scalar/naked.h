/* For functions that are nothing but assembly. They choose every register themselves, so neither
 * the optimization level nor a frame pointer matters. */
#ifndef PINF_SCALAR_NAKED_H
#define PINF_SCALAR_NAKED_H

/* Left to itself, GCC puts a stack canary in a frame that such a function does not have. */
#if __has_attribute(no_stack_protector)
#define PINF_NO_CANARY no_stack_protector
#else
#define PINF_NO_CANARY optimize("no-stack-protector")
#endif

#define PINF_NAKED static __attribute__((naked, noinline, no_instrument_function, PINF_NO_CANARY))
#define PINF_IN_REGISTER __attribute__((unused))

#endif
