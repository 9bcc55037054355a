/* Pooling. SSUB8 and SEL take the maximum of four channels in two instructions. */
#include "../scalar/pool.h"
#include "../scalar/mean.h"
#include "dsp.h"

static void max_pixel(const pinf_pool_window *window, const pinf_integer_pool *pool, uint32_t begin,
                      uint32_t end, int8_t *output) {
    const pinf_pool_window taps = *window;
    const uint32_t lows = pinf_repeat_byte(pinf_clamp(pool->low, INT8_MIN, INT8_MAX));
    for (uint32_t c = begin; c < end; c += 4) {
        uint32_t greatest = lows, left = taps.rows;
        const int8_t *row = taps.first;
        do {
            const int8_t *pixel = row + c, *last = pixel + taps.run_bytes;
            do {
                greatest = pinf_greater_bytes(greatest, pinf_load_word(pixel));
                pixel += taps.column_step;
            } while (pixel != last);
            row = pinf_next_pool_row(&taps, row);
        } while (--left);
        if (end - c >= 4) {
            pinf_store_word(output + c, greatest);
            continue;
        }
        for (uint32_t i = c; i < end; i++, greatest >>= 8) {
            output[i] = (int8_t)greatest;
        }
    }
}

int pinf_max_pool_i8_dsp(const pinf_call *call, const pinf_window *window) {
    const pinf_integer_pool *pool = call->params;
    pinf_scalar_pool(call, window, max_pixel);
    return pinf_finish_window(call, window, INT8_MIN, pool->high);
}

int pinf_average_pool_i8_dsp(const pinf_call *call, const pinf_window *window) {
    return pinf_scalar_pool(call, window, pinf_average_pixel);
}

int pinf_mean_i8_dsp(const pinf_call *call, const pinf_window *window) {
    return pinf_scalar_mean(call, window);
}
