/* Runs the converted model as firmware would: from an array, in a static arena. */
#include <stdio.h>
#include <string.h>

#include "median_filter.h"

static union {
    uint64_t alignment;
    uint8_t bytes[4096];
} file, arena;

/* One callback serves all of a model's custom operators. */
static int run_custom(void *context, const pinf_custom_call *call) {
    return strcmp(call->name, "MedianFilter") == 0 ? median_filter(context, call) : 1;
}

static int run(size_t file_bytes) {
    static const int8_t signal[] = {1, 2, 90, 4, 5, -90, -7, -8};
    const pinf_config config = {.arena = &arena, .arena_bytes = sizeof arena, .custom = run_custom};
    pinf_model model;
    pinf_instance *instance;
    pinf_tensor_info output;
    int status;
    if ((status = pinf_model_open(&model, &file, file_bytes)) != PINF_OK ||
        (status = pinf_init(&instance, &model, &config)) != PINF_OK ||
        (status = pinf_output_info(&model, 0, &output)) != PINF_OK) {
        return status;
    }
    memcpy(pinf_input(instance, 0), signal, sizeof signal);
    status = pinf_run(instance);
    for (size_t i = 0; status == PINF_OK && i < output.bytes; i++) {
        printf("%d ", ((const int8_t *)pinf_output(instance, 0))[i]);
    }
    return status;
}

int main(void) {
    int status = run(fread(&file, 1, sizeof file, stdin));
    puts(status == PINF_OK ? "" : pinf_strerror(status));
    return status != PINF_OK;
}
