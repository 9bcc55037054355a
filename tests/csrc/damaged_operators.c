/* Damages each operator of the given files at random, and runs every kernel whose check still
 * passes, on random bytes. Each buffer is an allocation of its own, so that the address sanitizer
 * sees any access beyond it. Prints how many damaged operators ran. */
#include <stdio.h>
#include <stdlib.h>

#include "../../csrc/core/model.h"

enum { TRIALS = 400, LARGEST_BYTES = 1 << 20, GUARD = 0x5a, OVERREAD = PINF_FORMAT_OVERREAD_BYTES };

static uint32_t random_word(void) {
    static uint64_t state = 1;
    state = state * 6364136223846793005u + 1442695040888963407u;
    return (uint32_t)(state >> 32);
}

static uint32_t damaged(uint32_t word) {
    const uint32_t near[] = {0,
                             1,
                             word + 1,
                             word - 1,
                             word * 2,
                             word / 2,
                             0 - word,
                             UINT32_MAX,
                             word ^ 1u << random_word() % 32,
                             word + (1u << 30),
                             1u << 31,
                             random_word()};
    return near[random_word() % (sizeof near / sizeof near[0])];
}

static void damage_params(uint8_t *params, uint32_t bytes) {
    if (bytes >= 4 && random_word() % 3) {
        uint32_t *word = (uint32_t *)(void *)params + random_word() % (bytes / 4);
        *word = damaged(*word);
    } else if (bytes) {
        params[random_word() % bytes] =
            (uint8_t)(random_word() % 2 ? random_word() % 12 : random_word());
    }
}

static void damage_sizes(pinf_operator *op, pinf_call *call) {
    pinf_operand *operand = &call->operands[random_word() % (op->input_count + op->output_count)];
    uint32_t *sizes[] = {&op->rows,           &op->columns,       &op->channels,
                         &op->panel_bytes,    &op->scratch_bytes, &operand->rows,
                         &operand->ring_rows, &operand->row_bytes};
    uint32_t *size = sizes[random_word() % (sizeof sizes / sizeof sizes[0])];
    *size = damaged(*size);
}

/* What pinf_model_open has proved before any check runs, and a limit on this test's memory. */
static bool would_open(const pinf_call *call) {
    const pinf_operator *op = call->op;
    bool sound = op->rows - 1 < LARGEST_BYTES && op->columns - 1 < LARGEST_BYTES &&
                 op->channels - 1 < LARGEST_BYTES && op->panel_bytes < LARGEST_BYTES &&
                 op->scratch_bytes < LARGEST_BYTES;
    for (int i = 0; i < op->input_count + op->output_count; i++) {
        const pinf_operand *operand = &call->operands[i];
        sound = sound && operand->ring_rows - 1 < operand->rows && operand->rows <= INT32_MAX &&
                (uint64_t)operand->ring_rows * operand->row_bytes < LARGEST_BYTES;
    }
    return sound;
}

/* Mostly zeros at times, so that indices are in range and runs go on. */
static uint8_t *random_buffer(size_t bytes) {
    uint8_t *buffer = malloc(bytes + OVERREAD);
    const bool sparse = random_word() % 2;
    for (size_t i = 0; i < bytes; i++) {
        buffer[i] = (uint8_t)(!sparse ? random_word() : i % 8 ? 0 : random_word() % 2);
    }
    memset(buffer + bytes, GUARD, OVERREAD);
    return buffer;
}

static void release(uint8_t *buffer, size_t bytes, const pinf_kernel *kernel) {
    for (size_t i = 0; i < OVERREAD; i++) {
        if (buffer[bytes + i] != GUARD) {
            fprintf(stderr, "%s wrote past a buffer\n", kernel->name);
            exit(1);
        }
    }
    free(buffer);
}

static void run(const pinf_kernel *kernel, pinf_call *call) {
    const pinf_operator *op = call->op;
    const int operands = op->input_count + op->output_count;
    const size_t weights_bytes = (size_t)pinf_panel_count(op, op->channels) * op->panel_bytes;
    uint8_t *weights = random_buffer(weights_bytes), *scratch = random_buffer(op->scratch_bytes);
    for (int i = 0; i < operands; i++) {
        pinf_operand *operand = &call->operands[i];
        operand->data = random_buffer(operand->ring_rows * operand->row_bytes);
    }
    const pinf_window window = {random_word() % op->rows,
                                op->rows,
                                random_word() % op->columns,
                                op->columns,
                                0,
                                op->channels,
                                weights_bytes ? weights : NULL,
                                scratch};
    kernel->compute(call, &window);
    for (int i = 0; i < operands; i++) {
        const pinf_operand *operand = &call->operands[i];
        release(operand->data, operand->ring_rows * operand->row_bytes, kernel);
    }
    release(weights, weights_bytes, kernel);
    release(scratch, op->scratch_bytes, kernel);
}

static unsigned try_operator(const pinf_instance *instance, uint32_t index) {
    const pinf_kernel *kernel = pinf_kernel_of(instance, index);
    const pinf_operator *sound = pinf_operator_at(instance->model, index);
    uint8_t *params = malloc(kernel->params_bytes);
    unsigned runs = 0;
    for (int trial = 0; trial < TRIALS; trial++) {
        pinf_operator op = *sound;
        pinf_call call;
        pinf_bind(instance->model, instance->config, &op, &call);
        call.params = memcpy(params, call.params, kernel->params_bytes);
        do {
            if (random_word() % 3) {
                damage_params(params, kernel->params_bytes);
            } else {
                damage_sizes(&op, &call);
            }
        } while (random_word() % 2);
        if (would_open(&call) && kernel->check(&call) >= 0) {
            run(kernel, &call);
            runs++;
        }
    }
    free(params);
    return runs;
}

int main(int count, char **paths) {
    static uint64_t file[LARGEST_BYTES / 8], arena[LARGEST_BYTES / 8];
    const pinf_config config = {.arena = arena, .arena_bytes = sizeof arena};
    unsigned runs = 0;
    for (int i = 1; i < count; i++) {
        FILE *stream = fopen(paths[i], "rb");
        const size_t bytes = fread(file, 1, sizeof file, stream);
        fclose(stream);
        pinf_model model;
        pinf_instance *instance;
        if (pinf_model_open(&model, file, bytes) || pinf_init(&instance, &model, &config)) {
            fprintf(stderr, "%s does not open\n", paths[i]);
            return 1;
        }
        for (uint32_t index = 0; index < pinf_operator_count(&model); index++) {
            runs += try_operator(instance, index);
        }
    }
    printf("%u\n", runs);
    return 0;
}
