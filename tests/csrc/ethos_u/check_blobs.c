/* Damages each word of a blob that the CPU reads, and runs what the back end accepts, under the
 * sanitizers. Arguments: the blob's file, the bytes of scratch, of the input and of the output. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "backends/ethos_u/picoinfer_ethos_u.h"

enum { READ_WORDS = 16 };
static volatile uint8_t sink;

struct ethosu_driver *ethosu_reserve_driver(void) {
    return (struct ethosu_driver *)(uintptr_t)&sink;
}

void ethosu_release_driver(struct ethosu_driver *driver) {
    (void)driver;
}

/* Touches all that it is handed. */
int ethosu_invoke_v3(struct ethosu_driver *driver, const uint8_t *payload, int payload_bytes,
                     uint64_t *bases, const size_t *sizes, int count, void *user) {
    (void)driver, (void)count, (void)user;
    sink = payload[payload_bytes - 1];
    sink = sizes[0] ? ((const uint8_t *)(uintptr_t)bases[0])[sizes[0] - 1] : 0;
    memset((void *)(uintptr_t)bases[1], 0, sizes[1]);
    return 0;
}

static const char *attempt(const pinf_npu_job *job) {
    void *session = NULL;
    const char *reason = pinf_ethos_u.init(NULL, job, &session);
    reason = reason ? reason : pinf_ethos_u.start(NULL, session, job);
    return reason ? reason : pinf_ethos_u.wait(NULL, session, job);
}

static void report(const char *title, const pinf_npu_job *job) {
    const char *reason = attempt(job);
    printf("%s: %s\n", title, reason ? reason : "runs");
}

static pinf_npu_region allocate(const char *digits) {
    const size_t bytes = (size_t)atol(digits);
    return (pinf_npu_region){calloc(bytes, 1), bytes};
}

static void damage_words(const pinf_npu_job *job, uint32_t *words) {
    for (int i = 0; i < READ_WORDS; i++) {
        const uint32_t sound = words[i];
        const uint32_t values[] = {0, ~0u, ~31u, sound + 1, sound + 32, sound - 32};
        for (size_t v = 0; v < sizeof values / sizeof *values + 32; v++) {
            words[i] = v < 32 ? sound ^ 1u << v : values[v - 32];
            attempt(job);
        }
        words[i] = sound;
    }
}

int main(int count, char **arguments) {
    static uint8_t file[1 << 16];
    const size_t bytes = count == 5 ? fread(file, 1, sizeof file, fopen(arguments[1], "rb")) : 0;
    uint32_t *words = memcpy(malloc(bytes), file, bytes);
    const pinf_npu_job sound = {.partition = {.version = 1,
                                              .blob = words,
                                              .blob_bytes = bytes,
                                              .input_count = 1,
                                              .output_count = 1},
                                .scratch = allocate(arguments[2]),
                                .tensors = {allocate(arguments[3]), allocate(arguments[4])}};
    report("sound", &sound);
    damage_words(&sound, words);

    pinf_npu_job job = sound;
    job.partition.version = 2;
    report("newer", &job);
    job = sound, job.partition.blob = words + 2;
    report("shifted", &job);
    job = sound, job.partition.blob_bytes -= 16;
    report("short", &job);
    job = sound, job.partition.blob = NULL, job.partition.blob_bytes = 0;
    report("empty", &job);
    job = sound, job.scratch.bytes -= 32;
    report("cramped", &job);
    free(words), free(sound.scratch.data), free(sound.tensors[0].data), free(sound.tensors[1].data);
    return 0;
}
