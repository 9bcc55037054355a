/* TFLite Micro's integer softmax. Its exponentials come from tables made at convert time. */
#include "../line.h"
#include "fixed_functions.h"

enum { ENTRIES = 256, SAMPLES = 513 };

static int check_bytes(const pinf_call *call, uint32_t tables) {
    const pinf_lines *lines = call->params;
    return pinf_verdict(pinf_is_integer(lines->input_type, 1) &&
                        pinf_is_integer(lines->output_type, 2) &&
                        pinf_has_table(call, tables * ENTRIES * sizeof(int32_t)) &&
                        pinf_lines_fit(call, 1, 1, lines->length));
}

/* The byte of the largest input. An input lies (uint8_t)(largest - byte) steps below it. */
static uint8_t largest_byte(const pinf_line *line) {
    const pinf_lines *lines = line->call->params;
    const uint8_t flip = lines->input_type == PINF_ELEMENT_TYPE_INT8 ? 0x80 : 0;
    const uint8_t *input = line->input;
    uint8_t largest = 0;
    for (size_t i = 0; i < line->length; i++) {
        uint8_t value = input[i * line->stride] ^ flip;
        largest = value > largest ? value : largest;
    }
    return largest ^ flip;
}

/* With 19 fraction bits. */
static uint64_t sum_of_powers(const pinf_line *line, uint8_t largest) {
    const uint32_t *powers = (const void *)line->window->weights;
    const uint8_t *input = line->input;
    uint64_t total = 0;
    for (size_t i = 0; i < line->length; i++) {
        total += (powers[(uint8_t)(largest - input[i * line->stride])] + (1u << 11)) >> 12;
    }
    return total;
}

/* The multiplier may be exactly one. */
static int32_t times_multiplier(int32_t value, const pinf_byte_softmax *softmax) {
    return (int32_t)(((int64_t)value * softmax->multiplier + (1 << 30)) >> 31);
}

static void store_steps(const pinf_line *line, size_t at, int32_t value, uint32_t shift) {
    const pinf_byte_softmax *softmax = line->call->params;
    const int32_t stored = pinf_on_grid(pinf_shift_out(value, shift), softmax->output);
    pinf_store(pinf_element_bytes(softmax->lines.output_type) == 1 ? 1 : 2, line->output, at,
               stored);
}

int pinf_check_softmax_i8(const pinf_call *call) {
    return check_bytes(call, 1);
}

static void softmax_bytes(const pinf_line *line) {
    const pinf_byte_softmax *softmax = line->call->params;
    const int32_t *powers = (const void *)line->window->weights;
    const uint8_t *input = line->input;
    const uint8_t largest = largest_byte(line);
    uint64_t total = sum_of_powers(line, largest);
    uint32_t shift = softmax->shift - 20;
    for (; total > UINT32_MAX; total >>= 1) {
        shift++;
    }
    shift += pinf_bit_length((uint32_t)total);
    const int32_t factor = times_multiplier(pinf_fixed_reciprocal((uint32_t)total), softmax);
    for (size_t i = 0, at = 0; i < line->length; i++, at += line->stride) {
        store_steps(line, at, pinf_high_product(powers[(uint8_t)(largest - input[at])], factor),
                    shift);
    }
}

int pinf_softmax_i8_portable(const pinf_call *call, const pinf_window *window) {
    return pinf_each_line(call, window, softmax_bytes);
}

int pinf_check_log_softmax_i8(const pinf_call *call) {
    return check_bytes(call, 2);
}

static void log_softmax_bytes(const pinf_line *line) {
    const pinf_byte_softmax *softmax = line->call->params;
    const int32_t *exponents = (const int32_t *)(const void *)line->window->weights + ENTRIES;
    const uint8_t *input = line->input;
    const uint8_t largest = largest_byte(line);
    const int32_t log_total = pinf_fixed_log((int32_t)sum_of_powers(line, largest));
    for (size_t i = 0, at = 0; i < line->length; i++, at += line->stride) {
        const int64_t exact = (int64_t)exponents[(uint8_t)(largest - input[at])] - log_total;
        const int32_t logarithm = exact < INT32_MIN ? INT32_MIN : (int32_t)exact;
        store_steps(line, at, times_multiplier(logarithm, softmax), softmax->shift - 5);
    }
}

int pinf_log_softmax_i8_portable(const pinf_call *call, const pinf_window *window) {
    return pinf_each_line(call, window, log_softmax_bytes);
}

int pinf_check_softmax_i16(const pinf_call *call) {
    const pinf_lines *lines = call->params;
    return pinf_verdict(pinf_lines_are(lines, PINF_ELEMENT_TYPE_INT16) &&
                        pinf_has_table(call, 2 * SAMPLES * sizeof(int16_t)) &&
                        pinf_lines_fit(call, 1, 1, lines->length));
}

static int16_t interpolate(const int16_t *table, int32_t position) {
    position = pinf_clamp(position, 0, UINT16_MAX);
    const int16_t *sample = table + (position >> 7);
    return (int16_t)(sample[0] + (((sample[1] - sample[0]) * (position & 127) + 64) >> 7));
}

static void softmax_words(const pinf_line *line) {
    const pinf_softmax_i16_params *softmax = line->call->params;
    const int16_t *powers = (const void *)line->window->weights, *input = line->input;
    int16_t *output = line->output;
    const size_t stride = line->stride, end = line->length * stride;
    int32_t largest = INT16_MIN;
    for (size_t at = 0; at < end; at += stride) {
        largest = input[at] > largest ? input[at] : largest;
    }
    uint32_t total = 0;
    for (size_t at = 0; at < end; at += stride) {
        const int32_t exponent = pinf_scaled(input[at] - largest, softmax->scale);
        output[at] = interpolate(powers, pinf_wrapping_add(exponent, UINT16_MAX));
        total += (uint32_t)output[at];
    }
    const uint32_t length = pinf_bit_length((total & INT32_MAX) | 1);
    const int32_t fraction = (int32_t)(((total << (31 - length)) + (1u << 13)) >> 14) - 65536;
    const int32_t reciprocal = interpolate(powers + SAMPLES, fraction);
    for (size_t at = 0; at < end; at += stride) {
        const int32_t steps = pinf_rounding_shift(output[at] * reciprocal, length - 1);
        output[at] = (int16_t)pinf_clamp(steps, 0, INT16_MAX);
    }
}

int pinf_softmax_i16_portable(const pinf_call *call, const pinf_window *window) {
    return pinf_each_line(call, window, softmax_words);
}
