/* Stands in for core/share.c: cuts every window along columns and channels, wherever that is
 * allowed. The parts run last to first, so a kernel that writes past its part spoils a finished
 * one. */
#include "model.h"

int pinf_share(const pinf_instance *instance, pinf_compute *compute, const pinf_call *call,
               const pinf_window *window) {
    const pinf_operator *op = call->op;
    const uint32_t grain = op->weight_bits ? op->panel_channels : 3;
    const uint32_t units = op->split & PINF_SPLIT_CHANNELS ? (op->channels - 1) / grain + 1 : 1;
    const uint32_t columns = op->split & PINF_SPLIT_COLUMNS ? op->columns : 1;
    const uint32_t column_cuts[] = {0, columns / 3, columns - 1, op->columns};
    const uint32_t channel_cuts[] = {0, units / 2 * grain, op->channels};
    (void)instance;
    for (uint32_t across = 3; across--;) {
        for (uint32_t deep = 2; deep--;) {
            pinf_window part = *window;
            part.column_begin = column_cuts[across];
            part.column_end = column_cuts[across + 1];
            part.channel_begin = channel_cuts[deep];
            part.channel_end = channel_cuts[deep + 1];
            if (op->weight_bits) {
                part.weights += part.channel_begin / grain * op->panel_bytes;
            }
            bool empty =
                part.column_begin == part.column_end || part.channel_begin == part.channel_end;
            int status = empty ? PINF_OK : compute(call, &part);
            if (status != PINF_OK) {
                return status;
            }
        }
    }
    return PINF_OK;
}
