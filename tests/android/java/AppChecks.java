import java.io.IOException;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.concurrent.TimeUnit;
import org.picoinfer.Model;
import org.picoinfer.Options;
import org.picoinfer.sample.logic.Classifier;
import org.picoinfer.sample.logic.Picture;
import org.picoinfer.sample.logic.Presenter;
import org.picoinfer.sample.logic.SelfTest;

/** The sample app's logic. The thread that runs a check plays the UI thread. */
public final class AppChecks {
    private final ApkFiles files = new ApkFiles();
    private final BlockingQueue<Runnable> uiQueue = new LinkedBlockingQueue<>();
    private final List<String> shown = new ArrayList<>();

    public void bundledPicturesGetTheirLabelsWithLatencyRamAndKernels() throws Exception {
        Expect.equal(files.list("pictures").length, 4);
        try (Classifier classifier = new Classifier(files)) {
            for (String name : files.list("pictures")) {
                String report = classifier.classify(files.readPicture("pictures/" + name)).report();
                Expect.matches(report, "^" + name.replace(".png", "") + " +\\d+\\.\\d%\n");
                Expect.matches(report, "Latency +\\d+\\.\\d+ ms");
                Expect.matches(report, "RAM +[1-9][\\d,]+ bytes");
                Expect.matches(report, "Kernels\n.*conv_i8");
            }
        }
    }

    public void aLargeDarkOnWhiteCopyGetsTheSameScores() throws Exception {
        Picture small = files.readPicture("pictures/sneaker.png");
        // Its top and bottom rows are empty, so cutting them makes it wide and loses nothing.
        int[] pixels = new int[280 * 240];
        for (int index = 0; index < pixels.length; index++) {
            pixels[index] = small.pixels[(index / 2800 + 2) * 28 + index % 280 / 10] ^ 0xFFFFFF;
        }
        try (Classifier classifier = new Classifier(files)) {
            Picture large = new Picture(280, 240, pixels);
            Expect.equal(scores(classifier, large), scores(classifier, small));
        }
    }

    public void aTransparentOrOddlyShapedPictureIsEmptyLikeABlackOne() throws Exception {
        int[] black = new int[28 * 28];
        Arrays.fill(black, 0xFF000000);
        try (Classifier classifier = new Classifier(files)) {
            String expected = scores(classifier, new Picture(28, 28, black));
            for (int[] size : new int[][] {{1, 1}, {1000, 1}, {3, 700}}) {
                Picture clear = new Picture(size[0], size[1], new int[size[0] * size[1]]);
                Expect.equal(scores(classifier, clear), expected);
            }
        }
    }

    public void theSelfTestPasses() throws Exception {
        try (Presenter presenter = presenter(files)) {
            presenter.runSelfTest();
            nextUiAction().run();
        }
        Expect.matches(shown.get(0), "^PASSED: 9 of 9 checks(?s).*32 of 32 outputs");
    }

    public void theSelfTestNoticesOneWrongBit() throws Exception {
        ApkFiles altered =
                new ApkFiles() {
                    @Override
                    public byte[] read(String name) throws IOException {
                        byte[] bytes = super.read(name);
                        bytes[bytes.length - 1] ^= name.endsWith("outputs.bin") ? 1 : 0;
                        return bytes;
                    }
                };
        Expect.matches(SelfTest.report(altered), "^FAILED: 0 of 9 checks(?s).*31 of 32 outputs");
    }

    public void workIsOffTheUiThreadAndOnlyTheLatestRequestIsShown() throws Exception {
        Thread uiThread = Thread.currentThread();
        try (Presenter presenter = presenter(files)) {
            presenter.classifyBundled("bag.png");
            Runnable stale = nextUiAction();
            presenter.classify(
                    () -> Thread.currentThread() == uiThread
                            ? null
                            : files.readPicture("pictures/dress.png"));
            stale.run();
            Expect.equal(shown, List.of());
            nextUiAction().run();
        }
        Expect.matches(shown.get(0), "^dress");
    }

    public void aPictureThatCannotBeReadIsReportedAndTheNextOneWorks() throws Exception {
        try (Presenter presenter = presenter(files)) {
            presenter.classify(
                    () -> {
                        throw new IOException("Pick another.");
                    });
            nextUiAction().run();
            presenter.classifyBundled("trouser.png");
            nextUiAction().run();
        }
        Expect.matches(String.join("|", shown), "^Pick another.\\|trouser");
    }

    public void aClosedScreenIsShownNothingAndItsModelIsClosed() throws Exception {
        List<Model> models = new ArrayList<>();
        List<Thread> workers = new ArrayList<>();
        Presenter presenter =
                presenter(
                        new ApkFiles() {
                            @Override
                            public Model openModel(String name, Options options)
                                    throws IOException {
                                workers.add(Thread.currentThread());
                                models.add(super.openModel(name, options));
                                return models.get(0);
                            }
                        });
        presenter.classifyBundled("bag.png");
        Runnable late = nextUiAction();
        presenter.close();
        presenter.close();
        presenter.classifyBundled("bag.png");
        late.run();
        workers.get(0).join();
        Expect.equal(List.of(shown.size(), uiQueue.size()), List.of(0, 0));
        Expect.failure(IllegalStateException.class, "closed", models.get(0)::reset);
    }

    private Presenter presenter(ApkFiles source) {
        return new Presenter(source, uiQueue::add, (picture, text) -> shown.add(text));
    }

    private Runnable nextUiAction() throws InterruptedException {
        return uiQueue.poll(2, TimeUnit.MINUTES);
    }

    private static String scores(Classifier classifier, Picture picture) {
        return classifier.classify(picture).report().split("Latency")[0];
    }
}
