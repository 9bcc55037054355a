package org.picoinfer;

/** A model could not be opened or run. The message says why, and what mends it. */
public final class PicoinferException extends RuntimeException {
    private static final long serialVersionUID = 1;

    private final int status;

    PicoinferException(String message, int status) {
        super(message);
        this.status = status;
    }

    /** A negative pinf_status of picoinfer.h, or positive if memory, threads or a file failed. */
    public int status() {
        return status;
    }
}
