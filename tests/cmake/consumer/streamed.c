/* Runs a model with streamed weights on three threads, and prints its kernels. It is C++ too.
 * Arguments: MODEL.pinf INPUT.bin OUTPUT.bin, and optionally another file to read weights from.
 * With DIRECT in the environment, reads bypass the file cache. */
#include <errno.h>
#include <picoinfer.h>
#include <picoinfer_pool.h>
#include <picoinfer_reader.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { THREADS = 3, PAGE = 4096, ROOM = 1 << 22 };

static uint64_t model_bytes[ROOM / 8];
static uint8_t ram[PAGE + ROOM];
static pinf_config config;

static void check(int status) {
    if (status != PINF_OK) {
        fprintf(stderr, "%s\n", pinf_strerror(status));
        exit(1);
    }
}

static size_t load(const char *path, void *destination, size_t room) {
    FILE *file = fopen(path, "rb");
    size_t size = fread(destination, 1, room, file);
    fclose(file);
    return size;
}

int main(int argc, char **argv) {
    pinf_model model;
    check(pinf_model_open(&model, model_bytes, load(argv[1], model_bytes, ROOM)));
    pinf_reader *reader = pinf_reader_open(argv[argc > 4 ? 4 : 1], getenv("DIRECT") != NULL);
    if (!reader) {
        fprintf(stderr, "%s\n", strerror(errno));
        return 1;
    }
    pinf_pool *pool = pinf_pool_create(THREADS);
    pinf_pool_attach(pool, &config);
    pinf_reader_attach(reader, &config);
    config.check_reads = 1;
    config.arena = ram + (0 - (uintptr_t)ram) % PAGE;
    config.arena_bytes = ROOM;

    pinf_instance *instance;
    check(pinf_init(&instance, &model, &config));
    pinf_tensor_info input, output;
    check(pinf_input_info(&model, 0, &input));
    load(argv[2], pinf_input(instance, 0), input.bytes);
    check(pinf_run(instance));

    check(pinf_output_info(&model, 0, &output));
    FILE *file = fopen(argv[3], "wb");
    fwrite(pinf_output(instance, 0), 1, output.bytes, file);
    fclose(file);
    for (uint32_t i = 0; i < pinf_operator_count(&model); i++) {
        puts(pinf_kernel_name(instance, i));
    }
    pinf_reader_close(reader);
    pinf_pool_destroy(pool);
    return 0;
}
