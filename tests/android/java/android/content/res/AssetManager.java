package android.content.res;

import java.io.ByteArrayInputStream;
import java.io.FileInputStream;
import java.io.FileNotFoundException;
import java.io.IOException;
import java.io.InputStream;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.zip.ZipEntry;
import java.util.zip.ZipFile;

/** A stand-in for Android's, over the real APK. */
public final class AssetManager {
    private final Path path;
    private final ZipFile apk;

    public AssetManager(Path path) throws IOException {
        this.path = path;
        apk = new ZipFile(path.toFile());
    }

    public String[] list(String folder) {
        String prefix = "assets/" + folder + "/";
        return apk.stream()
                .map(ZipEntry::getName)
                .filter(name -> name.startsWith(prefix))
                .map(name -> name.substring(prefix.length()))
                .toArray(String[]::new);
    }

    public InputStream open(String name) throws IOException {
        return new ByteArrayInputStream(apk.getInputStream(entry(name)).readAllBytes());
    }

    public AssetFileDescriptor openFd(String name) throws IOException {
        if (entry(name).getMethod() != ZipEntry.STORED) {
            throw new FileNotFoundException("probably compressed");
        }
        String content = new String(open(name).readAllBytes(), StandardCharsets.ISO_8859_1);
        int start = Files.readString(path, StandardCharsets.ISO_8859_1).indexOf(content);
        return new AssetFileDescriptor(new FileInputStream(path.toFile()), start, content.length());
    }

    private ZipEntry entry(String name) throws FileNotFoundException {
        ZipEntry entry = apk.getEntry("assets/" + name);
        if (entry == null) {
            throw new FileNotFoundException(name);
        }
        return entry;
    }
}
