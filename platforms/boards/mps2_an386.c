/* Arm MPS2 with AN386 (Cortex-M4): the FPGA's counter runs at 25 MHz in QEMU. */
#include "board.h"

void board_start_devices(void) {
}

uint32_t board_ticks(void) {
    return BOARD_REGISTER(0x40028018);
}
