/* What firmware needs of a board. The console, files and board_exit use semihosting, so they need
 * QEMU or a debug probe. */
#ifndef BOARD_H
#define BOARD_H

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

void board_print(const char *text);
void board_print_number(int32_t number);
void board_print_hex(const void *data, size_t bytes);

/* A file on the host, to stand in for a sensor. board_open gives -1 if there is none, and
 * board_read the bytes that it read. */
int board_open(const char *path);
size_t board_read(int file, void *destination, size_t bytes);

void board_exit(int status) __attribute__((noreturn));

/* A counter that runs from reset, and wraps. */
uint32_t board_ticks(void);

/* On boards with serial flash: pinf_config's read_start and read_wait. */
int board_read_start(void *storage, uint64_t offset, void *destination, uint32_t bytes);
int32_t board_read_wait(void *storage);

/* Between the board's own files. */
#define BOARD_REGISTER(address) (*(volatile uint32_t *)(address))
extern uint32_t board_bss_end[], board_stack_top[];
void board_reset(void);
void board_start(void) __attribute__((noreturn));
void board_start_devices(void);
void board_fault(uint32_t address) __attribute__((noreturn));
uintptr_t board_semihost(uintptr_t operation, const void *argument);

#ifdef __cplusplus
}
#endif

#endif
