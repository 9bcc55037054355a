/* SiFive HiFive Unleashed: SPI NOR flash through the first SPI controller, which has no DMA.
 * So board_read_start only sends the command, and board_read_wait clocks the bytes in. */
#include "board.h"

#define SPI(offset) BOARD_REGISTER(0x10040000 + (offset))
enum { SELECT_MODE = 0x18, FORMAT = 0x40, TRANSMIT = 0x48, RECEIVE = 0x4C, MAPPED_FLASH = 0x60 };
enum { SELECT_EACH_FRAME = 0, SELECT_HOLD = 2, FRAMES_OF_8_BITS = 8 << 16, FIFO_DEPTH = 8 };
#define RECEIVE_EMPTY 0x80000000u

enum { READ_COMMAND = 0x03, MOST_POLLS = 1 << 20 };
#define FLASH_BYTES (1u << 24) /* what that command's three address bytes reach */

static struct {
    uint8_t *destination;
    uint32_t bytes;
} pending;

void board_start_devices(void) {
    SPI(MAPPED_FLASH) = 0;
    SPI(FORMAT) = FRAMES_OF_8_BITS;
}

/* Takes the answers to `count` bytes that were sent. Gives 0, or -1 if they never come. */
static int receive(uint8_t *bytes, uint32_t count) {
    for (uint32_t polls = 0; count;) {
        uint32_t frame = SPI(RECEIVE);
        if (!(frame & RECEIVE_EMPTY)) {
            *bytes++ = (uint8_t)frame;
            count--;
        } else if (++polls == MOST_POLLS) {
            return -1;
        }
    }
    return 0;
}

int board_read_start(void *storage, uint64_t offset, void *destination, uint32_t bytes) {
    (void)storage;
    if (offset > FLASH_BYTES || bytes > FLASH_BYTES - offset) {
        return -1;
    }
    pending.destination = destination;
    pending.bytes = bytes;
    SPI(SELECT_MODE) = SELECT_HOLD;
    SPI(TRANSMIT) = READ_COMMAND;
    for (int shift = 16; shift >= 0; shift -= 8) {
        SPI(TRANSMIT) = (uint8_t)((uint32_t)offset >> shift);
    }
    return 0;
}

int32_t board_read_wait(void *storage) {
    (void)storage;
    uint8_t during_command[4];
    int status = receive(during_command, sizeof during_command);
    for (uint32_t done = 0; status == 0 && done < pending.bytes; done += FIFO_DEPTH) {
        uint32_t count = pending.bytes - done < FIFO_DEPTH ? pending.bytes - done : FIFO_DEPTH;
        for (uint32_t i = 0; i < count; i++) {
            SPI(TRANSMIT) = 0;
        }
        status = receive(pending.destination + done, count);
    }
    SPI(SELECT_MODE) = SELECT_EACH_FRAME;
    return status == 0 ? (int32_t)pending.bytes : status;
}
