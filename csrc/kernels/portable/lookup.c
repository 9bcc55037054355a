/* Any function from a byte to a byte. */
#include "../span.h"

int pinf_check_lookup(const pinf_call *call) {
    return pinf_has_table(call, 256) ? pinf_check_spans(call, 1, 1) : PINF_ERROR_MALFORMED;
}

static void look_up(const pinf_span *span) {
    const uint8_t *table = span->table, *input = span->input;
    uint8_t *output = span->output;
    size_t count = span->count;
    /* Loads go first, since a store might change the next input for all the compiler knows. */
    for (; count >= 4; count -= 4, input += 4, output += 4) {
        uint8_t a = table[input[0]], b = table[input[1]], c = table[input[2]], d = table[input[3]];
        output[0] = a;
        output[1] = b;
        output[2] = c;
        output[3] = d;
    }
    while (count--) {
        *output++ = table[*input++];
    }
}

int pinf_lookup_portable(const pinf_call *call, const pinf_window *window) {
    return pinf_each_span(call, window, look_up);
}
