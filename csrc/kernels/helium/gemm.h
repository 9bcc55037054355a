/* The int8 matrix multiply behind every Helium convolution. */
#ifndef PINF_HELIUM_GEMM_H
#define PINF_HELIUM_GEMM_H

#include "helium.h"

enum { PINF_GEMM_LANES = 4, PINF_GEMM_GROUP = 16 };

/* The assembly reads the fields up to `high`, and keeps its state in those marked. */
typedef struct {
    int32_t zero_point;
    const uint8_t *panel_weights; /* state */
    uint32_t input_skip;          /* from the end of a patch to the start of the next but one */
    uint32_t output_step;
    const uint8_t *input_end;
    uintptr_t loop_entry; /* state */
    const uint8_t *input;
    const uint8_t *second_input;
    uint8_t *output; /* state */
    uint32_t depth;  /* rounded up to a group */
    const uint8_t *weights;
    const uint8_t *weights_end; /* of the panels that the assembly takes */
    int32_t low, high;

    uint32_t input_step, panel_bytes, weight_bits;
    uint32_t tiled_channels, other_channels; /* before and after weights_end */
    int32_t weight_zero_point;
    pinf_rescale_kind rescale;
} pinf_gemm;

/* Sets up for the window's channels, and for patches that lie `input_step` bytes apart. */
void pinf_gemm_prepare_helium(pinf_gemm *gemm, const pinf_call *call, const pinf_window *window,
                              uint32_t input_step);

/* Computes adjacent output pixels. `output` is the first pixel's first channel in the window. */
void pinf_gemm_i8_2x4_helium(pinf_gemm *gemm, const uint8_t *input, uint8_t *output,
                             uint32_t pixels);

#endif
