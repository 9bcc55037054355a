/* What a kernel is given, and how it is declared.
 *
 * Each operation `name` in the schema has a check, pinf_check_name, and a portable kernel,
 * pinf_name_portable. A check runs once, with sizes but no data. Whatever it lets pass must be
 * safe to run on any window and on any bytes of weights and activations.
 *
 * A kernel may read PINF_FORMAT_OVERREAD_BYTES past the end of a row, of its scratch and of its
 * weights. Another thread may be writing those bytes, so no result may depend on them. A kernel
 * writes nothing outside its window. Operands, scratch and weights start at multiples of 8; a row
 * may start anywhere. Where a lowering says `in_place`, the output may be an input. */
#ifndef PINF_KERNEL_H
#define PINF_KERNEL_H

#include <stdbool.h>
#include <string.h>

#include "../include/picoinfer.h"
#include "format/container.h"
#include "format/operations.h"

/* Forced copies pay only once they are optimized, and take minutes to build with a sanitizer. */
#if defined(__GNUC__) && defined(__OPTIMIZE__) && !defined(PINF_INSTRUMENTED)
#define PINF_INLINE static inline __attribute__((always_inline))
#else
#define PINF_INLINE static inline
#endif
#if defined(__GNUC__)
#define PINF_NOINLINE static __attribute__((noinline))
#else
#define PINF_NOINLINE static
#endif

/* A view with its address. With fewer ring_rows than rows, only the latest rows are held. */
typedef struct {
    uint8_t *data;
    uint32_t row_bytes;
    uint32_t rows;
    uint32_t ring_rows;
} pinf_operand;

typedef struct {
    const pinf_operator *op;
    const void *params;
    const pinf_config *config;
    pinf_operand operands[PINF_FORMAT_MAX_OPERANDS]; /* inputs, then outputs */
} pinf_call;

/* The part of an operator to compute; never empty. Only the axes in op->split, and rows, are ever
 * narrowed. With panels of weights, channel_begin is a multiple of panel_channels. */
typedef struct {
    uint32_t row_begin, row_end;
    uint32_t column_begin, column_end;
    uint32_t channel_begin, channel_end;
    const uint8_t *weights; /* the panel of channel_begin */
    uint8_t *scratch;       /* op->scratch_bytes, for this thread alone */
} pinf_window;

/* What a check finds out about an operator, for kernels that handle only some cases. */
enum {
    PINF_POINTWISE = 1 << 0,        /* a 1x1 window with no padding, at any stride */
    PINF_SINGLE_PIXEL = 1 << 1,     /* one output pixel: a matrix times a vector */
    PINF_WINDOW_3X3 = 1 << 2,       /* not dilated, column stride 1 or 2, padded by at most 1 */
    PINF_DILATED = 1 << 3,          /* along either axis */
    PINF_MULTIPLIER = 1 << 4,       /* depthwise with more outputs than inputs */
    PINF_WEIGHT_OFFSET = 1 << 5,    /* the weights' zero point is not 0 */
    PINF_LARGE_SCALE = 1 << 6,      /* some channel's shift is above -2: a scale of 1/4 or more */
    PINF_UNALIGNED_DEPTH = 1 << 7,  /* input channels are no multiple of 4 */
    PINF_SUB_BYTE_WEIGHTS = 1 << 8, /* a tuned kernel gets these only if it needs this trait */
    PINF_SHORT_SCRATCH = 1 << 9 /* less than 12 patches of 16-bit values: see platforms/targets */
};

/* Gives the operator's traits, or PINF_ERROR_MALFORMED. */
typedef int pinf_check(const pinf_call *call);
typedef int pinf_compute(const pinf_call *call, const pinf_window *window);

