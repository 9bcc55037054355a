/* Arm MPS3 with AN547 (Cortex-M55): the FPGA's counter runs at 20 MHz in QEMU. */
#include "board.h"

void board_start_devices(void) {
}

uint32_t board_ticks(void) {
    return BOARD_REGISTER(0x49302018);
}
