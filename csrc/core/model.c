/* Opening a file, and what can be asked of it without RAM. */
#include "model.h"

/* The part of the header that every version has, and the checksum that covers the rest. */
static int check_seal(const uint8_t *data, size_t size) {
    const pinf_header *header = (const pinf_header *)(const void *)data;
    if (size < sizeof header->magic || *(const uint32_t *)(const void *)data != PINF_FORMAT_MAGIC) {
        return PINF_ERROR_NOT_A_MODEL;
    }
    if (size < sizeof *header || header->metadata_bytes > size) {
        return PINF_ERROR_TRUNCATED;
    }
    if (header->metadata_bytes < sizeof *header ||
        header->checksum != pinf_checksum(data + PINF_FORMAT_CHECKED_FROM,
                                          header->metadata_bytes - PINF_FORMAT_CHECKED_FROM)) {
        return PINF_ERROR_CHECKSUM;
    }
    return PINF_OK;
}

/* What the file needs and this build does not have, or has left out. */
static uint32_t missing_features(const pinf_header *header) {
    const uint32_t present = PINF_FEATURE_STREAM_INPUT | PINF_FEATURE_FAST_RAM |
                             (pinf_streams(header) ? PINF_FEATURE_STREAM_WEIGHTS : 0) |
                             (pinf_has_npu(header) ? PINF_FEATURE_NPU : 0) |
                             (pinf_has_entries(header) ? PINF_FEATURE_ENTRIES : 0);
    return header->features & ~present;
}

static int check_header(const uint8_t *data, size_t size) {
    const pinf_header *header = (const pinf_header *)(const void *)data;
    const int status = check_seal(data, size);
    if (status != PINF_OK) {
        return status;
    }
    if (header->version != PINF_FORMAT_VERSION || header->header_bytes != sizeof *header ||
        missing_features(header)) {
        return PINF_ERROR_VERSION;
    }
    if (!pinf_streams(header) && header->weights_bytes > size - header->metadata_bytes) {
        return PINF_ERROR_TRUNCATED;
    }
    return PINF_OK;
}

const char *pinf_missing_feature(const void *data, size_t size) {
    const pinf_header *header = data;
    if (!data || (uintptr_t)data % PINF_ALIGNMENT || check_seal(data, size) != PINF_OK) {
        return NULL;
    }
    for (uint32_t end = header->needs; end && end < header->metadata_bytes; end++) {
        if (((const char *)data)[end] == '\0') {
            return (const char *)data + header->needs;
        }
    }
    const uint32_t missing = missing_features(header);
    return missing & PINF_FEATURE_STREAM_WEIGHTS ? "streamed weights"
           : missing & PINF_FEATURE_NPU          ? "NPU partitions"
           : missing & PINF_FEATURE_ENTRIES      ? "entry points"
                                                 : NULL;
}

int pinf_model_open(pinf_model *model, const void *data, size_t size) {
    if (!model) {
        return PINF_ERROR_ARGUMENT;
    }
    const pinf_model opened = {data, size};
    *model = (pinf_model){NULL, 0};
    if (!data) {
        return PINF_ERROR_ARGUMENT;
    }
    if ((uintptr_t)data % PINF_ALIGNMENT) {
        return PINF_ERROR_ALIGNMENT;
    }
    int status = check_header(data, size);
    if (status == PINF_OK) {
        status = pinf_validate(&opened);
    }
    if (status == PINF_OK) {
        *model = opened;
    }
    return status;
}

/* A model that failed to open answers as an empty one. */
static const pinf_header *header_if_open(const pinf_model *model) {
    return model ? pinf_header_of(model) : NULL;
}

int pinf_model_verify(const pinf_model *model) {
    const pinf_header *header = header_if_open(model);
    if (!header) {
        return PINF_ERROR_ARGUMENT;
    }
    if (header->weights_bytes > model->size - header->metadata_bytes) {
        return PINF_ERROR_TRUNCATED;
    }
    /* In blocks, so that a writer need not hold all the weights in one piece. */
    const uint8_t *block = model->data + header->metadata_bytes;
    uint32_t checksum = 0;
    for (size_t left = (size_t)header->weights_bytes; left > 0;) {
        size_t bytes = left < PINF_FORMAT_CHECKSUM_BLOCK ? left : PINF_FORMAT_CHECKSUM_BLOCK;
        checksum = 31 * checksum + pinf_checksum(block, bytes);
        block += bytes;
        left -= bytes;
    }
    return checksum == header->weights_checksum ? PINF_OK : PINF_ERROR_CHECKSUM;
}

size_t pinf_metadata_bytes(const pinf_model *model) {
    const pinf_header *header = header_if_open(model);
    return header ? header->metadata_bytes : 0;
}

uint64_t pinf_file_bytes(const pinf_model *model) {
    const pinf_header *header = header_if_open(model);
    return header ? header->metadata_bytes + header->weights_bytes : 0;
}

uint32_t pinf_read_alignment(const pinf_model *model) {
    const pinf_header *header = header_if_open(model);
    return header && pinf_streams(header) ? header->read_alignment : 0;
}

size_t pinf_arena_bytes(const pinf_model *model, uint32_t threads) {
    const pinf_header *header = header_if_open(model);
    if (!header) {
        return 0;
    }
    uint64_t bytes = header->ram_bytes;
    if (threads > 1) {
        uint64_t scratch = (uint64_t)header->scratch_bytes + 2 * PINF_CACHE_LINE;
        bytes += scratch * (pinf_min(threads, PINF_MAX_THREADS) - 1) + PINF_CACHE_LINE;
    }
    return bytes == (size_t)bytes ? (size_t)bytes : SIZE_MAX;
}

size_t pinf_fast_bytes(const pinf_model *model) {
    const pinf_header *header = header_if_open(model);
    return header ? header->fast_bytes : 0;
}

uint32_t pinf_input_count(const pinf_model *model) {
    const pinf_header *header = header_if_open(model);
    return header ? header->inputs.count : 0;
}

uint32_t pinf_output_count(const pinf_model *model) {
    const pinf_header *header = header_if_open(model);
    return header ? header->outputs.count : 0;
}

uint32_t pinf_operator_count(const pinf_model *model) {
    const pinf_header *header = header_if_open(model);
    return header ? header->operators.count : 0;
}

int pinf_port_info(const pinf_model *model, const pinf_section *ports, uint32_t index,
                   pinf_tensor_info *info) {
    if (index >= ports->count || !info) {
        return PINF_ERROR_ARGUMENT;
    }
    const pinf_port *port = pinf_record(model, ports, index);
    info->name = pinf_record(model, &pinf_header_of(model)->names, port->name);
    info->type = (pinf_type)port->type;
    info->rank = port->rank;
    memcpy(info->shape, port->shape, sizeof info->shape);
    info->bytes = (size_t)port->view.rows * port->view.row_bytes;
    info->row_bytes = port->view.region == PINF_REGION_CALLBACK ? port->view.row_bytes : 0;
    info->scale = port->scale;
    info->zero_point = port->zero_point;
    info->per_token = port->per_token;
    return PINF_OK;
}

int pinf_input_info(const pinf_model *model, uint32_t index, pinf_tensor_info *info) {
    const pinf_header *header = header_if_open(model);
    return header ? pinf_port_info(model, &header->inputs, index, info) : PINF_ERROR_ARGUMENT;
}

int pinf_output_info(const pinf_model *model, uint32_t index, pinf_tensor_info *info) {
    const pinf_header *header = header_if_open(model);
    return header ? pinf_port_info(model, &header->outputs, index, info) : PINF_ERROR_ARGUMENT;
}
