package org.picoinfer;

import android.content.res.AssetFileDescriptor;
import android.content.res.AssetManager;
import java.io.FileInputStream;
import java.io.FileNotFoundException;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.channels.FileChannel;
import java.nio.channels.FileChannel.MapMode;

/** Opens models that are packed in the app. */
public final class ModelAssets {
    private ModelAssets() {}

    /**
     * Maps an uncompressed asset straight from the APK. If it does not start at a multiple of 8
     * bytes there, it is copied, and {@link Model#ramBytes} counts the copy.
     */
    public static Model open(AssetManager assets, String name, Options options) throws IOException {
        try (AssetFileDescriptor asset = openUncompressed(assets, name)) {
            // The stream does not own the descriptor, which is the whole APK's.
            FileChannel apk = new FileInputStream(asset.getFileDescriptor()).getChannel();
            ByteBuffer file = apk.map(MapMode.READ_ONLY, asset.getStartOffset(), asset.getLength());
            return new Model(name, file, null, options);
        }
    }

    private static AssetFileDescriptor openUncompressed(AssetManager assets, String name)
            throws IOException {
        try {
            return assets.openFd(name);
        } catch (FileNotFoundException cause) {
            // This throws if the asset is missing altogether.
            assets.open(name).close();
            throw new IOException(
                    name + " is compressed in the APK, so it cannot be mapped. Add"
                            + " androidResources { noCompress 'pinf' } to build.gradle.",
                    cause);
        }
    }
}
