package org.picoinfer.sample.logic;

import java.io.IOException;
import org.picoinfer.Model;
import org.picoinfer.Options;

/** The files that are packed in the app. */
public interface AppFiles {
    /** The names in a folder, sorted. */
    String[] list(String folder) throws IOException;

    byte[] read(String name) throws IOException;

    Picture readPicture(String name) throws IOException;

    Model openModel(String name, Options options) throws IOException;
}
