package org.picoinfer.sample.logic;

import java.io.IOException;
import java.util.concurrent.Callable;
import java.util.concurrent.Executor;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;

/**
 * Does a screen's work on a thread of its own. Call it on the UI thread, where results arrive too.
 * Only the latest request is answered, and none after {@link #close}.
 */
public final class Presenter implements AutoCloseable {
    public interface Screen {
        /** `picture` is null if there is none to show. */
        void show(Picture picture, String text);
    }

    private final AppFiles files;
    private final Executor uiThread;
    private final Screen screen;
    private final ExecutorService worker = Executors.newSingleThreadExecutor();
    private volatile Request latest;
    // Only the worker touches this.
    private Classifier classifier;

    public Presenter(AppFiles files, Executor uiThread, Screen screen) {
        this.files = files;
        this.uiThread = uiThread;
        this.screen = screen;
    }

    public void classifyBundled(final String name) {
        classify(
                new Callable<Picture>() {
                    @Override
                    public Picture call() throws IOException {
                        return files.readPicture("pictures/" + name);
                    }
                });
    }

    /** `source` is called off the UI thread too, since decoding is the slow part. */
    public void classify(final Callable<Picture> source) {
        submit(
                new Request() {
                    @Override
                    String answer() throws Exception {
                        picture = source.call();
                        if (classifier == null) {
                            classifier = new Classifier(files);
                        }
                        return classifier.classify(picture).report();
                    }
                });
    }

    public void runSelfTest() {
        submit(
                new Request() {
                    @Override
                    String answer() throws IOException {
                        return SelfTest.report(files);
                    }
                });
    }

    /** Returns at once. The model is closed when the work in hand ends. */
    @Override
    public void close() {
        if (worker.isShutdown()) {
            return;
        }
        latest = null;
        worker.execute(
                new Runnable() {
                    @Override
                    public void run() {
                        if (classifier != null) {
                            classifier.close();
                        }
                    }
                });
        worker.shutdown();
    }

    private void submit(Request request) {
        if (!worker.isShutdown()) {
            latest = request;
            worker.execute(request);
        }
    }

    private abstract class Request implements Runnable {
        Picture picture;

        abstract String answer() throws Exception;

        @Override
        public void run() {
            if (latest != this) {
                return;
            }
            try {
                deliver(answer());
            } catch (Exception | OutOfMemoryError failure) {
                deliver(failure.getMessage() == null ? failure.toString() : failure.getMessage());
            }
        }

        private void deliver(final String text) {
            uiThread.execute(
                    new Runnable() {
                        @Override
                        public void run() {
                            if (latest == Request.this) {
                                screen.show(picture, text);
                            }
                        }
                    });
        }
    }
}
