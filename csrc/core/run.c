/* The stage loop. */
#include "model.h"

static void report_rows(const pinf_call *call, uint32_t index, uint32_t begin, uint32_t end) {
    const pinf_config *config = call->config;
    const pinf_operand *output = &call->operands[call->op->input_count];
    if (output->rows != call->op->rows) {
        /* An accumulating operator has its result only at the end. */
        bool done = end == call->op->rows;
        size_t bytes = done ? (size_t)output->ring_rows * output->row_bytes : 0;
        config->observe(config->context, index, output->data, bytes);
        return;
    }
    while (begin < end) {
        uint32_t count = pinf_adjacent_rows(output, begin, end - begin);
        config->observe(config->context, index, pinf_row(output, begin),
                        (size_t)count * output->row_bytes);
        begin += count;
    }
}

/* Where `count` rows before `end` begin, within the operator's rows. */
static uint32_t rows_back(const pinf_operator *op, int32_t end, uint32_t count) {
    return end <= 0 || (uint32_t)end <= count ? 0 : pinf_min((uint32_t)end - count, op->rows);
}

static const uint8_t *weights_of(const pinf_instance *instance, const pinf_operator *op) {
    const pinf_header *header = pinf_header_of(instance->model);
    const uint8_t *base = pinf_streams(header) ? instance->config->arena
                                               : instance->model->data + header->metadata_bytes;
    return op->panel_bytes && !op->read_count ? base + op->weights_offset : NULL;
}

static int fire(pinf_instance *instance, uint32_t index, const pinf_operator *op, int32_t end) {
    const pinf_model *model = instance->model;
    const pinf_config *config = instance->config;
    pinf_window window = {
        .row_begin = rows_back(op, end, op->schedule.span),
        .row_end = rows_back(op, end, 0),
        .column_end = op->columns,
        .channel_end = op->channels,
        .weights = weights_of(instance, op),
        .scratch = pinf_address(model, config, op->scratch_region, op->scratch_offset),
    };
    if (pinf_has_entries(pinf_header_of(model)) && op->token_rows) {
        window.row_end = pinf_min(window.row_end, instance->length * op->token_rows);
    }
    if (window.row_begin >= window.row_end) {
        return PINF_OK;
    }
    pinf_call call;
    pinf_bind(model, config, op, &call);
    pinf_compute *compute = pinf_kernel_of(instance, index)->compute;
    int status = pinf_streams(pinf_header_of(model)) && op->read_count
                     ? pinf_stream(instance, compute, &call, &window)
                     : pinf_share(instance, compute, &call, &window);
    if (config->observe && status == PINF_OK) {
        report_rows(&call, index, rows_back(op, end, op->schedule.advance), window.row_end);
    }
    return status;
}

static int run_stage(pinf_instance *instance, const pinf_stage *stage, uint32_t first) {
    if (pinf_has_npu(pinf_header_of(instance->model))) {
        int status = pinf_npu_stage(instance, first);
        if (status != PINF_NPU_NOT_MINE) {
            return status;
        }
    }
    for (uint32_t step = 0; step < stage->steps; step++) {
        for (uint32_t index = first; index < first + stage->operator_count; index++) {
            const pinf_operator *op = pinf_operator_at(instance->model, index);
            const pinf_schedule *schedule = &op->schedule;
            uint32_t firing = schedule->period == 1 ? step : step / schedule->period;
            if (step - firing * schedule->period != schedule->phase) {
                continue;
            }
            int32_t end = (int32_t)((uint32_t)schedule->lead + firing * schedule->advance);
            int status = fire(instance, index, op, end);
            if (status != PINF_OK) {
                return status;
            }
        }
    }
    return PINF_OK;
}

int pinf_run_stages(pinf_instance *instance, uint32_t first_stage, uint32_t count, uint32_t first) {
    const pinf_header *header = pinf_header_of(instance->model);
    int status = PINF_OK;
    for (uint32_t i = first_stage; i < first_stage + count && status == PINF_OK; i++) {
        const pinf_stage *stage = pinf_record(instance->model, &header->stages, i);
        const pinf_read *read;
        for (uint32_t n = 0; pinf_streams(header) && n < stage->read_count && !status; n++) {
            status = pinf_await_read(instance, &read);
        }
        status = status == PINF_OK ? run_stage(instance, stage, first) : status;
        first += stage->operator_count;
    }
    if (pinf_streams(header)) {
        pinf_rewind_reads(instance);
    }
    if (pinf_has_npu(header)) {
        pinf_npu_finish(instance);
    }
    return status;
}

int pinf_run(pinf_instance *instance) {
    if (!instance) {
        return PINF_ERROR_ARGUMENT;
    }
    const pinf_header *header = pinf_header_of(instance->model);
    if (pinf_has_entries(header)) {
        const pinf_entry *entry = pinf_record(instance->model, &header->entries, 0);
        return pinf_run_entry(instance, 0, entry->max_length);
    }
    return pinf_run_stages(instance, 0, header->stages.count, 0);
}
