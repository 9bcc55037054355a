package org.picoinfer;

/** Where an operator ran. In the order of pinf_place. */
public enum Place {
    CPU,
    NPU,
    /** On the CPU, in place of the NPU. {@link Model#fallbackReason} says why. */
    FALLBACK
}
