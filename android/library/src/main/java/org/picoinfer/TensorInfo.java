package org.picoinfer;

import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.Arrays;
import java.util.Locale;

/** An input or output, in row-major order. real = scale * (stored - zeroPoint). */
public final class TensorInfo {
    // The places in the array that Native.describe gives.
    private static final int TYPE = 0;
    private static final int BYTES = 1;
    private static final int SCALE_BITS = 2;
    private static final int ZERO_POINT = 3;
    private static final int SHAPE = 4;

    private final String name;
    private final long[] facts;

    TensorInfo(String name, long[] facts) {
        this.name = name;
        this.facts = facts;
    }

    public String name() {
        return name;
    }

    public DataType type() {
        return DataType.fromCode((int) facts[TYPE]);
    }

    public int[] shape() {
        int[] shape = new int[facts.length - SHAPE];
        for (int axis = 0; axis < shape.length; axis++) {
            shape[axis] = (int) facts[SHAPE + axis];
        }
        return shape;
    }

    public int bytes() {
        return (int) facts[BYTES];
    }

    /** 0 if the tensor is not quantized. */
    public float scale() {
        return Float.intBitsToFloat((int) facts[SCALE_BITS]);
    }

    public int zeroPoint() {
        return (int) facts[ZERO_POINT];
    }

    /** A zeroed direct buffer of this tensor's size, in the byte order that models use. */
    public ByteBuffer allocate() {
        return ByteBuffer.allocateDirect(bytes()).order(ByteOrder.LITTLE_ENDIAN);
    }

    @Override
    public String toString() {
        return name + " " + type().name().toLowerCase(Locale.ROOT) + Arrays.toString(shape());
    }
}
