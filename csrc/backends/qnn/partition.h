/* One loaded partition. Functions give NULL on success, or else the cause and the mend. */
#ifndef PINF_QNN_PARTITION_H
#define PINF_QNN_PARTITION_H

#include "../../include/picoinfer_npu.h"
#include "plugin.h"

typedef struct qnn_partition qnn_partition;

/* The partition keeps the addresses of the job's tensors and scratch. */
const char *pinf_qnn_open_partition(qnn_plugin *plugin, const pinf_npu_job *job,
                                    qnn_partition **opened);
const char *pinf_qnn_run_partition(qnn_plugin *plugin, qnn_partition *partition);
void pinf_qnn_close_partition(qnn_plugin *plugin, qnn_partition *partition);

#endif
