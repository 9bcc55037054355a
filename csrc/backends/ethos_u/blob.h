/* A partition's blob, as converters/npu/ethos_u/blob.py writes it. */
#ifndef PINF_ETHOS_U_BLOB_H
#define PINF_ETHOS_U_BLOB_H

#include "picoinfer_ethos_u.h"

enum {
    PINF_ETHOS_U_VERSION = 1,
    PINF_ETHOS_U_ALIGNMENT = 16, /* of everything that the driver gets */
    PINF_ETHOS_U_CACHE_LINE = 32
};

/* Where an input or output lies in the NPU's scratch. */
typedef struct {
    uint32_t offset, bytes;
} pinf_ethos_u_place;

/* The driver's payload follows, and then the weights, each aligned. */
typedef struct {
    uint32_t scratch_bytes; /* whole cache lines */
    uint32_t payload_bytes, weight_bytes;
    uint32_t tensor_count;
    pinf_ethos_u_place places[];
} pinf_ethos_u_blob;

/* NULL if the blob suits the job's tensors, and its parts lie inside it. Or else why not. */
const char *pinf_ethos_u_check(const pinf_npu_job *job);

const uint32_t *pinf_ethos_u_payload(const pinf_ethos_u_blob *blob);
const void *pinf_ethos_u_weights(const pinf_ethos_u_blob *blob);

#endif
