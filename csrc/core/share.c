/* Cutting a window into tasks for threads. Define PINF_NO_THREADS to leave this out. */
#include "model.h"

#ifdef PINF_NO_THREADS

int pinf_share(const pinf_instance *instance, pinf_compute *compute, const pinf_call *call,
               const pinf_window *window) {
    (void)instance;
    return compute(call, window);
}

#else

enum {
    TASK_CYCLES = 8000,   /* a smaller task costs more to hand over than it saves */
    TASKS_PER_THREAD = 4, /* enough for fast cores to take work from slow ones */
    CHANNEL_GRAIN = 16,   /* kernels work on this many channels at once */
    COLUMN_GRAIN = 6
};

typedef struct {
    pinf_compute *compute;
    const pinf_call *call;
    const pinf_window *window;
    uint8_t *more_scratch; /* for the threads after the first */
    size_t scratch_stride;
    uint32_t axis, grain, units, tasks;
    int8_t status[PINF_MAX_THREADS];
} job;

static void narrow(const job *work, uint32_t task, uint32_t *begin, uint32_t *end) {
    uint32_t first = (uint32_t)((uint64_t)work->units * task / work->tasks);
    uint32_t last = (uint32_t)((uint64_t)work->units * (task + 1) / work->tasks);
    *end = *begin + pinf_min(last * work->grain, *end - *begin);
    *begin += first * work->grain;
}

static void run_task(void *context, uint32_t task, uint32_t thread) {
    job *work = context;
    const pinf_operator *op = work->call->op;
    pinf_window part = *work->window;
    if (work->axis == PINF_SPLIT_ROWS) {
        narrow(work, task, &part.row_begin, &part.row_end);
    } else if (work->axis == PINF_SPLIT_COLUMNS) {
        narrow(work, task, &part.column_begin, &part.column_end);
    } else {
        narrow(work, task, &part.channel_begin, &part.channel_end);
        uint32_t panels = (part.channel_begin - work->window->channel_begin) / op->panel_channels;
        part.weights = part.weights ? part.weights + (size_t)panels * op->panel_bytes : NULL;
    }
    if (thread > 0) {
        part.scratch = work->more_scratch + (thread - 1) * work->scratch_stride;
    }
    int status = work->compute(work->call, &part);
    if (status != PINF_OK) {
        work->status[thread] = (int8_t)status;
    }
}

/* Takes `axis` if it is allowed and the axis so far gives too few units. */
static void consider(job *work, uint32_t axis, uint32_t length, uint32_t grain, uint32_t enough) {
    uint32_t units = (length - 1) / grain + 1;
    if ((work->call->op->split & axis) && work->units < enough && units > work->units) {
        work->axis = axis;
        work->grain = grain;
        work->units = units;
    }
}

static uint32_t channel_grain(const pinf_operator *op) {
    return op->weight_bits ? pinf_round_up(CHANNEL_GRAIN, op->panel_channels) : CHANNEL_GRAIN;
}

int pinf_share(const pinf_instance *instance, pinf_compute *compute, const pinf_call *call,
               const pinf_window *window) {
    const pinf_config *config = call->config;
    const pinf_operator *op = call->op;
    if (config->threads <= 1) {
        return compute(call, window);
    }
    uint32_t rows = window->row_end - window->row_begin;
    uint32_t channels = window->channel_end - window->channel_begin;
    uint64_t worthwhile = (uint64_t)op->row_cycles * rows / TASK_CYCLES;
    uint32_t wanted = config->threads * TASKS_PER_THREAD;

    /* Rows come first: a thread then reads mostly what it wrote in the layer before. Where the
     * weights outweigh the rows, channels do, so that each thread fetches only its share. */
    job work = {.compute = compute, .call = call, .window = window, .units = 1};
    if (op->split & PINF_SPLIT_CHANNELS_FIRST) {
        consider(&work, PINF_SPLIT_CHANNELS, channels, channel_grain(op), wanted);
    }
    consider(&work, PINF_SPLIT_ROWS, rows, 1, wanted);
    consider(&work, PINF_SPLIT_CHANNELS, channels, channel_grain(op), wanted);
    consider(&work, PINF_SPLIT_COLUMNS, op->columns, COLUMN_GRAIN, config->threads);
    work.tasks = pinf_min(work.units, worthwhile < wanted ? (uint32_t)worthwhile : wanted);
    if (work.tasks <= 1) {
        return compute(call, window);
    }
    if (work.tasks > config->threads) {
        work.tasks -= work.tasks % config->threads;
    }

    const pinf_header *header = pinf_header_of(instance->model);
    uint8_t *end = (uint8_t *)config->arena + header->ram_bytes;
    work.more_scratch = end + (0 - (uintptr_t)end) % PINF_CACHE_LINE;
    work.scratch_stride = ((size_t)header->scratch_bytes / PINF_CACHE_LINE + 2) * PINF_CACHE_LINE;
    config->parallel_for(config->pool, run_task, &work, work.tasks);
    for (uint32_t thread = 0; thread < config->threads; thread++) {
        if (work.status[thread] != PINF_OK) {
            return work.status[thread];
        }
    }
    return PINF_OK;
}

#endif
