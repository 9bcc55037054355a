/* From reset to main. */
#include <string.h>

#include "board.h"

extern uint8_t board_data_start[], board_data_end[], board_data_image[], board_bss_start[];
int main(void);

void board_start(void) {
    memcpy(board_data_start, board_data_image,
           (uintptr_t)board_data_end - (uintptr_t)board_data_start);
    memset(board_bss_start, 0, (uintptr_t)board_bss_end - (uintptr_t)board_bss_start);
    board_start_devices();
    board_exit(main());
}

__attribute__((used)) void board_fault(uint32_t address) {
    board_print("\nfault ");
    board_print_hex(&address, sizeof address);
    board_print("\n");
    board_exit(2);
}
