/* Firmware that runs models and prints what it measures, a line each, for transcript.py. */
#include <stdbool.h>
#include <string.h>

#include "board/board.h"
#include "measure.h"

enum { FILL = 0xA5, STACK_PAINT = 0x5EEDC0DE, MOST_STACK_BYTES = 32768 };

static pinf_model model;
static pinf_config config;
static pinf_instance *instance;
static const uint8_t *inputs; /* of this run */
static struct {
    uint32_t input, row_bytes;
    const uint8_t *rows;
} frame;
static uint32_t resumed;

static void report(const char *key, const void *data, size_t bytes) {
    board_print(key);
    board_print(" ");
    board_print_hex(data, bytes);
    board_print("\n");
}

static void report_word(const char *key, uint32_t word) {
    report(key, &word, sizeof word);
}

static inline __attribute__((always_inline)) uint32_t *stack_pointer(void) {
    uint32_t *pointer;
#ifdef __riscv
    __asm__ volatile("mv %0, sp" : "=r"(pointer));
#else
    __asm__ volatile("mov %0, sp" : "=r"(pointer));
#endif
    return pointer;
}

static volatile uint32_t *stack_floor(void) {
    uintptr_t room = (uintptr_t)board_stack_top - (uintptr_t)board_bss_end;
    return board_bss_end + (room > MOST_STACK_BYTES ? room - MOST_STACK_BYTES : 0) / 4;
}

/* Spares a few words, as the compiler may read the stack pointer before it pushes. */
static __attribute__((noinline)) void paint_stack(void) {
    for (volatile uint32_t *word = stack_floor(), *end = stack_pointer() - 8; word < end; word++) {
        *word = STACK_PAINT;
    }
}

/* How far the stack has grown below `top` since it was painted. */
static __attribute__((noinline)) void report_stack(const uint32_t *top) {
    volatile uint32_t *word = stack_floor();
    while (*word == STACK_PAINT) {
        word++;
    }
    report_word(word == stack_floor() ? "overflow" : "stack", (uint32_t)(top - word) * 4);
}

/* Where an input's bytes lie; with the count of inputs, where the next run's do. */
static __attribute__((noinline)) const uint8_t *find_input(uint32_t input) {
    const uint8_t *bytes = inputs;
    pinf_tensor_info info;
    for (uint32_t i = 0; i < input; i++) {
        pinf_input_info(&model, i, &info);
        bytes += info.bytes;
    }
    return bytes;
}

static __attribute__((noinline)) void select_frame(uint32_t input) {
    pinf_tensor_info info;
    pinf_input_info(&model, input, &info);
    frame.input = input;
    frame.row_bytes = info.row_bytes;
    frame.rows = find_input(input);
}

static int read_rows(void *context, uint32_t input, uint32_t first, uint32_t count, void *rows) {
    (void)context;
    if (input != frame.input) {
        select_frame(input);
    }
    memcpy(rows, frame.rows + first * frame.row_bytes, count * frame.row_bytes);
    return 0;
}

static __attribute__((noinline)) void fill_inputs(void) {
    for (uint32_t i = pinf_input_count(&model); i-- > 0;) {
        void *destination = pinf_input(instance, i);
        if (destination) {
            memcpy(destination, find_input(i), (size_t)(find_input(i + 1) - find_input(i)));
        } else {
            select_frame(i);
        }
    }
}

static __attribute__((noinline)) void report_outputs(void) {
    for (uint32_t i = 0; i < pinf_output_count(&model); i++) {
        pinf_tensor_info info;
        pinf_output_info(&model, i, &info);
        report("output", pinf_output(instance, i), info.bytes);
    }
}

static void observe(void *context, uint32_t index, const void *rows, size_t bytes) {
    const uint32_t firing[] = {board_ticks() - resumed, index};
    (void)context, (void)rows, (void)bytes;
    report("firing", firing, sizeof firing);
    resumed = board_ticks();
}

static int profile(void) {
    fill_inputs();
    config.observe = observe;
    resumed = board_ticks();
    return pinf_run(instance);
}

/* Filled, so that a result which depends on unwritten memory differs from the host's. */
static void *guard(void *memory, size_t bytes) {
    if (!memory) {
        return NULL;
    }
    memset(memory, FILL, bytes + 2 * MEASURE_GUARD_BYTES);
    return (uint8_t *)memory + MEASURE_GUARD_BYTES;
}

static bool guards_hold(const uint8_t *memory, size_t bytes) {
    for (size_t i = 0; memory && i < MEASURE_GUARD_BYTES; i++) {
        if (*(memory - 1 - i) != FILL || memory[bytes + i] != FILL) {
            return false;
        }
    }
    return true;
}

static int start(const measure_job *job) {
    paint_stack();
    int status = pinf_model_open(&model, job->model, job->model_bytes);
    if (status != PINF_OK) {
        return status;
    }
    config = measure.config;
    config.read_rows = read_rows;
    config.arena_bytes = pinf_arena_bytes(&model, 1);
    config.arena = guard(config.arena, config.arena_bytes);
    config.fast_ram_bytes = pinf_fast_bytes(&model);
    config.fast_ram = guard(config.fast_ram, config.fast_ram_bytes);
    status = pinf_init(&instance, &model, &config);
    report_stack(stack_pointer());
    for (uint32_t i = 0; status == PINF_OK && i < pinf_operator_count(&model); i++) {
        board_print("kernel ");
        board_print(pinf_kernel_name(instance, i));
        board_print("\n");
    }
    return status;
}

static int run_once(void) {
    fill_inputs();
    paint_stack();
    uint32_t before = board_ticks();
    int status = pinf_run(instance);
    uint32_t ticks = board_ticks() - before;
    report_stack(stack_pointer());
    report_word("ticks", ticks);
    report_outputs();
    inputs = find_input(pinf_input_count(&model));
    return status;
}

int main(void) {
    for (const measure_job *job = measure.jobs; job < measure.jobs + measure.job_count; job++) {
        board_print("model\n");
        inputs = job->inputs;
        int status = start(job);
        for (uint32_t run = 0; status == PINF_OK && run < job->runs; run++) {
            status = measure.profile ? profile() : run_once();
        }
        if (!guards_hold(config.arena, config.arena_bytes) ||
            !guards_hold(config.fast_ram, config.fast_ram_bytes)) {
            board_print("overrun\n");
        }
        report_word("status", (uint32_t)status);
    }
    return 0;
}
