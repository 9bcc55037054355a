/* Entry points, the position and attachments. A file without entry points has one, "main". */
#include "model.h"

static const char *name_at(const pinf_model *model, uint32_t offset) {
    return pinf_record(model, &pinf_header_of(model)->names, offset);
}

static const pinf_entry *entry_at(const pinf_model *model, uint32_t index) {
    const pinf_header *header = pinf_header_of(model);
    return pinf_has_entries(header) ? pinf_record(model, &header->entries, index) : NULL;
}

uint32_t pinf_entry_count(const pinf_model *model) {
    if (!model || !model->data) {
        return 0;
    }
    const pinf_header *header = pinf_header_of(model);
    return pinf_has_entries(header) ? header->entries.count : 1;
}

static const pinf_section *ports_of(const pinf_model *model, uint32_t index, bool inputs) {
    const pinf_header *header = pinf_header_of(model);
    const pinf_entry *entry = entry_at(model, index);
    if (entry) {
        return inputs ? &entry->inputs : &entry->outputs;
    }
    return inputs ? &header->inputs : &header->outputs;
}

int pinf_entry_describe(const pinf_model *model, uint32_t index, pinf_entry_info *info) {
    if (index >= pinf_entry_count(model) || !info) {
        return PINF_ERROR_ARGUMENT;
    }
    const pinf_entry *entry = entry_at(model, index);
    info->name = entry ? name_at(model, entry->name) : "main";
    info->input_count = ports_of(model, index, true)->count;
    info->output_count = ports_of(model, index, false)->count;
    info->max_length = entry ? entry->max_length : 1;
    return PINF_OK;
}

int pinf_find_entry(const pinf_model *model, const char *name) {
    pinf_entry_info info;
    for (uint32_t i = 0; name && pinf_entry_describe(model, i, &info) == PINF_OK; i++) {
        if (pinf_same_name(info.name, name)) {
            return (int)i;
        }
    }
    return PINF_ERROR_NO_ENTRY;
}

int pinf_entry_input_info(const pinf_model *model, uint32_t entry, uint32_t index,
                          pinf_tensor_info *info) {
    return entry < pinf_entry_count(model)
               ? pinf_port_info(model, ports_of(model, entry, true), index, info)
               : PINF_ERROR_ARGUMENT;
}

int pinf_entry_output_info(const pinf_model *model, uint32_t entry, uint32_t index,
                           pinf_tensor_info *info) {
    return entry < pinf_entry_count(model)
               ? pinf_port_info(model, ports_of(model, entry, false), index, info)
               : PINF_ERROR_ARGUMENT;
}

void *pinf_entry_input(pinf_instance *instance, uint32_t entry, uint32_t index) {
    return instance && entry < pinf_entry_count(instance->model)
               ? pinf_port_address(instance, ports_of(instance->model, entry, true), index)
               : NULL;
}

const void *pinf_entry_output(const pinf_instance *instance, uint32_t entry, uint32_t index) {
    return instance && entry < pinf_entry_count(instance->model)
               ? pinf_port_address(instance, ports_of(instance->model, entry, false), index)
               : NULL;
}

uint32_t pinf_context_length(const pinf_model *model) {
    return pinf_entry_count(model) && entry_at(model, 0) ? pinf_header_of(model)->context : 0;
}

static pinf_token_span *span_of(const pinf_instance *instance) {
    uint8_t *arena = instance->config->arena;
    return (pinf_token_span *)(void *)(arena + pinf_header_of(instance->model)->state_offset);
}

uint32_t pinf_position(const pinf_instance *instance) {
    return instance && pinf_context_length(instance->model) ? span_of(instance)->position : 0;
}

int pinf_rewind(pinf_instance *instance, uint32_t position) {
    if (!instance || position > pinf_position(instance)) {
        return PINF_ERROR_ARGUMENT;
    }
    if (position == pinf_position(instance)) {
        return PINF_OK;
    }
    if (pinf_header_of(instance->model)->state.count > sizeof(pinf_token_span)) {
        return PINF_ERROR_REWIND;
    }
    span_of(instance)->position = position;
    return PINF_OK;
}

int pinf_run_entry(pinf_instance *instance, uint32_t index, uint32_t length) {
    pinf_entry_info info;
    if (!instance || pinf_entry_describe(instance->model, index, &info) != PINF_OK || length < 1 ||
        length > info.max_length) {
        return PINF_ERROR_ARGUMENT;
    }
    const pinf_entry *entry = entry_at(instance->model, index);
    if (!entry) {
        return pinf_run(instance);
    }
    const uint32_t context = pinf_context_length(instance->model);
    const uint32_t position = pinf_position(instance);
    if (context && (uint64_t)position + length > context) {
        return PINF_ERROR_CONTEXT;
    }
    *span_of(instance) = (pinf_token_span){position, length};
    instance->length = length;
    instance->reads_started = instance->reads_arrived = entry->first_read;
    instance->reads_end = entry->first_read + entry->read_count;
    int status =
        pinf_run_stages(instance, entry->first_stage, entry->stage_count, entry->first_operator);
    span_of(instance)->position = context && status == PINF_OK ? position + length : position;
    return status;
}

const void *pinf_attachment(const pinf_model *model, const char *name, size_t *bytes) {
    const pinf_header *header = model && name ? pinf_header_of(model) : NULL;
    const pinf_attached *found = NULL;
    for (uint32_t i = 0; header && pinf_has_entries(header) && i < header->attachments.count; i++) {
        const pinf_attached *item = pinf_record(model, &header->attachments, i);
        found = !found && pinf_same_name(name_at(model, item->name), name) ? item : found;
    }
    if (bytes) {
        *bytes = found ? found->bytes : 0;
    }
    return found ? model->data + found->offset : NULL;
}
