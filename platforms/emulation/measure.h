/* The work that `picoinfer emulate` gives to measure.c. */
#ifndef MEASURE_H
#define MEASURE_H

#include "picoinfer/include/picoinfer.h"

enum { MEASURE_GUARD_BYTES = 32 };

typedef struct {
    const void *model;
    uint32_t model_bytes;
    const uint8_t *inputs; /* for each run, each input in turn */
    uint32_t runs;
} measure_job;

typedef struct {
    const measure_job *jobs;
    uint32_t job_count;
    /* Nonzero to time each layer instead of the whole. */
    uint32_t profile;
    /* Its arena and fast RAM have room for any job, and a guard at each end. */
    pinf_config config;
} measure_plan;

extern const measure_plan measure;

#endif
