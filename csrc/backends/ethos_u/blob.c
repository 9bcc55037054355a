/* Checks all that the CPU and the driver read of a blob. The NPU's commands are taken on trust. */
#include "blob.h"

#include <stdbool.h>

/* The payload is a tag and a list of actions. An action's low byte is its kind. */
enum { PAYLOAD_TAG = 0x31504F43 /* "COP1" */, CONFIGURATION = 1, COMMANDS = 2, PADDING = 5 };

static uint64_t aligned(uint64_t bytes) {
    return (bytes + PINF_ETHOS_U_ALIGNMENT - 1) & ~(uint64_t)(PINF_ETHOS_U_ALIGNMENT - 1);
}

static uint64_t payload_offset(const pinf_ethos_u_blob *blob) {
    return aligned(sizeof *blob + (uint64_t)blob->tensor_count * sizeof blob->places[0]);
}

static uint64_t weights_offset(const pinf_ethos_u_blob *blob) {
    return payload_offset(blob) + aligned(blob->payload_bytes);
}

const uint32_t *pinf_ethos_u_payload(const pinf_ethos_u_blob *blob) {
    return (const uint32_t *)blob + payload_offset(blob) / sizeof(uint32_t);
}

const void *pinf_ethos_u_weights(const pinf_ethos_u_blob *blob) {
    return (const uint8_t *)blob + weights_offset(blob);
}

/* Some drivers follow the actions' lengths unchecked. One stream of commands must end the list. */
static bool is_framed(const uint32_t *words, uint32_t count) {
    if (count == 0 || words[0] != PAYLOAD_TAG) {
        return false;
    }
    for (uint32_t at = 1; at < count;) {
        const uint32_t action = words[at++];
        if ((action & 0xFF) == COMMANDS) {
            return ((action & 0xFF00) << 8 | action >> 16) == count - at;
        }
        if ((action & 0xFF) == CONFIGURATION) {
            at += 2;
        } else if ((action & 0xFF) != PADDING) {
            return false;
        }
    }
    return false;
}

static bool places_suit(const pinf_ethos_u_blob *blob, const pinf_npu_job *job) {
    if (blob->tensor_count != job->partition.input_count + job->partition.output_count) {
        return false;
    }
    for (uint32_t i = 0; i < blob->tensor_count; i++) {
        const pinf_ethos_u_place *place = &blob->places[i];
        if (place->bytes != job->tensors[i].bytes ||
            (uint64_t)place->offset + place->bytes > blob->scratch_bytes) {
            return false;
        }
    }
    return true;
}

const char *pinf_ethos_u_check(const pinf_npu_job *job) {
    const pinf_partition *partition = &job->partition;
    const pinf_ethos_u_blob *blob = partition->blob;
    if (partition->version != PINF_ETHOS_U_VERSION) {
        return "the partition is from another version of picoinfer: export the model again";
    }
    if ((uintptr_t)blob % PINF_ETHOS_U_ALIGNMENT != 0) {
        return "the model's bytes are not aligned to 16, which the NPU needs";
    }
    const bool is_sound = partition->blob_bytes >= sizeof *blob &&
                          weights_offset(blob) + blob->weight_bytes <= partition->blob_bytes &&
                          blob->scratch_bytes % PINF_ETHOS_U_CACHE_LINE == 0 &&
                          places_suit(blob, job) && blob->payload_bytes <= INT32_MAX &&
                          blob->payload_bytes % 4 == 0 &&
                          is_framed(pinf_ethos_u_payload(blob), blob->payload_bytes / 4);
    return is_sound ? NULL : "the partition is damaged: convert the model again";
}
