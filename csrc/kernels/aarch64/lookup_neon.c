/* Any function from a byte to a byte, with the whole table in 16 registers. A look-up covers 64
 * entries and keeps the lanes whose index lies beyond them. */
#include "../neon/vectors.h"
#include "../span.h"

static void look_up(const pinf_span *span) {
    const uint8_t *table = span->table, *input = span->input;
    uint8_t *output = span->output;
    const uint8x16x4_t first = vld1q_u8_x4(table), second = vld1q_u8_x4(table + 64);
    const uint8x16x4_t third = vld1q_u8_x4(table + 128), fourth = vld1q_u8_x4(table + 192);
    for (size_t left = span->count, count; left > 0; left -= count, input += 16, output += 16) {
        const uint8x16_t at = vld1q_u8(input);
        const uint8x16_t low = vqtbx4q_u8(vqtbl4q_u8(first, at), second, at ^ 64);
        const uint8x16_t high = vqtbx4q_u8(vqtbl4q_u8(third, at ^ 128), fourth, at ^ 192);
        count = left < 16 ? left : 16;
        store_bytes(output, vreinterpretq_s8_u8(low | high), (uint32_t)count);
    }
}

int pinf_lookup_neon(const pinf_call *call, const pinf_window *window) {
    return pinf_each_span(call, window, look_up);
}
