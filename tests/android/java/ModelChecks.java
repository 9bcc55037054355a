import java.io.File;
import java.io.FileNotFoundException;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.FutureTask;
import org.picoinfer.DataType;
import org.picoinfer.Model;
import org.picoinfer.Options;
import org.picoinfer.PicoinferException;
import org.picoinfer.TensorInfo;

/** The library's API. */
public final class ModelChecks {
    private static final String PLAIN = "models/plain.pinf";
    private static final String STREAMED = "models/streamed-weights.pinf";
    private static final int PIXELS = 28 * 28;
    private static final int CLASSES = 10;

    private final ApkFiles files = new ApkFiles();
    private final Options defaults = new Options();

    public void everyKindOfFileGivesTheHostsBitsFromAnAssetAFileAndABuffer() throws Exception {
        for (String name : files.list("models")) {
            byte[] bytes = files.read("models/" + name);
            File copy = Files.write(Path.of("\uD83D\uDC5F " + name), bytes).toFile();
            for (Options options : List.of(defaults, defaults.withThreads(3))) {
                expectHostsBits(files.openModel("models/" + name, options));
                expectHostsBits(Model.open(copy, options));
                expectHostsBits(Model.open(direct(bytes, 0), options));
                expectHostsBits(Model.open(direct(bytes, 4), options));
            }
        }
        expectHostsBits(Model.open(new File("fast-ram.pinf"), defaults));
    }

    public void anAssetIsMappedAndOnlyAMisalignedModelIsCopied() throws Exception {
        byte[] bytes = files.read(PLAIN);
        try (Model mapped = files.openModel(PLAIN, defaults);
                Model copied = Model.open(direct(bytes, 4), defaults)) {
            Expect.equal(copied.ramBytes() - mapped.ramBytes(), (long) bytes.length);
        }
    }

    public void aModelKeepsItsMappingThroughGarbageCollection() throws Exception {
        Model model = files.openModel(PLAIN, defaults);
        System.gc();
        expectHostsBits(model);
    }

    public void tensorsAreDescribed() throws Exception {
        try (Model model = files.openModel(PLAIN, defaults)) {
            TensorInfo input = model.inputs().get(0);
            Expect.equal(input.toString(), "picture int8[1, 28, 28, 1]");
            Expect.equal(input.type(), DataType.INT8);
            Expect.equal(input.bytes(), PIXELS);
            Expect.equal(input.scale(), 1f / 255);
            Expect.equal(input.zeroPoint(), -128);
            Expect.equal(model.outputs().get(0).shape(), new int[] {1, CLASSES});
        }
    }

    public void kernelsAreNamedAndPortableOnesCanBeChosen() throws Exception {
        try (Model best = files.openModel(PLAIN, defaults);
                Model portable = files.openModel(PLAIN, defaults.withPortableKernels(true))) {
            String tuned = "avx|neon|dotprod|i8mm";
            Expect.matches(best.kernelNames().toString(), tuned);
            Expect.matches(portable.kernelNames().toString(), "^(?!.*(" + tuned + ")).*softmax");
        }
    }

    public void stateIsKeptUntilReset() throws Exception {
        try (Model model = Model.open(new File("total.pinf"), defaults)) {
            Expect.equal(model.inputs().get(0).name(), "step \uD83D\uDC5F");
            ByteBuffer[] inputs = allocate(model.inputs());
            ByteBuffer[] outputs = allocate(model.outputs());
            inputs[0].putFloat(4, 1.5f);
            model.run(inputs, outputs);
            model.run(inputs, outputs);
            Expect.equal(outputs[0].getFloat(4), 3f);
            Expect.equal(outputs[1].getFloat(4), 1.5f);
            model.reset();
            model.run(inputs, outputs);
            Expect.equal(outputs[0].getFloat(4), 1.5f);
        }
    }

    public void aFailedRunGivesTheCoresMessageAndTheNextOneWorks() throws Exception {
        try (Model model = Model.open(new File("gather.pinf"), defaults)) {
            ByteBuffer[] inputs = allocate(model.inputs());
            ByteBuffer[] outputs = allocate(model.outputs());
            inputs[0].putFloat(8, 7f);
            inputs[1].putInt(0, 3);
            String message = "^gather.pinf did not finish: an index in the data is out of range.$";
            Expect.Action run = () -> model.run(inputs, outputs);
            Expect.equal(Expect.failure(PicoinferException.class, message, run).status(), -13);
            inputs[1].putInt(0, 2);
            model.run(inputs, outputs);
            Expect.equal(outputs[0].getFloat(0), 7f);
        }
    }

    public void useAfterCloseThrows() throws Exception {
        Model model = files.openModel(PLAIN, defaults.withThreads(2));
        model.close();
        model.close();
        List<Expect.Action> uses =
                List.of(
                        () -> model.run(allocate(model.inputs()), allocate(model.outputs())),
                        model::reset,
                        model::ramBytes,
                        model::kernelNames);
        for (Expect.Action use : uses) {
            Expect.failure(IllegalStateException.class, "plain.pinf is closed", use);
        }
    }

    public void closingWhileOtherThreadsRunGivesThemRightResultsAndThenAnException()
            throws Exception {
        for (int round = 0; round < 10; round++) {
            Model model = files.openModel(STREAMED, defaults.withThreads(2));
            CountDownLatch running = new CountDownLatch(3);
            List<FutureTask<?>> users = new ArrayList<>();
            for (int user = 0; user < 3; user++) {
                int index = user;
                Expect.Action loop =
                        () -> {
                            for (; ; running.countDown(), Thread.yield()) {
                                expectCase(model, index);
                            }
                        };
                users.add(
                        new FutureTask<>(
                                () -> Expect.failure(IllegalStateException.class, "closed", loop)));
                new Thread(users.get(user)).start();
            }
            running.await();
            model.close();
            for (FutureTask<?> user : users) {
                user.get();
            }
        }
    }

