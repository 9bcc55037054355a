import java.awt.image.BufferedImage;
import java.io.IOException;
import java.util.Arrays;
import javax.imageio.ImageIO;
import org.picoinfer.Model;
import org.picoinfer.ModelAssets;
import org.picoinfer.Options;
import org.picoinfer.sample.logic.AppFiles;
import org.picoinfer.sample.logic.Picture;

/** The app's files from the real APK, without Android's picture decoder. */
class ApkFiles implements AppFiles {
    @Override
    public String[] list(String folder) {
        return Arrays.stream(Runner.assets.list(folder)).sorted().toArray(String[]::new);
    }

    @Override
    public byte[] read(String name) throws IOException {
        return Runner.assets.open(name).readAllBytes();
    }

    @Override
    public Picture readPicture(String name) throws IOException {
        BufferedImage grey = ImageIO.read(Runner.assets.open(name));
        int width = grey.getWidth();
        int height = grey.getHeight();
        // getRGB would apply a gamma curve.
        int[] levels = grey.getRaster().getPixels(0, 0, width, height, (int[]) null);
        int[] pixels = Arrays.stream(levels).map(level -> 0xFF000000 | level * 0x010101).toArray();
        return new Picture(width, height, pixels);
    }

    @Override
    public Model openModel(String name, Options options) throws IOException {
        return ModelAssets.open(Runner.assets, name, options);
    }
}
