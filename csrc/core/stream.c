/* Streamed weights. The file fixes every read and its place, so this only keeps one read in
 * flight while the read before it is in use. */
#include "model.h"

static const pinf_read *read_at(const pinf_instance *instance, uint32_t index) {
    return pinf_record(instance->model, &pinf_header_of(instance->model)->reads, index);
}

static uint8_t *destination_of(const pinf_instance *instance, const pinf_read *read) {
    return (uint8_t *)instance->config->arena + read->destination;
}

static int start_read(pinf_instance *instance) {
    const pinf_config *config = instance->config;
    const pinf_read *read = read_at(instance, instance->reads_started);
    uint64_t offset = pinf_header_of(instance->model)->metadata_bytes + read->offset;
    if (config->read_start(config->storage, offset, destination_of(instance, read), read->bytes)) {
        return PINF_ERROR_READ;
    }
    instance->reads_started++;
    return PINF_OK;
}

static int wait_for(const pinf_config *config, uint32_t bytes) {
    int32_t arrived = config->read_wait(config->storage);
    return arrived < 0                 ? PINF_ERROR_READ
           : (uint32_t)arrived < bytes ? PINF_ERROR_SHORT_READ
                                       : PINF_OK;
}

static int await_before(pinf_instance *instance, uint32_t end, const pinf_read **read) {
    const pinf_config *config = instance->config;
    if (instance->reads_arrived >= end) {
        return PINF_ERROR_MALFORMED;
    }
    if (instance->reads_started == instance->reads_arrived && start_read(instance) != PINF_OK) {
        return PINF_ERROR_READ;
    }
    *read = read_at(instance, instance->reads_arrived++);
    int status = wait_for(config, (*read)->bytes);
    if (status == PINF_OK && instance->reads_arrived < end &&
        read_at(instance, instance->reads_arrived)->early) {
        status = start_read(instance);
    }
    if (status == PINF_OK && config->check_reads &&
        pinf_checksum(destination_of(instance, *read), (*read)->bytes) != (*read)->checksum) {
        return PINF_ERROR_CORRUPT_READ;
    }
    return status;
}

int pinf_await_read(pinf_instance *instance, const pinf_read **read) {
    return await_before(instance, pinf_header_of(instance->model)->reads.count, read);
}

void pinf_rewind_reads(pinf_instance *instance) {
    if (instance->reads_started > instance->reads_arrived) {
        instance->config->read_wait(instance->config->storage);
    }
    instance->reads_started = instance->reads_arrived =
        pinf_header_of(instance->model)->resident_reads;
}

/* The header's checksum covers every read's checksum, so it tells one image from another. */
static int check_image(const pinf_instance *instance) {
    const pinf_config *config = instance->config;
    uint32_t bytes = pinf_header_of(instance->model)->read_alignment;
    uint8_t *start = destination_of(instance, read_at(instance, 0));
    int status = config->read_start(config->storage, 0, start, bytes) ? PINF_ERROR_READ
                                                                      : wait_for(config, bytes);
    for (uint32_t i = 0; status == PINF_OK && i < offsetof(pinf_header, metadata_bytes); i++) {
        status = start[i] == instance->model->data[i] ? PINF_OK : PINF_ERROR_WRONG_IMAGE;
    }
    return status;
}

int pinf_load_resident(pinf_instance *instance) {
    if (!instance->config->read_start || !instance->config->read_wait) {
        return PINF_ERROR_NO_CALLBACK;
    }
    const uint32_t resident = pinf_header_of(instance->model)->resident_reads;
    const pinf_read *read;
    int status = check_image(instance);
    while (status == PINF_OK && instance->reads_arrived < resident) {
        status = await_before(instance, resident, &read);
    }
    pinf_rewind_reads(instance);
    return status;
}

int pinf_stream(pinf_instance *instance, pinf_compute *compute, const pinf_call *call,
                pinf_window *window) {
    const pinf_operator *op = call->op;
    window->channel_end = 0;
    for (uint32_t i = 0; i < op->read_count; i++) {
        const pinf_read *read;
        int status = pinf_await_read(instance, &read);
        if (status != PINF_OK) {
            return status;
        }
        uint32_t channels = pinf_min(read->channels, op->channels - window->channel_end);
        if (channels == 0 || read->channels % op->panel_channels ||
            (uint64_t)pinf_panel_count(op, channels) * op->panel_bytes > read->bytes) {
            return PINF_ERROR_MALFORMED;
        }
        window->channel_begin = window->channel_end;
        window->channel_end += channels;
        window->weights = destination_of(instance, read);
        status = pinf_share(instance, compute, call, window);
        if (status != PINF_OK) {
            return status;
        }
    }
    return PINF_OK;
}
