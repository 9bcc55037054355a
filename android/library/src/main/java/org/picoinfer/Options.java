package org.picoinfer;

/** How to run a model. Immutable: {@code new Options().withThreads(4)}. */
public final class Options {
    private static final int MAX_THREADS = 64;

    final int threads;
    final boolean portable;
    final boolean verify;

    /** One thread, the best kernels for this CPU, and checked weights. */
    public Options() {
        this(1, false, true);
    }

    private Options(int threads, boolean portable, boolean verify) {
        this.threads = threads;
        this.portable = portable;
        this.verify = verify;
    }

    /** The count includes the thread that calls {@code run}. */
    public Options withThreads(int threads) {
        if (threads < 1 || threads > MAX_THREADS) {
            throw new IllegalArgumentException(
                    "threads is " + threads + ", but must be from 1 to " + MAX_THREADS + ".");
        }
        return new Options(threads, portable, verify);
    }

    /** Use only portable C kernels. Integer results are the same. */
    public Options withPortableKernels(boolean portable) {
        return new Options(threads, portable, verify);
    }

    /** Whether to check the weights' checksums, which reads them all. Tables are always checked. */
    public Options withVerifiedWeights(boolean verify) {
        return new Options(threads, portable, verify);
    }
}
