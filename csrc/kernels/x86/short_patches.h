/* Patches of at most 32 bytes, as a network's first convolution has, put together in registers.
 * Gathered in pieces through memory, each would be read back before its stores had landed. */
#include <immintrin.h>

#include "../patches.h"

/* For each row of taps, the shuffle that takes its run to its place and clears the rest. */
typedef struct {
    __m256i places[PINF_CURSOR_ROWS];
    uint32_t rows; /* 0 if the patches are not short */
} short_patches;

PINF_INLINE void plan_short_patches(short_patches *plan, const pinf_geometry *geometry) {
    const uint32_t run = geometry->columns.size * geometry->input_channels;
    const uint32_t rows = geometry->rows.size;
    plan->rows = run <= 16 && rows * run <= 32 && rows <= PINF_CURSOR_ROWS ? rows : 0;
    __m256i index = _mm256_setr_epi64x(0x0706050403020100, 0x0F0E0D0C0B0A0908, 0x1716151413121110,
                                       0x1F1E1D1C1B1A1918);
    for (uint32_t tap = 0; tap < plan->rows; tap++) {
        __m256i past = _mm256_cmpgt_epi8(index, _mm256_set1_epi8((char)(run - 1)));
        plan->places[tap] = _mm256_or_si256(index, past);
        index = _mm256_sub_epi8(index, _mm256_set1_epi8((char)run));
    }
}

/* The patches of `count` pixels of a span. `filler` is 16 bytes of padding. */
PINF_INLINE void load_short_patches(const short_patches *plan, const pinf_cursor *cursor,
                                    const uint8_t filler[16], __m256i *patches, uint32_t count) {
    const size_t offset = (size_t)pinf_cursor_column(cursor) * cursor->pixel_bytes;
#pragma GCC unroll 6
    for (uint32_t i = 0; i < count; i++) {
        patches[i] = _mm256_setzero_si256();
    }
    for (uint32_t tap = 0; tap < plan->rows; tap++) {
        const uint8_t *row = cursor->rows[tap], *start = row ? row + offset : filler;
        const size_t step = row ? cursor->input_step : 0;
#pragma GCC unroll 6
        for (uint32_t i = 0; i < count; i++) {
            __m256i run =
                _mm256_broadcastsi128_si256(_mm_loadu_si128((const void *)(start + i * step)));
            patches[i] = _mm256_or_si256(patches[i], _mm256_shuffle_epi8(run, plan->places[tap]));
        }
    }
}
