package org.picoinfer.sample.logic;

import java.io.IOException;
import java.nio.ByteBuffer;
import org.picoinfer.Model;
import org.picoinfer.Options;
import org.picoinfer.PicoinferException;

/** Compares this device's outputs, bit for bit, with those of the machine that built the app. */
public final class SelfTest {
    private final AppFiles files;
    private final byte[] inputs;
    private final byte[] expected;
    private final StringBuilder details = new StringBuilder();
    private int checks;
    private int failures;

    private SelfTest(AppFiles files) throws IOException {
        this.files = files;
        inputs = files.read("selftest/inputs.bin");
        expected = files.read("selftest/outputs.bin");
    }

    /** Runs each packed model in three ways, and gives the text that the screen shows. */
    public static String report(AppFiles files) throws IOException {
        SelfTest test = new SelfTest(files);
        for (String name : files.list("models")) {
            test.details.append('\n').append(name).append('\n');
            test.check(name, "tuned", new Options());
            test.check(name, "4 threads", new Options().withThreads(4));
            test.check(name, "portable", new Options().withPortableKernels(true));
        }
        String verdict = test.failures == 0 && test.checks > 0 ? "PASSED" : "FAILED";
        int passed = test.checks - test.failures;
        return verdict + ": " + passed + " of " + test.checks + " checks\n" + test.details;
    }

    private void check(String name, String way, Options options) throws IOException {
        checks++;
        details.append("  ").append(way).append(": ");
        try (Model model = files.openModel("models/" + name, options)) {
            int cases = inputs.length / model.inputs().get(0).bytes();
            int equal = countEqual(model, cases);
            details.append(equal + " of " + cases + " outputs equal the host's\n");
            failures += equal == cases ? 0 : 1;
        } catch (PicoinferException failure) {
            details.append(failure.getMessage()).append('\n');
            failures++;
        }
    }

    private int countEqual(Model model, int cases) {
        ByteBuffer input = model.inputs().get(0).allocate();
        ByteBuffer output = model.outputs().get(0).allocate();
        int equal = 0;
        for (int index = 0; index < cases; index++) {
            input.duplicate().put(part(inputs, index, input.capacity()));
            model.run(input, output);
            equal += output.equals(part(expected, index, output.capacity())) ? 1 : 0;
        }
        return equal;
    }

    private static ByteBuffer part(byte[] all, int index, int bytes) {
        return ByteBuffer.wrap(all, index * bytes, bytes);
    }
}