    public void closingGivesBackFiles() throws Exception {
        File path = Files.write(Path.of("counted.pinf"), files.read(STREAMED)).toFile();
        int before = new File("/proc/self/fd").list().length;
        for (int round = 0; round < 30; round++) {
            Model.open(path, defaults).close();
            files.openModel(PLAIN, defaults).close();
        }
        Expect.equal(new File("/proc/self/fd").list().length < before + 10, true);
    }

    public void wrongBuffersAreRefused() throws Exception {
        try (Model model = files.openModel(PLAIN, defaults)) {
            ByteBuffer input = ByteBuffer.allocateDirect(PIXELS);
            ByteBuffer output = ByteBuffer.allocateDirect(CLASSES);
            refused("783 bytes remaining, but needs 784", () -> model.run(zeros(783), output));
            refused("785 bytes remaining, but needs 784", () -> model.run(zeros(785), output));
            refused("output .* 9 bytes remaining", () -> model.run(input, zeros(9)));
            refused("0 bytes.*rewind", () -> model.run(zeros(PIXELS).position(PIXELS), output));
            refused("not direct", () -> model.run(ByteBuffer.allocate(PIXELS), output));
            refused("read-only", () -> model.run(input, output.asReadOnlyBuffer()));
            refused("is null", () -> model.run(input, null));
            ByteBuffer[] two = {input, input};
            refused("needs 1 input .* got 2", () -> model.run(two, new ByteBuffer[] {output}));
            refused("needs 1 output .* got 0", () -> model.run(new ByteBuffer[] {input}, null));
        }
        refused("not direct", () -> Model.open(ByteBuffer.wrap(files.read(PLAIN)), defaults));
        refused("from 1 to 64", () -> defaults.withThreads(0));
        refused("from 1 to 64", () -> defaults.withThreads(65));
    }

    public void aDamagedModelGivesTheCoresMessage() throws Exception {
        byte[] bytes = files.read(PLAIN);
        unopened("not a .pinf file", new byte[0]);
        unopened("not a .pinf file", files.read("labels.txt"));
        unopened("cut off", Arrays.copyOf(bytes, bytes.length / 2));
        unopened("damaged \\(wrong checksum\\)", flipped(bytes, 300));
        unopened("damaged \\(wrong checksum\\)", flipped(bytes, bytes.length - 200));
        for (int place = 0; place < bytes.length; place += 97) {
            unopened("cannot be opened", flipped(bytes, place));
        }
        ByteBuffer wrongWeights = direct(flipped(bytes, bytes.length - 200), 0);
        Model.open(wrongWeights, defaults.withVerifiedWeights(false)).close();
    }

    public void damagedStreamedWeightsFailAsTheyAreRead() throws Exception {
        byte[] bytes = files.read(STREAMED);
        ByteBuffer damaged = direct(flipped(bytes, bytes.length / 2), 0);
        Expect.failure(
                PicoinferException.class,
                "corrupt",
                () -> expectHostsBits(Model.open(damaged, defaults)));
    }

    public void whatCannotBeOpenedIsExplained() {
        Expect.failure(
                FileNotFoundException.class, "no.pinf", () -> files.openModel("no.pinf", defaults));
        Expect.failure(
                FileNotFoundException.class,
                "no.pinf",
                () -> Model.open(new File("no.pinf"), defaults));
        Expect.failure(
                IOException.class, "noCompress", () -> files.openModel("NOTICE.txt", defaults));
        Expect.failure(
                PicoinferException.class,
                "custom operators",
                () -> Model.open(new File("custom.pinf"), defaults));
    }

    private void expectHostsBits(Model model) throws IOException {
        try (model) {
            for (int index = 0; index < 8; index++) {
                expectCase(model, index);
            }
        }
    }

    /** The tensors lie in the middle of larger buffers. */
    private void expectCase(Model model, int index) throws IOException {
        ByteBuffer inputs = direct(files.read("selftest/inputs.bin"), 0);
        inputs.position(index * PIXELS).limit((index + 1) * PIXELS);
        ByteBuffer output = zeros(CLASSES + 2).position(1).limit(CLASSES + 1);
        model.run(inputs.asReadOnlyBuffer(), output);
        byte[] expected = files.read("selftest/outputs.bin");
        Expect.equal(output, ByteBuffer.wrap(expected, index * CLASSES, CLASSES));
        Expect.equal(output.clear().get(0) | output.get(CLASSES + 1), 0);
    }

    private void unopened(String pattern, byte[] bytes) {
        ByteBuffer file = direct(bytes, 0);
        Expect.failure(PicoinferException.class, pattern, () -> Model.open(file, defaults));
    }

    private static void refused(String pattern, Expect.Action action) {
        Expect.failure(IllegalArgumentException.class, pattern, action);
    }

    private static ByteBuffer[] allocate(List<TensorInfo> tensors) {
        return tensors.stream().map(TensorInfo::allocate).toArray(ByteBuffer[]::new);
    }

    private static ByteBuffer zeros(int bytes) {
        return ByteBuffer.allocateDirect(bytes);
    }

    private static ByteBuffer direct(byte[] bytes, int offset) {
        return zeros(offset + bytes.length).position(offset).put(bytes).position(offset);
    }

    private static byte[] flipped(byte[] bytes, int place) {
        byte[] copy = bytes.clone();
        copy[place] ^= 16;
        return copy;
    }
}
