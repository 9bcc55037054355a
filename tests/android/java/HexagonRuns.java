import java.io.File;
import java.nio.ByteBuffer;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.TreeSet;
import org.picoinfer.Model;
import org.picoinfer.NpuMode;
import org.picoinfer.Options;
import org.picoinfer.PicoinferException;

/** HexagonRuns (NAME MODEL MODE LIBRARIES)...: runs each on input.bin, and writes NAME.bin. */
public final class HexagonRuns {
    public static void main(String[] arguments) throws Exception {
        for (int at = 0; at < arguments.length; at += 4) {
            Options options =
                    new Options()
                            .withNpu(NpuMode.valueOf(arguments[at + 2]))
                            .withNpuLibraries(new File(arguments[at + 3]));
            String outcome;
            try (Model model = Model.open(new File(arguments[at + 1]), options)) {
                Files.write(Path.of(arguments[at] + ".bin"), run(model));
                outcome = new TreeSet<>(model.placement()) + " " + model.fallbackReason();
            } catch (PicoinferException failure) {
                outcome = failure.getMessage();
            }
            Files.writeString(Path.of(arguments[at] + ".txt"), outcome);
        }
    }

    private static byte[] run(Model model) throws Exception {
        ByteBuffer input = model.inputs().get(0).allocate();
        ByteBuffer output = model.outputs().get(0).allocate();
        input.put(Files.readAllBytes(Path.of("input.bin"))).rewind();
        model.run(input, output);
        byte[] bytes = new byte[output.remaining()];
        output.get(bytes);
        return bytes;
    }
}
