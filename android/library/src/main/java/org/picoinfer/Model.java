package org.picoinfer;

import java.io.File;
import java.io.FileInputStream;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.channels.FileChannel;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.logging.Logger;

/**
 * A .pinf model, ready to run.
 *
 * <pre>
 * try (Model model = ModelAssets.open(getAssets(), "model.pinf", new Options())) {
 *     ByteBuffer picture = model.inputs().get(0).allocate();
 *     ByteBuffer scores = model.outputs().get(0).allocate();
 *     model.run(picture, scores);
 * }
 * </pre>
 *
 * <p>Any thread may call any method. Calls take turns, so {@link #close} waits for a run to end.
 * No buffer that a caller holds points into the model's memory, so all stay valid after that.
 */
public final class Model implements AutoCloseable {
    private final String name;
    private final List<TensorInfo> inputs;
    private final List<TensorInfo> outputs;
    // Native code reads the file's bytes for as long as the handle is open.
    private ByteBuffer file;
    private long handle;
    private boolean warnsOfFallback;

    /** Maps a file. Streamed weights are read from it on a thread of their own. */
    public static Model open(File path, Options options) throws IOException {
        try (FileInputStream stream = new FileInputStream(path)) {
            // A buffer cannot be longer, and streamed weights need not be in it.
            long bytes = Math.min(stream.getChannel().size(), Integer.MAX_VALUE);
            ByteBuffer file = stream.getChannel().map(FileChannel.MapMode.READ_ONLY, 0, bytes);
            return new Model(path.getName(), file, path, options);
        }
    }

    /** Uses a direct buffer's remaining bytes, which must not change until the model is closed. */
    public static Model open(ByteBuffer file, Options options) {
        if (!file.isDirect()) {
            throw new IllegalArgumentException(
                    "The model's buffer is not direct. Map the file, or use allocateDirect().");
        }
        return new Model("The model", file.slice(), null, options);
    }

    Model(String name, ByteBuffer file, File path, Options options) {
        this.name = name;
        this.file = file;
        ByteBuffer where = path == null ? null : Native.cString(path.getPath());
        File folder = options.npuLibraries;
        ByteBuffer libraries = folder == null ? null : Native.cString(folder.getAbsolutePath());
        // The lock keeps the finalizer away while native code works.
        synchronized (this) {
            handle = Native.create();
            int status =
                    Native.open(
                            handle,
                            file,
                            where,
                            options.threads,
                            options.portable,
                            options.verify,
                            options.npu.ordinal(),
                            libraries);
            if (status != Native.OK) {
                PicoinferException failure = failure("cannot be opened", status);
                close();
                throw failure;
            }
            inputs = describeTensors(false);
            outputs = describeTensors(true);
            warnsOfFallback = options.npu == NpuMode.PREFER;
            warnOfFallback();
        }
    }

    public List<TensorInfo> inputs() {
        return inputs;
    }

    public List<TensorInfo> outputs() {
        return outputs;
    }

    /** Runs a model that has one input and one output. */
    public void run(ByteBuffer input, ByteBuffer output) {
        run(new ByteBuffer[] {input}, new ByteBuffer[] {output});
    }

    /**
     * Reads the inputs and fills the outputs. Each buffer is direct and little-endian, and has its
     * tensor's bytes between its position and its limit. Positions do not move.
     *
     * @throws IllegalArgumentException if a buffer does not suit its tensor
     * @throws IllegalStateException if the model is closed
     * @throws PicoinferException if the run fails, which leaves the outputs as they were
     */
    public synchronized void run(ByteBuffer[] inputBuffers, ByteBuffer[] outputBuffers) {
        requireOpen();
        ByteBuffer[] sources = checkedSlices(inputBuffers, inputs, false);
        ByteBuffer[] destinations = checkedSlices(outputBuffers, outputs, true);
        int status = Native.run(handle, sources, destinations);
        if (status != Native.OK) {
            throw failure("did not finish", status);
        }
        warnOfFallback();
    }

    /** Puts recurrent state back as it was at the start. */
    public synchronized void reset() {
        requireOpen();
        Native.reset(handle);
    }

    /** The native RAM allocated for this model, apart from thread stacks and the mapped file. */
    public synchronized long ramBytes() {
        requireOpen();
        return Native.ramBytes(handle);
    }

    /** The kernel that each operator got on this CPU, in running order. */
    public synchronized List<String> kernelNames() {
        requireOpen();
        List<String> names = new ArrayList<>();
        for (int index = 0; index < Native.operatorCount(handle); index++) {
            names.add(Native.text(Native.kernelName(handle, index)));
        }
        return names;
    }

