/* Runs a model with one input and one output on the Hexagon NPU, or says why it cannot. */
#include <picoinfer_qnn.h>
#include <stdio.h>
#include <stdlib.h>

static void require(int holds, const char *problem) {
    if (!holds) {
        fprintf(stderr, "%s\n", problem);
        exit(1);
    }
}

static void check(int status) {
    require(status == PINF_OK, pinf_strerror(status));
}

static void report(void *context, uint32_t partition, int status, const char *reason) {
    (void)context;
    (void)status;
    fprintf(stderr, "partition %u: %s\n", (unsigned)partition, reason);
}

static void *read_file(const char *path, size_t *size) {
    FILE *file = fopen(path, "rb");
    require(file && fseek(file, 0, SEEK_END) == 0, "cannot open the model");
    *size = (size_t)ftell(file);
    void *bytes = malloc(*size);
    rewind(file);
    require(bytes && fread(bytes, 1, *size, file) == *size, "cannot read the model");
    fclose(file);
    return bytes;
}

int main(int argc, char **argv) {
    require(argc >= 4 && argc <= 6,
            "usage: run_on_hexagon MODEL.pinf INPUT.bin OUTPUT.bin [LIBRARIES [ONNXRUNTIME]]");
    size_t size;
    void *bytes = read_file(argv[1], &size);
    pinf_model model;
    pinf_tensor_info input, output;
    check(pinf_model_open(&model, bytes, size));
    check(pinf_model_verify(&model));
    check(pinf_input_info(&model, 0, &input));
    check(pinf_output_info(&model, 0, &output));
    require(pinf_partition_count(&model) > 0, "the model has no partition: convert it with --npu");

    pinf_qnn_options options = {.libraries = argv[4], .onnxruntime = argc > 5 ? argv[5] : NULL};
    size_t ram = pinf_arena_bytes(&model, 1);
    pinf_config config = {.arena = malloc(ram),
                          .arena_bytes = ram,
                          .npu_backend = pinf_qnn_create(&options),
                          .npu_mode = PINF_NPU_REQUIRE,
                          .npu_failed = report};
    pinf_instance *instance;
    check(pinf_init(&instance, &model, &config));

    FILE *file = fopen(argv[2], "rb");
    require(file && fread(pinf_input(instance, 0), input.bytes, 1, file) && getc(file) == EOF,
            "the input is missing or has the wrong size: `picoinfer inspect` gives its shape");
    check(pinf_run(instance));
    file = freopen(argv[3], "wb", file);
    require(file && fwrite(pinf_output(instance, 0), output.bytes, 1, file) && fclose(file) == 0,
            "cannot write the output");

    pinf_release(instance);
    pinf_qnn_destroy(config.npu_backend);
    free(config.arena);
    free(bytes);
}
