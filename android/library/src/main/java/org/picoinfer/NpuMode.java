package org.picoinfer;

/** What to do with the NPU partitions of a model. In the order of pinf_npu_mode. */
public enum NpuMode {
    /** Throw where the NPU cannot run a partition, or the model has none. */
    REQUIRE,
    /** Let the CPU stand in for an NPU that is missing or fails, and log a warning. */
    PREFER,
    /** Use only the CPU, and load no NPU library. */
    OFF
}
