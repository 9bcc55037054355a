/* A file's NPU partitions: their validation, and what can be asked of them without RAM. */
#include "model.h"

static const pinf_npu_start_params *params_of(const pinf_model *model, const pinf_operator *op) {
    return pinf_record(model, &pinf_header_of(model)->parameters, op->parameters_offset);
}

static bool start_is_sound(const pinf_model *model, const pinf_operator *op, uint32_t partition) {
    const pinf_npu_start_params *params = params_of(model, op);
    return op->parameters_bytes >= sizeof *params && params->partition == partition &&
           params->backend[sizeof params->backend - 1] == 0 &&
           params->device[sizeof params->device - 1] == 0 && op->output_count >= 2;
}

/* Starts and waits alternate, and neither lies in a fallback. */
static bool order_is_sound(const pinf_model *model) {
    const pinf_header *header = pinf_header_of(model);
    uint32_t partitions = 0, fallback_left = 0;
    bool started = false;
    for (uint32_t i = 0; i < header->operators.count; i++) {
        const pinf_operator *op = pinf_operator_at(model, i);
        if (op->opcode == pinf_opcode_npu_start) {
            if (started || fallback_left || !start_is_sound(model, op, partitions++)) {
                return false;
            }
            started = true;
            fallback_left = params_of(model, op)->fallback_count;
        } else if (op->opcode == pinf_opcode_npu_wait) {
            if (!started) {
                return false;
            }
            started = false;
        } else if (!started && fallback_left) {
            fallback_left--;
        }
    }
    return !started && !fallback_left && partitions == header->partitions;
}

bool pinf_partitions_are_sound(const pinf_model *model) {
    const pinf_header *header = pinf_header_of(model);
    for (uint32_t i = 0, next = 0; i < header->stages.count; i++) {
        const pinf_stage *stage = pinf_record(model, &header->stages, i);
        if (stage->operator_count == 0) {
            return false;
        }
        for (uint32_t end = next + stage->operator_count; next < end; next++) {
            if (stage->operator_count > 1 && pinf_is_npu_operator(pinf_operator_at(model, next))) {
                return false;
            }
        }
    }
    /* A blob is executed in place. */
    return !(header->features & PINF_FEATURE_STREAM_WEIGHTS) && order_is_sound(model);
}

static uint32_t next_with(const pinf_model *model, uint32_t opcode, uint32_t from) {
    while (from < pinf_header_of(model)->operators.count &&
           pinf_operator_at(model, from)->opcode != opcode) {
        from++;
    }
    return from;
}

uint32_t pinf_next_partition(const pinf_model *model, uint32_t from) {
    return next_with(model, pinf_opcode_npu_start, from);
}

void pinf_describe_partition(const pinf_model *model, uint32_t start, pinf_partition *info) {
    const pinf_header *header = pinf_header_of(model);
    const pinf_operator *op = pinf_operator_at(model, start);
    const pinf_npu_start_params *params = params_of(model, op);
    const pinf_view *scratch =
        pinf_record(model, &header->views, op->first_view + op->input_count + op->output_count - 1);
    *info = (pinf_partition){
        .index = params->partition,
        .backend = (const char *)params->backend,
        .device = (const char *)params->device,
        .version = params->version,
        .blob = op->panel_bytes ? model->data + header->metadata_bytes + op->weights_offset : NULL,
        .blob_bytes = op->panel_bytes,
        .scratch_bytes = (size_t)scratch->ring_rows * scratch->row_bytes,
        .input_count = op->input_count,
        .output_count = op->output_count - 1u,
        .fallback_first = next_with(model, pinf_opcode_npu_wait, start) + 1,
        .fallback_count = params->fallback_count,
    };
}

uint32_t pinf_partition_count(const pinf_model *model) {
    const pinf_header *header = model ? pinf_header_of(model) : NULL;
    return header && pinf_has_npu(header) ? header->partitions : 0;
}

int pinf_partition_info(const pinf_model *model, uint32_t index, pinf_partition *info) {
    if (index >= pinf_partition_count(model) || !info) {
        return PINF_ERROR_ARGUMENT;
    }
    uint32_t start = pinf_next_partition(model, 0);
    while (index-- > 0) {
        start = pinf_next_partition(model, start + 1);
    }
    pinf_describe_partition(model, start, info);
    return PINF_OK;
}