    /** Where each operator of {@link #kernelNames} last ran, or will before the first run. */
    public synchronized List<Place> placement() {
        requireOpen();
        List<Place> places = new ArrayList<>();
        for (int index = 0; index < Native.operatorCount(handle); index++) {
            places.add(Place.values()[Native.operatorPlace(handle, index)]);
        }
        return places;
    }

    /** Why the CPU stands in for the NPU, or null if it does not. */
    public synchronized String fallbackReason() {
        requireOpen();
        return Native.fellBack(handle) ? npuFailure(Native.NPU_OFF) : null;
    }

    /** Frees the RAM and stops the threads. Closing again does nothing. */
    @Override
    public synchronized void close() {
        Native.destroy(handle);
        handle = 0;
        file = null;
    }

    /** Frees a model that was never closed. Android has no Cleaner before API level 33. */
    @Override
    @SuppressWarnings({"deprecation", "removal"})
    protected void finalize() {
        close();
    }

    /** For a caller that holds this model's lock. */
    long handle() {
        requireOpen();
        return handle;
    }

    private void requireOpen() {
        if (handle == 0) {
            throw new IllegalStateException(name + " is closed. Open it again.");
        }
    }

    PicoinferException failure(String event, int status) {
        String cause = Native.text(Native.explain(status));
        if (status == Native.VERSION || status == Native.NO_KERNEL) {
            cause = "it needs " + missing(status) + ": upgrade picoinfer";
        } else if (Native.NPU_RUN <= status && status <= Native.NPU_OFF) {
            cause = npuFailure(status);
        }
        return new PicoinferException(name + " " + event + ": " + cause + ".", status);
    }

    /** The back end's own words, if it had any. */
    private String npuFailure(int status) {
        byte[] reason = Native.npuFailure(handle);
        return Native.text(reason.length > 0 ? reason : Native.explain(status));
    }

    private void warnOfFallback() {
        if (warnsOfFallback && Native.fellBack(handle)) {
            warnsOfFallback = false;
            Logger.getLogger("picoinfer")
                    .warning(name + " falls back to the CPU: " + fallbackReason() + ".");
        }
    }

    private String missing(int status) {
        String stated = Native.text(Native.missingFeature(handle));
        if (!stated.isEmpty()) {
            return stated;
        }
        return status == Native.VERSION
                ? "a newer version, or its header is damaged"
                : "a kernel for " + Native.text(Native.missingKernel(handle));
    }

    private List<TensorInfo> describeTensors(boolean output) {
        List<TensorInfo> tensors = new ArrayList<>();
        for (int index = 0; index < Native.tensorCount(handle, output); index++) {
            String tensorName = Native.text(Native.tensorName(handle, output, index));
            tensors.add(new TensorInfo(tensorName, Native.describe(handle, output, index)));
        }
        return Collections.unmodifiableList(tensors);
    }

    /** Native code gets slices, whose bounds no other thread can move after the check. */
    private ByteBuffer[] checkedSlices(
            ByteBuffer[] buffers, List<TensorInfo> tensors, boolean output) {
        String kind = output ? "output" : "input";
        int given = buffers == null ? 0 : buffers.length;
        if (given != tensors.size()) {
            throw new IllegalArgumentException(
                    name + " needs " + tensors.size() + " " + kind + " buffer(s), for " + tensors
                            + ", but got " + given + ".");
        }
        ByteBuffer[] slices = new ByteBuffer[given];
        for (int index = 0; index < given; index++) {
            ByteBuffer buffer = buffers[index];
            slices[index] = buffer == null ? null : buffer.slice();
            String fault = faultOf(slices[index], tensors.get(index), output);
            if (fault != null) {
                throw new IllegalArgumentException(
                        "The buffer for " + kind + " " + tensors.get(index) + " " + fault);
            }
        }
        return slices;
    }

    private static String faultOf(ByteBuffer slice, TensorInfo tensor, boolean output) {
        if (slice == null || !slice.isDirect()) {
            return "is " + (slice == null ? "null" : "not direct") + ". Use TensorInfo.allocate().";
        }
        if (output && slice.isReadOnly()) {
            return "is read-only. Use TensorInfo.allocate().";
        }
        if (slice.capacity() != tensor.bytes()) {
            return "has " + slice.capacity() + " bytes remaining, but needs " + tensor.bytes()
                    + ". Use TensorInfo.allocate(), and rewind() after put() or get().";
        }
        return null;
    }
}
