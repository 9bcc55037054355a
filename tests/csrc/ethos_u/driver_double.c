/* Stands in for Arm's core driver on an emulated board. It prints each call, and computes nothing:
 * replay.bin says what each run should find in the scratch, and what to leave there.
 *
 * FAULT makes every run fail at that step. BLOCKING leaves out the asynchronous calls, and the
 * cache to the back end's own functions. */
#include <stdbool.h>
#include <string.h>

#include "board/board.h"

enum { NONE, RESERVE, INVOKE, WAIT };

static struct ethosu_driver {
    /* As the real one, it keeps the caller's arrays until the run ends. */
    const uint64_t *bases;
    const size_t *sizes;
} only;

static void print_region(uintptr_t address, size_t bytes) {
    board_print(" ");
    board_print_number((int32_t)address);
    board_print(" ");
    board_print_number((int32_t)bytes);
}

static void replay(void *destination, size_t bytes) {
    static int file = -1;
    file = file < 0 ? board_open("replay.bin") : file;
    if (board_read(file, destination, bytes) != bytes) {
        board_exit(2);
    }
}

static uint32_t replay_word(void) {
    uint32_t word;
    replay(&word, sizeof word);
    return word;
}

static void expect_input(const uint8_t *scratch) {
    const uint8_t *next = scratch + replay_word();
    for (uint32_t left = replay_word(); left > 0;) {
        static uint8_t wanted[1024];
        const size_t bytes = left < sizeof wanted ? left : sizeof wanted;
        replay(wanted, bytes);
        if (memcmp(next, wanted, bytes) != 0) {
            board_print("driver wrong-input\n");
        }
        next += bytes, left -= bytes;
    }
}

static int run(const struct ethosu_driver *driver) {
    uint8_t *scratch = (uint8_t *)(uintptr_t)driver->bases[1];
    for (uint32_t inputs = replay_word(); inputs > 0; inputs--) {
        expect_input(scratch);
    }
    /* The NPU may write all of it, so nothing else must live there. */
    memset(scratch, 0x5A, driver->sizes[1]);
    for (uint32_t outputs = replay_word(); outputs > 0; outputs--) {
        uint8_t *output = scratch + replay_word();
        replay(output, replay_word());
    }
    if (FAULT == WAIT) {
        memset(scratch, 0x5A, driver->sizes[1]);
    }
    board_print("driver wait\n");
    return FAULT == WAIT ? -1 : 0;
}

static int accept(struct ethosu_driver *driver, const void *payload, int payload_bytes,
                  const uint64_t *bases, const size_t *sizes, int count) {
    board_print("driver invoke");
    print_region((uintptr_t)payload, (size_t)payload_bytes);
    for (int i = 0; i < count; i++) {
        print_region((uintptr_t)bases[i], sizes[i]);
    }
    board_print("\n");
    *driver = (struct ethosu_driver){bases, sizes};
    return FAULT == INVOKE ? -1 : 0;
}

#ifdef BLOCKING
int ethosu_invoke_v3(struct ethosu_driver *driver, const void *payload, int payload_bytes,
                     uint64_t *bases, const size_t *sizes, int count, void *user) {
    (void)user;
    return accept(driver, payload, payload_bytes, bases, sizes, count) ? -1 : run(driver);
}
#else
int ethosu_invoke_async(struct ethosu_driver *driver, const void *payload, int payload_bytes,
                        uint64_t *bases, const size_t *sizes, int count, void *user) {
    (void)user;
    return accept(driver, payload, payload_bytes, bases, sizes, count);
}

int ethosu_wait(struct ethosu_driver *driver, bool block) {
    return block ? run(driver) : 1;
}
#endif

struct ethosu_driver *ethosu_reserve_driver(void) {
    board_print("driver reserve\n");
    return FAULT == RESERVE ? NULL : &only;
}

void ethosu_release_driver(struct ethosu_driver *driver) {
    board_print(driver == &only ? "driver release\n" : "driver wrong-handle\n");
}

#ifndef BLOCKING
static void print_call(const char *name, const void *data, size_t bytes) {
    board_print(name);
    print_region((uintptr_t)data, bytes);
    board_print("\n");
}

void pinf_ethos_u_clean(const void *data, size_t bytes) {
    print_call("driver clean", data, bytes);
}

void pinf_ethos_u_invalidate(void *data, size_t bytes) {
    print_call("driver invalidate", data, bytes);
}
#endif
