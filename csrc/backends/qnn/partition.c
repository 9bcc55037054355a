/* A blob, as converters/npu/qnn/blob.py writes it, is a port_record for each input and output, and
 * then an ONNX model that wraps the compiled context.
 *
 * The NPU computes in uint8. A signed input is flipped into scratch, since the fallback may need
 * it as it was. A signed output is flipped where it lies. */
#include "partition.h"

#include <stdlib.h>
#include <string.h>

enum { BLOB_VERSION = 1, MAX_RANK = 6, SCRATCH_ALIGNMENT = 64 };

typedef struct {
    uint32_t is_signed, rank, shape[MAX_RANK];
} port_record;

typedef struct {
    uint8_t *tensor, *unsigned_values;
    size_t bytes;
    bool is_signed;
    char name[4];
} port;

struct qnn_partition {
    ort_session *session;
    uint32_t input_count, output_count;
    port ports[PINF_NPU_MAX_TENSORS];
    const char *names[PINF_NPU_MAX_TENSORS];
    ort_value *values[PINF_NPU_MAX_TENSORS];
};

static const char DAMAGED[] =
    "a partition's blob does not match its tensors: convert the model again";

static void flip(uint8_t *to, const uint8_t *from, size_t bytes) {
    for (size_t i = 0; i < bytes; i++) {
        to[i] = from[i] ^ 0x80;
    }
}

static void write_name(char *name, char kind, uint32_t number) {
    *name++ = kind;
    if (number >= 10) {
        *name++ = (char)('0' + number / 10);
    }
    *name = (char)('0' + number % 10);
}

static bool read_shape(const port_record *record, size_t bytes, int64_t *shape) {
    if (record->rank > MAX_RANK) {
        return false;
    }
    for (uint32_t axis = 0; axis < record->rank; axis++) {
        uint32_t length = record->shape[axis];
        if (!length || bytes % length) {
            return false;
        }
        bytes /= length;
        shape[axis] = length;
    }
    return bytes == 1;
}

static bool take_scratch(pinf_npu_region *scratch, port *input) {
    size_t padding = -input->bytes % SCRATCH_ALIGNMENT;
    if (input->bytes > scratch->bytes || padding > scratch->bytes - input->bytes) {
        return false;
    }
    input->unsigned_values = scratch->data;
    scratch->data = input->unsigned_values + input->bytes + padding;
    scratch->bytes -= input->bytes + padding;
    return true;
}

static const char *wrap(qnn_plugin *plugin, const port *source, const int64_t *shape, size_t rank,
                        ort_value **value) {
    const ort_api *api = &plugin->api;
    ort_memory *memory = NULL;
    ort_status *status =
        api->CreateCpuMemoryInfo(ORT_DEVICE_ALLOCATOR, ORT_DEFAULT_MEMORY, &memory);
    status =
        status ? status
               : api->CreateTensorWithDataAsOrtValue(memory, source->unsigned_values, source->bytes,
                                                     shape, rank, ORT_UINT8, value);
    api->ReleaseMemoryInfo(memory);
    return pinf_qnn_explain(plugin, status, "ONNX Runtime refuses a tensor", "");
}

static const char *bind_ports(qnn_plugin *plugin, const pinf_npu_job *job, qnn_partition *self) {
    pinf_npu_region scratch = job->scratch;
    const char *failure = NULL;
    for (uint32_t i = 0; !failure && i < self->input_count + self->output_count; i++) {
        port_record record;
        memcpy(&record, (const uint8_t *)job->partition.blob + i * sizeof record, sizeof record);
        bool is_input = i < self->input_count;
        port *bound = &self->ports[i];
        bound->tensor = bound->unsigned_values = job->tensors[i].data;
        bound->bytes = job->tensors[i].bytes;
        bound->is_signed = record.is_signed;
        write_name(bound->name, is_input ? 'i' : 'o', is_input ? i : i - self->input_count);
        self->names[i] = bound->name;
        int64_t shape[MAX_RANK];
        if (!read_shape(&record, bound->bytes, shape) ||
            (is_input && bound->is_signed && !take_scratch(&scratch, bound))) {
            return DAMAGED;
        }
        failure = wrap(plugin, bound, shape, record.rank, &self->values[i]);
    }
    return failure;
}

const char *pinf_qnn_open_partition(qnn_plugin *plugin, const pinf_npu_job *job,
                                    qnn_partition **opened) {
    const pinf_partition *info = &job->partition;
    if (info->version != BLOB_VERSION) {
        return "a partition comes from a newer converter: upgrade picoinfer";
    }
    size_t table_bytes = (info->input_count + info->output_count) * sizeof(port_record);
    if (info->blob_bytes <= table_bytes) {
        return DAMAGED;
    }
    qnn_partition *self = calloc(1, sizeof *self);
    if (!self) {
        return "there is not enough free memory";
    }
    self->input_count = info->input_count;
    self->output_count = info->output_count;
    const uint8_t *model = (const uint8_t *)info->blob + table_bytes;
    const char *failure = bind_ports(plugin, job, self);
    if (!failure) {
        failure = pinf_qnn_open_model(plugin, info->device, model, info->blob_bytes - table_bytes,
                                      &self->session);
    }
    if (failure) {
        pinf_qnn_close_partition(plugin, self);
        return failure;
    }
    *opened = self;
    return NULL;
}

static void flip_signed(const port *ports, uint32_t count) {
    for (uint32_t i = 0; i < count; i++) {
        if (ports[i].is_signed) {
            flip(ports[i].unsigned_values, ports[i].tensor, ports[i].bytes);
        }
    }
}

const char *pinf_qnn_run_partition(qnn_plugin *plugin, qnn_partition *self) {
    uint32_t inputs = self->input_count, outputs = self->output_count;
    flip_signed(self->ports, inputs);
    ort_status *status = plugin->api.Run(self->session, NULL, self->names, self->values, inputs,
                                         self->names + inputs, outputs, self->values + inputs);
    flip_signed(self->ports + inputs, outputs);
    return pinf_qnn_explain(plugin, status, "the run on the Hexagon failed",
                            ": open the model again, which reloads the NPU");
}

void pinf_qnn_close_partition(qnn_plugin *plugin, qnn_partition *self) {
    for (uint32_t i = 0; i < self->input_count + self->output_count; i++) {
        plugin->api.ReleaseValue(self->values[i]);
    }
    plugin->api.ReleaseSession(self->session);
    free(self);
}
