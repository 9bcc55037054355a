package org.picoinfer;

/** The functions of text_bindings.c. They trust their arguments, so only TextModel may call them. */
final class NativeText {
    private NativeText() {}

    static native int open(long model, long[] handle);

    static native void destroy(long handle);

    static native int context(long model);

    static native boolean hasChatFormat(long handle);

    static native int[] encode(long handle, byte[] utf8, int[] layout, int[] status);

    static native int start(
            long handle,
            int[] prompt,
            int maxTokens,
            float temperature,
            int topK,
            float topP,
            float repetitionPenalty,
            long seed);

    static native byte[] next(long handle, int[] facts);
}
