package org.picoinfer;

import java.nio.ByteBuffer;
import java.nio.charset.StandardCharsets;

/** The functions of bindings.c. They trust their arguments, so only Model may call them. */
final class Native {
    static final int OK = 0;
    static final int VERSION = -4;
    static final int NO_KERNEL = -8;
    static final int NPU_OFF = -19;
    static final int NPU_RUN = -23;

    static {
        System.loadLibrary("picoinfer_jni");
    }

    private Native() {}

    static native long create();

    static native int open(
            long handle,
            ByteBuffer file,
            ByteBuffer path,
            int threads,
            boolean portable,
            boolean verify,
            int npuMode,
            ByteBuffer npuLibraries);

    static native void destroy(long handle);

    static native int run(long handle, ByteBuffer[] inputs, ByteBuffer[] outputs);

    static native void reset(long handle);

    static native long ramBytes(long handle);

    static native int tensorCount(long handle, boolean output);

    static native byte[] tensorName(long handle, boolean output, int index);

    static native long[] describe(long handle, boolean output, int index);

    static native int operatorCount(long handle);

    static native byte[] kernelName(long handle, int index);

    static native int operatorPlace(long handle, int index);

    static native boolean fellBack(long handle);

    static native byte[] npuFailure(long handle);

    static native byte[] missingKernel(long handle);

    static native byte[] missingFeature(long handle);

    static native byte[] explain(int status);

    static String text(byte[] utf8) {
        return new String(utf8, StandardCharsets.UTF_8);
    }

    static ByteBuffer cString(String text) {
        byte[] utf8 = (text + '\0').getBytes(StandardCharsets.UTF_8);
        return ByteBuffer.allocateDirect(utf8.length).put(utf8);
    }
}
