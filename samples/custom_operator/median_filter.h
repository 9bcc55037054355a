#ifndef MEDIAN_FILTER_H
#define MEDIAN_FILTER_H

#include <picoinfer.h>

/* The custom operator "MedianFilter", in the form that pinf_config.custom takes. */
int median_filter(void *context, const pinf_custom_call *call);

#endif
