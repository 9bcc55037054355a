/* Access to an open file's tables, and the instance. Private to the core. */
#ifndef PINF_MODEL_H
#define PINF_MODEL_H

#include "kernel.h"

/* Followed in the arena, at PINF_FORMAT_INSTANCE_BYTES, by each operator's kernel index. */
struct pinf_instance {
    const pinf_model *model;
    const pinf_config *config;
    const pinf_kernel *kernels;
    /* Streamed weights: how far this run has come through the reads. */
    uint32_t reads_started, reads_arrived, reads_used;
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

/* Checks every table of a file whose header and checksum are sound. */
int pinf_validate(const pinf_model *model);

uint8_t *pinf_address(const pinf_model *model, const pinf_config *config, uint32_t region,
                      uint32_t offset);

/* Fills `call` for an operator. */
void pinf_bind(const pinf_model *model, const pinf_config *config, const pinf_operator *op,
               pinf_call *call);

/* Runs a kernel on a window, shared between the config's threads where that pays. */
int pinf_share(const pinf_instance *instance, pinf_compute *compute, const pinf_call *call,
               const pinf_window *window);

#endif
