/* Runs the jobs of jobs.bin: each a `job` record, a model, and for every run a `turn` record
 * and its inputs.
 *
 * Outputs go to outputs.bin. Each job prints "done", its stack bytes, the bytes that a run reads
 * from storage, and its kernels. Models and arenas end at an unmapped page, and arenas start
 * poisoned, so that a kernel that strays is caught. */
#define _DEFAULT_SOURCE
#include <picoinfer.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

enum {
    MARK = 0x70696E66, /* as in counter.c */
    NO_LABEL = 0x7FFFFFFF,
    GUARD_BYTES = 65536,
    STACK_BYTES = 131072,
    POISON = 0xA5
};

typedef struct {
    uint32_t model_bytes, runs, threads, counts;
} job;

typedef struct {
    uint32_t entry, length;
} turn;

typedef struct {
    uint8_t *data, *mapping;
    size_t mapped_bytes;
} block;

typedef struct {
    pinf_model model;
    pinf_config config;
    turn turn;
    pinf_entry_info entry;
    block file, *inputs;
    uint32_t read_bytes;
    uint64_t total_read_bytes;
} session;

int run_custom_operator(void *context, const pinf_custom_call *call);

static void require(int holds, const char *complaint) {
    if (!holds) {
        fprintf(stderr, "%s\n", complaint);
        exit(1);
    }
}

static void check(int status) {
    require(status == PINF_OK, pinf_strerror(status));
}

/* The counter gives the instructions since the last mark this label. */
static void mark(uint32_t label) {
    syscall(SYS_getpid, (long)MARK, (long)label);
}

