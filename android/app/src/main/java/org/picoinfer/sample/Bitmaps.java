package org.picoinfer.sample;

import android.content.Context;
import android.graphics.Bitmap;
import android.graphics.BitmapFactory;
import android.graphics.Matrix;
import android.media.ExifInterface;
import android.net.Uri;
import java.io.File;
import java.io.FileOutputStream;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import org.picoinfer.sample.logic.Picture;

/** Between Android's pictures and the logic's. */
final class Bitmaps {
    private static final int LONGEST_SIDE = 1024;
    // By EXIF orientation. Mirroring does not change what a garment is.
    private static final int[] DEGREES = {0, 0, 0, 180, 180, 90, 90, 270, 270};

    private Bitmaps() {}

    static Picture toPicture(Bitmap bitmap) {
        int width = bitmap.getWidth();
        int height = bitmap.getHeight();
        int[] pixels = new int[width * height];
        bitmap.getPixels(pixels, 0, width, 0, 0, width, height);
        return new Picture(width, height, pixels);
    }

    static Bitmap toBitmap(Picture picture) {
        return Bitmap.createBitmap(
                picture.pixels, picture.width, picture.height, Bitmap.Config.ARGB_8888);
    }

    /** A picked picture, upright and of a modest size. */
    static Picture read(Context context, Uri uri) throws IOException {
        // A provider's stream may be readable only once, and this needs three passes.
        File copy = File.createTempFile("picked", null, context.getCacheDir());
        try {
            download(context, uri, copy);
            return toPicture(upright(decode(copy.getPath()), copy.getPath()));
        } finally {
            copy.delete();
        }
    }

    private static void download(Context context, Uri uri, File copy) throws IOException {
        try (InputStream from = context.getContentResolver().openInputStream(uri);
                OutputStream to = new FileOutputStream(copy)) {
            if (from == null) {
                throw new IOException("That picture cannot be read. Pick another.");
            }
            byte[] block = new byte[1 << 16];
            for (int count = from.read(block); count >= 0; count = from.read(block)) {
                to.write(block, 0, count);
            }
        }
    }

    private static Bitmap decode(String path) throws IOException {
        BitmapFactory.Options options = new BitmapFactory.Options();
        options.inJustDecodeBounds = true;
        BitmapFactory.decodeFile(path, options);
        options.inJustDecodeBounds = false;
        options.inSampleSize = 1;
        int longest = Math.max(options.outWidth, options.outHeight);
        while (longest / options.inSampleSize > LONGEST_SIDE) {
            options.inSampleSize *= 2;
        }
        Bitmap bitmap = BitmapFactory.decodeFile(path, options);
        if (bitmap == null) {
            throw new IOException("Android cannot decode that picture. Pick another.");
        }
        return bitmap;
    }

    private static Bitmap upright(Bitmap bitmap, String path) throws IOException {
        int orientation = new ExifInterface(path).getAttributeInt(ExifInterface.TAG_ORIENTATION, 0);
        Matrix turn = new Matrix();
        turn.postRotate(orientation > 0 && orientation < DEGREES.length ? DEGREES[orientation] : 0);
        return Bitmap.createBitmap(
                bitmap, 0, 0, bitmap.getWidth(), bitmap.getHeight(), turn, false);
    }
}
