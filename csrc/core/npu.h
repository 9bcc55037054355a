/* What the rest of the core knows of NPU partitions. Private to the core.
 *
 * A partition is an npu_start operator, CPU operators that do not depend on it, an npu_wait
 * operator, and the operators of its fallback. */
#ifndef PINF_NPU_H
#define PINF_NPU_H

#include "../include/picoinfer_npu.h"
#include "kernel.h"

enum {
    PINF_NPU_SESSION_BYTES = 16,
    PINF_NPU_NOT_MINE = 1 /* a stage that the CPU must run */
};

/* Define PINF_NO_NPU to leave partitions out of a firmware. */
static inline bool pinf_has_npu(const pinf_header *header) {
#ifdef PINF_NO_NPU
    (void)header;
    return false;
#else
    return header->features & PINF_FEATURE_NPU;
#endif
}

static inline bool pinf_is_npu_operator(const pinf_operator *op) {
    return op->opcode == pinf_opcode_npu_start || op->opcode == pinf_opcode_npu_wait;
}

static inline uint32_t pinf_most_operands(const pinf_header *header, const pinf_operator *op) {
    return pinf_has_npu(header) && pinf_is_npu_operator(op) ? PINF_NPU_MAX_TENSORS + 1
                                                            : PINF_FORMAT_MAX_OPERANDS;
}

/* What follows the kernel indices in the arena, with room to align it. */
static inline uint32_t pinf_session_bytes(const pinf_header *header) {
    return pinf_has_npu(header) ? header->partitions * PINF_NPU_SESSION_BYTES + 8 : 0;
}

/* For a file whose other tables are sound. */
bool pinf_partitions_are_sound(const pinf_model *model);

/* The first npu_start operator from `from` on, or the number of operators. */
uint32_t pinf_next_partition(const pinf_model *model, uint32_t from);
void pinf_describe_partition(const pinf_model *model, uint32_t start, pinf_partition *info);

/* Hands each partition to the back end. */
int pinf_npu_init(pinf_instance *instance);

/* Starts or awaits a partition, or skips a stage of its fallback. `first` is the stage's first
 * operator. Gives a status, or PINF_NPU_NOT_MINE. */
int pinf_npu_stage(pinf_instance *instance, uint32_t first);

/* Ends a run, however it went: the NPU is idle afterwards. */
void pinf_npu_finish(pinf_instance *instance);

#endif