#define PINF_DECLARE_OPERATION(opcode, name, bytes)                                                \
    enum { pinf_opcode_##name = opcode, pinf_params_bytes_##name = bytes };                        \
    pinf_check pinf_check_##name;                                                                  \
    pinf_compute pinf_##name##_portable;
PINF_OPERATIONS(PINF_DECLARE_OPERATION)

typedef struct {
    const char *name;
    pinf_check *check;
    pinf_compute *compute;
    uint16_t opcode;
    uint16_t params_bytes;
    uint16_t cpu_features;  /* all are needed; 0 only for portable kernels */
    uint8_t panel_channels; /* the weight layout that it reads; 0 for any */
    uint8_t depth_group;
    uint16_t needs;   /* traits that an operator must have */
    uint16_t refuses; /* traits that it must not have */
} pinf_kernel;

/* An operator gets the first kernel that suits it. */
struct pinf_kernel_table {
    const pinf_kernel *kernels;
    uint32_t count;
    uint32_t (*cpu_features)(void); /* NULL where every kernel can run */
};

/* A table's row. Each ISA lists its kernels in a kernels.def, best first, as PINF_KERNEL(...). */
#define PINF_KERNEL_ROW(function, operation, features, panel_channels, depth_group, needs,         \
                        refuses)                                                                   \
    {#function,                                                                                    \
     pinf_check_##operation,                                                                       \
     function,                                                                                     \
     pinf_opcode_##operation,                                                                      \
     pinf_params_bytes_##operation,                                                                \
     features,                                                                                     \
     panel_channels,                                                                               \
     depth_group,                                                                                  \
     needs,                                                                                        \
     refuses},
#define PINF_PORTABLE_ROW(operation)                                                               \
    PINF_KERNEL_ROW(pinf_##operation##_portable, operation, 0, 0, 0, 0, 0)

extern const pinf_kernel_table pinf_builtin_kernels;

PINF_INLINE uint32_t pinf_min(uint32_t a, uint32_t b) {
    return a < b ? a : b;
}

PINF_INLINE int32_t pinf_clamp(int32_t value, int32_t low, int32_t high) {
    value = value < low ? low : value;
    return value > high ? high : value;
}

PINF_INLINE uint32_t pinf_round_up(uint32_t value, uint32_t multiple) {
    return (value + multiple - 1) / multiple * multiple;
}

PINF_INLINE uint32_t pinf_ring_index(const pinf_operand *operand, uint32_t row) {
    return row < operand->ring_rows ? row : row % operand->ring_rows;
}

/* The address of a row, in bounds for any `row`. */
PINF_INLINE void *pinf_row(const pinf_operand *operand, uint32_t row) {
    return operand->data + (size_t)pinf_ring_index(operand, row) * operand->row_bytes;
}

/* How many rows from `row` on, `limit` at most, follow one another in memory. */
PINF_INLINE uint32_t pinf_adjacent_rows(const pinf_operand *operand, uint32_t row, uint32_t limit) {
    return pinf_min(operand->ring_rows - pinf_ring_index(operand, row), limit);
}

/* For checks. */

PINF_INLINE bool pinf_has_operands(const pinf_call *call, uint32_t inputs, uint32_t outputs) {
    return call->op->input_count == inputs && call->op->output_count == outputs;
}

PINF_INLINE bool pinf_has_rows(const pinf_operand *operand, uint32_t rows, uint64_t row_bytes) {
    return operand->rows == rows && operand->row_bytes == row_bytes;
}

/* The operand is `bytes` long and all there at once, so `data` may be indexed directly. */
PINF_INLINE bool pinf_is_whole(const pinf_operand *operand, uint64_t bytes) {
    return operand->ring_rows == operand->rows &&
           (uint64_t)operand->rows * operand->row_bytes == bytes;
}

/* The weights are one block of at least `bytes`, whatever the window. */
PINF_INLINE bool pinf_has_table(const pinf_call *call, uint64_t bytes) {
    return call->op->panel_channels >= call->op->channels && call->op->panel_bytes >= bytes;
}

#endif
