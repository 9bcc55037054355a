/* BBC micro:bit (nRF51822): TIMER0 counts at 16 MHz. */
#include "board.h"

#define TIMER(offset) BOARD_REGISTER(0x40008000 + (offset))
enum { START = 0x000, CAPTURE = 0x040, BIT_MODE = 0x508, PRESCALER = 0x510, CAPTURED = 0x540 };
enum { BITS_32 = 3 };

void board_start_devices(void) {
    TIMER(BIT_MODE) = BITS_32;
    TIMER(PRESCALER) = 0;
    TIMER(START) = 1;
}

uint32_t board_ticks(void) {
    TIMER(CAPTURE) = 1;
    return TIMER(CAPTURED);
}
