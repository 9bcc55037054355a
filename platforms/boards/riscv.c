/* The reset, counter and semihosting of a RISC-V core in machine mode. */
#include "board.h"

#define WITH_CSRS(code) ".option push\n .option arch, +zicsr\n" code "\n .option pop\n"

/* Harts other than the first sleep. */
__attribute__((naked, section(".start"))) void board_reset(void) {
    __asm__(WITH_CSRS("   csrr t0, mhartid\n"
                      "   bnez t0, 2f\n"
                      "   la t0, 1f\n"
                      "   csrw mtvec, t0\n"
                      "   la sp, board_stack_top\n"
                      "   j board_start\n"
                      "2: wfi\n"
                      "   j 2b\n"
                      "   .balign 4\n"
                      "1: csrr a0, mepc\n"
                      "   la sp, board_stack_top\n"
                      "   j board_fault"));
}

__attribute__((weak)) void board_start_devices(void) {
}

uint32_t board_ticks(void) {
    uint32_t instructions;
    __asm__ volatile(WITH_CSRS("csrr %0, minstret") : "=r"(instructions));
    return instructions;
}

/* The debugger knows the call by these three uncompressed instructions, within one page. */
uintptr_t board_semihost(uintptr_t operation, const void *argument) {
    register uintptr_t a0 __asm__("a0") = operation;
    register const void *a1 __asm__("a1") = argument;
    __asm__ volatile(".balign 16\n .option push\n .option norvc\n"
                     "slli zero, zero, 0x1f\n ebreak\n srai zero, zero, 7\n .option pop"
                     : "+r"(a0)
                     : "r"(a1)
                     : "memory");
    return a0;
}
