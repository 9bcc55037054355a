package org.picoinfer.sample.logic;

import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.charset.StandardCharsets;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collections;
import java.util.List;
import org.picoinfer.Model;
import org.picoinfer.Options;
import org.picoinfer.TensorInfo;

/** Names the clothing in a picture, with the demo model: int8, square and grey. */
public final class Classifier implements AutoCloseable {
    private static final int GUESSES = 3;
    private static final int TIMED_RUNS = 21;

    private final String[] labels;
    private final Model model;
    private final ByteBuffer input;
    private final ByteBuffer scores;

    public Classifier(AppFiles files) throws IOException {
        labels = new String(files.read("labels.txt"), StandardCharsets.UTF_8).split("\r?\n");
        model = files.openModel("models/plain.pinf", new Options());
        input = model.inputs().get(0).allocate();
        scores = model.outputs().get(0).allocate();
    }

    public Classification classify(Picture picture) {
        int[] levels = picture.lightOnBlack(model.inputs().get(0).shape()[1]);
        for (int index = 0; index < levels.length; index++) {
            input.put(index, (byte) (levels[index] - 128));
        }
        long latency = medianRun();
        return new Classification(bestGuesses(), latency, model.ramBytes(), model.kernelNames());
    }

    @Override
    public void close() {
        model.close();
    }

    /** One run of so small a model would mostly time a cold cache. */
    private long medianRun() {
        long[] times = new long[TIMED_RUNS];
        for (int run = 0; run < times.length; run++) {
            long start = System.nanoTime();
            model.run(input, scores);
            times[run] = System.nanoTime() - start;
        }
        Arrays.sort(times);
        return times[times.length / 2];
    }

    private List<Classification.Guess> bestGuesses() {
        TensorInfo output = model.outputs().get(0);
        List<Classification.Guess> guesses = new ArrayList<>();
        for (int index = 0; index < labels.length; index++) {
            float score = output.scale() * (scores.get(index) - output.zeroPoint());
            guesses.add(new Classification.Guess(labels[index], score));
        }
        Collections.sort(guesses);
        return guesses.subList(0, GUESSES);
    }
}
