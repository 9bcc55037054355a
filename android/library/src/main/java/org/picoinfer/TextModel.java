package org.picoinfer;

import java.io.ByteArrayOutputStream;
import java.io.File;
import java.io.IOException;
import java.nio.charset.StandardCharsets;
import java.util.Collections;
import java.util.List;
import java.util.Random;

/**
 * A language model, with the tokenizer and the chat format that its file holds.
 *
 * <pre>
 * try (TextModel model = TextModel.open(file, new Options().withThreads(4))) {
 *     Reply reply = model.generate("Hello", new GenerateOptions().withMaxTokens(64));
 *     for (String piece; (piece = reply.next()) != null; ) {
 *         show(piece);
 *     }
 * }
 * </pre>
 *
 * <p>It holds one context, so starting a reply ends the one before. Any thread may call any method.
 */
public final class TextModel implements AutoCloseable {
    private final Model model;
    private long handle;
    private Reply current;

    public static TextModel open(File path, Options options) throws IOException {
        return new TextModel(Model.open(path, options));
    }

    /** Takes over a model, such as one from {@link ModelAssets}, and closes it with itself. */
    public TextModel(Model model) {
        this.model = model;
        synchronized (model) {
            long[] opened = new long[1];
            int status = NativeText.open(model.handle(), opened);
            handle = opened[0];
            if (status != Native.OK) {
                PicoinferException failure = model.failure("is no language model", status);
                close();
                throw failure;
            }
            model.reset();
        }
    }

    /** The most tokens that the model can have read. */
    public int context() {
        synchronized (model) {
            return NativeText.context(model.handle());
        }
    }

    public boolean hasChatFormat() {
        synchronized (model) {
            return NativeText.hasChatFormat(handle());
        }
    }

    /** The tokens of a text as it is. Generate from them to have it continued. */
    public int[] encode(String text) {
        return encode(text.getBytes(StandardCharsets.UTF_8), null);
    }

    /** The tokens of a chat: a system message or none, then turns, with the user first and last. */
    public int[] encode(List<Message> chat) {
        Message[] messages = chat.toArray(new Message[0]);
        ByteArrayOutputStream texts = new ByteArrayOutputStream();
        int[] layout = new int[2 * messages.length];
        for (int index = 0; index < messages.length; index++) {
            Message message = messages[index];
            layout[2 * index] = message.role;
            layout[2 * index + 1] = message.utf8.length;
            texts.write(message.utf8, 0, message.utf8.length);
        }
        return encode(texts.toByteArray(), layout);
    }

    /** Replies to the user's message, or continues the text if the model has no chat format. */
    public Reply generate(String prompt, GenerateOptions options) {
        if (hasChatFormat()) {
            return generate(Collections.singletonList(Message.user(prompt)), options);
        }
        return generate(encode(prompt), options);
    }

    /** Earlier turns that the model has just read are not computed again. */
    public Reply generate(List<Message> chat, GenerateOptions options) {
        return generate(encode(chat), options);
    }

    /**
     * Reads a prompt, which takes a while: keep it off the main thread.
     *
     * @throws PicoinferException if the prompt is empty or longer than the context
     */
    public Reply generate(int[] prompt, GenerateOptions options) {
        synchronized (model) {
            long seed = options.seed == null ? new Random().nextLong() : options.seed;
            current = null;
            int status =
                    NativeText.start(
                            handle(),
                            prompt,
                            options.maxTokens,
                            options.temperature,
                            options.topK,
                            options.topP,
                            options.repetitionPenalty,
                            seed);
            require(status, "cannot read a prompt of " + prompt.length + " tokens");
            current = new Reply(this);
            return current;
        }
    }

    /** Frees the RAM and stops the threads. Closing again does nothing. */
    @Override
    public void close() {
        synchronized (model) {
            NativeText.destroy(handle);
            handle = 0;
            model.close();
        }
    }

    @Override
    @SuppressWarnings({"deprecation", "removal"})
    protected void finalize() {
        close();
    }

    void extend(Reply reply) {
        synchronized (model) {
            if (current != reply) {
                throw new IllegalStateException(
                        "The model has gone on to another prompt. Open one for each reply.");
            }
            int[] facts = new int[3];
            byte[] piece = NativeText.next(handle(), facts);
            require(facts[0], "did not finish");
            reply.add(facts[1], Native.text(piece), Reply.Ending.values()[facts[2]]);
        }
    }

    private int[] encode(byte[] utf8, int[] layout) {
        synchronized (model) {
            int[] status = new int[1];
            int[] tokens = NativeText.encode(handle(), utf8, layout, status);
            require(status[0], "cannot encode the prompt");
            return tokens;
        }
    }

    /** The generator lives exactly as long as the model is open. */
    private long handle() {
        model.handle();
        return handle;
    }

    private void require(int status, String event) {
        if (status != Native.OK) {
            throw model.failure(event, status);
        }
    }
}
