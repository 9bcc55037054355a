package org.picoinfer;

import java.util.ArrayList;
import java.util.Collections;
import java.util.List;

/** A reply that is generated as it is read, by one thread at a time. To cancel it, stop reading. */
public final class Reply {
    /** In the order of pinf_ending. */
    public enum Ending {
        UNFINISHED,
        STOP,
        MAX_TOKENS,
        CONTEXT
    }

    private final TextModel model;
    private final StringBuilder text = new StringBuilder();
    private final List<Integer> tokens = new ArrayList<>();
    private Ending ending = Ending.UNFINISHED;

    Reply(TextModel model) {
        this.model = model;
    }

    /**
     * Generates the next piece of text, or gives null at the end.
     *
     * @throws IllegalStateException if the model is closed, or has gone on to another prompt
     */
    public String next() {
        int known = text.length();
        while (ending == Ending.UNFINISHED && text.length() == known) {
            model.extend(this);
        }
        return text.length() == known ? null : text.substring(known);
    }

    /** Generates the rest, and gives the whole text. */
    public String finish() {
        while (ending == Ending.UNFINISHED) {
            model.extend(this);
        }
        return text();
    }

    /** The text so far. */
    public String text() {
        return text.toString();
    }

    /** The tokens so far. */
    public List<Integer> tokens() {
        return Collections.unmodifiableList(new ArrayList<>(tokens));
    }

    public Ending ending() {
        return ending;
    }

    void add(int token, String piece, Ending ending) {
        tokens.add(token);
        text.append(piece);
        this.ending = ending;
    }
}
