/* Giving a model its memory and its kernels. */
#include "model.h"

uint8_t *pinf_address(const pinf_model *model, const pinf_config *config, uint32_t region,
                      uint32_t offset) {
    if (region == PINF_REGION_CONSTANTS) {
        /* Validation keeps outputs out of this region. */
        return (uint8_t *)(uintptr_t)model->data + pinf_header_of(model)->constants.offset + offset;
    }
    uint8_t *base = region == PINF_REGION_FAST ? config->fast_ram : config->arena;
    return base ? base + offset : NULL;
}

void pinf_bind(const pinf_model *model, const pinf_config *config, const pinf_operator *op,
               pinf_call *call) {
    const pinf_header *header = pinf_header_of(model);
    call->op = op;
    call->params = model->data + header->parameters.offset + op->parameters_offset;
    call->config = config;
    uint32_t count = (uint32_t)op->input_count + op->output_count;
    if (pinf_has_npu(header) && pinf_is_npu_operator(op)) {
        return; /* It may have more operands than a call holds. */
    }
    for (uint32_t i = 0; i < count; i++) {
        const pinf_view *view = pinf_record(model, &header->views, op->first_view + i);
        call->operands[i] = (pinf_operand){pinf_address(model, config, view->region, view->offset),
                                           view->row_bytes, view->rows, view->ring_rows};
    }
}

static const pinf_kernel_table *table_of(const pinf_config *config) {
#ifdef PINF_BUILTIN_KERNELS
    return config->kernels ? config->kernels : &pinf_builtin_kernels;
#else
    static const pinf_kernel_table empty = {NULL, 0, NULL};
    return config->kernels ? config->kernels : &empty;
#endif
}

static uint32_t cpu_features(const pinf_config *config) {
    const pinf_kernel_table *table = table_of(config);
    if (config->portable) {
        return 0;
    }
    return table->cpu_features ? table->cpu_features() : UINT32_MAX;
}

static bool suits(const pinf_kernel *kernel, const pinf_operator *op, uint32_t traits) {
    if (kernel->panel_channels &&
        (kernel->panel_channels != op->panel_channels || kernel->depth_group != op->depth_group)) {
        return false;
    }
    uint32_t refused = kernel->refuses;
    if (kernel->cpu_features) {
        refused |= PINF_SUB_BYTE_WEIGHTS & ~(uint32_t)kernel->needs;
    }
    return !(kernel->needs & ~traits) && !(refused & traits);
}

/* Checks an operator, and gives the index of its kernel or an error. */
static int choose_kernel(const pinf_model *model, const pinf_config *config, uint32_t features,
                         const pinf_operator *op) {
    const pinf_kernel_table *table = table_of(config);
    pinf_call call;
    pinf_bind(model, config, op, &call);
    for (uint32_t i = 0; i < table->count && i <= UINT8_MAX; i++) {
        const pinf_kernel *kernel = &table->kernels[i];
        if (kernel->opcode != op->opcode || (kernel->cpu_features & ~features)) {
            continue;
        }
        if (op->parameters_bytes < kernel->params_bytes) {
            return PINF_ERROR_MALFORMED;
        }
        int traits = kernel->check(&call);
        if (traits < 0) {
            return traits;
        }
        if (suits(kernel, op, (uint32_t)traits)) {
            return (int)i;
        }
    }
    return PINF_ERROR_NO_KERNEL;
}

static int check_config(const pinf_model *model, const pinf_config *config) {
    const pinf_header *header = pinf_header_of(model);
    if (!config->arena || config->arena_bytes < pinf_arena_bytes(model, config->threads)) {
        return PINF_ERROR_ARENA;
    }
    if (header->fast_bytes && (!config->fast_ram || config->fast_ram_bytes < header->fast_bytes)) {
        return PINF_ERROR_FAST_RAM;
    }
    if (((uintptr_t)config->arena | (uintptr_t)config->fast_ram) % PINF_ALIGNMENT) {
        return PINF_ERROR_ALIGNMENT;
    }
    return config->threads > 1 && !config->parallel_for ? PINF_ERROR_NO_CALLBACK : PINF_OK;
}

int pinf_init(pinf_instance **instance, const pinf_model *model, const pinf_config *config) {
    if (!instance) {
        return PINF_ERROR_ARGUMENT;
    }
    *instance = NULL;
    if (!model || !model->data || !config || config->threads > PINF_MAX_THREADS) {
        return PINF_ERROR_ARGUMENT;
    }
    int status = check_config(model, config);
    if (status != PINF_OK) {
        return status;
    }
    pinf_instance *made = config->arena;
    *made = (pinf_instance){.model = model, .config = config, .kernels = table_of(config)->kernels};
    uint32_t features = cpu_features(config);
    for (uint32_t i = 0; i < pinf_header_of(model)->operators.count; i++) {
        int kernel = choose_kernel(model, config, features, pinf_operator_at(model, i));
        if (kernel < 0) {
            return kernel;
        }
        pinf_kernel_indices(made)[i] = (uint8_t)kernel;
    }
    if (pinf_streams(pinf_header_of(model))) {
        status = pinf_load_resident(made);
    }
    if (pinf_has_npu(pinf_header_of(model))) {
        status = pinf_npu_init(made);
    }
    pinf_reset(made);
    *instance = status == PINF_OK ? made : NULL;
    return status;
}

void pinf_reset(pinf_instance *instance) {
    if (instance) {
        const pinf_header *header = pinf_header_of(instance->model);
        memcpy((uint8_t *)instance->config->arena + header->state_offset,
               pinf_record(instance->model, &header->state, 0), header->state.count);
    }
}

void *pinf_port_address(const pinf_instance *instance, const pinf_section *ports, uint32_t index) {
    if (index >= ports->count) {
        return NULL;
    }
    const pinf_port *port = pinf_record(instance->model, ports, index);
    if (port->view.region == PINF_REGION_CALLBACK) {
        return NULL;
    }
    return pinf_address(instance->model, instance->config, port->view.region, port->view.offset);
}

void *pinf_input(pinf_instance *instance, uint32_t index) {
    return instance ? pinf_port_address(instance, &pinf_header_of(instance->model)->inputs, index)
                    : NULL;
}

const void *pinf_output(const pinf_instance *instance, uint32_t index) {
    return instance ? pinf_port_address(instance, &pinf_header_of(instance->model)->outputs, index)
                    : NULL;
}

const char *pinf_kernel_name(const pinf_instance *instance, uint32_t operator_index) {
    if (!instance || operator_index >= pinf_operator_count(instance->model)) {
        return NULL;
    }
    return pinf_kernel_of(instance, operator_index)->name;
}

static const char *operation_name(uint32_t opcode) {
#define NAME_CASE(opcode, name, bytes)                                                             \
    case opcode:                                                                                   \
        return #name;
    switch (opcode) {
        PINF_OPERATIONS(NAME_CASE)
    default:
        return "an operation of a newer version";
    }
}

const char *pinf_missing_kernel(const pinf_model *model, const pinf_config *config) {
    uint32_t features = config ? cpu_features(config) : 0;
    for (uint32_t i = 0; config && i < pinf_operator_count(model); i++) {
        const pinf_operator *op = pinf_operator_at(model, i);
        if (choose_kernel(model, config, features, op) == PINF_ERROR_NO_KERNEL) {
            return operation_name(op->opcode);
        }
    }
    return NULL;
}
