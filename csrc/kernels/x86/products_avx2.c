/* Matrix products whose right operand is bytes. */
#include <immintrin.h>

#include "../portable/hybrid_loops.h"
#include "../portable/matmul_loops.h"

/* Hybrid: 6 pixels by 16 channels in 12 accumulators. Two registers hold a row of weights, widened
 * to float once for all six pixels, and one holds a broadcast input. */

PINF_INLINE __m256 widen_weights(const int8_t *stored, const int32_t *offset) {
    const __m256i steps = _mm256_cvtepi8_epi32(_mm_loadl_epi64((const void *)stored));
    return _mm256_cvtepi32_ps(_mm256_add_epi32(steps, _mm256_loadu_si256((const void *)offset)));
}

PINF_INLINE void multiply_pixels(const pinf_hybrid_tile *tile, const pinf_hybrid_panel *panel,
                                 float sums[][PINF_HYBRID_LANES], size_t pixels) {
    __m256 totals[PINF_HYBRID_PIXELS][2];
    for (size_t pixel = 0; pixel < pixels; pixel++) {
        totals[pixel][0] = totals[pixel][1] = _mm256_setzero_ps();
    }
    const int8_t *stored = panel->stored;
    for (size_t k = 0; k < tile->depth; k++, stored += PINF_HYBRID_LANES) {
        const __m256 low = widen_weights(stored, panel->offset);
        const __m256 high = widen_weights(stored + 8, panel->offset + 8);
        for (size_t pixel = 0; pixel < pixels; pixel++) {
            const __m256 input = _mm256_set1_ps(tile->inputs[pixel][k]);
            totals[pixel][0] = _mm256_fmadd_ps(input, low, totals[pixel][0]);
            totals[pixel][1] = _mm256_fmadd_ps(input, high, totals[pixel][1]);
        }
    }
    for (size_t pixel = 0; pixel < pixels; pixel++) {
        _mm256_storeu_ps(sums[pixel], totals[pixel][0]);
        _mm256_storeu_ps(sums[pixel] + 8, totals[pixel][1]);
    }
}

static void multiply_hybrid(const pinf_hybrid_tile *tile, const pinf_hybrid_panel *panel,
                            float sums[][PINF_HYBRID_LANES]) {
    if (tile->pixels <= 2) {
        multiply_pixels(tile, panel, sums, 2);
    } else {
        multiply_pixels(tile, panel, sums, PINF_HYBRID_PIXELS);
    }
}

int pinf_hybrid_dense_6x16_avx2(const pinf_call *call, const pinf_window *window) {
    return pinf_each_hybrid_tile(call, window, multiply_hybrid);
}

/* Quantized: 4 rows by 16 columns in 8 accumulators. Two rows of the right operand are interleaved
 * as 16-bit pairs, so that one multiply-add with a broadcast pair of the left takes two terms. */

enum { STRETCH = 128, HALF = PINF_PRODUCT_BYTES / 2 };

typedef struct {
    int16_t left[PINF_PRODUCT_ROWS][STRETCH]; /* less its zero point; padded to a pair with 0 */
    const int8_t *right;
    size_t depth, width;
    __m256i right_zero;
} stretch;

static void add_stretch(const stretch *terms, size_t column, int32_t sums[][PINF_PRODUCT_BYTES]) {
    __m256i totals[PINF_PRODUCT_ROWS][2];
    for (size_t row = 0; row < PINF_PRODUCT_ROWS; row++) {
        totals[row][0] = _mm256_loadu_si256((const void *)(sums[row] + column));
        totals[row][1] = _mm256_loadu_si256((const void *)(sums[row] + column + 8));
    }
    for (size_t k = 0; k < terms->depth; k += 2) {
        const int8_t *upper = terms->right + k * terms->width + column;
        const int8_t *lower = k + 1 < terms->depth ? upper + terms->width : upper;
        const __m128i even = _mm_loadu_si128((const void *)upper);
        const __m128i odd = _mm_loadu_si128((const void *)lower);
        const __m256i low =
            _mm256_sub_epi16(_mm256_cvtepi8_epi16(_mm_unpacklo_epi8(even, odd)), terms->right_zero);
        const __m256i high =
            _mm256_sub_epi16(_mm256_cvtepi8_epi16(_mm_unpackhi_epi8(even, odd)), terms->right_zero);
        for (size_t row = 0; row < PINF_PRODUCT_ROWS; row++) {
            int32_t pair;
            memcpy(&pair, &terms->left[row][k], sizeof pair);
            const __m256i left = _mm256_set1_epi32(pair);
            totals[row][0] = _mm256_add_epi32(totals[row][0], _mm256_madd_epi16(left, low));
            totals[row][1] = _mm256_add_epi32(totals[row][1], _mm256_madd_epi16(left, high));
        }
    }
    for (size_t row = 0; row < PINF_PRODUCT_ROWS; row++) {
        _mm256_storeu_si256((void *)(sums[row] + column), totals[row][0]);
        _mm256_storeu_si256((void *)(sums[row] + column + 8), totals[row][1]);
    }
}

static void multiply_quantized(const pinf_product_tile *part) {
    const pinf_matmul_i8_params params = *(const pinf_matmul_i8_params *)part->params;
    int32_t sums[PINF_PRODUCT_ROWS][PINF_PRODUCT_BYTES] = {{0}};
    stretch terms;
    terms.width = part->width;
    terms.right_zero = _mm256_set1_epi16(params.input_zero_points[1]);
    for (size_t first = 0; first < part->depth; first += STRETCH) {
        const size_t depth = part->depth - first < STRETCH ? part->depth - first : STRETCH;
        terms.depth = depth;
        terms.right = (const int8_t *)part->right + first * part->width;
        for (size_t row = 0; row < PINF_PRODUCT_ROWS; row++) {
            const int8_t *left = (const int8_t *)part->left[row] + first;
            terms.left[row][(depth - 1) | 1] = 0;
            for (size_t k = 0; k < depth; k++) {
                terms.left[row][k] = (int16_t)(left[k] - params.input_zero_points[0]);
            }
        }
        for (size_t column = 0; column < part->columns; column += HALF) {
            add_stretch(&terms, column, sums);
        }
    }
    for (size_t row = 0; row < part->rows; row++) {
        int8_t *output = (int8_t *)part->output + row * part->width;
        for (size_t column = 0, columns = part->columns; column < columns; column++) {
            const int32_t steps = pinf_scaled(sums[row][column], params.output_scale);
            output[column] = (int8_t)pinf_on_grid(steps, params.output);
        }
    }
}

int pinf_matmul_i8_avx2(const pinf_call *call, const pinf_window *window) {
    return pinf_each_product_tile(call, window, 1, multiply_quantized);
}
