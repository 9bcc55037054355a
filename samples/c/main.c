/* Runs a model with one input and one output, which are files of raw bytes. */
#include <picoinfer.h>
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

int main(int argc, char **argv) {
    require(argc == 4, "usage: run_model MODEL.pinf INPUT.bin OUTPUT.bin");
    FILE *file = fopen(argv[1], "rb");
    require(file && fseek(file, 0, SEEK_END) == 0, "cannot open the model");
    size_t size = (size_t)ftell(file);
    void *bytes = malloc(size);
    rewind(file);
    require(bytes && fread(bytes, 1, size, file) == size, "cannot read the model");

    pinf_model model;
    pinf_tensor_info input, output;
    check(pinf_model_open(&model, bytes, size));
    check(pinf_model_verify(&model));
    check(pinf_input_info(&model, 0, &input));
    check(pinf_output_info(&model, 0, &output));

    size_t ram = pinf_arena_bytes(&model, 1);
    pinf_config config = {.arena = malloc(ram), .arena_bytes = ram};
    pinf_instance *instance;
    check(pinf_init(&instance, &model, &config));

    file = freopen(argv[2], "rb", file);
    require(file && fread(pinf_input(instance, 0), input.bytes, 1, file) && getc(file) == EOF,
            "the input is missing or has the wrong size: `picoinfer inspect` gives its shape");
    check(pinf_run(instance));
    file = freopen(argv[3], "wb", file);
    require(file && fwrite(pinf_output(instance, 0), output.bytes, 1, file) && fclose(file) == 0,
            "cannot write the output");
    free(config.arena);
    free(bytes);
}
