/* Generated from runtime/schema by `make generate`. Do not edit. */
#ifndef PINF_FORMAT_TOKENS_H
#define PINF_FORMAT_TOKENS_H

#include <stdint.h>

#endif
