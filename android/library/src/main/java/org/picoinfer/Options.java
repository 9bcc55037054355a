package org.picoinfer;

import java.io.File;
import java.util.Objects;

/** How to run a model. Immutable: {@code new Options().withThreads(4)}. */
public final class Options {
    private static final int MAX_THREADS = 64;

    final int threads;
    final boolean portable;
    final boolean verify;
    final NpuMode npu;
    final File npuLibraries;

    /** One thread, the best kernels for this CPU, checked weights, and the NPU preferred. */
    public Options() {
        this(1, false, true, NpuMode.PREFER, null);
    }

    private Options(int threads, boolean portable, boolean verify, NpuMode npu, File npuLibraries) {
        this.threads = threads;
        this.portable = portable;
        this.verify = verify;
        this.npu = npu;
        this.npuLibraries = npuLibraries;
    }

    /** The count includes the thread that calls {@code run}. */
    public Options withThreads(int threads) {
        if (threads < 1 || threads > MAX_THREADS) {
            throw new IllegalArgumentException(
                    "threads is " + threads + ", but must be from 1 to " + MAX_THREADS + ".");
        }
        return new Options(threads, portable, verify, npu, npuLibraries);
    }

    /** Use only portable C kernels. Integer results are the same. */
    public Options withPortableKernels(boolean portable) {
        return new Options(threads, portable, verify, npu, npuLibraries);
    }

    /** Whether to check the weights' checksums, which reads them all. Tables are always checked. */
    public Options withVerifiedWeights(boolean verify) {
        return new Options(threads, portable, verify, npu, npuLibraries);
    }

    /** For a model converted with --npu. */
    public Options withNpu(NpuMode npu) {
        Objects.requireNonNull(npu, "npu is null, but must be an NpuMode.");
        return new Options(threads, portable, verify, npu, npuLibraries);
    }

    /**
     * The folder of ONNX Runtime and Qualcomm's libraries: in an app, {@code
     * getApplicationInfo().nativeLibraryDir}. With null, the system's loader looks for them.
     */
    public Options withNpuLibraries(File folder) {
        return new Options(threads, portable, verify, npu, folder);
    }
}
