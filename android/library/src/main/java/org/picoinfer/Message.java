package org.picoinfer;

import java.nio.charset.StandardCharsets;

/** One turn of a chat. */
public final class Message {
    /** A pinf_role. */
    final int role;

    final byte[] utf8;

    private Message(int role, String text) {
        this.role = role;
        this.utf8 = text.getBytes(StandardCharsets.UTF_8);
    }

    public static Message system(String text) {
        return new Message(0, text);
    }

    public static Message user(String text) {
        return new Message(1, text);
    }

    public static Message assistant(String text) {
        return new Message(2, text);
    }
}
