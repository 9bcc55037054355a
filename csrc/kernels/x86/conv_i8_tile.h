/* The microkernels of conv_i8.h: from a tile's packed patches to its outputs. */

typedef struct {
    uint8_t *outputs[TILE];
    int32_t corrections[TILE];
    const uint8_t *packed;
} tile;

typedef struct {
    output_grid grid;
    size_t panel_bytes;
    uint32_t groups;
    int32_t weight_offset;
    size_t staged_bytes;
    /* Only with NARROW weights: how to unpack them, and where a panel's steps lie. */
    const void *fields;
    size_t steps_offset;
    uint8_t filler[16];
} layer;

PINF_INLINE void store_tile(const layer *conv, const tile *pixels, __m256i sums[TILE][2],
                            const uint8_t *panel, size_t channel, uint32_t count, int rows,
                            int panels, rounding_kind kind) {
#pragma GCC unroll 2
    for (int p = 0; p < panels; p++) {
        __asm__ volatile("" ::: "memory"); /* one panel's scales at a time fit the registers */
        const uint8_t *header = panel + p * conv->panel_bytes;
        channel_scales scales = make_scales(load(header + 32), load(header + 64), kind);
#pragma GCC unroll 6
        for (int row = 0; row < rows; row++) {
            sums[row][p] = rescale(sums[row][p], &scales, kind);
            __asm__ volatile("" : "+x"(sums[row][p]));
        }
    }
#pragma GCC unroll 3
    for (int row = 0; row < rows; row += 2) {
        int next = row + 1 < rows ? row + 1 : row;
        __m256i bytes = to_bytes(narrow(sums[row][0], sums[row][panels - 1], &conv->grid),
                                 narrow(sums[next][0], sums[next][panels - 1], &conv->grid),
                                 &conv->grid, false);
        store_bytes(pixels->outputs[next] + channel, _mm256_extracti128_si256(bytes, 1), count);
        store_bytes(pixels->outputs[row] + channel, _mm256_castsi256_si128(bytes), count);
    }
}

/* The sums started from the bias, which a step does not multiply. */
PINF_INLINE void apply_steps(const layer *conv, __m256i sums[TILE][2], const uint8_t *panel,
                             int rows, int p) {
    uint64_t steps;
    panel += p * conv->panel_bytes;
    memcpy(&steps, panel + conv->steps_offset, sizeof steps);
    if (steps != 0x0101010101010101u) {
        __m256i bias = load(panel),
                factors = _mm256_cvtepu8_epi32(_mm_cvtsi64_si128((int64_t)steps));
#pragma GCC unroll 6
        for (int row = 0; row < rows; row++) {
            sums[row][p] = _mm256_add_epi32(
                _mm256_mullo_epi32(_mm256_sub_epi32(sums[row][p], bias), factors), bias);
        }
    }
}

PINF_INLINE void finish_tile(const layer *conv, const tile *pixels, __m256i sums[TILE][2],
                             const uint8_t *panel, size_t channel, uint32_t count, int rows,
                             int panels, rounding_kind kind) {
#pragma GCC unroll 2
    for (int p = 0; p < NARROW * panels; p++) {
        apply_steps(conv, sums, panel, rows, p);
    }
    if (!NARROW && conv->weight_offset) {
#pragma GCC unroll 6
        for (int row = 0; row < rows; row++) {
#pragma GCC unroll 2
            for (int p = 0; p < panels; p++) {
                sums[row][p] =
                    _mm256_add_epi32(sums[row][p], _mm256_set1_epi32(pixels->corrections[row]));
            }
        }
    }
    store_tile(conv, pixels, sums, panel, channel, count, rows, panels, kind);
}

typedef void microkernel(const layer *conv, const tile *pixels, const uint8_t *panel,
                         size_t channel, uint32_t count);

/* A function for each shape and rounding: with a choice inside, compilers spill the sums. */
#define EACH_HEIGHT(X, panels, kind)                                                               \
    X(1, panels, kind)                                                                             \
    X(2, panels, kind) X(3, panels, kind) X(4, panels, kind) X(5, panels, kind) X(6, panels, kind)
#define EACH_SHAPE(X, kind) EACH_HEIGHT(X, 1, kind) EACH_HEIGHT(X, 2, kind)
#define EACH_MICROKERNEL(X)                                                                        \
    EACH_SHAPE(X, ROUND_RECTIFIED) EACH_SHAPE(X, ROUND_SIGNED) EACH_SHAPE(X, ROUND_ANY_SCALE)
#define DEFINE_MICROKERNEL(rows, panels, kind)                                                     \
    static void multiply_##rows##_##panels##_##kind(const layer *conv, const tile *pixels,         \
                                                    const uint8_t *panel, size_t channel,          \
                                                    uint32_t count) {                              \
        __m256i sums[TILE][2];                                                                     \
        accumulate(sums, pixels->packed, panel, conv->panel_bytes, conv->groups, conv->fields,     \
                   rows, panels);                                                                  \
        finish_tile(conv, pixels, sums, panel, channel, count, rows, panels, kind);                \
    }
#define LIST_MICROKERNEL(rows, panels, kind)                                                       \
    [kind][panels - 1][rows - 1] = multiply_##rows##_##panels##_##kind,

EACH_MICROKERNEL(DEFINE_MICROKERNEL)
static microkernel *const microkernels[3][2][TILE] = {EACH_MICROKERNEL(LIST_MICROKERNEL)};
