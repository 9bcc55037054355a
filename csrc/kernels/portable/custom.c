/* Hands an operator to the application. Its shapes are checked, so the callback may trust them. */
#include "../../core/kernel.h"

static bool describes(const pinf_custom_operand *stated, const pinf_operand *operand) {
    static const uint8_t type_bytes[] = {0, 4, 1, 1, 2, 4, 8, 1, 2, 4, 8};
    if (stated->type == 0 || stated->type >= sizeof type_bytes || stated->rank > PINF_MAX_RANK) {
        return false;
    }
    uint64_t bytes = type_bytes[stated->type];
    for (uint32_t axis = 0; axis < stated->rank && bytes <= INT32_MAX; axis++) {
        bytes *= stated->shape[axis];
    }
    return pinf_is_whole(operand, bytes);
}

int pinf_check_custom(const pinf_call *call) {
    const pinf_custom_params *custom = call->params;
    bool sound = custom->name[sizeof custom->name - 1] == 0 &&
                 (custom->options_bytes == 0 || pinf_has_table(call, custom->options_bytes));
    for (int i = 0; i < call->op->input_count + call->op->output_count; i++) {
        sound = sound && describes(&custom->operands[i], &call->operands[i]);
    }
    if (!sound) {
        return PINF_ERROR_MALFORMED;
    }
    return call->config->custom ? 0 : PINF_ERROR_NO_CALLBACK;
}

int pinf_custom_portable(const pinf_call *call, const pinf_window *window) {
    const pinf_custom_params *custom = call->params;
    const pinf_config *config = call->config;
    const uint32_t inputs = call->op->input_count, outputs = call->op->output_count;
    pinf_buffer buffers[PINF_FORMAT_MAX_OPERANDS];
    for (uint32_t i = 0; i < inputs + outputs; i++) {
        const pinf_custom_operand *stated = &custom->operands[i];
        buffers[i].data = call->operands[i].data;
        buffers[i].bytes = (size_t)call->operands[i].rows * call->operands[i].row_bytes;
        buffers[i].type = (pinf_type)stated->type;
        buffers[i].rank = stated->rank;
        buffers[i].shape = stated->shape;
        buffers[i].scale = stated->scale;
        buffers[i].zero_point = stated->zero_point;
    }
    const pinf_custom_call request = {.name = (const char *)custom->name,
                                      .options = window->weights,
                                      .options_bytes = custom->options_bytes,
                                      .inputs = buffers,
                                      .input_count = inputs,
                                      .outputs = buffers + inputs,
                                      .output_count = outputs};
    return config->custom(config->context, &request) == 0 ? PINF_OK : PINF_ERROR_CUSTOM;
}
