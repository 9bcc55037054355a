/* Running an operator's check with no instance. */
#include "traits.h"

#include "../core/model.h"

/* Checks ask only that these callbacks exist. */
static int no_rows(void *context, uint32_t input, uint32_t first_row, uint32_t count, void *rows) {
    (void)context, (void)input, (void)first_row, (void)count, (void)rows;
    return -1;
}

static int no_custom(void *context, const pinf_custom_call *call) {
    (void)context, (void)call;
    return -1;
}

#define CHECK_CASE(opcode, name, bytes)                                                            \
    case opcode:                                                                                   \
        return given_bytes < bytes ? PINF_ERROR_MALFORMED : pinf_check_##name(&call);

int pinf_operator_traits(const pinf_model *model, uint32_t operator_index) {
    if (operator_index >= pinf_operator_count(model)) {
        return PINF_ERROR_ARGUMENT;
    }
    const pinf_config config = {.read_rows = no_rows, .custom = no_custom};
    const pinf_operator *op = pinf_operator_at(model, operator_index);
    int given_bytes = op->parameters_bytes;
    pinf_call call;
    pinf_bind(model, &config, op, &call);
    switch (op->opcode) {
        PINF_OPERATIONS(CHECK_CASE)
    default:
        return PINF_ERROR_NO_KERNEL;
    }
}
