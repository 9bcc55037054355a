/* Access to an open file's tables, and the instance. Private to the core. */
#ifndef PINF_MODEL_H
#define PINF_MODEL_H

#include "kernel.h"
#include "npu.h"

/* Followed in the arena, at PINF_FORMAT_INSTANCE_BYTES, by each operator's kernel index. */
struct pinf_instance {
    const pinf_model *model;
    const pinf_config *config;
    const pinf_kernel *kernels;
    /* Streamed weights: how far this run has come through the reads. */
    uint32_t reads_started, reads_arrived, reads_end;
    uint32_t length; /* the tokens in this run */
    /* One past the operator that started the running partition, and past a needless fallback. */
    uint32_t npu_started, npu_skips_to;
};
typedef char pinf_instance_fits[sizeof(pinf_instance) <= PINF_FORMAT_INSTANCE_BYTES ? 1 : -1];

/* Threads' scratch areas are a cache line apart. */
enum { PINF_CACHE_LINE = 64 };

static inline const pinf_header *pinf_header_of(const pinf_model *model) {
    return (const pinf_header *)(const void *)model->data;
}

static inline const void *pinf_record(const pinf_model *model, const pinf_section *section,
                                      uint32_t index) {
    return model->data + section->offset + (size_t)index * section->stride;
}

static inline const pinf_operator *pinf_operator_at(const pinf_model *model, uint32_t index) {
    return pinf_record(model, &pinf_header_of(model)->operators, index);
}

static inline uint8_t *pinf_kernel_indices(const pinf_instance *instance) {
    return (uint8_t *)instance->config->arena + PINF_FORMAT_INSTANCE_BYTES;
}

static inline const pinf_kernel *pinf_kernel_of(const pinf_instance *instance, uint32_t index) {
    return &instance->kernels[pinf_kernel_indices(instance)[index]];
}

static inline uint32_t pinf_panel_count(const pinf_operator *op, uint32_t channels) {
    return (channels - 1) / op->panel_channels + 1;
}

static inline bool pinf_same_name(const char *a, const char *b) {
    while (*a && *a == *b) {
        a++, b++;
    }
    return *a == *b;
}

/* Define PINF_NO_STREAMING to leave streamed weights out of a firmware. */
static inline bool pinf_streams(const pinf_header *header) {
#ifdef PINF_NO_STREAMING
    (void)header;
    return false;
#else
    return header->features & PINF_FEATURE_STREAM_WEIGHTS;
#endif
}

/* Define PINF_NO_ENTRIES to leave entry points out of a firmware. */
static inline bool pinf_has_entries(const pinf_header *header) {
#ifdef PINF_NO_ENTRIES
    (void)header;
    return false;
#else
    return header->features & PINF_FEATURE_ENTRIES;
#endif
}

/* Checks every table of a file whose header and checksum are sound. */
int pinf_validate(const pinf_model *model);

uint8_t *pinf_address(const pinf_model *model, const pinf_config *config, uint32_t region,
                      uint32_t offset);

int pinf_port_info(const pinf_model *model, const pinf_section *ports, uint32_t index,
                   pinf_tensor_info *info);
void *pinf_port_address(const pinf_instance *instance, const pinf_section *ports, uint32_t index);

int pinf_run_stages(pinf_instance *instance, uint32_t first_stage, uint32_t count,
                    uint32_t first_operator);

/* Fills `call` for an operator. */
void pinf_bind(const pinf_model *model, const pinf_config *config, const pinf_operator *op,
               pinf_call *call);

/* Runs a kernel on a window, shared between the config's threads where that pays. */
int pinf_share(const pinf_instance *instance, pinf_compute *compute, const pinf_call *call,
               const pinf_window *window);

/* Streamed weights. */

/* `bytes` is a multiple of 4 * PINF_FORMAT_SUM_LANES. */
uint32_t pinf_summed_checksum(const uint8_t *data, uint32_t bytes);

/* Checks that the storage holds this model, and reads the weights that stay resident. */
int pinf_load_resident(pinf_instance *instance);

/* Waits for the next read, and starts the one after it if that may start early. */
int pinf_await_read(pinf_instance *instance, const pinf_read **read);

/* Runs a kernel on each chunk of channels as it arrives; for a lookup, on those it picks. */
int pinf_stream(pinf_instance *instance, pinf_compute *compute, const pinf_call *call,
                pinf_window *window);

/* Waits for a read that is still in flight, and goes back to a run's first read. */
void pinf_rewind_reads(pinf_instance *instance);

#endif
