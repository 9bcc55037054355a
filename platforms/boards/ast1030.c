/* ASPEED AST1030: a timer, and SPI NOR flash through the controller's DMA engine. */
#include <string.h>

#include "board.h"

#define TIMER(offset) BOARD_REGISTER(0x7E782000 + (offset))
enum { TIMER_COUNT = 0x00, TIMER_RELOAD = 0x04, TIMER_CONTROL = 0x30 };

#define CONTROLLER(offset) BOARD_REGISTER(0x7E620000 + (offset))
enum { STATUS = 0x08, DMA_CONTROL = 0x80, DMA_FLASH = 0x84, DMA_RAM = 0x88, DMA_LENGTH = 0x8C };
enum { DMA_ENABLE = 1 << 0, DMA_DONE = 1 << 11, MOST_POLLS = 1 << 24 };

/* From reset, the controller turns each read of this window into command 0x03. */
#define FLASH_WINDOW ((const uint8_t *)0x80000000)
#define FLASH_BYTES (1u << 24) /* what that command's three address bytes reach */

/* The engine moves aligned words, and reaches only RAM in which this address bit is clear. */
#define UNREACHABLE_RAM 0x40000u

static struct {
    uint8_t *destination;
    uint32_t offset, bytes;
    uint32_t by_dma; /* the CPU reads the rest */
} pending;

void board_start_devices(void) {
    TIMER(TIMER_RELOAD) = UINT32_MAX;
    TIMER(TIMER_CONTROL) = 1;
}

uint32_t board_ticks(void) {
    return ~TIMER(TIMER_COUNT);
}

int board_read_start(void *storage, uint64_t offset, void *destination, uint32_t bytes) {
    (void)storage;
    if (offset > FLASH_BYTES || bytes > FLASH_BYTES - offset) {
        return -1;
    }
    uint32_t address = (uint32_t)(uintptr_t)destination;
    pending.destination = destination;
    pending.offset = (uint32_t)offset;
    pending.bytes = bytes;
    pending.by_dma = 0;
    if (bytes < 8 || (address | pending.offset) % 4 ||
        ((address | (address + bytes - 1)) & UNREACHABLE_RAM)) {
        return 0;
    }
    /* The length register counts from 0, but QEMU 7.2 rounds it down to whole words.
     * With the last word left to the CPU, both readings give the same bytes. */
    pending.by_dma = bytes / 4 * 4 - 4;
    CONTROLLER(DMA_FLASH) = pending.offset;
    CONTROLLER(DMA_RAM) = address;
    CONTROLLER(DMA_LENGTH) = pending.by_dma + 3;
    __asm__ volatile("dsb" ::: "memory");
    CONTROLLER(DMA_CONTROL) = DMA_ENABLE;
    return 0;
}

int32_t board_read_wait(void *storage) {
    (void)storage;
    if (pending.by_dma) {
        uint32_t polls = 0;
        while (!(CONTROLLER(STATUS) & DMA_DONE) && polls < MOST_POLLS) {
            polls++;
        }
        CONTROLLER(DMA_CONTROL) = 0; /* also stops a transfer that never ended */
        __asm__ volatile("dsb" ::: "memory");
        if (polls == MOST_POLLS) {
            return -1;
        }
    }
    memcpy(pending.destination + pending.by_dma, FLASH_WINDOW + pending.offset + pending.by_dma,
           pending.bytes - pending.by_dma);
    return (int32_t)pending.bytes;
}