static block allocate(size_t bytes) {
    const size_t open = (bytes / GUARD_BYTES + 1) * GUARD_BYTES, all = open + 2 * GUARD_BYTES;
    uint8_t *mapping = mmap(NULL, all, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    require(mapping != MAP_FAILED && !mprotect(mapping + GUARD_BYTES, open, PROT_READ | PROT_WRITE),
            "the model does not fit in memory");
    const size_t rounded = (bytes + PINF_ALIGNMENT - 1) / PINF_ALIGNMENT * PINF_ALIGNMENT;
    uint8_t *data = memset(mapping + GUARD_BYTES + open - rounded, POISON, rounded);
    return (block){data, mapping, all};
}

static void release(block memory) {
    munmap(memory.mapping, memory.mapped_bytes);
}

static void read_exactly(FILE *jobs, void *data, size_t bytes) {
    require(fread(data, 1, bytes, jobs) == bytes, "jobs.bin is cut short");
}

static pinf_tensor_info input_info(const session *state, uint32_t index) {
    pinf_tensor_info info;
    check(pinf_entry_input_info(&state->model, state->turn.entry, index, &info));
    return info;
}

static int read_rows(void *context, uint32_t input, uint32_t first, uint32_t count, void *to) {
    const session *state = context;
    const size_t row_bytes = input_info(state, input).row_bytes;
    memcpy(to, state->inputs[input].data + first * row_bytes, count * row_bytes);
    return 0;
}

static int read_start(void *storage, uint64_t offset, void *to, uint32_t bytes) {
    session *state = storage;
    memcpy(to, state->file.data + offset, bytes);
    state->read_bytes = bytes;
    state->total_read_bytes += bytes;
    return 0;
}

static int32_t read_wait(void *storage) {
    return (int32_t)((session *)storage)->read_bytes;
}

/* Backwards, so that a task that writes past its window spoils a finished one. */
static void run_in_turn(void *pool, pinf_task task, void *work, uint32_t count) {
    const session *state = pool;
    while (count-- > 0) {
        task(work, count, count % state->config.threads);
    }
}

static void observe(void *context, uint32_t operator_index, const void *output, size_t bytes) {
    (void)context, (void)output, (void)bytes;
    mark(operator_index);
}

/* Gives how much of the stack below its caller was used since the last call. */
static __attribute__((noinline)) size_t repaint_stack(void) {
    uint32_t area[STACK_BYTES / 4];
    const uint32_t paint = POISON * 0x01010101u;
    size_t untouched = 0;
    __asm__ volatile("" : "=m"(area));
    while (untouched < STACK_BYTES / 4 && area[untouched] == paint) {
        untouched++;
    }
    memset(area + untouched, POISON, STACK_BYTES - 4 * untouched);
    __asm__ volatile("" : : "m"(area));
    return STACK_BYTES - 4 * untouched;
}

static void fill_inputs(session *state, pinf_instance *instance) {
    for (uint32_t i = 0; i < state->entry.input_count; i++) {
        void *input = pinf_entry_input(instance, state->turn.entry, i);
        if (input) {
            memcpy(input, state->inputs[i].data, input_info(state, i).bytes);
        }
    }
}

/* A run of its own, so that observing adds nothing to the whole run's count. */
static void count_layers(session *state) {
    pinf_config config = state->config;
    config.observe = observe;
    pinf_instance *instance;
    check(pinf_init(&instance, &state->model, &config));
    fill_inputs(state, instance);
    mark(NO_LABEL);
    check(pinf_run_entry(instance, state->turn.entry, state->turn.length));
}

static void release_inputs(session *state) {
    for (uint32_t i = 0; i < state->entry.input_count; i++) {
        release(state->inputs[i]);
    }
    free(state->inputs);
}

static void read_inputs(session *state, FILE *jobs) {
    release_inputs(state);
    read_exactly(jobs, &state->turn, sizeof state->turn);
    check(pinf_entry_describe(&state->model, state->turn.entry, &state->entry));
    state->inputs = calloc(state->entry.input_count + 1, sizeof(block));
    require(state->inputs != NULL, "the inputs do not fit in memory");
    for (uint32_t i = 0; i < state->entry.input_count; i++) {
        state->inputs[i] = allocate(input_info(state, i).bytes);
        read_exactly(jobs, state->inputs[i].data, input_info(state, i).bytes);
    }
}

static void write_outputs(const session *state, const pinf_instance *instance, FILE *outputs) {
    for (uint32_t i = 0; i < state->entry.output_count; i++) {
        pinf_tensor_info info;
        check(pinf_entry_output_info(&state->model, state->turn.entry, i, &info));
        require(fwrite(pinf_entry_output(instance, state->turn.entry, i), 1, info.bytes, outputs) ==
                    info.bytes,
                "the outputs cannot be written");
    }
}

static void run_all(session *state, const job *work, FILE *jobs, FILE *outputs) {
    const uint32_t operators = pinf_operator_count(&state->model);
    read_inputs(state, jobs);
    if (work->counts) {
        count_layers(state);
    }
    pinf_instance *instance;
    check(pinf_init(&instance, &state->model, &state->config));
    for (uint32_t run = 0; run < work->runs; run++) {
        if (run > 0) {
            read_inputs(state, jobs);
        }
        fill_inputs(state, instance);
        state->total_read_bytes = 0;
        repaint_stack();
        mark(NO_LABEL);
        const int status = pinf_run_entry(instance, state->turn.entry, state->turn.length);
        mark(run == 0 ? operators : NO_LABEL);
        const size_t stack_bytes = repaint_stack();
        check(status);
        write_outputs(state, instance, outputs);
        if (run + 1 == work->runs) {
            printf("\ndone %zu %llu", stack_bytes, (unsigned long long)state->total_read_bytes);
        }
    }
    for (uint32_t i = 0; i < operators; i++) {
        printf(" %s", pinf_kernel_name(instance, i));
    }
    printf("\n");
    fflush(stdout);
}

static void run_job(const job *work, FILE *jobs, FILE *outputs) {
    session state = {.file = allocate(work->model_bytes)};
    read_exactly(jobs, state.file.data, work->model_bytes);
    check(pinf_model_open(&state.model, state.file.data, work->model_bytes));
    const size_t arena_bytes = pinf_arena_bytes(&state.model, work->threads);
    const block arena = allocate(arena_bytes), fast = allocate(pinf_fast_bytes(&state.model));
    state.config = (pinf_config){
        .arena = arena.data,
        .arena_bytes = arena_bytes,
        .fast_ram = fast.data,
        .fast_ram_bytes = pinf_fast_bytes(&state.model),
        .threads = work->threads,
        .parallel_for = run_in_turn,
        .pool = &state,
        .context = &state,
        .read_rows = read_rows,
        .read_start = read_start,
        .read_wait = read_wait,
        .storage = &state,
        .npu_mode = PINF_NPU_OFF,
    };
#ifdef CUSTOM_OPERATORS
    state.config.custom = run_custom_operator;
#endif
    run_all(&state, work, jobs, outputs);
    release_inputs(&state);
    release(arena);
    release(fast);
    release(state.file);
}

int main(void) {
    FILE *jobs = fopen("jobs.bin", "rb"), *outputs = fopen("outputs.bin", "wb");
    require(jobs && outputs, "jobs.bin or outputs.bin cannot be opened");
    job work;
    while (fread(&work, sizeof work, 1, jobs) == 1) {
        run_job(&work, jobs, outputs);
    }
    require(fclose(outputs) == 0, "the outputs cannot be written");
    return 0;
}
