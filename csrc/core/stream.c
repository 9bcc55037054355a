/* Streamed weights. The file fixes every read and its place, so this only keeps one read in
 * flight while the read before it is in use. */
#include "model.h"

static const pinf_read *read_at(const pinf_instance *instance, uint32_t index) {
    return pinf_record(instance->model, &pinf_header_of(instance->model)->reads, index);
}

static uint8_t *destination_of(const pinf_instance *instance, const pinf_read *read) {
    return (uint8_t *)instance->config->arena + read->destination;
}

static int request(const pinf_instance *instance, const pinf_read *read) {
    const pinf_config *config = instance->config;
    uint64_t offset = pinf_header_of(instance->model)->metadata_bytes + read->offset;
    return config->read_start(config->storage, offset, destination_of(instance, read), read->bytes);
}

static bool is_corrupt(const pinf_instance *instance, const pinf_read *read) {
    const uint8_t *data = destination_of(instance, read);
    if (!instance->config->check_reads) {
        return false;
    }
    if (read->summed) {
        return pinf_summed_checksum(data, read->bytes) != read->checksum;
    }
    return pinf_checksum(data, read->bytes) != read->checksum;
}

static int start_read(pinf_instance *instance) {
    if (request(instance, read_at(instance, instance->reads_started))) {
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
    return status == PINF_OK && is_corrupt(instance, *read) ? PINF_ERROR_CORRUPT_READ : status;
}

int pinf_await_read(pinf_instance *instance, const pinf_read **read) {
    return await_before(instance, instance->reads_end, read);
}

void pinf_rewind_reads(pinf_instance *instance) {
    if (instance->reads_started > instance->reads_arrived) {
        instance->config->read_wait(instance->config->storage);
    }
    const pinf_header *header = pinf_header_of(instance->model);
    instance->reads_started = instance->reads_arrived = header->resident_reads;
    instance->reads_end = header->reads.count;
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

/* Narrows the window to the channels from `first` on that a read has brought. */
static int aim(const pinf_instance *instance, const pinf_operator *op, const pinf_read *read,
               uint32_t first, pinf_window *window) {
    uint32_t channels = pinf_min(read->channels, op->channels - first);
    if (channels == 0 || read->channels % op->panel_channels ||
        (uint64_t)pinf_panel_count(op, channels) * op->panel_bytes + read->skip > read->bytes) {
        return PINF_ERROR_MALFORMED;
    }
    window->channel_begin = first;
    window->channel_end = first + channels;
    window->weights = destination_of(instance, read) + read->skip;
    return PINF_OK;
}

/* For a read that the data picks. The plan leaves no other in flight. */
static int fetch(const pinf_instance *instance, const pinf_read *read) {
    if (instance->reads_started > instance->reads_arrived) {
        return PINF_ERROR_MALFORMED;
    }
    int status =
        request(instance, read) ? PINF_ERROR_READ : wait_for(instance->config, read->bytes);
    return status == PINF_OK && is_corrupt(instance, read) ? PINF_ERROR_CORRUPT_READ : status;
}

/* Each row waits for the one read that has its channel. All of them bring as many channels. */
static int look_up(const pinf_instance *instance, pinf_compute *compute, const pinf_call *call,
                   pinf_window part) {
    const pinf_operator *op = call->op;
    const uint32_t first = (uint32_t)op->weights_offset, end = part.row_end;
    const uint32_t channels = read_at(instance, first)->channels;
    const pinf_read *held = NULL;
    int status = PINF_OK;
    for (; part.row_begin < end && status == PINF_OK; part.row_begin++) {
        uint32_t channel;
        memcpy(&channel, pinf_row(&call->operands[0], part.row_begin), sizeof channel);
        if (channel >= op->channels) {
            return PINF_ERROR_INDEX;
        }
        const pinf_read *read = read_at(instance, first + channel / channels);
        part.row_end = part.row_begin + 1;
        status = aim(instance, op, read, channel - channel % channels, &part);
        status = status == PINF_OK && read != held ? fetch(instance, read) : status;
        status = status == PINF_OK ? compute(call, &part) : status;
        held = read;
    }
    return status;
}

int pinf_stream(pinf_instance *instance, pinf_compute *compute, const pinf_call *call,
                pinf_window *window) {
    const pinf_operator *op = call->op;
    if (pinf_has_entries(pinf_header_of(instance->model)) && op->looks_up) {
        return look_up(instance, compute, call, *window);
    }
    int status = PINF_OK;
    window->channel_end = 0;
    for (uint32_t i = 0; i < op->read_count && status == PINF_OK; i++) {
        const pinf_read *read;
        status = pinf_await_read(instance, &read);
        status = status == PINF_OK ? aim(instance, op, read, window->channel_end, window) : status;
        status = status == PINF_OK ? pinf_share(instance, compute, call, window) : status;
    }
    return status;
}
