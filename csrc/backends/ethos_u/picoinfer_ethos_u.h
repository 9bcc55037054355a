/* The back end for Arm's Ethos-U NPUs. It calls Arm's core driver, which the application links and
 * starts with ethosu_init. Firmware without that driver links too, and then has no NPU.
 *
 *     config.npu_backend = &pinf_ethos_u;
 *
 * The NPU must reach the model's bytes, 16-byte aligned, and the arena. */
#ifndef PICOINFER_ETHOS_U_H
#define PICOINFER_ETHOS_U_H

#include "../../include/picoinfer_npu.h"

#ifdef __cplusplus
extern "C" {
#endif

/* It keeps its state in the arena, so any number of instances can share it. */
extern const pinf_npu_backend pinf_ethos_u;

/* Write back, or discard, what the data cache holds of some memory. What is discarded is whole
 * lines of 32 bytes. The weak definitions serve a Cortex-M's own cache from privileged code: define
 * both for another cache, or for unprivileged threads. */
void pinf_ethos_u_clean(const void *data, size_t bytes);
void pinf_ethos_u_invalidate(void *data, size_t bytes);

#ifdef __cplusplus
}
#endif

#endif
