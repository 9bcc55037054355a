/* Gathering and scattering. Indices are data, so each is checked as it is used. */
#include "../elements.h"

/* A negative index counts from the end. One that is out of range gives `length`. */
PINF_INLINE uint32_t resolve(uint32_t type, const void *indices, size_t at, uint32_t length) {
    const int64_t index = pinf_load_wide(type, indices, at);
    const uint64_t resolved = (uint64_t)index + (index < 0 && pinf_is_signed(type) ? length : 0);
    return resolved < length ? (uint32_t)resolved : length;
}

static bool holds_indices(const pinf_call *call, uint32_t type, uint32_t count) {
    return pinf_is_integer(type, 8) &&
           pinf_is_whole(&call->operands[1], pinf_times(count, pinf_element_bytes(type)));
}

int pinf_check_gather(const pinf_call *call) {
    const pinf_gather_params *gather = call->params;
    const uint32_t rows = call->op->rows, bytes = pinf_times(gather->blocks, gather->slice_bytes);
    return pinf_verdict(
        pinf_has_operands(call, 2, 1) && bytes && gather->count && gather->batches &&
        gather->batch_blocks &&
        pinf_has_rows(&call->operands[0], rows, pinf_times(bytes, gather->length)) &&
        holds_indices(call, gather->index_type, pinf_times(gather->batches, gather->count)) &&
        pinf_has_rows(&call->operands[2], rows, pinf_times(bytes, gather->count)));
}

int pinf_gather_portable(const pinf_call *call, const pinf_window *window) {
    const pinf_gather_params gather = *(const pinf_gather_params *)call->params;
    const void *indices = call->operands[1].data;
    const size_t bytes = gather.slice_bytes;
    for (uint32_t y = window->row_begin; y < window->row_end; y++) {
        const uint8_t *from = pinf_row(&call->operands[0], y);
        uint8_t *to = pinf_row(&call->operands[2], y);
        for (uint32_t block = 0; block < gather.blocks; block++, from += gather.length * bytes) {
            const size_t batch = (y * gather.blocks + block) / gather.batch_blocks % gather.batches;
            for (size_t i = 0; i < gather.count; i++, to += bytes) {
                uint32_t index =
                    resolve(gather.index_type, indices, batch * gather.count + i, gather.length);
                if (index == gather.length) {
                    return PINF_ERROR_INDEX;
                }
                pinf_move(to, from + index * bytes, bytes);
            }
        }
    }
    return PINF_OK;
}

/* Operand 0 is the data, 1 the indices and 2 the slices. */
static bool addressing_fits(const pinf_call *call, const pinf_addressing *addressing) {
    const pinf_operand *data = &call->operands[0];
    return call->op->rows == 1 && data->rows == 1 && addressing->slice_bytes > 0 &&
           addressing->slice_bytes <= data->row_bytes &&
           addressing->depth <= PINF_FORMAT_MAX_RANK &&
           holds_indices(call, addressing->index_type,
                         pinf_times(addressing->slices, addressing->depth)) &&
           pinf_is_whole(&call->operands[2],
                         (uint64_t)addressing->slices * addressing->slice_bytes);
}

/* False where an index is out of range, or the slice is not within the data. */
static bool locate(const pinf_call *call, uint32_t slice, uint32_t *offset) {
    const pinf_addressing *addressing = call->params;
    *offset = 0;
    for (uint32_t i = 0, rest = slice; i < PINF_FORMAT_MAX_RANK && addressing->loops[i].length;
         i++) {
        *offset += rest % addressing->loops[i].length * addressing->loops[i].step;
        rest /= addressing->loops[i].length;
    }
    for (size_t i = 0; i < addressing->depth; i++) {
        const pinf_axis axis = addressing->indexed[i];
        const size_t at = (size_t)slice * addressing->depth + i;
        const uint32_t index =
            resolve(addressing->index_type, call->operands[1].data, at, axis.length);
        if (index == axis.length) {
            return false;
        }
        *offset += index * axis.step;
    }
    return *offset <= call->operands[0].row_bytes - addressing->slice_bytes;
}

int pinf_check_gather_slices(const pinf_call *call) {
    return pinf_verdict(pinf_has_operands(call, 2, 1) && addressing_fits(call, call->params));
}

int pinf_gather_slices_portable(const pinf_call *call, const pinf_window *window) {
    const pinf_addressing *addressing = call->params;
    const size_t bytes = addressing->slice_bytes;
    (void)window;
    for (uint32_t slice = 0, offset; slice < addressing->slices; slice++) {
        if (!locate(call, slice, &offset)) {
            return PINF_ERROR_INDEX;
        }
        pinf_move(call->operands[2].data + slice * bytes, call->operands[0].data + offset, bytes);
    }
    return PINF_OK;
}

int pinf_check_scatter_slices(const pinf_call *call) {
    const pinf_scatter_slices_params *scatter = call->params;
    const uint32_t bytes = pinf_element_bytes(scatter->type);
    return pinf_verdict(
        pinf_has_operands(call, 3, 1) && addressing_fits(call, &scatter->addressing) &&
        pinf_is_whole(&call->operands[3], call->operands[0].row_bytes) &&
        (scatter->type == 0 || (bytes && scatter->addressing.slice_bytes % bytes == 0)));
}

static float join_floats(uint32_t function, float a, float b) {
    if (function == PINF_ARITHMETIC_ADD || function == PINF_ARITHMETIC_MUL) {
        return function == PINF_ARITHMETIC_ADD ? a + b : a * b;
    }
    return function == PINF_ARITHMETIC_MIN ? pinf_float_min(a, b) : pinf_float_max(a, b);
}

/* Elements are counted from the operands' starts, so that any offset is aligned. */
static void join(const pinf_call *call, uint32_t slice, uint32_t offset) {
    const pinf_scatter_slices_params *scatter = call->params;
    const uint32_t type = scatter->type, bytes = pinf_element_bytes(type);
    const size_t count = scatter->addressing.slice_bytes / bytes;
    const void *updates = call->operands[2].data;
    void *output = call->operands[3].data;
    for (size_t i = 0, from = slice * count, to = offset / bytes; i < count; i++, from++, to++) {
        if (type == PINF_ELEMENT_TYPE_FLOAT32) {
            float *element = (float *)output + to;
            *element = join_floats(scatter->function, *element, ((const float *)updates)[from]);
        } else {
            const int64_t old = pinf_load_wide(type, output, to);
            const int64_t update = pinf_load_wide(type, updates, from);
            pinf_store(bytes, output, to,
                       pinf_integer_arithmetic(scatter->function, type, old, update));
        }
    }
}

int pinf_scatter_slices_portable(const pinf_call *call, const pinf_window *window) {
    const pinf_scatter_slices_params *scatter = call->params;
    const size_t bytes = scatter->addressing.slice_bytes;
    uint8_t *output = call->operands[3].data;
    (void)window;
    memmove(output, call->operands[0].data, call->operands[0].row_bytes);
    for (uint32_t slice = 0, offset; slice < scatter->addressing.slices; slice++) {
        if (!locate(call, slice, &offset)) {
            return PINF_ERROR_INDEX;
        }
        if (scatter->type) {
            join(call, slice, offset);
        } else {
            pinf_move(output + offset, call->operands[2].data + slice * bytes, bytes);
        }
    }
    return PINF_OK;
}
