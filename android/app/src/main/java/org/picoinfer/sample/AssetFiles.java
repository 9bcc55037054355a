package org.picoinfer.sample;

import android.content.res.AssetManager;
import android.graphics.BitmapFactory;
import java.io.DataInputStream;
import java.io.IOException;
import java.util.Arrays;
import org.picoinfer.Model;
import org.picoinfer.ModelAssets;
import org.picoinfer.Options;
import org.picoinfer.sample.logic.AppFiles;
import org.picoinfer.sample.logic.Picture;

/** The app's files, from its APK. */
final class AssetFiles implements AppFiles {
    private final AssetManager assets;

    AssetFiles(AssetManager assets) {
        this.assets = assets;
    }

    @Override
    public String[] list(String folder) throws IOException {
        String[] names = assets.list(folder);
        Arrays.sort(names);
        return names;
    }

    @Override
    public byte[] read(String name) throws IOException {
        try (DataInputStream stream = new DataInputStream(assets.open(name))) {
            // An asset's stream knows its whole length.
            byte[] bytes = new byte[stream.available()];
            stream.readFully(bytes);
            return bytes;
        }
    }

    @Override
    public Picture readPicture(String name) throws IOException {
        byte[] bytes = read(name);
        return Bitmaps.toPicture(BitmapFactory.decodeByteArray(bytes, 0, bytes.length));
    }

    @Override
    public Model openModel(String name, Options options) throws IOException {
        return ModelAssets.open(assets, name, options);
    }
}
