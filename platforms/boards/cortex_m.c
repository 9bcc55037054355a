/* The vectors, reset and semihosting of any Cortex-M. */
#include "board.h"

#define COPROCESSOR_ACCESS BOARD_REGISTER(0xE000ED88)
#define CONFIGURATION_AND_CONTROL BOARD_REGISTER(0xE000ED14)

void board_reset(void) {
#if defined(__ARM_FP) || defined(__ARM_FEATURE_MVE)
    COPROCESSOR_ACCESS |= 0xFu << 20; /* the FPU and Helium */
#endif
#ifdef __ARM_FEATURE_MVE
    CONFIGURATION_AND_CONTROL |= 1u << 19; /* low-overhead loops */
#endif
    __asm__ volatile("dsb\n isb" ::: "memory");
    board_start();
}

/* The faulting instruction's address is the seventh word that the core stacked. */
__attribute__((naked)) static void on_fault(void) {
    __asm__("ldr r0, [sp, #24]\n bl board_fault");
}

__attribute__((section(".start"), used)) static const struct {
    uint32_t *stack;
    void (*reset)(void), (*nmi)(void), (*hard_fault)(void);
} vectors = {board_stack_top, board_reset, on_fault, on_fault};

uintptr_t board_semihost(uintptr_t operation, const void *argument) {
    register uintptr_t r0 __asm__("r0") = operation;
    register const void *r1 __asm__("r1") = argument;
    __asm__ volatile("bkpt 0xab" : "+r"(r0) : "r"(r1) : "memory");
    return r0;
}
