package org.picoinfer;

/** The type of a tensor's elements. */
public enum DataType {
    // In the order of pinf_type.
    FLOAT32,
    INT8,
    UINT8,
    INT16,
    INT32,
    INT64,
    BOOL,
    UINT16,
    UINT32,
    UINT64;

    static DataType fromCode(int code) {
        return values()[code - 1];
    }
}
