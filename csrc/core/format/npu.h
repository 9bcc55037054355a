/* Generated from runtime/schema by `make generate`. Do not edit. */
#ifndef PINF_FORMAT_NPU_H
#define PINF_FORMAT_NPU_H

#include <stdint.h>

/* Starts a partition on the NPU. Its views: the inputs, the outputs, then the scratch. Its table is
 * the back end's blob. It may have 33 views, more than any kernel. */
typedef struct {
    uint32_t partition;      /* counted from 0, in running order */
    uint32_t version;        /* of the blob's layout */
    uint32_t fallback_count; /* operators after the `NpuWait` that stand in for it */
    uint8_t backend[32];     /* its name, ending in a zero */
    uint8_t device[32];      /* what it is for, ending in a zero */
} pinf_npu_start_params;
typedef char pinf_npu_start_params_size[sizeof(pinf_npu_start_params) == 76 ? 1 : -1];

#endif
