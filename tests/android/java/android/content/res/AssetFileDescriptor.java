package android.content.res;

import java.io.Closeable;
import java.io.FileDescriptor;
import java.io.FileInputStream;
import java.io.IOException;

/** A stand-in for Android's: a range of the APK. */
public record AssetFileDescriptor(FileInputStream apk, long getStartOffset, long getLength)
        implements Closeable {
    public FileDescriptor getFileDescriptor() throws IOException {
        return apk.getFD();
    }

    @Override
    public void close() throws IOException {
        apk.close();
    }
}
